"""The labels that a root gives its files: the names of its folders, or the rows of a table."""

import posixpath
import unicodedata
from pathlib import Path

from subspace_gui.core.choices import FACES, FOLDER_LABELS
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.wording import printable
from subspace_gui.library import files, forgotten, labels, roots
from subspace_gui.library.database import Database
from subspace_gui.library.roots import OUTER_FOLDER_LABELS, Root
from subspace_gui.media.label_table import read_label_table

_UNMATCHED_SHOWN = 10


def folder_label(root: Path, relative: str) -> str:
    """The first folder below the root, or for a file that has none, the folder that it is in."""
    first, separator, _ = relative.partition("/")
    name = first if separator else (root / relative).parent.name
    return unicodedata.normalize("NFC", printable(name))


def apply_labels(db: Database, root: Root) -> list[tuple[Path, str]]:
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
    wanted = {naming for naming in wanted if naming[0] not in skipped}
    if FACES in root.options.indexes:
        wanted = labels.as_people(db, wanted)
    labels.set_root_labels(db, root.id, wanted)
    return problems
