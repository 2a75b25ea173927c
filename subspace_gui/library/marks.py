"""The user's right/wrong marks on hits. They attach to a file, time and box, not to an item id."""

import numpy as np

from subspace_gui.core.boxes import centre
from subspace_gui.core.records import Kind
from subspace_gui.library.blobs import pack_boxes, unpack_boxes
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item


def marks_for(db: Database, query_key: str, items: list[Item]) -> dict[int, bool]:
    """Whether each marked item among `items` is right."""
    return {item.id: is_right for _, item, is_right in _matching(db, query_key, items)}


def set_mark(db: Database, query_key: str, item: Item, is_right: bool | None) -> None:
    """`None` takes the mark away."""
    for rowid, *_ in _matching(db, query_key, [item]):
        db.execute("DELETE FROM marks WHERE rowid = ?", (rowid,))
    if is_right is not None:
        middle = None if item.start is None or item.end is None else (item.start + item.end) / 2
        box = item.box and pack_boxes(item.box)
        db.execute(
            "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)",
            (query_key, item.file_id, item.row, middle, box, is_right),
        )


def _matching(db: Database, query_key: str, items: list[Item]) -> list[tuple[int, Item, bool]]:
    rows = db.execute(
        "SELECT rowid, file_id, array_row, time, box, is_right FROM marks WHERE query = ?",
        (query_key,),
    ).fetchall()
    return [
        (rowid, item, bool(is_right))
        for rowid, file_id, row, time, box, is_right in rows
        for item in items
        if _has_file(db, item, file_id) and item.row == row and _covers(item, time, box)
    ]


def _has_file(db: Database, item: Item, file_id: int) -> bool:
    if item.kind != Kind.PICTURE_SET:
        return item.file_id == file_id
    query = "SELECT 1 FROM pieces WHERE file_id = ? AND item_id = ?"
    return bool(db.execute(query, (file_id, item.id)).fetchone())


def _covers(item: Item, time: float | None, box: bytes | None) -> bool:
    if time is not None and not (item.start or 0) <= time < (item.end or 0):
        return False
    if box is None or item.box is None or item.kind == Kind.PICTURE_SET:
        return True
    middle, own = centre(unpack_boxes(box)[0]), np.array(item.box)
    return bool(np.all((own[:2] <= middle) & (middle <= own[:2] + own[2:])))
