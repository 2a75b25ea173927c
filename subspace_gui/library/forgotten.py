"""Deleting a person, and the places that are kept so that a rescan does not bring them back.

A row of `forgotten` is one of three things, which only this module tells apart: the place of a
deleted face; a face that stays but takes no name from XMP; or a file that takes no label from a
folder or table.
"""

from collections.abc import Collection
from dataclasses import replace

from subspace_gui.library import labels
from subspace_gui.library.blobs import id_list
from subspace_gui.library.database import Database
from subspace_gui.library.namings import check_current, pieces_of_others
from subspace_gui.library.pins import find_pinned, pins_of
from subspace_gui.records import Piece, Reading

_TIME_OF_UNNAMED_FACE = -1
_BOX_OF_UNLABELLED_FILE = b""


def forget(db: Database, item_ids: Collection[int], label_id: int | None) -> None:
    check_current(db, item_ids, [])
    spared = pieces_of_others(db, item_ids, label_id)
    pins = [pin for pin in pins_of(db, item_ids) if pin.piece_id not in spared]
    db.executemany(
        "INSERT INTO forgotten VALUES (?, ?, ?)", [(pin.file_id, pin.time, pin.box) for pin in pins]
    )
    # Some of the person's faces may be pinned without being detected at present.
    db.execute(
        "INSERT INTO forgotten SELECT file_id, time, box FROM namings"
        " WHERE label_id = ? AND applies AND box IS NOT NULL AND piece_id IS NULL",
        (label_id,),
    )
    piece_ids = list(zip({pin.piece_id for pin in pins}))
    db.executemany("DELETE FROM namings WHERE piece_id = ?", piece_ids)
    db.executemany("DELETE FROM pieces WHERE id = ?", piece_ids)
    # What is left are faces that XMP gave the name and the user said are someone else.
    db.execute(
        "INSERT INTO forgotten SELECT file_id, ?, box FROM namings"
        " WHERE source = 'xmp' AND label_id = ? AND piece_id IS NOT NULL",
        (_TIME_OF_UNNAMED_FACE, label_id),
    )
    # A folder or table must not give the file the name, or an earlier one, again.
    db.execute(
        "INSERT INTO forgotten SELECT DISTINCT file_id, NULL, ? FROM namings"
        " WHERE source = 'root' AND (label_id = ? OR file_id IN (SELECT value FROM json_each(?))"
        " AND NOT EXISTS (SELECT * FROM pieces WHERE file_id = namings.file_id AND prominent))",
        (_BOX_OF_UNLABELLED_FILE, label_id, id_list({pin.file_id for pin in pins})),
    )
    db.execute(
        "DELETE FROM namings WHERE label_id = ?"
        " OR source = 'root' AND file_id IN (SELECT value FROM json_each(?))",
        (label_id, id_list(unlabelled_files(db))),
    )
    labels.drop_unused(db)


def unlabelled_files(db: Database) -> set[int]:
    rows = db.execute("SELECT file_id FROM forgotten WHERE box = ?", (_BOX_OF_UNLABELLED_FILE,))
    return {file_id for (file_id,) in rows}


def remaining_faces(db: Database, file_id: int, faces: list[Piece]) -> list[Piece]:
    """Those of a new reading that are to be stored, with the names that they may have."""
    pins = db.execute(
        "SELECT time, box FROM forgotten WHERE file_id = ? AND box != ?",
        (file_id, _BOX_OF_UNLABELLED_FILE),
    ).fetchall()
    if not pins:
        return faces
    places = [(face.times, face.boxes) for face in faces if face.boxes is not None]
    gone = find_pinned(places, [(time, box) for time, box in pins if time != _TIME_OF_UNNAMED_FACE])
    unnamed = find_pinned(
        places, [(None, box) for time, box in pins if time == _TIME_OF_UNNAMED_FACE]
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
