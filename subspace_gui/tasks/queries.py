"""Turning what the user points at into a query."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.errors import SubspaceError, UnreadableMedia
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import describer_for
from subspace_gui.features.probes import Probe, probe_pictures, probe_video
from subspace_gui.features.reading import working_side
from subspace_gui.library import spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.media.arrays import read_vectors
from subspace_gui.media.files import MediaType, media_type, printable, walk
from subspace_gui.media.pictures import read_photo
from subspace_gui.media.sampling import dense_gap, sample_evenly
from subspace_gui.media.video import Video
from subspace_gui.tasks.status import choose_index

Checkpoint = Callable[[], object]
"""Called between frames and pictures. It may raise, to give up on a long query."""


@dataclass(frozen=True)
class Query:
    index: str
    probes: dict[int, Probe]
    """By the id of the space that each is meant for."""
    key: str
    """The same whenever the same thing is asked. Marks are stored under it."""
    label_hints: tuple[str, ...] = ()
    """What its label may be, likeliest first: an item's labels, or the folders around a file."""
    item: Item | None = None
    """If the query is in the library. It is not among its own hits."""


def query_from_path(
    db: Database, path: Path, index: str | None, checkpoint: Checkpoint = lambda: None
) -> Query:
    """A picture, a video, a folder of pictures as one set, or an `.npy` of vectors."""
    index = choose_index(db, index)
    side = working_side([index])

    def probe(describer: Describer) -> Probe:
        if path.is_dir():
            return probe_pictures(_folder_pictures(path, side, checkpoint), describer)
        if path.suffix.lower() == ".npy":
            return _probe_array(path, describer)
        if media_type(path) == MediaType.VIDEO:
            with Video(path) as video:
                frames = sample_evenly(video, side, dense_gap(video))
                return probe_video((f for f in frames if not checkpoint()), video.time, describer)
        return probe_pictures([read_photo(path, side).picture], describer)

    path = path.absolute()
    around = [path] * path.is_dir() + list(path.parents)[:2]
    hints = tuple(printable(folder.name) for folder in around)
    return Query(index, _probe_spaces(db, index, probe), printable(path), hints)


def query_from_picture(db: Database, picture: np.ndarray, index: str | None) -> Query:
    index = choose_index(db, index)
    probes = _probe_spaces(db, index, lambda describer: probe_pictures([picture], describer))
    return Query(index, probes, hashlib.blake2b(picture.tobytes(), digest_size=16).hexdigest())


def query_from_item(db: Database, item: Item) -> Query:
    with db.snapshot():
        space = next((s for s in spaces.filled_spaces(db) if s.id == item.space_id), None)
        n_features = space.describer.n_features if space else 1
        frames = vectors.load_frames(db, [item.id], n_features)
        if space is None or not len(frames.vectors):
            raise SubspaceError("That item is no longer in the library.")
        axes = vectors.load_subspaces(db, np.array([item.id]), n_features).axes
    key = f"{item.kind} {item.file_id} {item.row} {item.start} {item.box}"
    probes = {space.id: Probe(axes, frames.vectors)}
    return Query(space.describer.index, probes, key, item.labels, item)


def _probe_spaces(
    db: Database, index: str, probe: Callable[[Describer], Probe]
) -> dict[int, Probe]:
    """A space that cannot take the query is left out, unless none can."""
    probes, refusals = {}, []
    for space in spaces.filled_spaces(db, index):
        try:
            probes[space.id] = probe(describer_for(space.describer))
        except UnreadableMedia as refusal:
            refusals.append(refusal)
    if not probes:
        raise refusals[0]
    return probes


def _folder_pictures(folder: Path, side: int, checkpoint: Checkpoint) -> Iterator[np.ndarray]:
    count = 0
    for file in walk(folder):
        checkpoint()
        if media_type(file.relative) == MediaType.PICTURE:
            # The rest of the set still says what it shows.
            with suppress(UnreadableMedia):
                picture = read_photo(folder / file.relative, side).picture
                count += 1
                yield picture
    if not count:
        raise UnreadableMedia("The folder holds no picture that can be read.")


def _probe_array(path: Path, describer: Describer) -> Probe:
    rows = read_vectors(path)
    if rows.shape[1] != describer.id.n_features:
        raise UnreadableMedia(
            f"Its vectors have {rows.shape[1]} numbers, "
            f"but the library's have {describer.id.n_features}."
        )
    return Probe.of_vectors(rows, describer)
