"""The user's right/wrong marks on hits. They attach to a picture, time and box, not to an item."""

from collections.abc import Sequence

import numpy as np

from subspace_gui.core.boxes import as_stored, centre
from subspace_gui.core.records import Kind
from subspace_gui.library.blobs import pack_boxes, unpack_boxes
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.items import Item
from subspace_gui.library.pins import in_file, in_part


def any_marks(db: Database) -> bool:
    return bool(db.execute("SELECT 1 FROM marks").fetchone())


def marks_for(db: Database, query_keys: Sequence[str], items: list[Item]) -> dict[int, bool]:
    """Whether each marked item among `items` is right. The keys are all of one query."""
    return {item.id: is_right for _, item, is_right in _matching(db, query_keys, items)}


def set_mark(db: Database, query_keys: Sequence[str], item: Item, is_right: bool | None) -> None:
    """It is stored under the first key. `None` takes the mark away."""
    for rowid, *_ in _matching(db, query_keys, [item]):
        db.execute("DELETE FROM marks WHERE rowid = ?", (rowid,))
    if is_right is not None:
        middle = None if item.start is None or item.end is None else (item.start + item.end) / 2
        box = item.box and pack_boxes(_box_in_picture(item))
        db.execute(
            "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)",
            (query_keys[0], item.picture_id, item.row, middle, box, is_right),
        )


def copy_marks(db: Database, original: KnownFile, edit: KnownFile, part: np.ndarray | None) -> None:
    """`part` is the box that the edit shows of the original. Marks on faces need it."""
    query = "SELECT query, array_row, time, box, is_right FROM marks WHERE picture_id = ?"
    for key, row, time, box, is_right in db.execute(query, (original.picture_id,)).fetchall():
        moved = None if box is None or part is None else in_part(in_file(box, original.turn), part)
        if box is None or (moved and edit.turn == 1):
            mark = key, edit.picture_id, row, time, moved, is_right
            db.execute("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)", mark)


def _matching(
    db: Database, query_keys: Sequence[str], items: list[Item]
) -> list[tuple[int, Item, bool]]:
    query = "SELECT rowid, picture_id, array_row, time, box, is_right FROM marks WHERE query = ?"
    rows = sorted(row for key in query_keys for row in db.execute(query, (key,)))
    return [
        (rowid, item, bool(is_right))
        for rowid, picture_id, row, time, box, is_right in rows
        for item in items
        if _shows(db, item, picture_id) and item.row == row and _covers(item, time, box)
    ]


def _shows(db: Database, item: Item, picture_id: int) -> bool:
    if item.kind != Kind.PICTURE_SET:
        return item.picture_id == picture_id
    query = (
        "SELECT 1 FROM files JOIN pieces ON file_id = files.id WHERE picture_id = ? AND item_id = ?"
    )
    return bool(db.execute(query, (picture_id, item.id)).fetchone())


def _box_in_picture(item: Item) -> np.ndarray:
    return as_stored(np.array(item.box), item.turn)


def _covers(item: Item, time: float | None, box: bytes | None) -> bool:
    if time is not None and not (item.start or 0) <= time < (item.end or 0):
        return False
    if box is None or item.box is None or item.kind == Kind.PICTURE_SET:
        return True
    middle, own = centre(unpack_boxes(box)[0]), _box_in_picture(item)
    return bool(np.all((own[:2] <= middle) & (middle <= own[:2] + own[2:])))
