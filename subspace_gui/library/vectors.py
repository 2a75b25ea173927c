"""Reading frames and subspaces back. Both are stored as little-endian float16."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from subspace_gui.library.database import Database
from subspace_gui.subspace import Subspaces, unit_rows

_BATCH = 4096


def id_list(ids: Iterable[int]) -> str:
    """A parameter for `json_each`, which has no limit on how many ids it takes."""
    return json.dumps(ids.tolist() if isinstance(ids, np.ndarray) else list(map(int, ids)))


def parse_ids(joined: str | None) -> np.ndarray:
    """From `group_concat(id, ' ')`: one string is many times faster to fetch than a row an id."""
    return np.fromstring(joined or "", np.int64, sep=" ")


def to_blob(vectors: np.ndarray) -> bytes:
    return vectors.astype("<f2").tobytes()


def from_blobs(blobs: Iterable[bytes], n_features: int) -> np.ndarray:
    halves = np.frombuffer(b"".join(blobs), "<f2").reshape(-1, n_features)
    if n_features <= 4 or not len(halves):
        return halves.astype(np.float32)
    # OpenCV widens float16 over ten times faster than NumPy, but takes tiny arrays for scalars.
    return cv2.add(halves, 0, dtype=cv2.CV_32F)


def subspace_batches(
    db: Database, item_ids: np.ndarray, n_features: int
) -> Iterator[tuple[np.ndarray, Subspaces]]:
    """The ids and subspaces of the items, a few thousand at a time. `item_ids` must be sorted."""
    for begin in range(0, len(item_ids), _BATCH):
        rows = db.execute(
            "SELECT item_id, axes FROM json_each(?) CROSS JOIN bases ON item_id = value",
            (id_list(item_ids[begin : begin + _BATCH]),),
        ).fetchall()
        if rows:
            ids, blobs = zip(*rows, strict=True)
            dimensions = np.fromiter(map(len, blobs), int) // (2 * n_features)
            yield np.array(ids), Subspaces(from_blobs(blobs, n_features), dimensions)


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
        (id_list(item_ids),),
    ).fetchall()
    return _frames(rows, n_features)


def file_frames(db: Database, file_id: int, space_id: int, n_features: int) -> tuple[Frames, float]:
    """All of a file's frames, and the time at which the last of them ends."""
    rows = db.execute(
        "SELECT coalesce(item_id, 0), piece_id, times, vectors, end FROM pieces"
        " CROSS JOIN frames ON piece_id = pieces.id WHERE file_id = ? AND space_id = ?"
        " ORDER BY pieces.id",
        (file_id, space_id),
    ).fetchall()
    return _frames(rows, n_features), rows[-1][4] or 0.0


def piece_means(
    db: Database, space_id: int, n_features: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of photos and segments: (piece id, file id, 1 for a photo), and the mean frame."""
    cursor = db.execute(
        "SELECT pieces.id, file_id, start IS NULL, vectors FROM pieces"
        " CROSS JOIN frames ON piece_id = pieces.id WHERE space_id = ? AND array_row IS NULL",
        (space_id,),
    )
    while rows := cursor.fetchmany(_BATCH):
        counts = np.array([len(row[3]) // (2 * n_features) for row in rows])
        frames = Subspaces(from_blobs((row[3] for row in rows), n_features), counts)
        yield np.array([row[:3] for row in rows]), unit_rows(frames.sum_by_subspace(frames.axes))


def _frames(rows: list[tuple], n_features: int) -> Frames:
    counts = [len(row[3]) // (2 * n_features) for row in rows]
    no_time = np.array([np.nan], "<f8").tobytes()
    times = b"".join(row[2] or no_time * count for row, count in zip(rows, counts, strict=True))
    return Frames(
        from_blobs((row[3] for row in rows), n_features),
        np.frombuffer(times, "<f8"),
        np.repeat(np.array([row[0] for row in rows], int), counts),
        np.repeat(np.array([row[1] for row in rows], int), counts),
    )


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
        yield Segment(item_id, shot, start, end, from_blobs([blob], n_features))
        piece_id += step
