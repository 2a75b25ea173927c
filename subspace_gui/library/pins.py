"""Pinning a face to a file, time and box, and finding it there again when the file is read anew."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from subspace_gui.boxes import same_face
from subspace_gui.library.blobs import (
    BOX_BYTES,
    id_list,
    pack_boxes,
    unpack_boxes,
    unpack_times,
    unpack_vectors,
)
from subspace_gui.library.database import Database
from subspace_gui.library.labels import drop_unused
from subspace_gui.subspace import unit_rows

# A track is pinned at several moments, in case another describer breaks it up differently.
_SECONDS_BETWEEN_PINS = 1.5
_MOST_PINS = 40
_SAME_MOMENT = 0.35


class Pin(NamedTuple):
    file_id: int
    piece_id: int
    time: float | None
    box: bytes


def pins_of(db: Database, item_ids: Iterable[int]) -> list[Pin]:
    pins = []
    for file_id, piece_id, times, boxes in db.execute(
        "SELECT file_id, piece_id, times, boxes FROM json_each(?)"
        " CROSS JOIN pieces ON item_id = value CROSS JOIN frames ON piece_id = pieces.id",
        (id_list(item_ids),),
    ):
        moments: list = unpack_times(times).tolist() if times else [None]
        length = moments[-1] - moments[0] if times else 0
        count = min(_MOST_PINS, 2 + int(length / _SECONDS_BETWEEN_PINS))
        for n in {round(step * (len(moments) - 1) / (count - 1)) for step in range(count)}:
            pins.append(Pin(file_id, piece_id, moments[n], pack_boxes(unpack_boxes(boxes)[n])))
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
    faces = [(times and unpack_times(times), unpack_boxes(boxes)) for _, times, boxes in rows]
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
        row = same_face(unpack_boxes(box)[0], boxes[then])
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
        id_: (space, unpack_vectors([blob], size).mean(axis=0)) for id_, space, size, blob in rows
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
    means = np.reshape([unpack_vectors([face[3]], size).mean(axis=0) for face in faces], (-1, size))
    piece_ids = [face[0] for face in faces]
    for naming_id, vector in comparable.items():
        cosines = unit_rows(means) @ unit_rows(vector)
        (now,) = db.execute("SELECT piece_id FROM namings WHERE id = ?", (naming_id,)).fetchone()
        if cosines.max(initial=-1) < least:
            db.execute("DELETE FROM namings WHERE id = ?", (naming_id,))
        elif now is None or cosines[piece_ids.index(now)] < least:
            piece_id, times, boxes, _ = faces[cosines.argmax()]
            db.execute(
                "UPDATE namings SET (piece_id, time, box) = (?, ?, ?) WHERE id = ?",
                (piece_id, times and unpack_times(times)[0], boxes[:BOX_BYTES], naming_id),
            )
    drop_unused(db)
