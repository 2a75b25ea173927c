"""How each file was last read for each index, and what went wrong."""

import os
from collections.abc import Iterable

from subspace_gui.core.records import Reading
from subspace_gui.core.wording import printable
from subspace_gui.library import facts
from subspace_gui.library.database import Database
from subspace_gui.library.roots import Root


def indexes_read(db: Database, file_id: int) -> set[str]:
    rows = db.execute("SELECT index_name FROM readings WHERE file_id = ?", (file_id,))
    return {index for (index,) in rows}


def recipes_used(db: Database, root: Root) -> dict[tuple[int, str], str]:
    """By file id and index."""
    rows = db.execute(
        "SELECT file_id, index_name, recipe FROM readings JOIN files ON files.id = file_id"
        " WHERE root_id = ?",
        (root.id,),
    )
    return {(file_id, index): recipe for file_id, index, recipe in rows}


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


def readable_files(db: Database, root: Root) -> list[tuple[int, str, bool]]:
    """The id and path of each online file, and False if its fingerprint is of an older format.

    A file whose facts are due must wait, since they say where its decisions have moved.
    """
    rows = db.execute(
        "SELECT id, path, length(fingerprint) IS NOT 16 FROM files"
        " WHERE root_id = ? AND NOT offline AND dropped IS NULL AND facts_due IS NULL",
        (root.id,),
    )
    return [(file_id, os.fsdecode(path), is_current) for file_id, path, is_current in rows]
