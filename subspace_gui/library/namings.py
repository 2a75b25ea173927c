"""What is known about single faces: the user's decisions, and XMP names.

Each is pinned to a file, time and box, and is found there again when the file is read anew.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from subspace_gui.core.boxes import same_face
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.records import Piece
from subspace_gui.core.subspace import unit_rows
from subspace_gui.library import blobs, labels
from subspace_gui.library.database import Database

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
    people_forgotten: int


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
        (blobs.id_list(item_ids),),
    ).fetchone()
    if count < len(item_ids) or not labels.all_labels(db).keys() >= set(label_ids):
        raise SubspaceError("Those faces are not in the library any more, or have been read again.")


def note_decisions(
    db: Database, item_ids: Iterable[int], label_ids: Sequence[int], people_forgotten: int
) -> Decisions:
    """All that an edit of these faces and labels can change."""
    touched = db.execute(
        "SELECT file_id FROM pieces WHERE item_id IN (SELECT value FROM json_each(?))"
        " UNION SELECT file_id FROM namings WHERE source = 'user'"
        " AND label_id IN (SELECT value FROM json_each(?))",
        (blobs.id_list(item_ids), blobs.id_list(label_ids)),
    )
    file_ids = [file_id for (file_id,) in touched]
    namings = db.execute(
        "SELECT file_id, NULL, time, box, label_id, applies FROM namings WHERE source = 'user'"
        " AND file_id IN (SELECT value FROM json_each(?))",
        (blobs.id_list(file_ids),),
    ).fetchall()
    used = db.execute(
        "SELECT id, name, hidden FROM labels WHERE id IN (SELECT value FROM json_each(?))",
        (blobs.id_list({*label_ids, *(naming[4] for naming in namings)}),),
    ).fetchall()
    return Decisions(file_ids, namings, used, people_forgotten)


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
        (file_id, None, None, blobs.pack_boxes(face.boxes), labels.label_id_for(db, name), 1)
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
        by_file.setdefault(file_id, []).append(blobs.unpack_boxes(box)[0])
    return by_file


def pieces_of_others(db: Database, item_ids: Iterable[int], label_id: int | None) -> set[int]:
    """The pictures of a person's sets whose faces have been named as someone else."""
    rows = db.execute(
        "SELECT piece_id FROM item_labels WHERE item_id IN (SELECT value FROM json_each(?1))"
        " AND source != 'root' GROUP BY piece_id HAVING NOT max(label_id IS ?2)",
        (blobs.id_list(item_ids), label_id),
    )
    return {piece_id for (piece_id,) in rows}


def pins_of(db: Database, item_ids: Iterable[int]) -> list[Pin]:
    pins = []
    for file_id, piece_id, times, boxes in db.execute(
        "SELECT file_id, piece_id, times, boxes FROM json_each(?)"
        " CROSS JOIN pieces ON item_id = value CROSS JOIN frames ON piece_id = pieces.id",
        (blobs.id_list(item_ids),),
    ):
        moments: list = blobs.unpack_times(times).tolist() if times else [None]
        length = moments[-1] - moments[0] if times else 0
        count = min(_MOST_PINS, 2 + int(length / _SECONDS_BETWEEN_PINS))
        for n in {round(step * (len(moments) - 1) / (count - 1)) for step in range(count)}:
            pins.append(
                Pin(file_id, piece_id, moments[n], blobs.pack_boxes(blobs.unpack_boxes(boxes)[n]))
            )
    return pins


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
        (times and blobs.unpack_times(times), blobs.unpack_boxes(boxes)) for _, times, boxes in rows
    ]
    found = find_pinned(faces, [pin[1:] for pin in pinned])
    db.executemany(
        "UPDATE namings SET piece_id = ? WHERE id = ?",
        [(None if n is None else rows[n][0], pin[0]) for n, pin in zip(found, pinned, strict=True)],
    )


def find_pinned(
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
        row = same_face(blobs.unpack_boxes(box)[0], boxes[then])
        found.append(None if row is None else int(owners[then[row]]))
    return found


def pinned_faces(db: Database, file_id: int) -> dict[int, tuple[int, np.ndarray]]:
    """The space and mean vector of what each of the user's namings in a file is about."""
    rows = db.execute(
        "SELECT namings.id, space_id, n_features, vectors FROM namings"
        " JOIN pieces ON pieces.id = namings.piece_id JOIN frames ON frames.piece_id = pieces.id"
        " JOIN spaces ON spaces.id = space_id WHERE namings.file_id = ? AND source = 'user'",
        (file_id,),
    )
    return {
        id_: (space, blobs.unpack_vectors([blob], size).mean(axis=0))
        for id_, space, size, blob in rows
    }


def follow_faces(
    db: Database,
    file_id: int,
    space_id: int,
    before: dict[int, tuple[int, np.ndarray]],
    least: float,
) -> None:
    """In a file that was cropped, turned or replaced, a place says nothing about who is there.

    A decision goes to the face that looks like the one it was about, or else is dropped.
    """
    faces = db.execute(
        "SELECT piece_id, times, boxes, vectors FROM pieces CROSS JOIN frames"
        " ON piece_id = pieces.id WHERE file_id = ? AND space_id = ?",
        (file_id, space_id),
    ).fetchall()
    comparable = {id_: vector for id_, (space, vector) in before.items() if space == space_id}
    if not comparable:
        return
    size = len(next(iter(comparable.values())))
    means = np.reshape(
        [blobs.unpack_vectors([face[3]], size).mean(axis=0) for face in faces], (-1, size)
    )
    piece_ids = [face[0] for face in faces]
    for naming_id, vector in comparable.items():
        cosines = unit_rows(means) @ unit_rows(vector)
        (now,) = db.execute("SELECT piece_id FROM namings WHERE id = ?", (naming_id,)).fetchone()
        if cosines.max(initial=-1) < least:
            db.execute("DELETE FROM namings WHERE id = ?", (naming_id,))
        elif now is None or cosines[piece_ids.index(now)] < least:
            piece_id, times, boxes, _ = faces[cosines.argmax()]
            pin = piece_id, times and blobs.unpack_times(times)[0], boxes[: blobs.BOX_BYTES]
            update = "UPDATE namings SET (piece_id, time, box) = (?, ?, ?) WHERE id = ?"
            db.execute(update, (*pin, naming_id))
    labels.drop_unused(db)
