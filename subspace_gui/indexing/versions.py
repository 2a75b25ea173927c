"""Which picture a newly read file shows, and what becomes of the file that it stands in for.

A file that was rated, turned, resized or converted shows the same picture, with its decisions.
A crop or a retouch is a new picture, which gets copies of those decisions that still fit.
"""

from collections.abc import Mapping

import numpy as np

from subspace_gui.core.boxes import WHOLE_PICTURE, same_face
from subspace_gui.core.records import DescriberId, Piece, Reading
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.index import describer_for
from subspace_gui.library import face_decisions, files, forgotten, pictures, pieces
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.pictures import Look, Sighting
from subspace_gui.media.identity import find_part, is_retoned, turn_between, turned

_MOST_COMPARED_FRAMES = 256

Pieces = Mapping[DescriberId, list[Piece]]


def identify(db: Database, file: KnownFile, reading: Reading, fingerprint: bytes) -> KnownFile:
    """Record the file's fingerprint and picture, before anything else is stored of it."""
    look = _look_in(reading)
    seen = own = Sighting(file.picture_id, file.turn)
    if file.fingerprint is None:
        seen = (
            pictures.with_digest(db, fingerprint)
            or pictures.with_digest(db, reading.frames_digest)
            or (look and _with_look(db, look, reading))
            or own
        )
    else:
        seen = _join_copy(db, own, fingerprint)
    pictures.set_picture(db, file.id, seen, fingerprint, reading.frames_digest)
    if look and seen.turn == 1 and not pictures.look(db, seen.picture_id):
        pictures.set_look(db, seen.picture_id, look)
        forgotten.blur_faces(db, seen.picture_id)
    if seen == own and file.fingerprint is None:
        file = file._replace(width=reading.width, height=reading.height)
        file = file._replace(duration=reading.duration, taken_at=reading.taken_at)
        for earlier in files.displaced_by(db, file):
            if forgotten.has_any(db, earlier.picture_id):
                _go_on_forgetting(db, earlier, file, reading.pieces)
    forgotten.unlabel(db, [file.id])
    return file._replace(picture_id=seen.picture_id, turn=seen.turn, fingerprint=fingerprint)


def _join_copy(db: Database, own: Sighting, fingerprint: bytes) -> Sighting:
    """In an older library, each copy of a file was a picture of its own."""
    twin = pictures.with_digest(db, fingerprint)
    if not twin or twin == own or twin.turn != own.turn:
        return own
    if not face_decisions.agree(db, own.picture_id, twin.picture_id):
        return own
    pictures.merge(db, own.picture_id, twin.picture_id)
    face_decisions.attach_all(db, [twin.picture_id])
    return twin


def _look_in(reading: Reading) -> Look | None:
    if reading.look is None or not reading.width or not reading.height:
        return None
    return Look(reading.look, reading.width / reading.height)


def _with_look(db: Database, look: Look, reading: Reading) -> Sighting | None:
    for picture_id, known in pictures.sought(db, look).items():
        if turn := turn_between(*known, *look):
            alike = [file for file in files.of_pictures(db, [picture_id]) if file.turn == turn]
            if not any(_has_other_faces(db, file, reading.pieces) for file in alike[:1]):
                return Sighting(picture_id, turn)
    return None


def _has_other_faces(db: Database, file: KnownFile, others: Pieces) -> bool:
    """A look cannot tell who is in a small face, as on two pages of an album."""
    for describer, stored in pieces.stored_pieces(db, file.id).items():
        found = [face for face in others.get(describer, ()) if face.is_clear]
        boxes = np.array([face.boxes[0] for face in found if face.boxes is not None])
        for old in stored.values() if len(boxes) else ():
            position = None if old.boxes is None else same_face(old.boxes[0], boxes)
            if position is not None and old.is_clear:
                cosine = max(0, old.vectors[0] @ found[position].vectors[0])
                if cosine**2 < describer_for(describer).same_class_similarity:
                    return True
    return False


