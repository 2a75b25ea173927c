"""Having files read by the workers, and storing what comes back."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from subspace_gui.choices import FACES
from subspace_gui.features.describers import describer_for, face_describer_for
from subspace_gui.features.reading import Recipe
from subspace_gui.library import files, forgotten, labels, namings, pieces, pins, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.roots import Root
from subspace_gui.library.vectors import piece_vectors
from subspace_gui.media.files import MediaType, media_type
from subspace_gui.progress import Progress, Task
from subspace_gui.records import Reading
from subspace_gui.rows import groups_of
from subspace_gui.tasks.encoding import Encoder
from subspace_gui.tasks.read_job import ReadJob, read_job
from subspace_gui.tasks.workers import Failure, run_in_workers
from subspace_gui.threads import core_count


def due_jobs(db: Database, root: Root, recipes: list[Recipe]) -> Iterator[ReadJob]:
    keys = {
        type_: [(recipe, recipe.key(type_)) for recipe in recipes] for type_ in (*MediaType, None)
    }
    used = files.recipes_used(db, root)
    with db.transaction():
        # Only a file that was moved here from another root can be in an index that this one lacks.
        for file_id, index in used:
            if index not in root.options.indexes:
                pieces.remove_pieces(db, file_id, index)
                files.forget_readings(db, file_id, [index])
    named = namings.named_boxes(db, root.id)
    for relative, file in files.known_files(db, root).items():
        wanted = keys[media_type(root.path.name if relative == "." else relative)]
        due = [recipe for recipe, key in wanted if used.get((file.id, recipe.index)) != key]
        if due and not file.offline:
            # If the file itself has changed, a face may no longer be where it was named.
            boxes = named.get(file.id, []) if (file.id, FACES) in used else []
            yield ReadJob(
                file.id, root.path / relative, file.size, file.modified_ns, due, named_boxes=boxes
            )


def _with_threads(jobs: list[ReadJob]) -> Iterator[ReadJob]:
    """A video that is much of what is left gets the cores that would otherwise go idle."""
    cores, bytes_left = core_count(), sum(job.size for job in jobs)
    for job in jobs:
        threads, bytes_left = (
            math.ceil(cores * job.size / max(bytes_left, 1)),
            bytes_left - job.size,
        )
        yield replace(job, threads=threads) if threads > 1 else job


def read_and_store(db: Database, jobs: list[ReadJob], encoder: Encoder) -> Task[int]:
    """Returns how many files gave no problem."""
    if not jobs:
        return 0
    done = files_read = bytes_done = 0
    total_bytes = max(1, sum(job.size for job in jobs))
    with closing(
        run_in_workers(read_job, [(job, job.size) for job in _with_threads(jobs)])
    ) as steps:
        for finished, bytes_under_way in steps:
            with db.transaction():
                for job, result in finished:
                    if isinstance(result, Failure):
                        # What it once gave stays. A bad file is not tried again until it changes.
                        tried = _recipe_keys(job) if result.is_the_files_fault else {}
                        files.record_attempt(db, job.file_id, result.reason, tried)
                    else:
                        _store(db, job, *result)
                        files_read += not result[0].problem
                    done += 1
                    bytes_done += job.size
                encoder.encode_new_items()
            share = (bytes_done + bytes_under_way) / total_bytes
            yield Progress("Reading", done, len(jobs), share=share)
    return files_read


def _recipe_keys(job: ReadJob) -> dict[str, str]:
    return {recipe.index: recipe.key(media_type(job.path)) for recipe in job.recipes}


def _store(db: Database, job: ReadJob, reading: Reading, fingerprint: bytes | None) -> None:
    if fingerprint is None:
        # It may be unplugged or locked: its old items stay, and the next import tries again.
        files.set_problem(db, job.file_id, reading.problem)
        return
    reads_faces = any(recipe.index == FACES for recipe in job.recipes)
    is_edited = reads_faces and files.has_new_content(db, job.file_id, fingerprint)
    pinned = pins.pinned_faces(db, job.file_id) if is_edited else {}
    if is_edited:
        forgotten.drop_outdated_places(db, job.file_id, reading)
    for recipe in job.recipes:
        pieces.remove_pieces(db, job.file_id, recipe.index)
    for describer, found in reading.pieces.items():
        space_id = spaces.space_id_for(db, describer)
        are_faces = describer.index == FACES
        found = forgotten.remaining_faces(db, job.file_id, found) if are_faces else found
        for piece in found:
            pieces.add_piece(db, job.file_id, space_id, piece)
        if are_faces:
            namings.set_xmp_names(db, job.file_id, found)
            pins.attach(db, job.file_id)
            if pinned:
                least = face_describer_for(describer).same_person_cosine
                pins.follow_faces(db, job.file_id, space_id, pinned, least)
    if media_type(job.path) == MediaType.ARRAY and reading.pieces:
        own = (piece for found in reading.pieces.values() for piece in found)
        wanted = {(job.file_id, piece.row, label) for piece in own for label in piece.labels}
        labels.set_own_labels(db, job.file_id, wanted)
    files.record_reading(db, job.file_id, reading, fingerprint, _recipe_keys(job))
    for found in reading.pieces.values():
        # Freeing a huge file's pieces all at once would hold up the window's thread.
        while found:
            found.pop()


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
