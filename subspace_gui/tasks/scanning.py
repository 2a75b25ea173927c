"""Bringing the library's list of files, and their labels, in line with the disk."""

import posixpath
import unicodedata
from pathlib import Path

from subspace_gui.choices import FACES, FOLDER_LABELS, INDEXES
from subspace_gui.errors import SubspaceError
from subspace_gui.library import files, forgotten, labels, pieces, roots
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.roots import OUTER_FOLDER_LABELS, Root
from subspace_gui.media.files import FoundFile, walk
from subspace_gui.media.label_table import read_label_table
from subspace_gui.progress import Progress, Task
from subspace_gui.tasks.moves import find_moves
from subspace_gui.wording import printable

_FILES_PER_STEP = 500
_UNMATCHED_SHOWN = 10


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
            files.forget_readings(db, file_id, [FACES])
        files.update_file(db, file_id, root, file)
        pieces.loosen(db, file_id)


def _update(db: Database, root: Root, found: list[FoundFile], known: dict[str, KnownFile]) -> None:
    new = []
    for file in found:
        if (before := known.pop(file.relative, None)) is None:
            new.append(file)
            continue
        stale: tuple[str, ...] = INDEXES if not _is_unchanged(file, before) else ()
        stale = stale or (FACES,) * (before.sidecar_ns != file.sidecar_ns)
        if stale or before.offline:
            files.update_file(db, before.id, root, file)
            files.forget_readings(db, before.id, stale)
    files.set_offline(db, [file.id for file in known.values() if not file.offline])
    files.add_files(db, root, new)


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
