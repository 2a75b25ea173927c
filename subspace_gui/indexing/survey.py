"""A quick look at dropped media, to guess how it should be added."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

from subspace_gui.core.choices import FACES, FOLDER_LABELS, SCENES
from subspace_gui.indexes.faces.crops import LARGEST_CROP, Origin, share_of_crops
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.indexing.root_labels import folder_label
from subspace_gui.library import roots, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.roots import RootOptions
from subspace_gui.media.files import FoundFile, MediaType, content_type, media_type, walk
from subspace_gui.media.folder_names import is_archive
from subspace_gui.media.photos import sample_photos
from subspace_gui.media.pictures import Photo

_MOST_FILES = 20_000
# A data set's examples are shrunk and cut short. What comes from a camera or a scanner is larger.
_LARGEST_EXAMPLE = 1024
_LARGEST_EXAMPLE_BYTES = 10_000_000
_MOST_LOOSE_SHARE = 0.05
_CAMERA_NAME = re.compile(
    r"(img|dsc[nf]?|mvi|vid|pxl|pict|cimg|gopr|scan)[ _-]?\d{4}|p\d{7}|\d{8}_\d{6}", re.IGNORECASE
)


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
    everything = ((top, file) for top in paths for file in walk(top) if not file.problem)
    found = list(islice(everything, _MOST_FILES))
    by_type: dict[MediaType | None, list[Path]] = {type_: [] for type_ in (*MediaType, None)}
    for top, file in found:
        by_type[media_type(path := top / file.relative) or content_type(path)].append(path)
    videos, pictures = by_type[MediaType.VIDEO], by_type[MediaType.PICTURE]
    folders = {picture.parent for picture in pictures}
    labels = {folder_label(top, file.relative) for top, file in found}

    photos = sample_photos(pictures, _LARGEST_EXAMPLE) if len(pictures) > len(videos) else []
    is_collection = bool(photos) and all(
        max(photo.width, photo.height) <= LARGEST_CROP for photo in photos
    )
    is_labelled = (
        1 < len(labels) < len(found)
        and _is_sorted_by_class(found, has_one_top=len(paths) == 1)
        and _are_examples(found, photos)
    )
    are_faces = is_collection and share_of_crops(photos, Origin.UNSORTED) >= 0.25
    guess = RootOptions(
        (FACES if are_faces else SCENES,),
        is_labelled and is_collection and len(folders) <= len(pictures) / 2,
        FOLDER_LABELS if is_labelled else None,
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


def _is_sorted_by_class(found: list[tuple[Path, FoundFile]], has_one_top: bool) -> bool:
    """Whether the files are in folders that are not named for dates, occasions or boxes."""
    folders = []
    for top, file in found:
        below = posixpath.dirname(file.relative)
        # Of several folders that are added together, each may be a class.
        folders.append(below if has_one_top or file.relative == "." else f"{top.name}/{below}")
    is_tidy = folders.count("") <= _MOST_LOOSE_SHARE * len(folders)
    return is_tidy and not is_archive(set(folders) - {""})


def _are_examples(found: list[tuple[Path, FoundFile]], photos: list[Photo]) -> bool:
    """Whether the files look prepared for a data set, and not as a camera left them."""
    names = (posixpath.basename(file.relative) for _, file in found)
    return (
        2 * sum(bool(_CAMERA_NAME.match(name)) for name in names) < len(found)
        and 2 * sum(photo.facts.taken_at is not None for photo in photos) <= len(photos)
        and all(max(photo.width, photo.height) <= _LARGEST_EXAMPLE for photo in photos)
        and median(file.size for _, file in found) <= _LARGEST_EXAMPLE_BYTES
    )
