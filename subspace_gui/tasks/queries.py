"""Turning what the user points at into a query."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from subspace_gui.errors import SubspaceError, UnreadableMedia
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import describer_for
from subspace_gui.features.probes import QUERY_SIDE, Probe, View, probe_pictures, probe_video
from subspace_gui.features.reading import working_side
from subspace_gui.library import spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.media.arrays import read_vectors
from subspace_gui.media.files import MediaType, media_type, printable, walk
from subspace_gui.media.pictures import crop, read_photo
from subspace_gui.media.sampling import dense_gap, sample_evenly
from subspace_gui.media.video import Frame, Video
from subspace_gui.tasks.status import choose_index

Checkpoint = Callable[[], object]
"""Called between frames and pictures. It may raise, to give up on a long query."""

# A part of a picture needs more of the original's detail than the whole does.
_SIDE_FOR_A_PART = 2048
_MOST_EXCERPT_FRAMES = 300


@dataclass(frozen=True, eq=False)
class Subject:
    """What to search with: files, a picture in memory, or an item of the library."""

    paths: tuple[Path, ...] = ()
    """One picture, video, `.npy` or folder. Several pictures or folders make one set."""
    picture: np.ndarray | None = None
    item: Item | None = None
    span: tuple[float, float] | None = None
    """Only this part of a video, in seconds."""
    time: float | None = None
    """Only this frame of a video."""
    box: tuple[float, ...] | None = None
    """Only this part of a picture or frame: left, top, width and height, as fractions."""

    def __post_init__(self) -> None:
        if self.span and not 0 <= self.span[0] < self.span[1]:
            raise SubspaceError(f"A span must start before it ends, unlike {self.span}.")
        if self.box and not (min(self.box) >= 0 and max(self.box) <= 1 and min(self.box[2:]) > 0):
            raise SubspaceError(f"A box is given as fractions from 0 to 1, not as {self.box}.")

    def part_of(self, picture: np.ndarray) -> np.ndarray:
        return crop(picture, np.array(self.box)) if self.box else picture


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


def make_query(
    db: Database, subject: Subject, index: str | None, checkpoint: Checkpoint = lambda: None
) -> Query:
    """A space that cannot take the query is left out, unless none can."""
    if subject.item:
        return _item_query(db, subject.item)
    index = choose_index(db, index)
    probes, refusals = {}, []
    for space in spaces.filled_spaces(db, index):
        try:
            probes[space.id] = _probe(subject, describer_for(space.describer), checkpoint)
        except UnreadableMedia as refusal:
            refusals.append(refusal)
    if not probes:
        raise refusals[0]
    paths = [path.absolute() for path in subject.paths]
    digest = hashlib.blake2b(repr((index, paths, subject.span, subject.time, subject.box)).encode())
    if subject.picture is not None:
        digest.update(subject.picture.tobytes())
    around = [*filter(Path.is_dir, paths[:1]), *list(paths[0].parents)[:2]] if paths else []
    hints = tuple(printable(folder.name) for folder in around)
    return Query(index, probes, digest.hexdigest()[:32], hints)


def _item_query(db: Database, item: Item) -> Query:
    with db.snapshot():
        space = next((s for s in spaces.filled_spaces(db) if s.id == item.space_id), None)
        n_features = space.describer.n_features if space else 1
        frames = vectors.load_frames(db, [item.id], n_features)
        if space is None or not len(frames.vectors):
            raise SubspaceError("That item is no longer in the library.")
        axes = vectors.load_subspaces(db, np.array([item.id]), n_features).axes
    key = f"{item.kind} {item.file_id} {item.row} {item.start} {item.box}"
    probes = {space.id: Probe(describer_for(space.describer), (View(axes, frames.vectors),))}
    return Query(space.describer.index, probes, key, item.labels, item)


def _probe(subject: Subject, describer: Describer, checkpoint: Checkpoint) -> Probe:
    side = max(QUERY_SIDE, working_side([describer.id.index]))
    paths, still_side = subject.paths, _SIDE_FOR_A_PART if subject.box else side
    if subject.picture is not None:
        picture = subject.picture
    elif len(paths) > 1 or paths[0].is_dir():
        return probe_pictures(_set_pictures(paths, side, checkpoint), describer)
    elif paths[0].suffix.lower() == ".npy":
        return _probe_array(paths[0], describer)
    elif media_type(paths[0]) != MediaType.VIDEO:
        picture = read_photo(paths[0], still_side).picture
    else:
        with Video(paths[0]) as video:
            start, end = subject.span or (subject.time or 0, np.inf)
            if not video.seek(start) or not (first := video.frame(still_side)):
                raise UnreadableMedia(f"It has no frame at {start:g} s.")
            if subject.time is None:
                length = min(video.declared_duration, end) - start
                gap = max(dense_gap(length), length / _MOST_EXCERPT_FRAMES)
                frames = sample_evenly(video, side, gap)
                wanted = takewhile(lambda frame: not checkpoint() and frame.time <= end, frames)
                parts = (Frame(frame.time, subject.part_of(frame.picture)) for frame in wanted)
                return probe_video(parts, first.time, describer)
            picture = first.picture
    return probe_pictures([subject.part_of(picture)], describer)


def _set_pictures(
    paths: tuple[Path, ...], side: int, checkpoint: Checkpoint
) -> Iterator[np.ndarray]:
    count = 0
    for path in (top / file.relative for top in paths for file in walk(top)):
        checkpoint()
        if media_type(path) == MediaType.PICTURE:
            # The rest of the set still says what it shows.
            with suppress(UnreadableMedia):
                picture = read_photo(path, side).picture
                count += 1
                yield picture
    if not count:
        raise UnreadableMedia(
            "A folder or several files make a set of pictures, but there is none."
        )


def _probe_array(path: Path, describer: Describer) -> Probe:
    rows = read_vectors(path)
    if rows.shape[1] != describer.id.n_features:
        raise UnreadableMedia(
            f"Its vectors have {rows.shape[1]} numbers, "
            f"but the library's have {describer.id.n_features}."
        )
    return Probe.of_vectors(describer, rows)
