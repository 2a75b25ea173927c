"""Reading one file: a pure function from a path and recipes to pieces. Workers run it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from subspace_gui.core.choices import SAMPLING
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.core.records import DescriberId, Kind, Piece, Reading
from subspace_gui.core.wording import BLANK
from subspace_gui.indexes.index import Recipe, index_named
from subspace_gui.library.files import KnownFile
from subspace_gui.media.files import MediaType, content_type, describe_os_error, media_type
from subspace_gui.media.frames import LONGEST_GAP, FrameReader, dense_gap, sample_evenly
from subspace_gui.media.identity import fingerprint, short_fingerprint
from subspace_gui.media.opening import open_frames
from subspace_gui.media.photos import read_photo
from subspace_gui.media.pictures import THUMBNAIL_SIDE

STILL_CHANGING = "It is still being written. It will be read when it is finished."


def read_file(path: Path, recipes: list[Recipe], threads: int = 1) -> Reading:
    """One decode serves all `recipes`. A file that cannot be used comes back with its problem."""
    try:
        if media_type(path) == MediaType.ARRAY:
            return _joined([recipe.index.read_array(path, recipe) for recipe in recipes])
        if (reader := open_frames(path, threads)) is None:
            return _read_picture(path, recipes)
        with reader:
            return _read_frames(reader, recipes)
    except UnreadableMedia as error:
        return Reading(problem=str(error))


def _read_frames(reader: FrameReader, recipes: list[Recipe]) -> Reading:
    # Imported here because it loads FFmpeg, which the parent process and photos do not need.
    from subspace_gui.media.sampling import sample

    collectors = {recipe.describer.id: recipe.index.collector(recipe) for recipe in recipes}
    side = max(recipe.describer.frame_side for recipe in recipes)
    mode = max((recipe.index.sampling(recipe.sampling) for recipe in recipes), key=SAMPLING.index)
    facts = reader.facts
    gap = dense_gap(facts.duration or 0)
    is_short_set = gap < LONGEST_GAP and recipes[0].as_sets and mode != "quick"
    digest = hashlib.sha256()
    for frame in sample_evenly(reader, side, gap) if is_short_set else sample(reader, side, mode):
        digest.update(f"{frame.time:.3f}".encode() + frame.picture[::8, ::8].tobytes())
        heartbeat(min(frame.time / (facts.duration or np.inf), 1))
        for collector in collectors.values():
            collector.add(frame)
    duration = reader.end
    pieces = {id_: collector.finish(duration) for id_, collector in collectors.items()}
    problem = reader.damage() or _blank(pieces)
    digest.update(f"{duration:.3f}".encode())
    frames_digest = None if problem else digest.digest()
    return Reading(pieces, problem, replace(facts, duration=duration), None, frames_digest)


def _read_picture(path: Path, recipes: list[Recipe]) -> Reading:
    photo = read_photo(path, max(recipe.describer.photo_side for recipe in recipes))
    reading = _joined([recipe.index.read_photo(path, photo, recipe) for recipe in recipes])
    for found in reading.pieces.values():
        for position, piece in enumerate(found):
            piece.prominent = position == 0
            if recipes[0].as_sets and piece.prominent:
                piece.kind = Kind.PICTURE_SET
            else:
                piece.axes = piece.vectors
    problem = _blank(reading.pieces) or reading.problem
    return Reading(reading.pieces, problem, photo.facts, photo.look)


def _joined(readings: list[Reading]) -> Reading:
    pieces = {id_: found for reading in readings for id_, found in reading.pieces.items()}
    return Reading(pieces, next(filter(None, (reading.problem for reading in readings)), None))


def _blank(pieces: dict[DescriberId, list[Piece]]) -> str | None:
    empty = (index_named(id_.index) for id_, found in pieces.items() if not found)
    return BLANK if any(index.is_in_every_picture for index in empty) else None


@dataclass(frozen=True)
class ReadJob:
    file: KnownFile
    recipes: list[Recipe]
    """Without any, the file is only identified."""
    threads: int = 1


def read_job(job: ReadJob) -> tuple[Reading, bytes | None]:
    """The reading and the file's fingerprint. Without one, the file is to be tried again."""
    file, path = job.file, job.file.path
    try:
        if is_as_scanned(file):
            digest = fingerprint(path, media_type(path) == MediaType.VIDEO)
            if file.fingerprint in (None, digest) or file.fingerprint == short_fingerprint(path):
                reading = read_file(path, job.recipes, job.threads) if job.recipes else _look(path)
                if is_as_scanned(file):
                    return reading, digest
    except OSError as error:
        return Reading(problem=describe_os_error(error)), None
    return Reading(problem=STILL_CHANGING), None


def _look(path: Path) -> Reading:
    if content_type(path) == MediaType.PICTURE:
        with suppress(UnreadableMedia):
            photo = read_photo(path, THUMBNAIL_SIDE)
            return Reading(facts=photo.facts, look=photo.look)
    return Reading()


def is_as_scanned(file: KnownFile) -> bool:
    status = file.path.stat()
    return (status.st_size, status.st_mtime_ns) == (file.size, file.modified_ns)
