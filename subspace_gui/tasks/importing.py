"""Adding media to a library and keeping it up to date."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from subspace_gui.choices import DESCRIBERS, FIND, FOLDER_LABELS, INDEXES, SAMPLING, check_choice
from subspace_gui.errors import SubspaceError
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import describer_for, describer_named
from subspace_gui.features.reading import Recipe
from subspace_gui.library import files, labels, pieces, roots, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.files import Problem
from subspace_gui.library.roots import Root, RootOptions
from subspace_gui.media.files import MediaType, media_type
from subspace_gui.media.label_table import read_label_table
from subspace_gui.progress import Progress, Task
from subspace_gui.records import Reading
from subspace_gui.tasks.encoding import Encoder
from subspace_gui.tasks.read_job import ReadJob, read_batch
from subspace_gui.tasks.scanning import scan
from subspace_gui.tasks.training import train_if_due
from subspace_gui.tasks.workers import Crash, core_count, run_in_workers

# Small pictures take less time to read than to send to a worker, so they travel together.
_BATCH_FILES = 32
_BATCH_BYTES = 500_000


@dataclass(frozen=True)
class ImportRequest:
    """Options left at None stay as they were for each root. No paths means all roots."""

    paths: Sequence[Path] = ()
    find: str | None = None
    as_sets: bool | None = None
    labels: str | None = None
    """"folders", the path of a CSV file, or "" for none."""
    sampling: str | None = None
    describers: dict[str, str] = field(default_factory=dict)
    train: bool = True
    may_download: bool = True
    retry: bool = False
    """Whether to read the files that gave problems again, even if they have not changed."""


@dataclass(frozen=True)
class ImportReport:
    files_read: int
    """Files that were new or changed, and gave no problem."""
    problems: list[Problem]
    """All of the library's, earlier ones included."""
    notes: list[str]
    """Why training was passed over, if it was."""


def import_media(db: Database, request: ImportRequest) -> Task[ImportReport]:
    """Cancelling keeps the files that are finished; the next import goes on from there."""
    check_request(request)
    with db.sole_writer():
        # Before anything changes, so that a model that cannot be had leaves the library as it was.
        for index in INDEXES:
            name = request.describers.get(index) or spaces.chosen_describer(db, index)
            yield from _make_ready(describer_named(index, name), request.may_download)
        with db.transaction():
            targets = _register(db, request)
            if request.retry:
                files.forget_failed_readings(db)
        for root in targets:
            yield from scan(db, root)
        jobs = [job for root in targets for job in _due_jobs(db, root)]
        encoder = Encoder(db)
        files_read = yield from _read(db, jobs, encoder)
        yield from _assemble_sets(db, encoder)
        notes = (yield from train_if_due(db)) if request.train else []
    return ImportReport(files_read, files.problems(db), notes)


def remove_root(db: Database, path: Path) -> Task[None]:
    """Forget a folder or file that was added. The media itself is not touched."""
    root = next((root for root in roots.all_roots(db) if root.path == path.resolve()), None)
    if root is None:
        raise SubspaceError(f"{path} is not one of the folders or files that were added.")
    with db.sole_writer():
        yield Progress("Removing")
        with db.transaction():
            roots.remove_root(db, root)
        yield from _assemble_sets(db, Encoder(db))
        # The log still holds the deleted pages until it is emptied.
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def check_request(request: ImportRequest) -> None:
    """Refuse mistakes before anything is written."""
    check_choice("find", request.find, FIND)
    check_choice("sampling", request.sampling, SAMPLING)
    for index, name in request.describers.items():
        check_choice(f"The describer for {index}", name, DESCRIBERS[index])
    for path in request.paths:
        if not os.path.exists(path):
            raise SubspaceError(f"There is nothing at {path}.")
        if not path.is_dir() and not media_type(path):
            raise SubspaceError(f"{path} is not a video, a picture, an .npz file or a folder.")
    if request.labels and request.labels != FOLDER_LABELS:
        read_label_table(Path(request.labels), [])


def _make_ready(describer: Describer, may_download: bool) -> Task[None]:
    for model in describer.models if may_download else ():
        yield from model.download()
        yield Progress(f"Preparing {model.title}")
    describer.prepare()


