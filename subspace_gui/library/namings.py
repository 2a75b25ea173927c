"""What is known about single faces: the user's decisions, and XMP names.

Each is pinned to a file, time and box: see `pins`.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from subspace_gui.errors import SubspaceError
from subspace_gui.library import labels
from subspace_gui.library.blobs import id_list, pack_boxes, unpack_boxes
from subspace_gui.library.database import Database
from subspace_gui.library.pins import Pin, attach
from subspace_gui.records import Piece


@dataclass(frozen=True)
class Decisions:
    """The user's decisions about some files as they once stood, to go back to."""

    file_ids: list[int]
    namings: list[tuple]
    labels: list[tuple[int, str | None, bool]]


def decide(db: Database, pins: Sequence[Pin], label_id: int, *, applies: bool) -> None:
    """A face is one person, but may be known not to be several."""
    db.executemany(
        "DELETE FROM namings WHERE piece_id = ? AND source = 'user'"
        " AND (label_id = ? OR (applies AND ?))",
        {(pin.piece_id, label_id, applies) for pin in pins},
    )
    _insert(db, "user", [(*pin, label_id, applies) for pin in pins])


def move_decisions(db: Database, old_label: int, new_label: int) -> None:
    """A rejection must also go on overruling a folder or XMP that gives the old label."""
    if old_label != new_label:
        db.execute(
            "INSERT INTO namings (source, file_id, piece_id, time, box, label_id, applies)"
            " SELECT source, file_id, piece_id, time, box, ?1, applies FROM namings"
            " WHERE label_id = ?2 AND source = 'user'",
            (new_label, old_label),
        )
        db.execute(
            "DELETE FROM namings WHERE label_id = ?1 AND source = 'user' AND (applies OR file_id"
            " NOT IN (SELECT file_id FROM namings WHERE label_id = ?1 AND source != 'user'))",
            (old_label,),
        )


def _insert(db: Database, source: str, rows: Iterable[tuple]) -> None:
    # A file may have been removed since the rows were noted.
    db.executemany(
        "INSERT INTO namings (source, file_id, piece_id, time, box, label_id, applies)"
        " SELECT ?1, id, ?3, ?4, ?5, ?6, ?7 FROM files WHERE id = ?2",
        ((source, *row) for row in rows),
    )


def check_current(db: Database, item_ids: Collection[int], label_ids: Collection[int]) -> None:
    (count,) = db.execute(
        "SELECT count(*) FROM json_each(?) CROSS JOIN items ON items.id = value"
        " CROSS JOIN spaces ON spaces.id = space_id WHERE index_name = 'faces'",
        (id_list(item_ids),),
    ).fetchone()
    if count < len(item_ids) or not labels.all_labels(db).keys() >= set(label_ids):
        raise SubspaceError("Those faces are not in the library any more, or have been read again.")


def note_decisions(db: Database, item_ids: Iterable[int], label_ids: Sequence[int]) -> Decisions:
    """All that an edit of these faces and labels can change."""
    touched = db.execute(
        "SELECT file_id FROM pieces WHERE item_id IN (SELECT value FROM json_each(?))"
        " UNION SELECT file_id FROM namings WHERE source = 'user'"
        " AND label_id IN (SELECT value FROM json_each(?))",
        (id_list(item_ids), id_list(label_ids)),
    )
    file_ids = [file_id for (file_id,) in touched]
    namings = db.execute(
        "SELECT file_id, NULL, time, box, label_id, applies FROM namings WHERE source = 'user'"
        " AND file_id IN (SELECT value FROM json_each(?))",
        (id_list(file_ids),),
    ).fetchall()
    used = db.execute(
        "SELECT id, name, hidden FROM labels WHERE id IN (SELECT value FROM json_each(?))",
        (id_list({*label_ids, *(naming[4] for naming in namings)}),),
    ).fetchall()
    return Decisions(file_ids, namings, used)


def restore_decisions(db: Database, earlier: Decisions) -> None:
    db.executemany(
        "DELETE FROM namings WHERE file_id = ? AND source = 'user'", zip(earlier.file_ids)
    )
    now = {}
    for label_id, name, hidden in earlier.labels:
        db.execute("INSERT OR IGNORE INTO labels (id, name) VALUES (?, ?)", (label_id, name))
        now[label_id] = label_id if name is None else labels.label_id_for(db, name)
        labels.set_hidden(db, now[label_id], hidden)
    _insert(db, "user", [(*row[:4], now[row[4]], row[5]) for row in earlier.namings])
    for file_id in {row[0] for row in earlier.namings}:
        attach(db, file_id)
    labels.drop_unused(db)


def set_xmp_names(db: Database, file_id: int, faces: Sequence[Piece]) -> None:
    deleted = db.execute("DELETE FROM namings WHERE file_id = ? AND source = 'xmp'", (file_id,))
    had_names = deleted.rowcount > 0
    rows = [
        (file_id, None, None, pack_boxes(face.boxes), labels.label_id_for(db, name), 1)
        for face in faces
        for name in face.labels
        if face.boxes is not None
    ]
    _insert(db, "xmp", rows)
    if had_names:
        labels.drop_unused(db)


def named_boxes(db: Database, root_id: int) -> dict[int, list[np.ndarray]]:
    """Where the user has named faces in the root's photos, by file id."""
    by_file: dict[int, list[np.ndarray]] = {}
    for file_id, box in db.execute(
        "SELECT file_id, box FROM namings JOIN labels ON labels.id = label_id"
        " JOIN files ON files.id = file_id WHERE source = 'user' AND applies"
        " AND name IS NOT NULL AND time IS NULL AND root_id = ?",
        (root_id,),
    ):
        by_file.setdefault(file_id, []).append(unpack_boxes(box)[0])
    return by_file


def pieces_of_others(db: Database, item_ids: Iterable[int], label_id: int | None) -> set[int]:
    """The pictures of a person's sets whose faces have been named as someone else."""
    rows = db.execute(
        "SELECT piece_id FROM item_labels WHERE item_id IN (SELECT value FROM json_each(?1))"
        " AND source != 'root' GROUP BY piece_id HAVING NOT max(label_id IS ?2)",
        (id_list(item_ids), label_id),
    )
    return {piece_id for (piece_id,) in rows}
