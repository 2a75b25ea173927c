"""The names of a file's faces: those that it carries, and those decided for its picture."""

from collections.abc import Iterable, Sequence

import numpy as np

from subspace_gui.core.records import Piece
from subspace_gui.library import blobs, labels
from subspace_gui.library.database import Database
from subspace_gui.library.pins import in_file, pinned_pieces

INSERT_DECIDED = (
    "INSERT INTO namings (source, file_id, piece_id, time, box, label_id, applies, decision_id)"
    " VALUES ('user', ?, ?, ?, ?, ?, ?, ?)"
)


def attach(db: Database, file_id: int) -> None:
    """Find the piece that each of the file's XMP names, and each decision, is about."""
    db.execute("DELETE FROM namings WHERE file_id = ? AND source = 'user'", (file_id,))
    decided = db.execute(
        "SELECT turn, time, box, label_id, applies, face_decisions.id FROM files"
        " JOIN face_decisions USING (picture_id) WHERE files.id = ?",
        (file_id,),
    ).fetchall()
    db.executemany(
        INSERT_DECIDED,
        [(file_id, None, time, in_file(box, turn), *rest) for turn, time, box, *rest in decided],
    )
    pinned = db.execute(
        "SELECT id, time, box FROM namings WHERE file_id = ? AND box IS NOT NULL", (file_id,)
    ).fetchall()
    found = pinned_pieces(db, file_id, [pin[1:] for pin in pinned])
    db.executemany(
        "UPDATE namings SET piece_id = ? WHERE id = ?",
        [(piece_id, pin[0]) for piece_id, pin in zip(found, pinned, strict=True)],
    )


def set_xmp_names(db: Database, file_id: int, faces: Sequence[Piece]) -> None:
    deleted = db.execute("DELETE FROM namings WHERE file_id = ? AND source = 'xmp'", (file_id,))
    had_names = deleted.rowcount > 0
    rows = [
        (file_id, blobs.pack_boxes(face.boxes), labels.label_id_for(db, name))
        for face in faces
        for name in face.labels
        if face.boxes is not None
    ]
    insert = "INSERT INTO namings (source, file_id, box, label_id) VALUES ('xmp', ?, ?, ?)"
    db.executemany(insert, rows)
    if had_names:
        labels.drop_unused(db)


def copy_own_names(db: Database, source_id: int, file_id: int) -> None:
    """Those that a file carries itself, and so its copy does too."""
    db.execute(
        "INSERT INTO namings (file_id, source, label_id, array_row, box)"
        " SELECT ?, source, label_id, array_row, box FROM namings"
        " WHERE file_id = ? AND source IN ('xmp', 'file')",
        (file_id, source_id),
    )
    attach(db, file_id)


def named_boxes(db: Database, root_id: int) -> dict[int, list[np.ndarray]]:
    """Where the user has named faces in the root's photos, by file id."""
    by_file: dict[int, list[np.ndarray]] = {}
    for file_id, box in db.execute(
        "SELECT file_id, box FROM namings JOIN labels ON labels.id = label_id"
        " JOIN files ON files.id = file_id WHERE source = 'user' AND applies"
        " AND name IS NOT NULL AND time IS NULL AND root_id = ?",
        (root_id,),
    ):
        by_file.setdefault(file_id, []).append(blobs.unpack_boxes(box)[0])
    return by_file


def has_undetected_name(db: Database, file_id: int) -> bool:
    """Whether one of its `named_boxes` has no face, as happens when a photo is turned sideways."""
    query = (
        "SELECT 1 FROM namings JOIN labels ON labels.id = label_id WHERE source = 'user'"
        " AND applies AND name IS NOT NULL AND time IS NULL AND piece_id IS NULL AND file_id = ?"
    )
    return bool(db.execute(query, (file_id,)).fetchone())


def pieces_of_others(db: Database, item_ids: Iterable[int], label_id: int | None) -> set[int]:
    """The pictures of a person's sets whose faces have been named as someone else."""
    rows = db.execute(
        "SELECT piece_id FROM item_labels WHERE item_id IN (SELECT value FROM json_each(?1))"
        " AND source != 'root' GROUP BY piece_id HAVING NOT max(label_id IS ?2)",
        (blobs.id_list(item_ids), label_id),
    )
    return {piece_id for (piece_id,) in rows}
