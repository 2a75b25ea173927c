"""Recognising known files under new names, so that they keep their items, names and marks."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from subspace_gui.library import files, roots
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.roots import Root
from subspace_gui.media.files import FoundFile, fingerprint, walk
from subspace_gui.progress import Progress, Task

_FILES_TO_KNOW_A_ROOT = 20


def follow_moved_root(db: Database, path: Path) -> Root | None:
    """If `path` is a root that has gone from its old place, point the root at it."""
    for root in roots.all_roots(db):
        if _is_gone(root.path) and has_files_of(db, root, path, least_share=0.5):
            roots.move_root(db, root, path)
            return roots.root_of(db, path)
    return None


def _is_gone(path: Path) -> bool:
    """An unplugged drive leaves the empty folder that it was mounted on."""
    return next(walk(path), None) is None


def has_files_of(db: Database, root: Root, path: Path, least_share: float = 0.0) -> bool:
    """Whether more than that share of a sample of the root's files is below `path`."""
    known = files.fingerprints(db, root)
    tried = known[:: len(known) // _FILES_TO_KNOW_A_ROOT + 1]
    same = 0
    # Pictures from one camera or data set can have the same names and even the same sizes.
    for relative, digest in tried:
        with suppress(OSError):
            same += os.path.isfile(path / relative) and fingerprint(path / relative) == digest
    return same > least_share * len(tried)


def find_moves(
    db: Database, root: Root, unfamiliar: list[FoundFile], known: dict[str, KnownFile]
) -> Task[dict[FoundFile, int]]:
    """Of the files that are new or changed, those that are known by another path, with their ids.

    Renumbering a folder leaves no path empty, so a file has also gone if another is in its place.
    """
    in_place = {file: known[file.relative].id for file in unfamiliar if file.relative in known}
    changed = set(in_place.values())
    sizes = {file.size for file in unfamiliar}
    gone: dict[int, dict[bytes, list[int]]] = defaultdict(lambda: defaultdict(list))
    for file_id, size, digest, path in files.fingerprinted(db, sizes) if sizes else []:
        if file_id in changed or not os.path.exists(path):
            gone[size][digest].append(file_id)
    suspects = [file for file in unfamiliar if file.size in gone]
    moves = {}
    # A file that was only touched claims itself before a copy of it can.
    for done, file in enumerate(sorted(suspects, key=lambda file: file not in in_place)):
        yield Progress("Following moved files", done, len(suspects))
        try:
            file_ids = gone[file.size][fingerprint(root.path / file.relative)]
        except OSError:
            continue  # Reading it will report why.
        if (own := in_place.get(file)) in file_ids:
            file_ids.remove(own)
        elif file_ids:
            moves[file] = file_ids.pop(0)
    return moves
