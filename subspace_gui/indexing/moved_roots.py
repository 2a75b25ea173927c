"""Telling from a sample of files whether a folder is a root at a new place, or a copy of one."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from subspace_gui.indexing.arrivals import fingerprint_at, is_short
from subspace_gui.library import files, roots
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile, Place
from subspace_gui.library.roots import Root
from subspace_gui.media.files import FoundFile, inode_of, walk

_FILES_TO_KNOW_A_ROOT = 20


def root_that_moved_to(db: Database, path: Path) -> Root | None:
    """One that has gone, and whose very files, not copies of them, are below `path`."""

    def is_there(file: KnownFile, place: Place) -> bool:
        # Moving a folder leaves the dates of the files in it alone.
        status = place.path.stat()
        is_moved_file = file.relative == b"." and status.st_mtime_ns == file.modified_ns
        return inode_of(status) == file.inode and (
            status.st_ctime_ns == file.changed_ns or is_moved_file
        )

    gone = _gone_roots(db)
    return next((root for root in gone if _share_below(db, root, path, is_there) > 0.5), None)


def root_copied_to(db: Database, path: Path) -> Root | None:
    return next((root for root in _gone_roots(db) if share_held(db, root, path) > 0.5), None)


def share_held(db: Database, root: Root, path: Path) -> float:
    """Of a sample of the root's files, the share whose bytes are at the same place below `path`."""
    return _share_below(
        db,
        root,
        path,
        lambda file, place: fingerprint_at(place, is_short(file.fingerprint)) == file.fingerprint,
    )


def _gone_roots(db: Database) -> Iterable[Root]:
    """An unplugged drive leaves the empty folder that it was mounted on."""
    return (root for root in roots.all_roots(db) if next(walk(root.path), None) is None)


def _share_below(
    db: Database, root: Root, path: Path, is_there: Callable[[KnownFile, Place], bool]
) -> float:
    known = [pair for pair in files.known_files(db, root).items() if pair[1].fingerprint]
    tried, count = known[:: len(known) // _FILES_TO_KNOW_A_ROOT + 1], 0
    for relative, file in tried:
        place = Place(replace(root, path=path), FoundFile(relative))
        count += os.path.isfile(place.path) and is_there(file, place)
    return count / max(1, len(tried))