def _register(db: Database, request: ImportRequest) -> list[Root]:
    """Remember the options, and return the roots to scan."""
    for index, name in request.describers.items():
        spaces.choose_describer(db, index, name)
    given = {"find": request.find, "as_sets": request.as_sets, "sampling": request.sampling}
    changes: dict = {name: value for name, value in given.items() if value is not None}
    if request.labels is not None:
        is_table = request.labels not in ("", FOLDER_LABELS)
        changes["labels"] = os.path.abspath(request.labels) if is_table else request.labels or None
    paths = [path.resolve() for path in request.paths]
    tops = []
    for path in paths or [root.path for root in roots.all_roots(db)]:
        around = roots.root_of(db, path)
        options = replace(around.options if around else RootOptions(), **changes)
        if paths:
            tops.append(roots.add_root(db, path, options).path)
        else:
            roots.set_options(db, path, options)
    everything = not paths or request.describers
    return [
        root
        for root in roots.all_roots(db)
        if everything or any(root.path.is_relative_to(top) for top in tops)
    ]


def _due_jobs(db: Database, root: Root) -> Iterator[ReadJob]:
    options = root.options
    how = options.as_sets, bool(options.labels), options.sampling
    recipes = [Recipe(index, spaces.chosen_describer(db, index), *how) for index in options.indexes]
    keys = {
        type_: [(recipe, recipe.key(type_)) for recipe in recipes] for type_ in (*MediaType, None)
    }
    used = files.recipes_used(db, root)
    with db.transaction():
        for file_id, index in used:
            if index not in options.indexes:
                pieces.remove_pieces(db, file_id, index)
                files.forget_readings(db, file_id, [index])
    for relative, file in files.known_files(db, root).items():
        wanted = keys[media_type(root.path.name if relative == "." else relative)]
        due = [recipe for recipe, key in wanted if used.get((file.id, recipe.index)) != key]
        if due and not file.offline:
            yield ReadJob(file.id, root.path / relative, file.size, due)


def _batches(jobs: list[ReadJob]) -> Iterator[list[ReadJob]]:
    batch: list[ReadJob] = []
    cores, bytes_left = core_count(), sum(job.size for job in jobs)
    for job in jobs:
        share, bytes_left = job.size / max(bytes_left, 1), bytes_left - job.size
        if media_type(job.path) != MediaType.PICTURE:
            # A file that is much of what is left gets the cores that would otherwise go idle.
            yield [replace(job, threads=max(1, math.ceil(cores * share)))]
            continue
        batch.append(job)
        if len(batch) == _BATCH_FILES or sum(job.size for job in batch) > _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _read(db: Database, jobs: list[ReadJob], encoder: Encoder) -> Task[int]:
    done = files_read = bytes_done = 0
    total_bytes = max(1, sum(job.size for job in jobs))
    batches = list(_batches(jobs))
    while batches:
        suspects: list[list[ReadJob]] = []
        with closing(run_in_workers(read_batch, batches)) as stream:
            for finished in stream:
                with db.transaction():
                    for batch, results in finished:
                        if isinstance(results, Crash):
                            if len(batch) > 1:
                                suspects += [[job] for job in batch]
                                continue
                            results = [(Reading(problem=results.reason), b"")]
                        for job, (reading, digest) in zip(batch, results, strict=True):
                            _store(db, job, reading, digest)
                            done += 1
                            bytes_done += job.size
                            files_read += not reading.problem
                    encoder.encode_new_items()
                yield Progress("Reading", done, len(jobs), share=bytes_done / total_bytes)
        batches = suspects
    return files_read


def _store(db: Database, job: ReadJob, reading: Reading, fingerprint: bytes | None) -> None:
    if fingerprint is None:
        # It may be unplugged or locked: its old items stay, and the next import tries again.
        files.set_problem(db, job.file_id, reading.problem)
        return
    for recipe in job.recipes:
        pieces.remove_pieces(db, job.file_id, recipe.index)
    for describer, found in reading.pieces.items():
        space_id = spaces.space_id_for(db, describer)
        for piece in found:
            pieces.add_piece(db, job.file_id, space_id, piece)
    if media_type(job.path) == MediaType.ARRAY and reading.pieces:
        own = [piece for found in reading.pieces.values() for piece in found]
        namings = {(job.file_id, piece.row, label) for piece in own for label in piece.labels}
        labels.set_own_labels(db, job.file_id, namings)
    keys = {recipe.index: recipe.key(media_type(job.path)) for recipe in job.recipes}
    files.record_reading(db, job.file_id, reading, fingerprint, keys)


def _assemble_sets(db: Database, encoder: Encoder) -> Task[None]:
    loose = pieces.loose_sets(db)
    for done, group in enumerate(loose):
        yield Progress("Making sets", done, len(loose))
        by_piece = pieces.piece_vectors(db, group)
        vectors = np.concatenate(by_piece)
        axes = describer_for(group.describer).set_axes(vectors)
        most_typical = np.argmax([np.abs(own @ axes[0]).mean() for own in by_piece])
        with db.transaction():
            pieces.add_item(db, group.piece_ids, group.piece_ids[most_typical], len(vectors), axes)
            encoder.encode_new_items()
