"""A pin is a time and a box in a picture. It finds a face again in any reading of any copy."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from subspace_gui.core.boxes import as_stored, clipped, same_face, upright
from subspace_gui.library import blobs
from subspace_gui.library.database import Database

# A track is pinned at several moments, in case another describer breaks it up differently.
_SECONDS_BETWEEN_PINS = 1.5
_MOST_PINS = 40
_SAME_MOMENT = 0.35

TimeAndBox: TypeAlias = tuple[float | None, bytes]


class Pin(NamedTuple):
    picture_id: int
    turn: int
    file_id: int
    piece_id: int | None
    time: float | None
    box: bytes
    """As the file shows it."""

    @property
    def in_picture(self) -> tuple[int, float | None, bytes]:
        """The picture's id, the time, and the box in the picture."""
        if self.turn == 1:
            return self.picture_id, self.time, self.box
        box = as_stored(blobs.unpack_boxes(self.box)[0], self.turn)
        return self.picture_id, self.time, blobs.pack_boxes(box)


def in_file(box: bytes, turn: int) -> bytes:
    """Where a box in a picture is in a file that shows the picture turned."""
    return blobs.pack_boxes(upright(blobs.unpack_boxes(box)[0], turn))


def in_part(box: bytes, part: np.ndarray) -> bytes | None:
    """Where a box is once its picture is cropped to `part`. None if it is cropped away."""
    moved = (blobs.unpack_boxes(box)[0] - [*part[:2], 0, 0]) / np.tile(part[2:], 2)
    return blobs.pack_boxes(moved) if clipped(moved)[2:].all() else None


def pins_of(db: Database, item_ids: Iterable[int]) -> list[Pin]:
    return _pins(db, "item_id", item_ids)


def pins_of_pieces(db: Database, piece_ids: Iterable[int]) -> list[Pin]:
    return _pins(db, "pieces.id", piece_ids)


def _pins(db: Database, column: str, ids: Iterable[int]) -> list[Pin]:
    pins = []
    for picture_id, turn, file_id, piece_id, times, boxes in db.execute(
        "SELECT picture_id, turn, file_id, piece_id, times, boxes FROM json_each(?)"
        f" CROSS JOIN pieces ON {column} = value CROSS JOIN frames ON piece_id = pieces.id"
        " CROSS JOIN files ON files.id = file_id",
        (blobs.id_list(ids),),
    ):
        moments: list = blobs.unpack_times(times).tolist() if times else [None]
        length = moments[-1] - moments[0] if times else 0
        count = min(_MOST_PINS, 2 + int(length / _SECONDS_BETWEEN_PINS))
        for n in {round(step * (len(moments) - 1) / (count - 1)) for step in range(count)}:
            box = blobs.pack_boxes(blobs.unpack_boxes(boxes)[n])
            pins.append(Pin(picture_id, turn, file_id, piece_id, moments[n], box))
    return pins


def pins_of_namings(db: Database, condition: str, label_id: int | None) -> list[Pin]:
    """Of the label's namings of faces that meet the condition."""
    rows = db.execute(
        "SELECT picture_id, turn, file_id, piece_id, time, box FROM namings JOIN files"
        f" ON files.id = file_id WHERE label_id = ?1 AND box IS NOT NULL AND {condition}",
        (label_id,),
    )
    return list(map(Pin._make, rows))


def pinned_pieces(db: Database, file_id: int, pins: Sequence[TimeAndBox]) -> list[int | None]:
    """The id of the file's piece that each pin is in."""
    if not pins:
        return []
    rows = db.execute(
        "SELECT piece_id, times, boxes FROM pieces CROSS JOIN frames ON piece_id = pieces.id"
        " WHERE file_id = ? AND boxes IS NOT NULL",
        (file_id,),
    ).fetchall()
    faces = [
        (times and blobs.unpack_times(times), blobs.unpack_boxes(boxes)) for _, times, boxes in rows
    ]
    return [None if n is None else rows[n][0] for n in find_pinned(faces, pins)]


def find_pinned(
    faces: list[tuple[np.ndarray | None, np.ndarray]], pins: Sequence[TimeAndBox]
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
