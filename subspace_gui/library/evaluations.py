"""Saved evaluations. They refer to pieces by id, and hold no names, vectors or pictures."""

import json
import time
from typing import Any

from subspace_gui.core.errors import SubspaceError
from subspace_gui.library.database import Database


def save(db: Database, settings: dict[str, Any], results: bytes) -> int:
    return db.execute(
        "INSERT INTO evaluations (created_at, settings, results) VALUES (?, ?, ?) RETURNING id",
        (time.time(), json.dumps(settings), results),
    ).fetchone()[0]


def saved(db: Database) -> list[tuple[int, float]]:
    """The id and time of each, newest first."""
    return db.execute("SELECT id, created_at FROM evaluations ORDER BY id DESC").fetchall()


def load(db: Database, run_id: int) -> tuple[dict[str, Any], bytes]:
    row = db.execute("SELECT settings, results FROM evaluations WHERE id = ?", (run_id,)).fetchone()
    if row is None:
        raise SubspaceError(f"The library has no saved evaluation {run_id}.")
    return json.loads(row[0]), row[1]


def delete(db: Database, run_id: int) -> None:
    db.execute("DELETE FROM evaluations WHERE id = ?", (run_id,))
