"""What comparing files for duplicates has shown, so that no two are compared twice.

A file is known here by its first piece. So its verdicts go when it is removed or read again.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from subspace_gui.library.blobs import id_list
from subspace_gui.library.database import Database


class Entry(NamedTuple):
    """A photo or video that is in the scenes index."""

    key: int
    file_id: int
    picture_id: int
    fingerprint: bytes | None
    size: int
    duration: float | None
    offline: bool
    is_examined: bool
    """Whether its copies have been looked for."""


def entries(db: Database, index: str) -> dict[int, Entry]:
    """By file id, oldest first."""
    rows = db.execute(
        "SELECT key, files.id, picture_id, fingerprint, size, duration, offline,"
        " key IN examined FROM (SELECT file_id, min(id) key FROM pieces WHERE array_row IS NULL"
        " AND space_id IN (SELECT id FROM spaces WHERE index_name = ?) GROUP BY file_id)"
        " CROSS JOIN files ON files.id = file_id ORDER BY key",
        (index,),
    )
    return {row[1]: Entry._make(row) for row in rows}


def load(db: Database) -> dict[tuple[int, int], list]:
    """By the two files' ids. The list is empty if they share nothing."""
    rows = db.execute(
        "SELECT a.file_id, b.file_id, overlaps FROM verdicts"
        " CROSS JOIN pieces a ON a.id = first CROSS JOIN pieces b ON b.id = second"
    )
    return {(first, second): json.loads(overlaps) for first, second, overlaps in rows}


def add(db: Database, first: Entry, second: Entry, overlaps: list, is_provisional: bool) -> None:
    """Nothing is stored about a file that has gone meanwhile."""
    db.execute(
        "INSERT OR IGNORE INTO verdicts SELECT a.id, b.id, ?, ? FROM pieces a, pieces b"
        " WHERE a.id = ? AND b.id = ?",
        (is_provisional, json.dumps(overlaps), first.key, second.key),
    )


def mark_examined(db: Database, examined: Iterable[Entry]) -> None:
    db.execute(
        "INSERT OR IGNORE INTO examined SELECT pieces.id FROM json_each(?)"
        " CROSS JOIN pieces ON pieces.id = value",
        (id_list(entry.key for entry in examined),),
    )


def drop_provisional(db: Database) -> None:
    """Those for which a file could not be read, unless it is known still to be offline."""
    db.execute(
        "DELETE FROM verdicts WHERE is_provisional AND NOT EXISTS (SELECT * FROM pieces"
        " CROSS JOIN files ON files.id = file_id WHERE pieces.id IN (first, second) AND offline)"
    )
