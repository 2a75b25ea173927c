"""How each file was last read for each index, and what went wrong."""

import json
from collections.abc import Collection, Iterable

from subspace_gui.core.records import Reading
from subspace_gui.core.wording import printable
from subspace_gui.library import facts
from subspace_gui.library.database import Database
from subspace_gui.library.roots import Root


def indexes_read(db: Database, file_id: int) -> set[str]:
    rows = db.execute("SELECT index_name FROM readings WHERE file_id = ?", (file_id,))
    return {index for (index,) in rows}


def in_other_indexes(db: Database, root: Root) -> list[tuple[int, str]]:
    """The file id and index of each reading for an index that the root is not in."""
    return db.execute(
        "SELECT file_id, index_name FROM readings CROSS JOIN files ON files.id = file_id"
        " WHERE index_name NOT IN (SELECT value FROM json_each(?)) AND root_id = ?",
        (json.dumps(root.options.indexes), root.id),
    ).fetchall()


def has_unread(db: Database, root: Root, index: str) -> bool:
    query = (
        "SELECT 1 FROM files WHERE root_id = ? AND NOT offline AND dropped IS NULL"
        " AND NOT EXISTS (SELECT * FROM readings WHERE file_id = files.id AND index_name = ?)"
    )
    return bool(db.execute(query, (root.id, index)).fetchone())


def forget_readings(db: Database, file_id: int, indexes: Iterable[str]) -> None:
    """Have the file read again. Its items serve until then."""
    db.executemany(
        "DELETE FROM readings WHERE file_id = ? AND index_name = ?",
        [(file_id, index) for index in indexes],
    )


def forget_failed_readings(db: Database) -> None:
    db.execute("DELETE FROM readings WHERE file_id IN (SELECT id FROM files WHERE problem NOTNULL)")


def set_problem(db: Database, file_id: int, problem: str | None) -> None:
    text = problem and printable(problem)
    db.execute("UPDATE files SET problem = ? WHERE id = ?", (text, file_id))


def record_reading(db: Database, file_id: int, reading: Reading, recipes: dict[str, str]) -> None:
    record_attempt(db, file_id, reading.problem, recipes)
    facts.record(db, file_id, reading.facts)


def record_attempt(
    db: Database, file_id: int, problem: str | None, recipes: dict[str, str]
) -> None:
    set_problem(db, file_id, problem)
    db.executemany(
        "REPLACE INTO readings VALUES (?, ?, ?)", [(file_id, *used) for used in recipes.items()]
    )


def count(db: Database) -> int:
    return db.execute("SELECT count(*) FROM readings").fetchone()[0]


def due_files(
    db: Database, root: Root, current: Collection[str], wanted: int
) -> dict[int, list[str]]:
    """The online files with fewer than `wanted` current readings, or an older format's fingerprint.

    `current` holds an index's name and a recipe's key, with a space between. Each file's id comes
    with the indexes for which it is up to date. A file whose facts are due must wait, since they
    say where its decisions have moved.
    """
    rows = db.execute(
        "SELECT id, group_concat(index_name) FROM files LEFT JOIN readings ON file_id = id"
        " AND index_name || ' ' || recipe IN (SELECT value FROM json_each(?))"
        " WHERE root_id = ? AND NOT offline AND dropped IS NULL AND facts_due IS NULL"
        " GROUP BY id HAVING count(index_name) < ? OR length(fingerprint) = 16",
        (json.dumps(list(current)), root.id, wanted),
    )
    return {file_id: indexes.split(",") if indexes else [] for file_id, indexes in rows}
