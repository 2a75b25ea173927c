"""A quick look at dropped media, to guess how it should be added."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from subspace_gui.choices import FACES, FOLDER_LABELS, SCENES
from subspace_gui.errors import UnreadableMedia
from subspace_gui.features.cascade import is_face_crop
from subspace_gui.library import roots, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.roots import RootOptions
from subspace_gui.media.files import MediaType, media_type, walk
from subspace_gui.media.pictures import THUMBNAIL_SIDE, Photo, read_photo
from subspace_gui.tasks.scanning import folder_label

_MOST_FILES = 20_000
_PICTURES_TRIED = 16
# Collections made for recognition have small pictures; cameras and screenshots do not.
_LARGEST_SET_PICTURE = 512


@dataclass(frozen=True)
class Survey:
    videos: int
    pictures: int
    arrays: int
    sets: int
    labels: int
    is_complete: bool
    """False if there was too much to count at once."""
    guess: RootOptions
    is_known: bool
    """Whether it is in the library already. Then `guess` is how it was added."""
    scene_describer: str | None
    """The one that was chosen for the library, if any."""
    face_describer: str | None


def survey(db: Database, paths: Sequence[Path]) -> Survey:
    everything = ((top, file.relative) for top in paths for file in walk(top) if not file.problem)
    found = list(islice(everything, _MOST_FILES))
    by_type: dict[MediaType | None, list[Path]] = {type_: [] for type_ in (*MediaType, None)}
    for top, relative in found:
        by_type[media_type(top / relative)].append(top / relative)
    videos, pictures = by_type[MediaType.VIDEO], by_type[MediaType.PICTURE]
    folders = {picture.parent for picture in pictures}
    labels = {folder_label(top, relative) for top, relative in found}

    photos = try_some(pictures) if len(pictures) > len(videos) else []
    is_collection = bool(photos) and all(
        max(photo.width, photo.height) <= _LARGEST_SET_PICTURE for photo in photos
    )
    as_sets = is_collection and 1 < len(folders) <= len(pictures) / 2
    are_faces = is_collection and 4 * sum(is_face_crop(p.picture) for p in photos) >= len(photos)
    # Folders named by date say when, not what.
    are_named = 1 < len(labels) <= len(found) / 2 and not all(n[:4].isdigit() for n in labels)
    is_sorted = len(paths) > 1 or all("/" in relative for _, relative in found)
    guess = RootOptions(
        FACES if are_faces else SCENES,
        as_sets,
        FOLDER_LABELS if as_sets or (are_named and is_sorted) else None,
    )
    known = roots.root_of(db, paths[0].resolve())
    return Survey(
        len(videos),
        len(pictures),
        len(by_type[MediaType.ARRAY]),
        len(folders) + len(videos),
        len(labels),
        len(found) < _MOST_FILES,
        known.options if known else guess,
        known is not None,
        spaces.chosen_describer(db, SCENES),
        spaces.chosen_describer(db, FACES),
    )


def try_some(pictures: list[Path]) -> list[Photo]:
    photos = []
    for path in pictures[:: len(pictures) // _PICTURES_TRIED + 1]:
        with suppress(UnreadableMedia):
            photos.append(read_photo(path, THUMBNAIL_SIDE))
            if max(photos[-1].width, photos[-1].height) > _LARGEST_SET_PICTURE:
                break
    return photos
