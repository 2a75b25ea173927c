"""Turning what the user points at into a query."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.choices import FACES
from subspace_gui.errors import SubspaceError, UnreadableMedia
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import describer_for
from subspace_gui.features.probes import QUERY_SIDE, Probe, View, probe_pictures, probe_video
from subspace_gui.library import spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.library.spaces import Space
from subspace_gui.media.arrays import read_vectors
from subspace_gui.tasks.face_queries import probe_faces
from subspace_gui.tasks.status import choose_index
from subspace_gui.tasks.subjects import Checkpoint, Subject
from subspace_gui.wording import printable

# A part of a picture needs more of the original's detail than the whole does.
_SIDE_FOR_A_PART = 2048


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
    is_stranger: bool = False
    """Whether to pass over a hasher that only knows the people who have names."""


def make_query(
    db: Database, subject: Subject, index: str | None, checkpoint: Checkpoint = lambda: None
) -> Query:
    """A space that cannot take the query is left out, unless none can."""
    if subject.item:
        return _item_query(db, subject.item)
    index = choose_index(db, FACES if subject.faces else index)
    probes, refusals = {}, []
    for space in spaces.filled_spaces(db, index):
        try:
            probes[space.id] = _probe(db, subject, space, checkpoint)
        except UnreadableMedia as refusal:
            refusals.append(refusal)
    if not probes:
        raise refusals[0]
    first = subject.faces[0] if subject.faces else subject
    paths = [path.absolute() for path in first.paths]
    around = [*filter(Path.is_dir, paths[:1]), *list(paths[0].parents)[:2]] if paths else []
    hints = first.item.labels if first.item else tuple(printable(each.name) for each in around)
    return Query(index, probes, _key(subject, index), hints)


def _key(subject: Subject, index: str) -> str:
    if item := subject.item:
        return f"{item.kind} {item.file_id} {item.row} {item.start} {item.box}"
    if subject.faces:
        return "+".join(_key(face, index) for face in subject.faces)
    paths = [path.absolute() for path in subject.paths]
    digest = hashlib.blake2b(repr((index, paths, subject.span, subject.time, subject.box)).encode())
    if subject.picture is not None:
        digest.update(subject.picture.tobytes())
    return digest.hexdigest()[:32]


def _item_query(db: Database, item: Item) -> Query:
    with db.snapshot():
        space = next((s for s in spaces.filled_spaces(db) if s.id == item.space_id), None)
        n_features = space.describer.n_features if space else 1
        frames = vectors.load_frames(db, [item.id], n_features)
        if space is None or not len(frames.vectors):
            raise SubspaceError("That item is no longer in the library.")
        axes = vectors.load_subspaces(db, np.array([item.id]), n_features).axes
    key = _key(Subject(item=item), space.describer.index)
    probes = {space.id: Probe(describer_for(space.describer), (View(axes, frames.vectors),))}
    return Query(space.describer.index, probes, key, item.labels, item)


def _probe(db: Database, subject: Subject, space: Space, checkpoint: Checkpoint) -> Probe:
    describer = describer_for(space.describer)
    if subject.is_array:
        return _probe_array(subject.paths[0], describer)
    if space.describer.index == FACES:
        return probe_faces(db, subject, space, checkpoint)
    if subject.is_set:
        photos = subject.photos(QUERY_SIDE, checkpoint)
        return probe_pictures((photo.picture for _, photo in photos), describer)
    if subject.is_excerpt:
        return probe_video(subject.frames(QUERY_SIDE, checkpoint), describer)
    picture = subject.still(_SIDE_FOR_A_PART if subject.box else QUERY_SIDE)
    return probe_pictures([subject.part_of(picture)], describer)


def _probe_array(path: Path, describer: Describer) -> Probe:
    rows = read_vectors(path)
    if rows.shape[1] != describer.id.n_features:
        raise UnreadableMedia(
            f"Its vectors have {rows.shape[1]} numbers, "
            f"but the library's have {describer.id.n_features}."
        )
    return Probe.of_vectors(describer, rows)
