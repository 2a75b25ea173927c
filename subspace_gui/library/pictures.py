"""Pictures: what files show, whatever their paths, formats and metadata. Decisions belong to them.

Here a video or an array is a picture too. A picture is known by the digests of its files, and a
photo also by its look.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np

from subspace_gui.core.boxes import combined_turn, reverse_turn
from subspace_gui.core.records import Kind
from subspace_gui.library.database import Database
from subspace_gui.media.identity import COARSEST_SIDE, coarser


class Sighting(NamedTuple):
    """A picture, as one file shows it."""

    picture_id: int
    turn: int = 1


class Look(NamedTuple):
    cells: np.ndarray
    aspect: float
    """The photo's width over its height."""


def with_digest(db: Database, digest: bytes | None, orientation: int = 1) -> Sighting | None:
    """A fingerprint needs its file's `orientation`, as a sidecar can turn the very same bytes."""
    row = db.execute("SELECT picture_id, turn FROM digests WHERE digest = ?", (digest,)).fetchone()
    return row and Sighting(row[0], combined_turn(row[1], orientation))


def set_picture(
    db: Database,
    file_id: int,
    seen: Sighting,
    fingerprint: bytes,
    orientation: int,
    frames_digest: bytes | None,
) -> None:
    update = "UPDATE files SET (picture_id, turn, fingerprint) = (?, ?, ?) WHERE id = ?"
    db.execute(update, (*seen, fingerprint, file_id))
    turns = {
        fingerprint: combined_turn(seen.turn, reverse_turn(orientation)),
        frames_digest: seen.turn,
    }
    rows = [(digest, seen.picture_id, turn) for digest, turn in turns.items() if digest]
    db.executemany("INSERT OR IGNORE INTO digests VALUES (?, ?, ?)", rows)


def merge(db: Database, old_id: int, new_id: int) -> None:
    for table in ("files", "digests", "face_decisions", "marks", "forgotten"):
        db.execute(f"UPDATE {table} SET picture_id = ? WHERE picture_id = ?", (new_id, old_id))
    # The key of a query that is an item has its kind and its picture's id.
    keys = [(f"{kind} {old_id} ", f"{kind} {new_id} ") for kind in Kind]
    db.executemany("UPDATE marks SET query = replace(query, ?1, ?2) WHERE instr(query, ?1)", keys)


def is_decided(db: Database, picture_id: int) -> bool:
    query = "SELECT 1 FROM decided_pictures WHERE picture_id = ?"
    return bool(db.execute(query, (picture_id,)).fetchone())


def look(db: Database, picture_id: int) -> Look | None:
    query = "SELECT look, aspect FROM pictures WHERE id = ? AND look IS NOT NULL"
    row = db.execute(query, (picture_id,)).fetchone()
    return row and _unpacked(*row)


def set_look(db: Database, picture_id: int, look: Look) -> None:
    db.execute(
        "UPDATE pictures SET (tone, contrast, aspect, look) = (?, ?, ?, ?) WHERE id = ?",
        (*_tones(look), look.aspect, look.cells.tobytes(), picture_id),
    )


def coarsen(db: Database, picture_id: int, side: int = COARSEST_SIDE) -> None:
    """For a picture, or a face in it, of which no likeness is to stay in the library."""
    if known := look(db, picture_id):
        set_look(db, picture_id, Look(coarser(known.cells, side), known.aspect))


def sought(db: Database, near: Look) -> dict[int, Look]:
    """The photos with about these tones that have decisions, or have gone from somewhere.

    There is nothing to gain by recognising any other, and two shots of a still life can look alike.
    """
    anything = "SELECT 1 FROM decided_pictures UNION ALL SELECT 1 FROM files WHERE offline LIMIT 1"
    if not db.execute(anything).fetchone():
        return {}
    rows = db.execute(
        "SELECT id, look, aspect FROM pictures WHERE tone IN (?1 - 1, ?1, ?1 + 1)"
        " AND contrast BETWEEN ?2 - 0.75 AND ?2 + 0.75 AND ("
        " EXISTS (SELECT * FROM face_decisions WHERE picture_id = pictures.id)"
        " OR EXISTS (SELECT * FROM marks WHERE picture_id = pictures.id)"
        " OR EXISTS (SELECT * FROM forgotten WHERE picture_id = pictures.id)"
        " OR EXISTS (SELECT * FROM files WHERE picture_id = pictures.id AND offline))",
        _tones(near),
    )
    return {picture_id: _unpacked(*look) for picture_id, *look in rows}


def drop_unused(db: Database) -> None:
    """One in which someone was forgotten is kept for good, in case it is added again."""
    db.execute(
        "DELETE FROM pictures WHERE id NOT IN (SELECT picture_id FROM files)"
        " AND id NOT IN (SELECT picture_id FROM forgotten)"
    )


def _tones(look: Look) -> tuple[int, float]:
    """Two figures by which to find a look, which neither turning nor coarsening changes."""
    cells = coarser(look.cells, COARSEST_SIDE)
    return round(cells.mean()), float(cells.std())


def _unpacked(cells: bytes, aspect: float) -> Look:
    return Look(np.frombuffer(cells, np.uint8).reshape(isqrt(len(cells)), -1), aspect)
