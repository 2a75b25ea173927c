"""What a library holds."""

from dataclasses import dataclass
from pathlib import Path

from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.library import faces, files, hashers, labels, roots, spaces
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
    waiting: dict[str, str]
    """The indexes whose files wait for models, each with why those are missing."""
    strictness: int
    """Of the automatic groups of faces."""


def library_status(db: Database) -> Status:
    with db.snapshot():
        status = Status(
            *files.count_files(db),
            problems=files.problems(db),
            roots=[root.path for root in roots.all_roots(db)],
            labels=labels.label_names(db),
            offline_roots=roots.offline_roots(db),
            waiting=roots.waiting_indexes(db),
            strictness=faces.strictness(db),
            items=dict.fromkeys(INDEXES, 0),
            hashers={},
            describers={},
        )
        for space in spaces.filled_spaces(db):
            status.describers.setdefault(index := space.describer.index, space.describer.name)
            status.items[index] += space.item_count
            if stored := hashers.active_hasher(db, space.id):
                status.hashers.setdefault(index, stored.settings)
    return status
