"""Saving who is where: as one CSV file, or as XMP sidecars in a folder that the user picks."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from subspace_gui.core.choices import FACES
from subspace_gui.core.errors import SubspaceError, UnreadableMedia
from subspace_gui.core.exports import write_csv
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.wording import count_of
from subspace_gui.library import faces, namings, photo_names, roots
from subspace_gui.library.database import Database
from subspace_gui.library.faces import Appearance
from subspace_gui.library.photo_names import NamedFace, PhotoFile
from subspace_gui.media import sidecars
from subspace_gui.media.files import MediaType, content_type, find_sidecars, media_type
from subspace_gui.media.photos import read_photo
from subspace_gui.media.pictures import Photo, agreement
from subspace_gui.media.regions import Canvas, Region
from subspace_gui.media.sidecars import Verdicts
from subspace_gui.people.persons import People

_COLUMNS = ("path", "name", "start", "end", "left", "top", "width", "height")
# Only a photo's metadata is needed, and a glance to tell a copy of it from another photo.
_GLANCE_SIDE = 96
_COPY_AGREEMENT = 0.99
Named = tuple[str, Appearance]


@dataclass(frozen=True)
class ExportReport:
    faces: int
    skipped: list[str]
    """A sentence for each photo whose names were not saved."""

    @property
    def summary(self) -> str:
        saved = f"Saved the names of {count_of(self.faces, 'face')}."
        if not self.skipped:
            return saved
        return f"{saved} Skipped {count_of(len(self.skipped), 'photo')}. {self.skipped[0]}"


def export_names(db: Database, people: People, target: Path) -> Task[ExportReport]:
    """`target` is a `.csv` file, or else a folder."""
    yield Progress("Saving names")
    is_table = target.suffix.lower() == ".csv"
    if not is_table and (target.suffix or target.exists()) and not target.is_dir():
        raise SubspaceError(f"Names are saved as .csv, or into a folder. {target.name} is neither.")
    named: list[Named] = []
    for person in people.everyone():
        if person.name:
            others = namings.pieces_of_others(db, person.face_ids, person.label_id)
            found = faces.appearances(db, person.face_ids)
            named += [(person.name, seen) for seen in found if seen.piece_id not in others]
    if not is_table:
        names = {seen.piece_id: name for name, seen in named}
        return (yield from _write_sidecars(db, names, target.resolve()))
    if not named:
        raise SubspaceError("No face has a name yet.")
    named.sort(key=lambda each: (each[1].path, each[1].start or 0))
    records = ((name, *seen.as_record().values()) for name, seen in named)
    rows = [[path, name, start, end, *box] for name, path, start, end, box, _ in records]
    write_csv(target, _COLUMNS, rows)
    return ExportReport(len(rows), [])


def _write_sidecars(db: Database, names: dict[int, str], folder: Path) -> Task[ExportReport]:
    """`names` has the person of each face, by piece id."""
    photos, place_of = _layout(db, folder)
    online = {photo.path for photo in photos if not photo.offline}
    stems = lru_cache(4)(_files_by_stem)
    count, skipped, has_names, write_failure = 0, [], False, None
    for done, photo in enumerate(photos):
        yield Progress("Saving names", done, len(photos))
        found = photo_names.faces_in_photo(db, photo.id)
        verdicts, place = _verdicts(found, names), place_of(photo.path)
        has_news = bool(verdicts.decided or verdicts.others or verdicts.denied)
        has_names |= has_news
        # An earlier export must not go on naming someone who has been rejected or forgotten.
        earlier = list(filter(sidecars.has_our_names, find_sidecars(place))) if place else []
        try:
            if photo.offline and not has_news:
                # Beside a picture, it may be that picture's own.
                if place and not place.exists() and photo.path not in online:
                    _discard(earlier)
            elif has_news or earlier:
                targets = _targets(photo.path, place, stems) if has_news and place else earlier
                _save(photo, place, targets, found, verdicts)
                count += len(verdicts.decided) + len(verdicts.others)
        except UnreadableMedia as error:
            skipped.append(f"{photo.path}: {error}")
        except OSError as error:
            write_failure = f"{place}.xmp cannot be written: {error.strerror}."
            skipped.append(write_failure)
    if write_failure and not count:
        raise SubspaceError(write_failure)
    if not has_names and not skipped:
        raise SubspaceError("No face in a photo has a name. Names in videos are saved only as CSV.")
    return ExportReport(count, skipped)


def _verdicts(found: dict[int, NamedFace], names: dict[int, str]) -> Verdicts:
    verdicts = Verdicts()
    for piece_id, face in found.items():
        # A face without a name of its own may have one from its folder, a table or its set.
        others = face.found or {names.get(piece_id, "")} - face.decided - face.denied - {""}
        verdicts.decided.extend(Region(name, face.box) for name in sorted(face.decided))
        verdicts.others.extend(Region(name, face.box) for name in sorted(others))
        verdicts.denied.extend(Region(name, face.box) for name in face.denied)
    return verdicts


def _save(
    file: PhotoFile,
    place: Path | None,
    targets: Sequence[Path],
    found: dict[int, NamedFace],
    verdicts: Verdicts,
) -> None:
    if place is None:
        raise UnreadableMedia("It is outside the folder that you chose.")
    # Another memory card may have put another photo at its path.
    if file.offline or not file.path.is_file():
        raise UnreadableMedia("It is offline.")
    status = file.path.stat()
    if not file.is_read or (status.st_size, status.st_mtime_ns) != (file.size, file.modified_ns):
        raise UnreadableMedia("It has changed since it was read. Rescan, and export again.")
    photo = read_photo(file.path, _GLANCE_SIDE)
    if place != file.path and place.exists() and not _is_copy(place, photo):
        raise UnreadableMedia(f"Its sidecar would be beside {place}, which is another picture.")
    boxes = np.array([face.box for face in found.values()])
    canvas = Canvas(photo.width, photo.height, photo.orientation, boxes)
    # The lower sidecar first, because the upper one notes what it finds there.
    for target in reversed(targets):
        sidecars.update_sidecar(target, file.path, photo.xmp, canvas, verdicts)


def _is_copy(path: Path, photo: Photo) -> bool:
    return agreement(read_photo(path, _GLANCE_SIDE).picture, photo.picture) >= _COPY_AGREEMENT


def _discard(earlier: Sequence[Path]) -> None:
    for sidecar in filter(sidecars.is_disposable, earlier):
        sidecar.unlink()


def _layout(db: Database, folder: Path) -> tuple[list[PhotoFile], Callable[[Path], Path | None]]:
    """The photos of the faces index, and where in `folder` each is to have its sidecar.

    A folder that holds any of the library's photos gets sidecars beside their own photos. Any other
    gets a mirror of the photos' folders.
    """
    by_root = {root: photo_names.photo_files(db, root.id) for root in roots.all_roots(db)}
    with_faces = [root for root in by_root if FACES in root.options.indexes]
    photos = [photo for root in with_faces for photo in by_root[root]]

    def is_inside(photo: Path) -> bool:
        return Path(os.path.normpath(photo)).is_relative_to(folder)

    if any(is_inside(photo.path) for own in by_root.values() for photo in own):
        return photos, lambda photo: photo if is_inside(photo) else None
    # A root inside another is mirrored as a part of it, even if only the inner one has faces.
    tops = [r.path for r in by_root if any(own.path.is_relative_to(r.path) for own in with_faces)]
    folders = [top.parent if content_type(top) and not top.is_dir() else top for top in tops]
    is_one_drive = len({top.anchor for top in tops}) == 1
    common = os.path.commonpath(folders) if is_one_drive else None
    return photos, lambda photo: folder / _below(photo, common)


def _below(photo: Path, common: str | None) -> str:
    """Its path from the folder that all the roots are in, or without one, from its drive's name."""
    if common is None:
        drive = "".join(filter(str.isalnum, photo.anchor))
        below = Path(drive, photo.relative_to(photo.anchor))
    else:
        below = Path(os.path.relpath(photo, common))
    # The paths come from a library, which may be someone else's.
    return os.path.join("", *(part for part in below.parts if part != os.pardir))


def _targets(photo: Path, place: Path, stems: Callable[[Path], dict[str, int]]) -> list[Path]:
    """The sidecars that it has, since digiKam reads `a.xmp` if there is one, or else a new one."""
    full = f"{photo.name}.xmp"
    existing = {
        each.name.casefold(): each.name for at in (photo, place) for each in find_sidecars(at)
    }
    targets = [existing.pop(full.casefold())] if full.casefold() in existing else []
    # `a.xmp` may just as well be about `a.png` or `a.cr2`.
    if existing and all(stems(at.parent).get(at.stem.casefold(), 0) <= 1 for at in (photo, place)):
        targets += existing.values()
    return [place.with_name(name) for name in targets or [full]]


def _files_by_stem(folder: Path) -> dict[str, int]:
    """How many files that could have a sidecar share each name, apart from its ending."""
    counts: dict[str, int] = {}
    for path in folder.glob("*"):
        if path.suffix.lower() not in (".xmp", ".aae") and media_type(path) != MediaType.VIDEO:
            counts[path.stem.casefold()] = counts.get(path.stem.casefold(), 0) + 1
    return counts
