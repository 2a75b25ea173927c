"""Deleting a person, and the places that are kept so that a rescan does not bring them back."""

from collections.abc import Collection
from dataclasses import replace
from enum import StrEnum

from subspace_gui.core.records import Piece, Reading
from subspace_gui.library import labels
from subspace_gui.library.blobs import id_list
from subspace_gui.library.database import Database
from subspace_gui.library.namings import check_current, find_pinned, pieces_of_others, pins_of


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
    db.executemany(
        "INSERT INTO forgotten VALUES (?, ?, ?, ?)",
        [(pin.file_id, Forgotten.FACE, pin.time, pin.box) for pin in pins],
    )
    # Some of the person's faces may be pinned without being detected at present.
    db.execute(
        "INSERT INTO forgotten SELECT file_id, ?, time, box FROM namings"
        " WHERE label_id = ? AND applies AND box IS NOT NULL AND piece_id IS NULL",
        (Forgotten.FACE, label_id),
    )
    piece_ids = list(zip({pin.piece_id for pin in pins}))
    db.executemany("DELETE FROM namings WHERE piece_id = ?", piece_ids)
    db.executemany("DELETE FROM pieces WHERE id = ?", piece_ids)
    # What is left are faces that XMP gave the name and the user said are someone else.
    db.execute(
        "INSERT INTO forgotten SELECT file_id, ?, NULL, box FROM namings"
        " WHERE source = 'xmp' AND label_id = ? AND piece_id IS NOT NULL",
        (Forgotten.XMP_NAME, label_id),
    )
    # A folder or table must not give the file the name, or an earlier one, again.
    db.execute(
        "INSERT INTO forgotten SELECT DISTINCT file_id, ?, NULL, NULL FROM namings"
        " WHERE source = 'root' AND (label_id = ? OR file_id IN (SELECT value FROM json_each(?))"
        " AND NOT EXISTS (SELECT * FROM pieces WHERE file_id = namings.file_id AND prominent))",
        (Forgotten.FILE_LABELS, label_id, id_list({pin.file_id for pin in pins})),
    )
    db.execute(
        "DELETE FROM namings WHERE label_id = ?"
        " OR source = 'root' AND file_id IN (SELECT value FROM json_each(?))",
        (label_id, id_list(unlabelled_files(db))),
    )
    labels.drop_unused(db)
    db.set_setting(_COUNT, str(count(db) + 1))


def count(db: Database) -> int:
    """How many people have been forgotten."""
    return int(db.setting(_COUNT) or 0)


def unlabelled_files(db: Database) -> set[int]:
    rows = db.execute("SELECT file_id FROM forgotten WHERE kind = ?", (Forgotten.FILE_LABELS,))
    return {file_id for (file_id,) in rows}


def remaining_faces(db: Database, file_id: int, faces: list[Piece]) -> list[Piece]:
    """Those of a new reading that are to be stored, with the names that they may have."""
    pins = db.execute(
        "SELECT kind, time, box FROM forgotten WHERE file_id = ?", (file_id,)
    ).fetchall()
    if not pins:
        return faces
    places = [(face.times, face.boxes) for face in faces if face.boxes is not None]
    gone, unnamed = (
        find_pinned(places, [(time, box) for kind, time, box in pins if kind == wanted])
        for wanted in (Forgotten.FACE, Forgotten.XMP_NAME)
    )
    return [
        replace(face, labels=()) if position in unnamed else face
        for position, face in enumerate(faces)
        if position not in gone
    ]


def drop_outdated_places(db: Database, file_id: int, reading: Reading) -> None:
    """Nothing is kept of how a forgotten face looked, so a new size or date has to tell."""
    db.execute(
        "DELETE FROM forgotten WHERE file_id IN (SELECT id FROM files WHERE id = ?"
        " AND (width, height, taken_at) IS NOT (?, ?, ?) AND ?2 IS NOT NULL)",
        (file_id, reading.width, reading.height, reading.taken_at),
    )
