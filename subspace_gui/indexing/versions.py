"""Which picture a newly read file shows.

One that was rated, turned, resized or converted shows a known picture, and so has its decisions.
"""

from collections.abc import Mapping

import numpy as np

from subspace_gui.core.boxes import same_face
from subspace_gui.core.records import DescriberId, Piece, Reading
from subspace_gui.indexes.index import describer_for
from subspace_gui.library import face_decisions, facts, files, forgotten, pictures, pieces
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.pictures import Look, Sighting
from subspace_gui.media.identity import turn_between

Pieces = Mapping[DescriberId, list[Piece]]


def identify(db: Database, file: KnownFile, reading: Reading, fingerprint: bytes) -> None:
    """Record the file's fingerprint and picture, before anything else is stored of it."""
    look = _look_in(reading)
    seen = own = Sighting(file.picture_id, file.turn)
    shown = reading.facts or facts.stored(db, file.id)
    orientation = shown.orientation if shown else 1
    if file.fingerprint is None:
        seen = (
            pictures.with_digest(db, fingerprint, orientation)
            or pictures.with_digest(db, reading.frames_digest)
            or (look and _with_look(db, look, reading))
            or own
        )
    else:
        seen = _join_copy(db, own, fingerprint, orientation)
    pictures.set_picture(db, file.id, seen, fingerprint, orientation, reading.frames_digest)
    if look and seen.turn == 1 and not pictures.look(db, seen.picture_id):
        pictures.set_look(db, seen.picture_id, look)
        forgotten.blur_faces(db, seen.picture_id)


def _join_copy(db: Database, own: Sighting, fingerprint: bytes, orientation: int) -> Sighting:
    """In an older library, each copy of a file was a picture of its own."""
    twin = pictures.with_digest(db, fingerprint, orientation)
    if not twin or twin == own or twin.turn != own.turn:
        return own
    if not face_decisions.agree(db, own.picture_id, twin.picture_id):
        return own
    pictures.merge(db, own.picture_id, twin.picture_id)
    face_decisions.attach_all(db, [twin.picture_id])
    return twin


def _look_in(reading: Reading) -> Look | None:
    if reading.look is None or not reading.facts:
        return None
    return Look(reading.look, reading.facts.width / reading.facts.height)


def _with_look(db: Database, look: Look, reading: Reading) -> Sighting | None:
    for picture_id, known in pictures.sought(db, look).items():
        if turn := turn_between(*known, *look):
            alike = [file for file in files.of_pictures(db, [picture_id]) if file.turn == turn]
            stored = pieces.stored_pieces(db, alike[0].id) if alike else {}
            if not has_other_faces(stored, reading.pieces):
                return Sighting(picture_id, turn)
    return None


def has_other_faces(known: Mapping[DescriberId, dict[int, Piece]], others: Pieces) -> bool:
    """A look cannot tell who is in a small face, as on two pages of an album."""
    for describer, stored in known.items():
        found = [face for face in others.get(describer, ()) if face.is_clear]
        boxes = np.array([face.boxes[0] for face in found if face.boxes is not None])
        for old in stored.values() if len(boxes) else ():
            position = None if old.boxes is None else same_face(old.boxes[0], boxes)
            if position is not None and old.is_clear:
                cosine = old.vectors[0] @ found[position].vectors[0]
                if not is_same_person(describer, cosine):
                    return True
    return False


def is_same_person(describer: DescriberId, cosine: float) -> bool:
    return max(0, cosine) ** 2 >= describer_for(describer).same_class_similarity
