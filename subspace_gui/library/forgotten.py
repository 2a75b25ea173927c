"""Deleting a person, and the pins that keep any file of their pictures from bringing them back."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from enum import StrEnum

import numpy as np

from subspace_gui.core.records import Piece
from subspace_gui.library import files, labels, pictures
from subspace_gui.library.blobs import id_list, unpack_boxes
from subspace_gui.library.database import Database
from subspace_gui.library.face_decisions import check_current
from subspace_gui.library.files import KnownFile
from subspace_gui.library.namings import pieces_of_others
from subspace_gui.library.pins import (
    TimeAndBox,
    find_pinned,
    in_file,
    in_part,
    pinned_pieces,
    pins_of,
    pins_of_namings,
)
from subspace_gui.media.identity import COARSEST_SIDE, LOOK_SIDE


class Forgotten(StrEnum):
    """What a row of `forgotten` keeps out of the library."""

    FACE = "face"
    XMP_NAME = "xmp name"
    """The face stays, but takes no name from XMP."""
    FILE_LABELS = "file labels"
    """The file takes no label from a folder or table."""


_COUNT = "people forgotten"


def forget(db: Database, item_ids: Collection[int], label_id: int | None) -> None:
    check_current(db, item_ids, [])
    spared = pieces_of_others(db, item_ids, label_id)
    pins = [pin for pin in pins_of(db, item_ids) if pin.piece_id not in spared]
    # Some of the person's faces may be undetected at present, or in a picture that was overwritten.
    pins += pins_of_namings(db, "source = 'xmp' AND piece_id IS NULL", label_id)
    decided = "SELECT picture_id, time, box FROM face_decisions WHERE label_id = ? AND applies"
    faces = {*(pin.in_picture for pin in pins), *db.execute(decided, (label_id,))}
    _keep_out(db, Forgotten.FACE, faces)
    picture_ids = {picture_id for picture_id, *_ in faces}
    piece_ids = {pin.piece_id for pin in pins}
    for file in files.of_pictures(db, picture_ids):
        piece_ids.update(pinned_pieces(db, file.id, _pins(db, file, Forgotten.FACE)))
    for statement in (
        "DELETE FROM face_decisions"
        " WHERE id IN (SELECT decision_id FROM namings WHERE piece_id = ?)",
        "DELETE FROM namings WHERE piece_id = ?",
        "DELETE FROM pieces WHERE id = ?",
    ):
        db.executemany(statement, zip(piece_ids))
    # What is left are faces that XMP gave the name and the user said are someone else.
    misnamed = pins_of_namings(db, "source = 'xmp' AND piece_id IS NOT NULL", label_id)
    _keep_out(db, Forgotten.XMP_NAME, {pin.in_picture for pin in misnamed})
    # A folder or table must not give the file the name, or an earlier one, again.
    db.execute(
        "INSERT INTO forgotten SELECT DISTINCT picture_id, ?, NULL, NULL FROM namings"
        " JOIN files ON files.id = file_id WHERE source = 'root'"
        " AND (label_id = ? OR picture_id IN (SELECT value FROM json_each(?))"
        " AND NOT EXISTS (SELECT * FROM pieces WHERE file_id = namings.file_id AND prominent))",
        (Forgotten.FILE_LABELS, label_id, id_list(picture_ids)),
    )
    db.execute("DELETE FROM labels WHERE id = ?", (label_id,))
    unlabel(db, unlabelled_files(db))
    labels.drop_unused(db)
    for picture_id in picture_ids:
        blur_faces(db, picture_id)
    db.set_setting(_COUNT, str(count(db) + 1))


def _keep_out(db: Database, kind: Forgotten, pins: Iterable[tuple]) -> None:
    insert = "INSERT INTO forgotten (kind, picture_id, time, box) VALUES (?, ?, ?, ?)"
    db.executemany(insert, [(kind, *pin) for pin in pins])


def _pins(db: Database, file: KnownFile, kind: Forgotten) -> list[TimeAndBox]:
    query = "SELECT time, box FROM forgotten WHERE picture_id = ? AND kind = ?"
    rows = db.execute(query, (file.picture_id, kind))
    return [(time, in_file(box, file.turn)) for time, box in rows]


def blur_faces(db: Database, picture_id: int) -> None:
    """Coarsen the picture's look until no forgotten face is more than a few cells wide."""
    query = "SELECT box FROM forgotten WHERE picture_id = ? AND kind = ?"
    if boxes := b"".join(box for (box,) in db.execute(query, (picture_id, Forgotten.FACE))):
        widest, side = unpack_boxes(boxes)[:, 2:].min(axis=1).max(), LOOK_SIDE
        while side * widest > COARSEST_SIDE and side > COARSEST_SIDE:
            side //= 2
        pictures.coarsen(db, picture_id, side)


def count(db: Database) -> int:
    """How many people have been forgotten."""
    return int(db.setting(_COUNT) or 0)


def unlabelled_files(db: Database) -> set[int]:
    query = "SELECT id FROM forgotten JOIN files USING (picture_id) WHERE kind = ?"
    return {file_id for (file_id,) in db.execute(query, (Forgotten.FILE_LABELS,))}


def unlabel(db: Database, file_ids: Iterable[int]) -> None:
    """Take away the labels that a folder or table gave, from those that are to have none."""
    deleted = db.execute(
        "DELETE FROM namings WHERE source = 'root' AND file_id IN (SELECT files.id"
        " FROM json_each(?) CROSS JOIN files ON files.id = value"
        " CROSS JOIN forgotten USING (picture_id) WHERE kind = ?)",
        (id_list(file_ids), Forgotten.FILE_LABELS),
    )
    if deleted.rowcount:
        labels.drop_unused(db)


def remaining_faces(db: Database, file: KnownFile, faces: list[Piece]) -> list[Piece]:
    """Those of a new reading that are to be stored, with the names that they may have."""
    pins, misnamed = _pins(db, file, Forgotten.FACE), _pins(db, file, Forgotten.XMP_NAME)
    if not pins and not misnamed:
        return faces
    places = [(face.times, face.boxes) for face in faces if face.boxes is not None]
    gone, unnamed = find_pinned(places, pins), find_pinned(places, misnamed)
    # A program that turns a photo's pixels may leave its XMP regions where they were. The name is
    # then on nothing, which is described all the same, or on whoever is there now.
    if file.turn != 1:
        left_behind = find_pinned(places, _pins(db, file._replace(turn=1), Forgotten.FACE))
        unnamed += left_behind
        gone += [n for n in left_behind if n is not None and _is_only_a_region(faces[n])]
    return [
        replace(face, labels=()) if position in unnamed else face
        for position, face in enumerate(faces)
        if position not in gone
    ]


def _is_only_a_region(face: Piece) -> bool:
    return bool(face.labels) and not face.is_clear


def has_any(db: Database, picture_id: int) -> bool:
    return bool(
        db.execute("SELECT 1 FROM forgotten WHERE picture_id = ?", (picture_id,)).fetchone()
    )


def inherit(db: Database, original: KnownFile, picture_id: int, part: np.ndarray) -> None:
    """For a picture that shows the box `part` of what the original file showed."""
    query = "SELECT kind, time, box FROM forgotten WHERE picture_id = ?"
    for kind, time, box in db.execute(query, (original.picture_id,)).fetchall():
        moved = box and in_part(in_file(box, original.turn), part)
        if box is None or moved:
            _keep_out(db, kind, [(picture_id, time, moved)])
    blur_faces(db, picture_id)
