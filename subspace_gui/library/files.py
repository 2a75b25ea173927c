"""The files that a library knows, and how each was last read.

A row is one content at one place. It can move, but its content never changes: an edited file gets a
new row. So several rows can have one path, as when memory cards take turns, and one is online.
"""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from subspace_gui.core.wording import printable
from subspace_gui.library.blobs import id_list
from subspace_gui.library.database import Database
from subspace_gui.library.roots import Root
from subspace_gui.media.files import FoundFile

_LAST_CHANGE = "last change"
# The other columns are about the content, and so are the same for a copy.
_PLACE_COLUMNS = (
    "root_id", "path", "search_key", "size", "modified_ns", "sidecar_ns", "changed_ns", "inode",
    "device",
)  # fmt: skip
_STATE_COLUMNS = ("id", "offline", "since", "dropped")


class Dropped(StrEnum):
    """Why a file has no items, and is not shown or counted."""

    REMOVED = "removed"
    """By the user. Its row keeps it from being added again."""
    SUPERSEDED = "superseded"
    """By a moved or edited version. Its row keeps its picture's decisions, should it return."""


class KnownFile(NamedTuple):
    """It starts as a `FoundFile` does."""

    relative: bytes
    size: int
    modified_ns: int
    sidecar_ns: int
    changed_ns: int | None
    """None until the first scan after an upgrade from format 2, like `inode` and `device`."""
    inode: int | None
    device: int | None
    id: int
    root_id: int
    root_path: bytes
    offline: bool
    since: int
    """The number of the scan at which it came online, or went offline."""
    dropped: Dropped | None
    picture_id: int
    turn: int
    """The EXIF orientation that makes the picture into what this file shows."""
    fingerprint: bytes | None
    """None until it has been read."""
    problem: str | None
    taken_at: float | None
    width: int | None
    height: int | None
    duration: float | None

    @property
    def path(self) -> Path:
        return absolute_path(self.root_path, self.relative)


class Place(NamedTuple):
    """Where a scan saw a file."""

    root: Root
    found: FoundFile
    device: int = 0

    @property
    def path(self) -> Path:
        return self.root.path / self.found.relative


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


def _select(db: Database, condition: str, *values: object) -> list[KnownFile]:
    rows = db.execute(
        "SELECT files.path, size, modified_ns, sidecar_ns, changed_ns, inode, device, files.id,"
        " root_id, roots.path, offline, since, dropped, picture_id, turn, fingerprint, problem,"
        " taken_at, width, height, duration"
        f" FROM files JOIN roots ON roots.id = root_id WHERE {condition}",
        values,
    )
    return list(map(KnownFile._make, rows))


def known_files(db: Database, root: Root) -> dict[str, KnownFile]:
    """By path below the root. Of several with one path, the one that is online."""
    rows = _select(db, "root_id = ? AND dropped IS NULL", root.id)
    return {os.fsdecode(row.relative): row for row in sorted(rows, key=lambda row: not row.offline)}


def online_stamps(db: Database, root: Root) -> dict[bytes, tuple]:
    """By path: the id, then the stamps as in a `FoundFile`. It is all that most scans need."""
    rows = db.execute(
        "SELECT path, id, size, modified_ns, sidecar_ns, changed_ns, inode FROM files"
        " WHERE root_id = ? AND NOT offline",
        (root.id,),
    )
    return {row[0]: row[1:] for row in rows}


def every_file(db: Database) -> list[KnownFile]:
    return _select(db, "TRUE")


def removed_files(db: Database) -> list[KnownFile]:
    return _select(db, "dropped = ?", Dropped.REMOVED)


def with_ids(db: Database, file_ids: Iterable[int]) -> list[KnownFile]:
    return _select(db, "files.id IN (SELECT value FROM json_each(?))", id_list(file_ids))


def with_sizes(db: Database, sizes: Iterable[int]) -> list[KnownFile]:
    return _select(db, "size IN (SELECT value FROM json_each(?))", id_list(sizes))


def of_pictures(db: Database, picture_ids: Iterable[int]) -> list[KnownFile]:
    """Those that are not dropped."""
    condition = "dropped IS NULL AND picture_id IN (SELECT value FROM json_each(?))"
    return _select(db, condition, id_list(picture_ids))


def displaced_by(db: Database, file: KnownFile) -> list[KnownFile]:
    """The files that had its path before it, the latest last."""
    condition = "offline AND root_id = ? AND files.path = ? ORDER BY since"
    return _select(db, condition, file.root_id, file.relative)


def with_gone_relatives(db: Database) -> list[tuple[int, int]]:
    """Pairs of ids: an offline file, and one of its picture or path that has come online since."""
    pairs = (
        "SELECT gone.id, here.id FROM files gone CROSS JOIN files here ON {} WHERE gone.offline"
        " AND NOT here.offline AND here.since >= gone.since AND here.fingerprint IS NOT NULL"
    )
    links = (
        "here.picture_id = gone.picture_id",
        "(here.root_id, here.path) = (gone.root_id, gone.path)",
    )
    return db.execute(" UNION ".join(map(pairs.format, links))).fetchall()


