"""Taking files and folders out at the user's wish. Nothing else ever deletes a decision."""

import os
from collections.abc import Iterable
from pathlib import Path

from subspace_gui.core.errors import SubspaceError
from subspace_gui.library import files, labels, pictures, roots
from subspace_gui.library.database import Database
from subspace_gui.library.files import Dropped, KnownFile
from subspace_gui.media.identity import COARSEST_SIDE


def remove_path(db: Database, path: Path) -> int:
    """A root, or any file or folder in one. Returns how many files that was."""
    path, found = _at_or_below(db, path)
    inside = [root for root in roots.all_roots(db) if root.path.is_relative_to(path)]
    if not inside and all(file.dropped == Dropped.REMOVED for file in found):
        raise SubspaceError(f"{path} is not in the library.")
    outer = roots.root_of(db, path.parent) if path.parent != path else None
    for folder in roots.removed_folders(db):
        if folder.is_relative_to(path):
            roots.set_removed(db, folder, False)
    for root in inside:
        if outer:
            roots.merge_root(db, root, outer)
        else:
            roots.delete_root(db, root)
    if any(file.path == path for file in found):
        # Not the file of the same name on another memory card.
        return remove_files(db, [file for file in found if not file.offline] or found)
    if outer:
        roots.set_removed(db, path, True)
    return remove_files(db, found)


def remove_missing(db: Database) -> int:
    gone = roots.offline_roots(db)
    offline = [file for file in files.every_file(db) if file.offline]
    count = remove_files(db, [file for file in offline if file.dropped != Dropped.REMOVED])
    for root in roots.all_roots(db):
        if root.path in gone and not os.path.exists(root.path):
            roots.delete_root(db, root)
    return count


def remove_files(db: Database, found: list[KnownFile]) -> int:
    """A picture's decisions go with the last of its files."""
    files.drop(db, (file.id for file in found if not file.offline), Dropped.REMOVED)
    files.delete(db, (file.id for file in found if file.offline))
    # A root that is one file has nothing left to stand for.
    for root in roots.all_roots(db):
        is_emptied = any(file.path == root.path for file in found if file.relative == b".")
        if (
            is_emptied
            and not files.known_files(db, root)
            and not roots.root_of(db, root.path.parent)
        ):
            roots.delete_root(db, root)
    shown = "SELECT picture_id FROM files WHERE dropped IS NOT 'removed'"
    for table in ("face_decisions", "marks"):
        db.execute(f"DELETE FROM {table} WHERE picture_id NOT IN ({shown})")
    pictures.drop_unused(db)
    hidden = f"SELECT id FROM pictures WHERE length(look) > ? AND id NOT IN ({shown})"
    for (picture_id,) in db.execute(hidden, (COARSEST_SIDE**2,)).fetchall():
        pictures.coarsen(db, picture_id)
    labels.drop_unused(db)
    return sum(not file.dropped for file in found)


def readmit(db: Database, paths: Iterable[Path]) -> None:
    """Let a removed file or folder in again, because the user has added it by name.

    What was removed from inside a folder that is still in the library stays out.
    """
    removed = roots.removed_folders(db)
    named = {path for path in paths if any(map(path.is_relative_to, removed)) or path.is_file()}
    for path in named:
        roots.set_removed(db, path, False)
    found = files.removed_files(db) if named else []
    files.delete(db, (file.id for file in found if named & {file.path, *file.path.parents}))


def _at_or_below(db: Database, path: Path) -> tuple[Path, list[KnownFile]]:
    """Roots are stored with their links resolved, but links inside them are not resolved."""
    given, everything = Path(os.path.abspath(path)), files.every_file(db)
    places = [os.path.normpath(os.path.join(file.root_path, file.relative)) for file in everything]
    tops = *reversed(given.parents), given
    for meant in dict.fromkeys(top.resolve() / given.relative_to(top) for top in tops):
        exact, below = os.fsencode(meant), os.fsencode(os.path.join(meant, ""))
        found = [
            file
            for file, place in zip(everything, places, strict=True)
            if place == exact or place.startswith(below)
        ]
        if found:
            return meant, found
    return given.resolve(), []
