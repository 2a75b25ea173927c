"""A quick look at dropped media, to guess how it should be added."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from subspace_gui.core.choices import FACES, FOLDER_LABELS, SCENES
from subspace_gui.indexes.faces.crops import LARGEST_CROP, Origin, share_of_crops
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.indexing.root_labels import folder_label
from subspace_gui.library import roots, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.roots import RootOptions
from subspace_gui.media.files import MediaType, media_type, walk
from subspace_gui.media.pictures import sample_photos

_MOST_FILES = 20_000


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
    describers: dict[str, str | None]
    """The one that was chosen for each of the library's indexes, if any."""


def survey(db: Database, paths: Sequence[Path]) -> Survey:
    everything = ((top, file.relative) for top in paths for file in walk(top) if not file.problem)
    found = list(islice(everything, _MOST_FILES))
    by_type: dict[MediaType | None, list[Path]] = {type_: [] for type_ in (*MediaType, None)}
    for top, relative in found:
        by_type[media_type(top / relative)].append(top / relative)
    videos, pictures = by_type[MediaType.VIDEO], by_type[MediaType.PICTURE]
    folders = {picture.parent for picture in pictures}
    labels = {folder_label(top, relative) for top, relative in found}

    photos = sample_photos(pictures, LARGEST_CROP) if len(pictures) > len(videos) else []
    is_collection = bool(photos) and all(
        max(photo.width, photo.height) <= LARGEST_CROP for photo in photos
    )
    as_sets = is_collection and 1 < len(folders) <= len(pictures) / 2
    are_faces = is_collection and share_of_crops(photos, Origin.UNSORTED) >= 0.25
    # Folders named by date say when, not what.
    are_named = 1 < len(labels) <= len(found) / 2 and not all(n[:4].isdigit() for n in labels)
    is_sorted = len(paths) > 1 or all("/" in relative for _, relative in found)
    guess = RootOptions(
        (FACES if are_faces else SCENES,),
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
        {name: spaces.chosen_describer(db, name) for name in INDEXES},
    )
