"""Deciding which files are to be read and how, having workers read them, and storing the pieces."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from subspace_gui.core.errors import DownloadFailed
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import Reading
from subspace_gui.core.rows import groups_of
from subspace_gui.core.threads import core_count
from subspace_gui.indexes.describer import Describer, make_ready
from subspace_gui.indexes.index import Recipe, describer_for, describer_named
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.indexing import versions
from subspace_gui.indexing.edits import Succession
from subspace_gui.indexing.read import ReadJob, read_job
from subspace_gui.indexing.workers import Failure, run_in_workers
from subspace_gui.library import (
    files,
    forgotten,
    keypoint_index,
    labels,
    namings,
    pieces,
    readings,
    roots,
    spaces,
)
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import Encoder
from subspace_gui.library.roots import Root
from subspace_gui.library.vectors import piece_vectors
from subspace_gui.media.files import MediaType, media_type


def plan_recipes(
    db: Database, targets: list[Root], may_download: bool
) -> Task[dict[Root, list[Recipe]]]:
    """How each root is to be read now. One that must wait for models gets a problem to say so."""
    plans: dict[Root, list[Recipe]] = {root: [] for root in targets}
    for name in INDEXES:
        chosen = spaces.chosen_describer(db, name)
        wanting = [root for root in targets if name in root.options.indexes]
        cause = None
        if wanting and not chosen and (default := describer_named(name, None)).missing_models:
            unread = [root for root in wanting if readings.has_unread(db, root, name)]
            cause = yield from _why_missing(default, may_download and bool(unread))
            wanting = unread if cause else wanting
        for root in wanting:
            options = root.options
            recipe = Recipe(name, chosen, options.as_sets, bool(options.labels), options.sampling)
            plans[root] += _without_models(db, root, recipe, cause) if cause else [recipe]
    return plans


def _why_missing(describer: Describer, may_download: bool) -> Task[str | None]:
    """None if its models could be downloaded."""
    if not may_download:
        return "which are not on this computer"
    try:
        yield from make_ready(describer, may_download)
    except DownloadFailed as error:
        return f"which could not be downloaded from Hugging Face ({error.cause})"
    return None


def _without_models(db: Database, root: Root, recipe: Recipe, cause: str) -> list[Recipe]:
    paths = [root.path / relative for relative in files.known_files(db, root)]
    if fallback := recipe.index.fallback_describer(recipe, paths):
        return [replace(recipe, describer_name=fallback)]
    with db.transaction():
        roots.set_waiting(db, root, recipe.index_name, cause, recipe.index.why_waiting(cause))
    return []


def due_jobs(db: Database, root: Root, recipes: list[Recipe]) -> Iterator[ReadJob]:
    with db.transaction():
        # Only a file that was moved here from another root can be in an index that this one lacks.
        for file_id, index in readings.in_other_indexes(db, root):
            pieces.remove_pieces(db, file_id, index)
            readings.forget_readings(db, file_id, [index])
    current = {f"{each.index_name} {each.key(type_)}" for each in recipes for type_ in MediaType}
    due = readings.due_files(db, root, current, len(recipes))
    named = namings.named_boxes(db, root.id) if due else {}
    for file in files.with_ids(db, due):
        own = [recipe for recipe in recipes if recipe.index_name not in due[file.id]]
        yield _with_boxes(ReadJob(file, own), named.get(file.id))


def _with_boxes(job: ReadJob, boxes: list[np.ndarray] | None) -> ReadJob:
    if not boxes:
        return job
    return replace(job, recipes=[replace(recipe, named_boxes=boxes) for recipe in job.recipes])


def _with_threads(jobs: list[ReadJob]) -> Iterator[ReadJob]:
    """A video that is much of what is left gets the cores that would otherwise go idle."""
    cores, bytes_left = core_count(), sum(job.file.size for job in jobs)
    for job in jobs:
        threads = math.ceil(cores * job.file.size / max(bytes_left, 1))
        bytes_left = bytes_left - job.file.size
        yield replace(job, threads=threads) if threads > 1 else job


def read_and_store(db: Database, jobs: list[ReadJob], encoder: Encoder) -> Task[int]:
    """Returns how many files gave no problem."""
    read, again = yield from _read(db, jobs, encoder)
    # Only now is it known which pictures these files show, and so where faces were named in them.
    root_ids = {job.file.root_id for job in again}
    named = {key: own for id_ in root_ids for key, own in namings.named_boxes(db, id_).items()}
    now = {file.id: file for file in files.with_ids(db, (job.file.id for job in again))}
    jobs = [_with_boxes(replace(j, file=now[j.file.id]), named.get(j.file.id)) for j in again]
    yield from _read(db, jobs, encoder)
    return read


def _read(db: Database, jobs: list[ReadJob], encoder: Encoder) -> Task[tuple[int, list[ReadJob]]]:
    """Also returns the jobs that missed a named face."""
    done = files_read = bytes_done = 0
    again: list[ReadJob] = []
    if not jobs:
        return files_read, again
    total_bytes = max(1, sum(job.file.size for job in jobs))
    weighted = [(job, job.file.size) for job in _with_threads(jobs)]
    with closing(run_in_workers(read_job, weighted)) as steps:
        for finished, bytes_under_way in steps:
            with db.transaction():
                for job, result in finished:
                    if isinstance(result, Failure):
                        _record_failure(db, job, result)
                    else:
                        if _store(db, job, *result):
                            again.append(job)
                        files_read += bool(job.recipes) and not result[0].problem
                    done += 1
                    bytes_done += job.file.size
                encoder.encode_new_items()
            # A search during a long import holds the keypoints that are in no shard in memory.
            if keypoint_index.has_full_shard_waiting(db):
                yield from keypoint_index.write_shards(db)
            share = (bytes_done + bytes_under_way) / total_bytes
            yield Progress("Reading", done, len(jobs), share=share)
    return files_read, again


def _record_failure(db: Database, job: ReadJob, failure: Failure) -> None:
    """What the file once gave stays. A bad one is not tried again until it changes."""
    tried = _recipe_keys(job) if failure.is_the_files_fault else {}
    readings.record_attempt(db, job.file.id, failure.reason, tried)


def _recipe_keys(job: ReadJob) -> dict[str, str]:
    return {recipe.index_name: recipe.key(media_type(job.file.path)) for recipe in job.recipes}


def _store(db: Database, job: ReadJob, reading: Reading, fingerprint: bytes | None) -> bool:
    """Returns whether the file is to be read again, for a named face that was not detected."""
    if fingerprint is None:
        # It may be unplugged or locked: its old items stay, and the next scan tries again.
        readings.set_problem(db, job.file.id, reading.problem if job.recipes else job.file.problem)
        files.distrust(db, job.file.id)
        return False
    # Its picture may have been merged with another since the job was made.
    (before,) = files.with_ids(db, [job.file.id])
    versions.identify(db, before, reading, fingerprint)
    if not job.recipes:
        return False
    readings.record_reading(db, before.id, reading, _recipe_keys(job))
    (file,) = files.with_ids(db, [before.id])
    is_new_picture = before.fingerprint is None and file.picture_id == before.picture_id
    displaced = files.displaced_by(db, file) if is_new_picture else []
    for old in displaced:
        Succession(db, old, file, reading.pieces).pass_on_forgetting()
    forgotten.unlabel(db, [file.id])
    for recipe in job.recipes:
        recipe.index.store(db, file, reading)
    if media_type(file.path) == MediaType.ARRAY and reading.pieces:
        own = (piece for found in reading.pieces.values() for piece in found)
        wanted = {(file.id, piece.row, label) for piece in own for label in piece.labels}
        labels.set_own_labels(db, file.id, wanted)
    for found in reading.pieces.values():
        # Freeing a huge file's pieces all at once would hold up the window's thread.
        while found:
            found.pop()
    for old in displaced:
        Succession(db, old, file).pass_on_names_and_marks()
    if file.picture_id == before.picture_id:
        return False
    if has_missed := namings.has_undetected_name(db, file.id):
        readings.forget_readings(db, file.id, _recipe_keys(job))
    return has_missed


def assemble_sets(db: Database, encoder: Encoder) -> Task[None]:
    loose = pieces.loose_sets(db)
    for done, group in enumerate(loose):
        yield Progress("Making sets", done, len(loose))
        vectors, counts = piece_vectors(db, group.piece_ids, group.describer.n_features)
        axes = describer_for(group.describer).set_axes(vectors)
        most_typical = np.argmax(np.bincount(groups_of(counts), np.abs(vectors @ axes[0])) / counts)
        with db.transaction():
            pieces.add_item(db, group.piece_ids, group.piece_ids[most_typical], len(vectors), axes)
            encoder.encode_new_items()
