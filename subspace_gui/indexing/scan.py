"""Bringing the library's list of files, and their labels, in line with the disk.

Known files are recognised under new names, so that they keep their items, names and marks.
"""

import os
import posixpath
import unicodedata
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from subspace_gui.core.choices import FOLDER_LABELS
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.wording import printable
from subspace_gui.indexes.index import index_named
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.library import files, forgotten, labels, pieces, roots
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.roots import OUTER_FOLDER_LABELS, Root
from subspace_gui.media.files import FoundFile, fingerprint, walk
from subspace_gui.media.label_table import read_label_table

_FILES_PER_STEP = 500
_UNMATCHED_SHOWN = 10
_FILES_TO_KNOW_A_ROOT = 20


def scan(db: Database, root: Root) -> Task[None]:
    """Missing files become offline. Nothing is decoded."""
    others = frozenset(other.path for other in roots.all_roots(db) if other.id != root.id)
    found, problems = [], []
    for count, file in enumerate(walk(root.path, skip=others)):
        if count % _FILES_PER_STEP == 0:
            yield Progress("Looking for media", count)
        if file.problem:
            problems.append((root.path / file.relative, file.problem))
        else:
            found.append(file)

    known = files.known_files(db, root)
    unfamiliar = [file for file in found if not _is_unchanged(file, known.get(file.relative))]
    moves = yield from find_moves(db, root, unfamiliar, known)
    with db.transaction():
        _follow(db, root, moves)
        _update(db, root, found, files.known_files(db, root) if moves else known)
        problems += _apply_labels(db, root)
        roots.set_problems(db, root, problems)


def _is_unchanged(file: FoundFile, before: KnownFile | None) -> bool:
    return before is not None and (before.size, before.modified_ns) == (file.size, file.modified_ns)


def _follow(db: Database, root: Root, moves: dict[FoundFile, int]) -> None:
    files.vacate(db, root, moves)
    for file, file_id in moves.items():
        if files.sidecar_ns(db, file_id) != file.sidecar_ns:
            files.forget_readings(db, file_id, _sidecar_readers())
        files.update_file(db, file_id, root, file)
        pieces.loosen(db, file_id)


def _update(db: Database, root: Root, found: list[FoundFile], known: dict[str, KnownFile]) -> None:
    new = []
    for file in found:
        if (before := known.pop(file.relative, None)) is None:
            new.append(file)
            continue
        stale = []
        if not _is_unchanged(file, before):
            stale = list(INDEXES)
        elif before.sidecar_ns != file.sidecar_ns:
            stale = _sidecar_readers()
        if stale or before.offline:
            files.update_file(db, before.id, root, file)
            files.forget_readings(db, before.id, stale)
    files.set_offline(db, [file.id for file in known.values() if not file.offline])
    files.add_files(db, root, new)


def _sidecar_readers() -> list[str]:
    return [name for name in INDEXES if index_named(name).reads_sidecars]


def folder_label(root: Path, relative: str) -> str:
    """The first folder below the root, or for a file that has none, the folder that it is in."""
    first, separator, _ = relative.partition("/")
    name = first if separator else (root / relative).parent.name
    return unicodedata.normalize("NFC", printable(name))


def _apply_labels(db: Database, root: Root) -> list[tuple[Path, str]]:
    """Returns the problems with the label table, if there is one."""
    source = root.options.labels
    known = files.known_files(db, root) if source else {}
    online = {relative: file.id for relative, file in known.items() if not file.offline}
    wanted: set[labels.Naming] = set()
    problems = []
    if source in (FOLDER_LABELS, OUTER_FOLDER_LABELS):
        tops = [
            other.path
            for other in roots.all_roots(db)
            if other.options.labels == FOLDER_LABELS and root.path.is_relative_to(other.path)
        ]
        top = max(tops, default=root.path)
        below = root.path.relative_to(top).as_posix()
        wanted = {
            (id_, None, folder_label(top, posixpath.normpath(f"{below}/{path}")))
            for path, id_ in online.items()
        }
    elif source and online:
        # One table may serve several roots; the rows of the others are no mistakes.
        sharing = [other for other in roots.all_roots(db) if other.options.labels == source]
        paths = [other.path / path for other in sharing for path in files.known_files(db, other)]
        try:
            table = read_label_table(Path(source), paths)
        except SubspaceError as error:
            return [(Path(source), f"The labels were left as they were. {error}")]
        wanted = {
            (id_, None, label)
            for path, id_ in online.items()
            for label in table.labels.get(root.path / path, ())
        }
        for other in sharing:
            roots.clear_problems(db, other, Path(source))
        problems = [(Path(source), reason) for reason in table.unmatched[:_UNMATCHED_SHOWN]]
        if (more := len(table.unmatched) - _UNMATCHED_SHOWN) > 0:
            problems.append((Path(source), f"{more} more rows match no single file."))
    skipped = forgotten.unlabelled_files(db)
    labels.set_root_labels(db, root.id, {naming for naming in wanted if naming[0] not in skipped})
    return problems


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
