"""What a library holds."""

from dataclasses import dataclass
from pathlib import Path

from subspace_gui.choices import INDEXES, check_choice
from subspace_gui.errors import SubspaceError
from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.library import files, hashers, labels, roots, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.files import Problem


@dataclass(frozen=True)
class Status:
    files: int
    offline: int
    items: dict[str, int]
    problems: list[Problem]
    hashers: dict[str, TrainingSettings]
    """The active one of each index that has one."""
    roots: list[Path]
    labels: list[str]
    describers: dict[str, str]
    """The one that made most of each index."""
    offline_roots: list[Path]


def library_status(db: Database) -> Status:
    with db.snapshot():
        item_counts = dict.fromkeys(INDEXES, 0)
        active: dict[str, TrainingSettings] = {}
        describers: dict[str, str] = {}
        for space in spaces.filled_spaces(db):
            describers.setdefault(space.describer.index, space.describer.name)
            item_counts[space.describer.index] += space.item_count
            if stored := hashers.active_hasher(db, space.id):
                active.setdefault(space.describer.index, stored.settings)
        paths = [root.path for root in roots.all_roots(db)]
        problems, names = files.problems(db), labels.label_names(db)
        counts = files.count_files(db)
        return Status(
            *counts,
            item_counts,
            problems,
            active,
            paths,
            names,
            describers,
            roots.offline_roots(db),
        )


def choose_index(db: Database, index: str | None) -> str:
    """`index` if it has items. Without one, the only index that has."""
    check_choice("The index", index, INDEXES)
    filled = {space.describer.index for space in spaces.filled_spaces(db, index)}
    if not filled:
        raise SubspaceError(f"The library has no {index or 'items'} yet. Add some media first.")
    if len(filled) > 1:
        raise SubspaceError("The library has both scenes and faces. Choose one with --in.")
    return filled.pop()
