"""Reading frames and subspaces back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from subspace_gui.core.subspace import Subspaces
from subspace_gui.library import blobs
from subspace_gui.library.database import Database

_BATCH = 4096
_PIECES_AT_ONCE = 512
_NO_TIME = blobs.pack_times([np.nan])


def subspace_batches(
    db: Database, item_ids: np.ndarray, n_features: int
) -> Iterator[tuple[np.ndarray, Subspaces]]:
    """The ids and subspaces of the items, a few thousand at a time. `item_ids` must be sorted."""
    for begin in range(0, len(item_ids), _BATCH):
        rows = db.execute(
            "SELECT item_id, axes FROM json_each(?) CROSS JOIN bases ON item_id = value",
            (blobs.id_list(item_ids[begin : begin + _BATCH]),),
        ).fetchall()
        if rows:
            ids, packed = zip(*rows, strict=True)
            dimensions = blobs.vector_counts(packed, n_features)
            yield np.array(ids), Subspaces(blobs.unpack_vectors(packed, n_features), dimensions)


def load_subspaces(db: Database, item_ids: np.ndarray, n_features: int) -> Subspaces:
    batches = [batch for _, batch in subspace_batches(db, item_ids, n_features)]
    return Subspaces.joined(batches)


@dataclass(frozen=True)
class Frames:
    """Stored frames, grouped by item and in order of time. Each array has a row per frame."""

    vectors: np.ndarray
    times: np.ndarray
    """NaN for a picture."""
    item_ids: np.ndarray
    piece_ids: np.ndarray

    @property
    def item_starts(self) -> np.ndarray:
        """The row of each item's first frame."""
        return np.flatnonzero(np.diff(self.item_ids, prepend=-1))

    def by_item(self) -> list[np.ndarray]:
        return np.split(self.vectors, self.item_starts[1:])


def load_frames(db: Database, item_ids: Iterable[int], n_features: int) -> Frames:
    """The frames of the items, in the order of `item_ids`."""
    rows = db.execute(
        "SELECT item_id, piece_id, times, vectors FROM json_each(?)"
        " CROSS JOIN pieces ON item_id = value CROSS JOIN frames ON piece_id = pieces.id",
        (blobs.id_list(item_ids),),
    ).fetchall()
    owners, piece_ids, times, packed = zip(*rows, strict=True) if rows else [()] * 4
    counts = blobs.vector_counts(packed, n_features)
    ids = np.array([owners, piece_ids], int).repeat(counts, axis=1)
    return Frames(blobs.unpack_vectors(packed, n_features), _times(times, counts), *ids)


def piece_vectors(
    db: Database, piece_ids: Iterable[int], n_features: int
) -> tuple[np.ndarray, np.ndarray]:
    """Their frames' vectors, in the order of `piece_ids`, and how many each has."""
    query = "SELECT vectors FROM json_each(?) CROSS JOIN frames ON piece_id = value"
    packed = [blob for (blob,) in db.execute(query, (blobs.id_list(piece_ids),))]
    return blobs.unpack_vectors(packed, n_features), blobs.vector_counts(packed, n_features)


def _times(packed: Iterable[bytes | None], counts: np.ndarray) -> np.ndarray:
    each = zip(packed, counts.tolist(), strict=True)
    return blobs.unpack_times(b"".join(blob or _NO_TIME * count for blob, count in each))


class Segment(NamedTuple):
    item_id: int
    shot: int
    start: float
    end: float
    vectors: np.ndarray


def segments_beside(
    db: Database, piece_id: int, n_features: int, backwards: bool
) -> Iterator[Segment]:
    """The segments after or before one, nearest first. They are read as they are asked for."""
    step = -1 if backwards else 1
    # A file's segments are stored one after the other, in order of time.
    while row := db.execute(
        "SELECT next.item_id, next.shot, next.start, next.end, vectors FROM pieces own"
        " JOIN pieces next ON next.id = own.id + ? JOIN frames ON piece_id = next.id"
        " WHERE own.id = ? AND (next.file_id, next.space_id) = (own.file_id, own.space_id)",
        (step, piece_id),
    ).fetchone():
        item_id, shot, start, end, blob = row
        yield Segment(item_id, shot, start, end, blobs.unpack_vectors([blob], n_features))
        piece_id += step
