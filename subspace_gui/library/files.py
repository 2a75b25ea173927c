"""The media files that a library knows, and how each was last read."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from subspace_gui.core.records import Reading
from subspace_gui.core.wording import printable
from subspace_gui.library.database import Database
from subspace_gui.library.roots import Root
from subspace_gui.media.files import FoundFile


class KnownFile(NamedTuple):
    id: int
    size: int
    modified_ns: int
    offline: bool
    sidecar_ns: int


@dataclass(frozen=True)
class Problem:
    path: Path
    reason: str


# Neighbouring rows are mostly of one file, and making a `Path` is slow.
@lru_cache(1024)
def absolute_path(root_path: bytes, relative: bytes) -> Path:
    return Path(os.fsdecode(root_path), os.fsdecode(relative))


def search_key(text: str) -> str:
    """Text in the form in which the name filter compares it."""
    return unicodedata.normalize("NFC", printable(text)).casefold()


def known_files(db: Database, root: Root) -> dict[str, KnownFile]:
    rows = db.execute(
        "SELECT path, id, size, modified_ns, offline, sidecar_ns FROM files WHERE root_id = ?",
        (root.id,),
    )
    return {os.fsdecode(row[0]): KnownFile(*row[1:]) for row in rows}


def _location(root: Root, found: FoundFile) -> tuple[int, bytes, str, int, int, int]:
    # The folder's name is part of the key because it is the name that a set goes by.
    name = os.path.normpath(f"{root.path}/{found.relative}").split(os.sep)[-2:]
    key = search_key("/".join(name))
    stamps = found.size, found.modified_ns, found.sidecar_ns
    return root.id, os.fsencode(found.relative), key, *stamps


def add_files(db: Database, root: Root, found: list[FoundFile]) -> None:
    db.executemany(
        "INSERT INTO files (root_id, path, search_key, size, modified_ns, sidecar_ns)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (_location(root, file) for file in found),
    )


def update_file(db: Database, file_id: int, root: Root, found: FoundFile) -> None:
    db.execute(
        "UPDATE files SET (root_id, path, search_key, size, modified_ns, sidecar_ns, offline)"
        " = (?, ?, ?, ?, ?, ?, 0) WHERE id = ?",
        (*_location(root, found), file_id),
    )


def vacate(db: Database, root: Root, moves: dict[FoundFile, int]) -> None:
    """Free the paths that files are moving to. A file that is moved over has been replaced."""
    # No real path starts with a slash.
    query = "UPDATE files SET path = CAST('/' || id AS BLOB) WHERE id = ?"
    db.executemany(query, zip(moves.values()))
    db.executemany(
        "DELETE FROM files WHERE root_id = ? AND path = ?",
        [(root.id, os.fsencode(file.relative)) for file in moves],
    )


def has_new_content(db: Database, file_id: int, fingerprint: bytes) -> bool:
    query = "SELECT fingerprint != ? FROM files WHERE id = ?"
    return bool(db.execute(query, (fingerprint, file_id)).fetchone()[0])


def sidecar_ns(db: Database, file_id: int) -> int:
    return db.execute("SELECT sidecar_ns FROM files WHERE id = ?", (file_id,)).fetchone()[0]


def set_offline(db: Database, file_ids: list[int]) -> None:
    """Keep what is known of missing files searchable. Those that gave nothing are forgotten."""
    rows = [(file_id,) for file_id in file_ids]
    db.executemany("UPDATE files SET offline = 1 WHERE id = ?", rows)
    db.executemany(
        "DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT * FROM pieces WHERE file_id = ?1)"
        " AND NOT EXISTS (SELECT * FROM namings WHERE file_id = ?1 AND source = 'user')"
        " AND (problem IS NOT NULL OR fingerprint IS NULL)",
        rows,
    )


def fingerprinted(db: Database, sizes: set[int]) -> list[tuple[int, int, bytes, Path]]:
    """The id, size, fingerprint and path of each file that was read and has one of `sizes`."""
    rows = db.execute(
        "SELECT files.id, size, fingerprint, roots.path, files.path"
        " FROM files JOIN roots ON roots.id = root_id WHERE fingerprint IS NOT NULL"
    )
    return [
        (id_, size, digest, absolute_path(*path))
        for id_, size, digest, *path in rows
        if size in sizes
    ]


def fingerprints(db: Database, root: Root) -> list[tuple[str, bytes]]:
    """The path below the root, and the fingerprint, of each of its files that was read."""
    query = "SELECT path, fingerprint FROM files WHERE root_id = ? AND length(fingerprint)"
    return [(os.fsdecode(path), digest) for path, digest in db.execute(query, (root.id,))]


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
        "SELECT 1 FROM files WHERE root_id = ? AND NOT offline"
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


def record_reading(
    db: Database, file_id: int, reading: Reading, fingerprint: bytes, recipes: dict[str, str]
) -> None:
    record_attempt(db, file_id, reading.problem, recipes)
    db.execute(
        "UPDATE files SET (width, height, duration, taken_at, fingerprint) = (?, ?, ?, ?, ?)"
        " WHERE id = ?",
        (reading.width, reading.height, reading.duration, reading.taken_at, fingerprint, file_id),
    )


def record_attempt(
    db: Database, file_id: int, problem: str | None, recipes: dict[str, str]
) -> None:
    set_problem(db, file_id, problem)
    db.executemany(
        "REPLACE INTO readings VALUES (?, ?, ?)", [(file_id, *used) for used in recipes.items()]
    )


def count_files(db: Database) -> tuple[int, int]:
    """How many files there are, and how many of them are offline."""
    return db.execute("SELECT count(*), count(*) FILTER (WHERE offline) FROM files").fetchone()


def problems(db: Database) -> list[Problem]:
    rows = db.execute(
        "SELECT roots.path, files.path, problem FROM files JOIN roots ON roots.id = root_id"
        " WHERE problem IS NOT NULL UNION ALL SELECT path, x'', reason FROM root_problems"
    )
    return [Problem(absolute_path(root, path), reason) for root, path, reason in rows]
