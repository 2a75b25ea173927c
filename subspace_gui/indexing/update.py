"""Indexing from start to end: register the roots, scan them, read what is due, and train."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from subspace_gui.core.choices import FOLDER_LABELS, SAMPLING, check_choice
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.progress import Task
from subspace_gui.indexes.describer import make_ready
from subspace_gui.indexes.index import describer_named, index_named
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.indexing.erasing import retrain_after_removal
from subspace_gui.indexing.facts import refresh_facts
from subspace_gui.indexing.ghosts import drop_ghosts
from subspace_gui.indexing.keypoints import add_missing_keypoints
from subspace_gui.indexing.moved_roots import root_copied_to, root_that_moved_to, share_held
from subspace_gui.indexing.scan import scan
from subspace_gui.indexing.store import assemble_sets, due_jobs, plan_recipes, read_and_store
from subspace_gui.indexing.training import train_if_due
from subspace_gui.library import files, readings, removal, roots, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.files import Problem
from subspace_gui.library.hashers import Encoder
from subspace_gui.library.keypoint_index import write_shards
from subspace_gui.library.roots import OUTER_FOLDER_LABELS, Root, RootOptions
from subspace_gui.media.files import content_type
from subspace_gui.media.label_table import table_text


@dataclass(frozen=True)
class IndexRequest:
    """Options left at None stay as they were for each root. No paths means all roots."""

    paths: Sequence[Path] = ()
    indexes: Sequence[str] = ()
    """They are added to those that a root is in."""
    as_sets: bool | None = None
    labels: str | None = None
    """"folders", the path of a CSV file, or "" for none."""
    sampling: str | None = None
    describers: dict[str, str] = field(default_factory=dict)
    """By index: a name, or for faces a model folder."""
    train: bool = True
    may_download: bool = True
    only_roots: Sequence[Path] = ()
    """Narrows a rescan to these roots, whether or not they are there."""
    retry: bool = False
    """Whether to read the files that gave problems again, even if they have not changed."""
    verify: bool = False
    """Whether to compare every file's content, whatever its size and dates say."""


@dataclass(frozen=True)
class IndexReport:
    files_read: int
    """Files that were new or changed, and gave no problem."""
    problems: list[Problem]
    """All of the library's, earlier ones included."""
    notes: list[str]
    """A sentence for each root that has moved or been copied, and each training passed over."""


def index_media(db: Database, request: IndexRequest) -> Task[IndexReport]:
    """Cancelling keeps the files that are finished; the next scan goes on from there."""
    _check_request(request)
    describers = [
        describer_named(index, index_named(index).checked_describer_name(name))
        for index, name in request.describers.items()
    ]
    db.check_intact()
    with db.sole_writer():
        # Before anything changes, so that a model that cannot be had leaves the library as it was.
        for describer in describers:
            yield from make_ready(describer, request.may_download)
        with db.transaction():
            for describer in describers:
                spaces.choose_describer(db, describer.id)
            before = {root.id: root.path for root in roots.all_roots(db)}
            targets = _register(db, request)
            notes = [
                f"{root.path} was taken for the new place of {before[root.id]}."
                for root in targets
                if before.get(root.id, root.path) != root.path
            ]
            if request.retry:
                readings.forget_failed_readings(db)
        notes += yield from scan(db, targets, request.verify)
        yield from refresh_facts(db, targets)
        plans = yield from plan_recipes(db, targets, request.may_download)
        jobs = [job for root, recipes in plans.items() for job in due_jobs(db, root, recipes)]
        for describer in {recipe.describer for job in jobs for recipe in job.recipes}:
            yield from make_ready(describer, request.may_download)
        encoder = Encoder(db)
        files_read = yield from read_and_store(db, jobs, encoder)
        with db.transaction():
            drop_ghosts(db)
        yield from assemble_sets(db, encoder)
        if request.train:
            yield from retrain_after_removal(db)
            notes += yield from train_if_due(db)
        yield from add_missing_keypoints(db)
        yield from write_shards(db)
    return IndexReport(files_read, files.problems(db), notes)


def relocate_root(
    db: Database, old: Path, new: Path, may_download: bool = True
) -> Task[IndexReport]:
    """Point a root at its new place. Its files keep their items, and are not read again."""
    root, new = roots.root_at(db, old), new.resolve()
    if not os.path.exists(new):
        raise SubspaceError(f"There is nothing at {new}.")
    if any(other.path == new for other in roots.all_roots(db) if other != root):
        raise SubspaceError(f"{new} is in the library already.")
    with db.sole_writer(), db.transaction():
        if not share_held(db, root, new):
            raise SubspaceError(f"{new} does not hold the files that were in {root.path}.")
        roots.move_root(db, root, new)
    return (yield from index_media(db, IndexRequest(only_roots=[new], may_download=may_download)))


def _check_request(request: IndexRequest) -> None:
    """Refuse mistakes before anything is written."""
    check_choice("sampling", request.sampling, SAMPLING)
    for path in request.paths:
        if not os.path.exists(path):
            raise SubspaceError(f"There is nothing at {path}.")
        if not path.is_dir() and not content_type(path):
            raise SubspaceError(f"{path} is not a video, a picture, an .npz file or a folder.")
    if request.labels and request.labels != FOLDER_LABELS:
        table_text(Path(request.labels))


def _register(db: Database, request: IndexRequest) -> list[Root]:
    """Remember the options, and return the roots to scan."""
    given = {"as_sets": request.as_sets, "sampling": request.sampling}
    changes: dict = {name: value for name, value in given.items() if value is not None}
    if request.labels is not None:
        is_table = request.labels not in ("", FOLDER_LABELS)
        changes["labels"] = os.path.abspath(request.labels) if is_table else request.labels or None
    paths = [path.resolve() for path in request.paths]
    removal.readmit(db, paths)
    tops = []
    for path in paths or [root.path for root in roots.all_roots(db)]:
        if not roots.root_of(db, path) and (moved := root_that_moved_to(db, path)):
            roots.move_root(db, moved, path)
        around = roots.root_of(db, path)
        # A copy of a root is read as the root was, so that the names in it show.
        model = around or root_copied_to(db, path)
        options = replace(model.options if model else RootOptions(), **changes)
        # Asking for one index must not throw away hours of work on another.
        if wanted := {*request.indexes, *(options.indexes if model else ())}:
            options = replace(options, indexes=tuple(name for name in INDEXES if name in wanted))
        is_new_inside = around and around.path != path and around.options != options
        if is_new_inside and options.labels == FOLDER_LABELS and "labels" not in changes:
            options = replace(options, labels=OUTER_FOLDER_LABELS)
        if paths:
            tops.append(roots.add_root(db, path, options).path)
        else:
            roots.set_options(db, path, options)
    tops += request.only_roots
    everything = not tops or request.describers
    return [
        root
        for root in roots.all_roots(db)
        if everything or any(root.path.is_relative_to(top) for top in tops)
    ]
