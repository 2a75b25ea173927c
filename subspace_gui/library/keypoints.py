"""Storing pieces' keypoints, and knowing which pieces of an older library still lack theirs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from subspace_gui.core.records import KEYPOINT
from subspace_gui.library.blobs import id_list, unpack_times
from subspace_gui.library.database import Database

PER_ROW = 64
"""Four such rows fill a page of the database. A row for each piece would leave a third empty."""
_ROWS_AT_ONCE = 4096


class Moment(NamedTuple):
    """A piece, as a place in its file. The times are 0 for a photo."""

    piece_id: int
    item_id: int | None
    file_id: int
    start: float
    end: float
    pictured: float
    """When its thumbnail was taken."""


def add(db: Database, piece_id: int, records: np.ndarray) -> None:
    rows = (records[n : n + PER_ROW].tobytes() for n in range(0, len(records), PER_ROW))
    insert = "INSERT INTO keypoints (piece_id, records) VALUES (?, ?)"
    db.executemany(insert, ((piece_id, row) for row in rows))


def copy(db: Database, source_id: int, piece_id: int) -> None:
    add(db, piece_id, load(db, [source_id]).get(source_id, np.empty(0, KEYPOINT)))
    db.execute(
        "INSERT INTO keypoints_due SELECT ?, has_stand_in FROM keypoints_due WHERE piece_id = ?",
        (piece_id, source_id),
    )


def load(db: Database, piece_ids: Iterable[int]) -> dict[int, np.ndarray]:
    found = defaultdict(list)
    query = "SELECT piece_id, records FROM json_each(?) CROSS JOIN keypoints ON piece_id = value"
    for piece_id, records in db.execute(query, (id_list(piece_ids),)):
        found[piece_id].append(records)
    return {piece_id: np.frombuffer(b"".join(rows), KEYPOINT) for piece_id, rows in found.items()}


def last_row(db: Database) -> int:
    return db.execute("SELECT max(id) FROM keypoints").fetchone()[0] or 0


def batches(db: Database, first_row: int, last: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Keypoints, and the piece of each."""
    query = "SELECT piece_id, records FROM keypoints WHERE id BETWEEN ? AND ?"
    cursor = db.execute(query, (first_row, last))
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        ids, blobs = zip(*rows, strict=True)
        counts = np.fromiter(map(len, blobs), int) // KEYPOINT.itemsize
        yield np.frombuffer(b"".join(blobs), KEYPOINT), np.repeat(ids, counts)


def moments(db: Database, piece_ids: Iterable[int]) -> dict[int, Moment]:
    """Less any that are gone."""
    source = "json_each(?) CROSS JOIN pieces ON pieces.id = value"
    return {each.piece_id: each for each in _moments(db, source, "", id_list(piece_ids))}


def moments_in(db: Database, file_id: int, index: str) -> list[Moment]:
    """In order of time."""
    condition = (
        "WHERE file_id = ? AND array_row IS NULL"
        " AND space_id IN (SELECT id FROM spaces WHERE index_name = ?) ORDER BY start"
    )
    return _moments(db, "pieces", condition, file_id, index)


def _moments(db: Database, source: str, condition: str, *values: object) -> list[Moment]:
    rows = db.execute(
        "SELECT pieces.id, item_id, file_id, coalesce(start, 0), coalesce(end, 0), times"
        f" FROM {source} CROSS JOIN frames ON piece_id = pieces.id {condition}",
        values,
    )
    return [Moment(*row[:5], _middle(row[5]) if row[5] else 0.0) for row in rows]  # type: ignore[call-arg]


def _middle(packed: bytes) -> float:
    times = unpack_times(packed)
    return float(times[len(times) // 2])


def due_files(db: Database) -> list[int]:
    """An offline video makes do with its thumbnails' keypoints, until it is back."""
    rows = db.execute(
        "SELECT DISTINCT file_id FROM keypoints_due CROSS JOIN pieces ON pieces.id = piece_id"
        " CROSS JOIN files ON files.id = file_id WHERE NOT (has_stand_in AND offline)"
    )
    return [file_id for (file_id,) in rows]


def settle(db: Database, piece_id: int, records: np.ndarray, *, is_stand_in: bool) -> None:
    """Give a piece that was due its keypoints."""
    db.execute("DELETE FROM keypoints WHERE piece_id = ?", (piece_id,))
    db.execute("DELETE FROM examined WHERE piece_id = ?", (piece_id,))
    add(db, piece_id, records)
    change = (
        "UPDATE keypoints_due SET has_stand_in = 1" if is_stand_in else "DELETE FROM keypoints_due"
    )
    db.execute(f"{change} WHERE piece_id = ?", (piece_id,))
