"""The folders and single files that the user added. A file belongs to its deepest root."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import SubspaceError
from subspace_gui.library.database import Database
from subspace_gui.media.files import is_scanned

OUTER_FOLDER_LABELS = "outer folders"
"""A root inside one that is labelled by folders goes on naming its files as that one does."""


@dataclass(frozen=True)
class RootOptions:
    indexes: tuple[str, ...] = (SCENES,)
    as_sets: bool = False
    labels: str | None = None
    """`FOLDER_LABELS`, `OUTER_FOLDER_LABELS`, or the path of a CSV file."""
    sampling: str = "auto"


@dataclass(frozen=True)
class Root:
    id: int
    path: Path
    options: RootOptions


def all_roots(db: Database) -> list[Root]:
    query, found = "SELECT id, path, find, as_sets, labels, sampling FROM roots ORDER BY path", []
    for id_, path, find, as_sets, source, sampling in db.execute(query):
        indexes, source = tuple(find.split(",")), source and os.fsdecode(source)
        options = RootOptions(indexes, bool(as_sets), source, sampling)
        found.append(Root(id_, Path(os.fsdecode(path)), options))
    return found


def root_of(db: Database, path: Path) -> Root | None:
    around = [root for root in all_roots(db) if path.is_relative_to(root.path)]
    return max(around, key=lambda root: len(root.path.parts), default=None)


def root_at(db: Database, path: Path) -> Root:
    if root := next((root for root in all_roots(db) if root.path == path.resolve()), None):
        return root
    raise SubspaceError(f"{path} is not one of the folders or files that were added.")


def not_media(db: Database, root: Root) -> set[int]:
    """Digests of the files with unknown endings that the last scan found to be no media."""
    (blob,) = db.execute("SELECT not_media FROM roots WHERE id = ?", (root.id,)).fetchone()
    return set(np.frombuffer(blob, "<u8").tolist())


def set_not_media(db: Database, root: Root, digests: set[int]) -> None:
    blob = np.array(sorted(digests), "<u8").tobytes()
    db.execute("UPDATE roots SET not_media = ?1 WHERE id = ?2 AND not_media != ?1", (blob, root.id))


def offline_roots(db: Database) -> list[Path]:
    """Those that have files, none of which was there at the last scan."""
    rows = db.execute(
        "SELECT path FROM roots"
        " WHERE EXISTS (SELECT * FROM files WHERE root_id = roots.id AND dropped IS NULL)"
        " AND NOT EXISTS (SELECT * FROM files WHERE root_id = roots.id AND NOT offline)"
    )
    return [Path(os.fsdecode(path)) for (path,) in rows]


def add_root(db: Database, path: Path, options: RootOptions) -> Root:
    """Make `options` hold at `path`, without listing any file twice.

    Returns the root that now covers the path. Roots inside it are merged into it, unless they
    have options of their own.
    """
    outer = root_of(db, path)
    if outer and outer.path != path and outer.options == options and _reaches(db, outer, path):
        return outer
    root = set_options(db, path, options)
    is_new = outer is None or outer.id != root.id
    if outer and is_new:
        _hand_over(db, outer, root)
    for inner in all_roots(db):
        is_inside = inner.id != root.id and _reaches(db, root, inner.path)
        gives_way = is_new and inner.options == RootOptions() and SCENES in options.indexes
        if is_inside and (inner.options == options or gives_way):
            merge_root(db, inner, root)
    return root


def _reaches(db: Database, root: Root, path: Path) -> bool:
    """Whether a scan of the root comes to `path`, with no removed folder in between."""
    between = (each for each in removed_folders(db) if root.path in each.parents)
    is_on_its_way = path.is_relative_to(root.path) and is_scanned(path.relative_to(root.path))
    return is_on_its_way and not any(map(path.is_relative_to, between))


def set_options(db: Database, path: Path, options: RootOptions) -> Root:
    source = options.labels and os.fsencode(options.labels)
    (root_id,) = db.execute(
        "INSERT INTO roots (path, find, as_sets, labels, sampling) VALUES (?1, ?2, ?3, ?4, ?5)"
        " ON CONFLICT (path) DO UPDATE SET find = ?2, as_sets = ?3, labels = ?4, sampling = ?5"
        " RETURNING id",
        (os.fsencode(path), ",".join(options.indexes), options.as_sets, source, options.sampling),
    ).fetchone()
    return Root(root_id, path, options)


def move_root(db: Database, root: Root, path: Path) -> None:
    """Point a root, and those inside it, at a new place. The next scan finds their files there."""
    for each in all_roots(db):
        if each.path.is_relative_to(root.path):
            moved = os.fsencode(path / each.path.relative_to(root.path))
            db.execute("UPDATE OR IGNORE roots SET path = ? WHERE id = ?", (moved, each.id))
            db.execute("UPDATE files SET offline = 1 WHERE root_id = ?", (each.id,))
    for folder in removed_folders(db):
        if folder.is_relative_to(root.path):
            moved = os.fsencode(path / folder.relative_to(root.path))
            update = "UPDATE OR REPLACE removed_folders SET path = ? WHERE path = ?"
            db.execute(update, (moved, os.fsencode(folder)))


def _hand_over(db: Database, giver: Root, taker: Root) -> None:
    rows = db.execute("SELECT id, path FROM files WHERE root_id = ?", (giver.id,)).fetchall()
    for file_id, relative in rows:
        path = giver.path / os.fsdecode(relative)
        if path.is_relative_to(taker.path):
            moved = os.fsencode(path.relative_to(taker.path).as_posix())
            db.execute(
                "UPDATE files SET root_id = ?, path = ? WHERE id = ?", (taker.id, moved, file_id)
            )


def merge_root(db: Database, inner: Root, outer: Root) -> None:
    _hand_over(db, inner, outer)
    delete_root(db, inner)


def delete_root(db: Database, root: Root) -> None:
    db.execute("DELETE FROM roots WHERE id = ?", (root.id,))


def removed_folders(db: Database) -> list[Path]:
    """Those inside roots that the user has removed. Scans pass over them."""
    return [Path(os.fsdecode(path)) for (path,) in db.execute("SELECT path FROM removed_folders")]


def set_removed(db: Database, folder: Path, is_removed: bool) -> None:
    insert, delete = (
        "REPLACE INTO removed_folders VALUES (?)",
        "DELETE FROM removed_folders WHERE path = ?",
    )
    db.execute(insert if is_removed else delete, (os.fsencode(folder),))


def set_problems(db: Database, root: Root, problems: list[tuple[Path, str]]) -> None:
    """Record what went wrong around the root's media: its folders and its label table."""
    db.execute("DELETE FROM root_problems WHERE root_id = ?", (root.id,))
    db.executemany(
        "INSERT INTO root_problems (root_id, path, reason) VALUES (?, ?, ?)",
        [(root.id, os.fsencode(path), reason) for path, reason in problems],
    )


def set_waiting(db: Database, root: Root, index: str, cause: str, reason: str) -> None:
    """Record that the root's files wait for an index's models. The next scan clears it."""
    row = root.id, os.fsencode(root.path), reason, index, cause
    db.execute("INSERT INTO root_problems VALUES (?, ?, ?, ?, ?)", row)


def waiting_indexes(db: Database) -> dict[str, str]:
    """Each with why its models are missing."""
    query = "SELECT waiting_index, cause FROM root_problems WHERE waiting_index NOT NULL"
    return dict(db.execute(query))


def clear_problems(db: Database, root: Root, path: Path) -> None:
    db.execute(
        "DELETE FROM root_problems WHERE root_id = ? AND path = ?", (root.id, os.fsencode(path))
    )
