"""Files' facts, and moving a file's pieces and pins when its clock or orientation is corrected."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, fields
from enum import StrEnum

import numpy as np

from subspace_gui.core.boxes import combined_turn, upright
from subspace_gui.core.records import Facts
from subspace_gui.library import blobs
from subspace_gui.library.database import Database

COLUMNS = ", ".join(field.name for field in fields(Facts))


class Due(StrEnum):
    """Why a file's facts are to be looked up again."""

    SIDECAR = "sidecar"
    UPGRADE = "upgrade"
    """It was read by release 0.2.0 or earlier, which may have got it wrong."""


def from_columns(values: Iterable) -> Facts | None:
    """None for an array, or a file that could not be read."""
    width, height, codec, orientation, taken_at, duration, rate, has_sound, timecode = values
    if width is None:
        return None
    sound = None if has_sound is None else bool(has_sound)
    return Facts(width, height, codec, orientation or 1, taken_at, duration, rate, sound, timecode)


def stored(db: Database, file_id: int) -> Facts | None:
    return from_columns(
        db.execute(f"SELECT {COLUMNS} FROM files WHERE id = ?", (file_id,)).fetchone()
    )


def record(db: Database, file_id: int, facts: Facts | None) -> None:
    values = astuple(facts) if facts else [None] * len(fields(Facts))
    update = f"UPDATE files SET ({COLUMNS}, facts_due) = ({'?, ' * len(values)} NULL) WHERE id = ?"
    db.execute(update, (*values, file_id))


def due_files(db: Database, root_ids: Iterable[int]) -> list[int]:
    rows = db.execute(
        "SELECT id FROM files INDEXED BY files_with_facts_due WHERE facts_due IS NOT NULL"
        " AND NOT offline AND dropped IS NULL AND root_id IN (SELECT value FROM json_each(?))",
        (blobs.id_list(root_ids),),
    )
    return [file_id for (file_id,) in rows]


def due(db: Database, file_id: int) -> Due | None:
    (reason,) = db.execute("SELECT facts_due FROM files WHERE id = ?", (file_id,)).fetchone()
    return reason and Due(reason)


def note_sidecar_change(db: Database, file_id: int) -> None:
    update = "UPDATE files SET facts_due = ? WHERE id = ? AND facts_due IS NULL AND width NOTNULL"
    db.execute(update, (Due.SIDECAR, file_id))


def start_upgrade(db: Database, picture_id: int, orientation: int) -> list[int]:
    """Note how the older release turned the picture. Returns the files with that reading."""
    rows = db.execute(
        "UPDATE files SET facts_due = ?, orientation = ? WHERE picture_id = ? AND facts_due = ?"
        " RETURNING id",
        (Due.SIDECAR, orientation, picture_id, Due.UPGRADE),
    )
    return [file_id for (file_id,) in rows.fetchall()]


def retime(
    db: Database, picture_id: int, file_ids: list[int], corrected: Callable[[float], float | None]
) -> None:
    """Correct the times of a picture's decisions, and of its files' pieces, which they point at.

    The pieces serve until the files are read again, which an offline copy may never be.
    """
    db.create_function("corrected", 1, lambda time: None if time is None else corrected(time))
    for table in ("face_decisions", "forgotten", "marks"):
        db.execute(f"UPDATE {table} SET time = corrected(time) WHERE picture_id = ?", (picture_id,))
    for file_id in file_ids:
        for statement in (
            "UPDATE namings SET time = corrected(time) WHERE file_id = ?",
            "UPDATE pieces SET start = corrected(start), end = corrected(end) WHERE file_id = ?",
            "UPDATE items SET start = corrected(start), end = corrected(end) WHERE file_id = ?",
            "UPDATE files SET duration = corrected(duration) WHERE id = ?",
        ):
            db.execute(statement, (file_id,))
        for piece_id, times in _frames_column(db, file_id, "times"):
            new = [corrected(time) or 0 for time in blobs.unpack_times(times)]
            update = "UPDATE frames SET times = ? WHERE piece_id = ?"
            db.execute(update, (blobs.pack_times(new), piece_id))


def turn(db: Database, file_id: int, by: int) -> None:
    """The file now shows its picture turned further, so its faces are elsewhere.

    Decisions are pinned to the picture, and stay as they are.
    """

    def turned(boxes: bytes) -> bytes:
        return blobs.pack_boxes(np.array([upright(box, by) for box in blobs.unpack_boxes(boxes)]))

    (before,) = db.execute("SELECT turn FROM files WHERE id = ?", (file_id,)).fetchone()
    db.execute("UPDATE files SET turn = ? WHERE id = ?", (combined_turn(before, by), file_id))
    for piece_id, boxes in _frames_column(db, file_id, "boxes"):
        db.execute("UPDATE frames SET boxes = ? WHERE piece_id = ?", (turned(boxes), piece_id))
    named = "SELECT id, box FROM namings WHERE file_id = ? AND box IS NOT NULL"
    for naming_id, box in db.execute(named, (file_id,)).fetchall():
        db.execute("UPDATE namings SET box = ? WHERE id = ?", (turned(box), naming_id))


def _frames_column(db: Database, file_id: int, column: str) -> list[tuple[int, bytes]]:
    return db.execute(
        f"SELECT piece_id, {column} FROM pieces CROSS JOIN frames ON piece_id = pieces.id"
        f" WHERE file_id = ? AND {column} IS NOT NULL",
        (file_id,),
    ).fetchall()