def went_with_its_folder(db: Database, gone: KnownFile) -> bool:
    """Whether more files left its folder with it than stayed, as when a memory card is swapped."""
    folder = gone.relative.rpartition(b"/")[0]
    # "0" is the character after "/".
    low, high = (folder + b"/", folder + b"0") if folder else (b"", b"\xff\xff")
    stayed, left = db.execute(
        "SELECT total(NOT offline AND since < ?1), total(offline AND since = ?1) FROM files"
        " WHERE root_id = ?2 AND path BETWEEN ?3 AND ?4 AND NOT instr(substr(path, ?5), x'2f')",
        (gone.since, gone.root_id, low, high, len(low) + 1),
    ).fetchone()
    return left > stayed


def first_still_online(db: Database) -> dict[int, int]:
    """By root id: the earliest scan since which one of its files has been online."""
    return dict(db.execute("SELECT root_id, min(since) FROM files WHERE NOT offline GROUP BY 1"))


def next_scan_number(db: Database) -> int:
    """Only scans that find a change are counted."""
    db.set_setting(_LAST_CHANGE, str(number := last_scan_number(db) + 1))
    return number


def last_scan_number(db: Database) -> int:
    return int(db.setting(_LAST_CHANGE) or 0)


def _columns(place: Place) -> tuple:
    root, found, device = place
    # The folder's name is part of the key because it is the name that a set goes by.
    name = os.path.normpath(f"{root.path}/{found.relative}").split(os.sep)[-2:]
    return root.id, os.fsencode(found.relative), search_key("/".join(name)), *found[1:6], device


def add_files(db: Database, places: Sequence[Place], scan: int = 0) -> list[int]:
    """Each is a new picture, until reading it shows otherwise."""
    insert = (
        f"INSERT INTO files ({', '.join(_PLACE_COLUMNS)}, since, picture_id)"
        f" VALUES ({'?, ' * len(_PLACE_COLUMNS)} ?, last_insert_rowid()) RETURNING id"
    )
    file_ids = []
    for place in places:
        db.execute("INSERT INTO pictures DEFAULT VALUES")
        file_ids += db.execute(insert, (*_columns(place), scan)).fetchone()
    return file_ids


def set_place(db: Database, file_id: int, place: Place, scan: int) -> None:
    db.execute(
        f"UPDATE files SET ({', '.join(_PLACE_COLUMNS)}, since, offline)"
        f" = ({'?, ' * len(_PLACE_COLUMNS)} iif(offline, ?, since), 0) WHERE id = ?",
        (*_columns(place), scan, file_id),
    )


def set_offline(db: Database, file_ids: Iterable[int], scan: int) -> None:
    """Keep what is known of missing files searchable. Those that gave nothing are deleted."""
    ids = id_list(file_ids)
    chosen = "id IN (SELECT value FROM json_each(?1))"
    db.execute(f"UPDATE files SET offline = 1, since = ?2 WHERE {chosen}", (ids, scan))
    db.execute(
        f"DELETE FROM files WHERE {chosen} AND dropped IS NULL"
        " AND (problem IS NOT NULL OR fingerprint IS NULL)"
        " AND NOT EXISTS (SELECT * FROM pieces WHERE file_id = files.id)"
        " AND picture_id NOT IN decided_pictures",
        (ids,),
    )


def distrust(db: Database, file_id: int) -> None:
    """Have the next scan compare the file's content, even if it seems unchanged."""
    db.execute("UPDATE files SET changed_ns = 0 WHERE id = ?", (file_id,))


def drop(db: Database, file_ids: Iterable[int], why: Dropped) -> None:
    ids = [id_list(file_ids)]
    for table in ("pieces", "readings", "namings"):
        db.execute(f"DELETE FROM {table} WHERE file_id IN (SELECT value FROM json_each(?))", ids)
    db.execute(
        "UPDATE files SET dropped = ?, problem = NULL WHERE id IN (SELECT value FROM json_each(?))",
        (why, *ids),
    )


def delete(db: Database, file_ids: Iterable[int]) -> None:
    query = "DELETE FROM files WHERE id IN (SELECT value FROM json_each(?))"
    db.execute(query, (id_list(file_ids),))


def copy_reading(db: Database, source_id: int, file_id: int) -> None:
    """Give a file the picture and facts of one with the same bytes, and count it as read."""
    names = [name for (name,) in db.execute("SELECT name FROM pragma_table_info('files')")]
    content = ", ".join(name for name in names if name not in _PLACE_COLUMNS + _STATE_COLUMNS)
    for statement in (
        f"UPDATE files SET ({content}) = (SELECT {content} FROM files WHERE id = ?1) WHERE id = ?2",
        "INSERT INTO readings SELECT ?2, index_name, recipe FROM readings WHERE file_id = ?1",
    ):
        db.execute(statement, (source_id, file_id))


def count_files(db: Database) -> tuple[int, int]:
    """How many files there are, and how many of them are offline."""
    query = "SELECT count(*), count(*) FILTER (WHERE offline) FROM files WHERE dropped IS NULL"
    return db.execute(query).fetchone()


def problems(db: Database) -> list[Problem]:
    rows = db.execute(
        "SELECT roots.path, files.path, problem FROM files JOIN roots ON roots.id = root_id"
        " WHERE problem IS NOT NULL UNION ALL SELECT path, x'', reason FROM root_problems"
    )
    return [Problem(absolute_path(root, path), reason) for root, path, reason in rows]