def _go_on_forgetting(db: Database, earlier: KnownFile, file: KnownFile, found: Pieces) -> None:
    """Nothing is kept of how a forgotten face looked, so the rest of the picture has to tell."""
    if _are_from_other_times(earlier.taken_at, file.taken_at):
        return
    part = part_shown(db, earlier, file)
    # A video has no look, nor has a photo that was last read into an older library.
    if not pictures.look(db, earlier.picture_id):
        is_as_long = abs((earlier.duration or 0) - (file.duration or 0)) < 0.1
        is_overwritten = not files.went_with_its_folder(db, earlier)
        if (is_as_long and is_overwritten and part is not None) or _holds(db, earlier, found):
            forgotten.inherit(db, earlier, file.picture_id, WHOLE_PICTURE)
    elif part is not None:
        forgotten.inherit(db, earlier, file.picture_id, part)


def part_shown(db: Database, earlier: KnownFile, file: KnownFile) -> np.ndarray | None:
    """If the file is a crop or retouch of the earlier one, the box that it shows of that."""
    if not (earlier.width and earlier.height and file.width and file.height):
        return None
    share = np.array([file.width / earlier.width, file.height / earlier.height])
    known, look = _look_of(db, earlier), _look_of(db, file)
    if known is None or look is None:
        return WHOLE_PICTURE if np.all(share == 1) else None
    # A crop keeps the size of the pixels. Anything else is taken to keep as much as fits.
    shares = [share] if share.max() <= 1 else []
    parts = (find_part(known, look, each) for each in (*shares, share / share.max()))
    return next((part for part in parts if part is not None), None)


def follow_faces(db: Database, file: KnownFile) -> None:
    """For a new picture at a known path: take over the decisions about the very same faces."""
    for earlier in files.displaced_by(db, file):
        if decided := face_decisions.decided_pieces(db, earlier.id):
            new_pieces, now = {}, pieces.stored_pieces(db, file.id)
            for describer, stored in pieces.stored_pieces(db, earlier.id).items():
                for old_id in decided & stored.keys() if describer in now else ():
                    cosine, new_id = max(
                        (_cosines(stored[old_id].vectors, piece.vectors).max(), piece_id)
                        for piece_id, piece in now[describer].items()
                    )
                    if cosine >= describer_for(describer).same_shot_cosine:
                        new_pieces[old_id] = new_id
            face_decisions.copy_decisions(db, new_pieces)


def is_edit(db: Database, earlier: KnownFile, file: KnownFile) -> bool:
    """Whether a file that has another's path, but not its picture, was made from it."""
    if _are_from_other_times(earlier.taken_at, file.taken_at):
        return False
    known, look = _look_of(db, earlier), _look_of(db, file)
    found = {key: list(own.values()) for key, own in pieces.stored_pieces(db, file.id).items()}
    if known is not None and look is not None:
        if is_retoned(known, look):
            return not _has_other_faces(db, earlier, found)
        # Two shots from a tripod are alike too, but have one size, and not one date.
        is_resized = (earlier.width, earlier.height) != (file.width, file.height)
        is_as_old = bool(earlier.taken_at and file.taken_at)
        if (is_resized or is_as_old) and part_shown(db, earlier, file) is not None:
            return True
    return _holds(db, earlier, found)


def _holds(db: Database, earlier: KnownFile, found: Pieces) -> bool:
    """Whether half of the earlier file's frames or faces are among those found."""
    for describer, stored in pieces.stored_pieces(db, earlier.id).items():
        if found.get(describer):
            old, new = (
                np.concatenate([piece.vectors for piece in own])
                for own in (stored.values(), found[describer])
            )
            best = _cosines(old[:: len(old) // _MOST_COMPARED_FRAMES + 1], new).max(axis=1)
            if np.mean(best >= describer_for(describer).same_shot_cosine) >= 0.5:
                return True
    return False


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # Rounding to float16 changes a vector's length by more than an edit changes its direction.
    return unit_rows(first) @ unit_rows(second).T


def _are_from_other_times(first: float | None, second: float | None) -> bool:
    """A date that was read in another time zone differs by whole quarters of an hour."""
    return bool(first and second and (abs(first - second) > 26 * 3600 or (first - second) % 900))


def _look_of(db: Database, file: KnownFile) -> np.ndarray | None:
    """Turned as the file shows it."""
    look = pictures.look(db, file.picture_id)
    return turned(look.cells, file.turn) if look else None
