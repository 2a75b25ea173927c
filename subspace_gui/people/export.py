"""Saving who is where: as one CSV file, or as XMP sidecars in a folder that the user picks."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from subspace_gui.core import boxes
from subspace_gui.core.choices import FACES
from subspace_gui.core.errors import SubspaceError, UnreadableMedia
from subspace_gui.core.exports import write_csv
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.wording import count_of
from subspace_gui.library import faces, files, namings, roots
from subspace_gui.library.database import Database
from subspace_gui.library.faces import Appearance
from subspace_gui.media import xmp
from subspace_gui.media.files import MediaType, media_type
from subspace_gui.media.pictures import read_orientation
from subspace_gui.people.persons import People

_COLUMNS = ("path", "name", "start", "end", "left", "top", "width", "height")
Named = tuple[str, Appearance]


@dataclass(frozen=True)
class ExportReport:
    faces: int
    skipped: list[str]
    """A sentence for each photo that got no sidecar."""

    @property
    def summary(self) -> str:
        saved = f"Saved the names of {count_of(self.faces, 'face')}."
        if not self.skipped:
            return saved
        return f"{saved} {count_of(len(self.skipped), 'photo')} got no sidecar. {self.skipped[0]}"


def export_names(db: Database, people: People, target: Path) -> Task[ExportReport]:
    """`target` is a `.csv` file, or else a folder."""
    yield Progress("Saving names")
    is_table = target.suffix.lower() == ".csv"
    if not is_table and target.suffix and not target.is_dir():
        raise SubspaceError(f"Names are saved as .csv, or into a folder. {target.name} is neither.")
    named: list[Named] = []
    for person in people.everyone():
        if person.name:
            others = namings.pieces_of_others(db, person.face_ids, person.label_id)
            found = faces.appearances(db, person.face_ids)
            named += [(person.name, seen) for seen in found if seen.piece_id not in others]
    if not is_table:
        return (yield from _write_sidecars(db, named, target))
    if not named:
        raise SubspaceError("No face has a name yet.")
    named.sort(key=lambda each: (each[1].path, each[1].start or 0))
    records = ((name, *seen.as_record().values()) for name, seen in named)
    rows = [[path, name, start, end, *box] for name, path, start, end, box, _ in records]
    write_csv(target, _COLUMNS, rows)
    return ExportReport(len(rows), [])


def _write_sidecars(db: Database, named: list[Named], folder: Path) -> Task[ExportReport]:
    by_photo: dict[Path, list[Named]] = defaultdict(list)
    for name, seen in named:
        if media_type(seen.path) == MediaType.PICTURE:
            by_photo[seen.path].append((name, seen))
    with_faces = [root for root in roots.all_roots(db) if FACES in root.options.indexes]
    tops = [root.path for root in with_faces]
    for photo in (root.path / name for root in with_faces for name in files.known_files(db, root)):
        # An earlier export must not go on naming someone who has been rejected or forgotten.
        if photo not in by_photo and (path := folder / f"{_below(photo, tops)}.xmp").is_file():
            with suppress(OSError):
                if xmp.is_own_sidecar(path):
                    path.unlink()
    if not by_photo:
        raise SubspaceError("No face in a photo has a name. Names in videos are saved only as CSV.")
    count, skipped = 0, []
    for done, (photo, own) in enumerate(by_photo.items()):
        yield Progress("Saving names", done, len(by_photo))
        path = folder / f"{_below(photo, tops)}.xmp"
        try:
            orientation = read_orientation(photo)
            if path.exists() and not xmp.is_own_sidecar(path):
                raise UnreadableMedia(f"Another program's {path} is in the way.")
            regions = [
                xmp.Region(name, boxes.as_stored(seen.box, orientation)) for name, seen in own
            ]
            size = (own[0][1].picture_width, own[0][1].picture_height)[
                :: -1 if orientation > 4 else 1
            ]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(xmp.sidecar_bytes(regions, *size))
            count += len(own)
        except UnreadableMedia as error:
            skipped.append(f"{photo}: {error}")
        except OSError as error:
            raise SubspaceError(f"{path} cannot be written: {error.strerror}.") from error
    return ExportReport(count, skipped)


def _below(photo: Path, tops: list[Path]) -> str:
    """Its path from the folder that all the roots are in, so that sidecars mirror the photos."""
    if any(top.anchor != photo.anchor for top in tops):
        drive = "".join(filter(str.isalnum, photo.anchor))
        below = Path(drive, photo.relative_to(photo.anchor))
    else:
        folders = [top.parent if media_type(top) and not top.is_dir() else top for top in tops]
        below = Path(os.path.relpath(photo, os.path.commonpath(folders)))
    # The paths come from a library, which may be someone else's.
    return os.path.join("", *(part for part in below.parts if part != os.pardir))
