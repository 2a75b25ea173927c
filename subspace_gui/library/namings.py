"""What is known about single faces: the user's decisions, XMP names, and forgotten faces.

Each is pinned to a file, time and box, and is matched with the file's pieces whenever it is read.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from subspace_gui.boxes import same_face
from subspace_gui.errors import SubspaceError
from subspace_gui.library import labels
from subspace_gui.library.database import Database
from subspace_gui.library.vectors import id_list
from subspace_gui.records import Piece

# A track is pinned at several moments, in case another describer breaks it up differently.
_SECONDS_BETWEEN_PINS = 1.5
_MOST_PINS = 40
_SAME_MOMENT = 0.35


class Pin(NamedTuple):
    file_id: int
    piece_id: int
    time: float | None
    box: bytes


@dataclass(frozen=True)
class Decisions:
    """The user's decisions about some files as they once stood, to go back to."""

    file_ids: list[int]
    namings: list[tuple]
    labels: list[tuple[int, str | None, bool]]


def pins_of(db: Database, item_ids: Iterable[int]) -> list[Pin]:
    pins = []
    for file_id, piece_id, times, boxes in db.execute(
        "SELECT file_id, piece_id, times, boxes FROM json_each(?)"
        " CROSS JOIN pieces ON item_id = value CROSS JOIN frames ON piece_id = pieces.id",
        (id_list(item_ids),),
    ):
        moments: list = np.frombuffer(times, "<f8").tolist() if times else [None]
        length = moments[-1] - moments[0] if times else 0
        count = min(_MOST_PINS, 2 + int(length / _SECONDS_BETWEEN_PINS))
        for n in {round(step * (len(moments) - 1) / (count - 1)) for step in range(count)}:
            pins.append(Pin(file_id, piece_id, moments[n], boxes[16 * n : 16 * n + 16]))
    return pins


def decide(db: Database, pins: Sequence[Pin], label_id: int, *, applies: bool) -> None:
    """A face is one person, but may be known not to be several."""
    db.executemany(
        "DELETE FROM namings WHERE piece_id = ? AND source = 'user'"
        " AND (label_id = ? OR (applies AND ?))",
        {(pin.piece_id, label_id, applies) for pin in pins},
    )
    _insert(db, "user", [(*pin, label_id, applies) for pin in pins])


def move_decisions(db: Database, old_label: int, new_label: int) -> None:
    db.execute(
        "UPDATE namings SET label_id = ? WHERE label_id = ? AND source = 'user'",
        (new_label, old_label),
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
        (file_id, None, None, face.boxes.astype("<f4").tobytes(), labels.label_id_for(db, name), 1)
        for face in faces
        for name in face.labels
        if face.boxes is not None
    ]
    _insert(db, "xmp", rows)
    if had_names:
        labels.drop_unused(db)


def attach(db: Database, file_id: int) -> None:
    """Find the piece that each of a file's pinned namings is about."""
    pinned = db.execute(
        "SELECT id, time, box FROM namings WHERE file_id = ? AND box IS NOT NULL", (file_id,)
    ).fetchall()
    if not pinned:
        return
    rows = db.execute(
        "SELECT piece_id, times, boxes FROM pieces CROSS JOIN frames ON piece_id = pieces.id"
        " WHERE file_id = ? AND boxes IS NOT NULL",
        (file_id,),
    ).fetchall()
    faces = [
        (times and np.frombuffer(times, "<f8"), np.frombuffer(boxes, "<f4").reshape(-1, 4))
        for _, times, boxes in rows
    ]
    found = _find(faces, [pin[1:] for pin in pinned])
    db.executemany(
        "UPDATE namings SET piece_id = ? WHERE id = ?",
        [(None if n is None else rows[n][0], pin[0]) for n, pin in zip(found, pinned, strict=True)],
    )


def _find(
    faces: list[tuple[np.ndarray | None, np.ndarray]], pins: list[tuple[float | None, bytes]]
) -> list[int | None]:
    """For each pin's time and box, its position among `faces`, which are times and boxes too."""
    if not faces:
        return [None] * len(pins)
    times = np.concatenate([np.zeros(1) if own is None else own for own, _ in faces])
    boxes = np.concatenate([own for _, own in faces])
    owners = np.repeat(np.arange(len(faces)), [len(own) for _, own in faces])
    found: list[int | None] = []
    for time, box in pins:
        gaps = np.abs(times - (time or 0))
        # Only the nearest frame: the one before may be from the other side of a cut.
        then = np.flatnonzero(gaps <= min(gaps.min() + 1e-6, _SAME_MOMENT))
        row = same_face(np.frombuffer(box, "<f4"), boxes[then])
        found.append(None if row is None else int(owners[then[row]]))
    return found


def named_boxes(db: Database, root_id: int) -> dict[int, list[np.ndarray]]:
    """Where the user has named faces in the root's photos, by file id."""
    by_file: dict[int, list[np.ndarray]] = {}
    for file_id, box in db.execute(
        "SELECT file_id, box FROM namings JOIN labels ON labels.id = label_id"
        " JOIN files ON files.id = file_id WHERE source = 'user' AND applies"
        " AND name IS NOT NULL AND time IS NULL AND root_id = ?",
        (root_id,),
    ):
        by_file.setdefault(file_id, []).append(np.frombuffer(box, "<f4"))
    return by_file


def forget(db: Database, item_ids: Collection[int], label_id: int | None) -> None:
    """Delete the faces and the name. Only their places are kept, so that they stay deleted."""
    check_current(db, item_ids, [])
    pins = pins_of(db, item_ids)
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
    db.execute("DELETE FROM namings WHERE label_id = ? AND source != 'root'", (label_id,))
    # A folder's name or a table's row still labels the scenes of a file that has them.
    db.execute(
        "DELETE FROM namings WHERE label_id = ?"
        " AND NOT EXISTS (SELECT * FROM pieces WHERE file_id = namings.file_id AND prominent)",
        (label_id,),
    )
    labels.drop_unused(db)


def without_forgotten(db: Database, file_id: int, faces: list[Piece]) -> list[Piece]:
    pins = db.execute("SELECT time, box FROM forgotten WHERE file_id = ?", (file_id,)).fetchall()
    if not pins:
        return faces
    gone = set(_find([(face.times, face.boxes) for face in faces if face.boxes is not None], pins))
    return [face for position, face in enumerate(faces) if position not in gone]
