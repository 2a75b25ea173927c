"""Listing and filtering items."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path

import numpy as np

from subspace_gui.core.records import Facts, Kind
from subspace_gui.core.times import to_timestamp
from subspace_gui.core.wording import printable
from subspace_gui.library import facts
from subspace_gui.library.blobs import id_list, parse_ids, unpack_boxes, unpack_times
from subspace_gui.library.database import Database
from subspace_gui.library.files import absolute_path, search_key
from subspace_gui.library.labels import find_label, labels_of
from subspace_gui.library.roots import all_roots
from subspace_gui.library.spaces import filled_spaces


@dataclass(frozen=True)
class Item:
    id: int
    space_id: int
    index: str
    kind: Kind
    file_id: int
    file: Path
    """The file that `piece_id` is in: for a picture set, one of its pictures."""
    piece_id: int
    """The piece whose thumbnail stands for the item."""
    frame_count: int
    start: float | None
    end: float | None
    row: int | None
    shot: int | None
    box: tuple[float, ...] | None
    """Where a face first is: left, top, width and height, as fractions of the picture."""
    duration: float | None
    """Of the whole file."""
    offline: bool
    labels: tuple[str, ...]
    picture_id: int
    turn: int
    """The EXIF orientation that makes the picture into what the file shows."""
    bytes: int = 0
    """Of the whole file, like `facts`."""
    facts: Facts | None = None

    @property
    def path(self) -> Path:
        return self.file.parent if self.kind == Kind.PICTURE_SET else self.file

    @property
    def name(self) -> str:
        return printable(self.path.name) + ("" if self.row is None else f", row {self.row}")


@dataclass(frozen=True)
class Filter:
    """Narrows items down. Every field that is set must hold."""

    name: str = ""
    """Part of the name of the file or of the folder that it is in, in any case."""
    label: str | None = None
    folder: Path | None = None
    since: date | None = None
    """The day a photo or video was taken, or else the day its file was last changed."""
    until: date | None = None


def load_items(db: Database, item_ids: Iterable[int]) -> list[Item]:
    """In the order asked for, less any that are gone."""
    source = "items ON items.id = value CROSS JOIN pieces ON pieces.id = cover_piece_id"
    return _load(db, source, item_ids)


def items_at(db: Database, piece_ids: Iterable[int]) -> list[Item]:
    """The items that these pieces are in, each shown by that piece instead of its usual one."""
    source = "pieces ON pieces.id = value CROSS JOIN items ON items.id = pieces.item_id"
    return _load(db, source, piece_ids)


def _load(db: Database, source: str, ids: Iterable[int]) -> list[Item]:
    rows = db.execute(
        "SELECT items.id, items.space_id, index_name, items.kind, files.id, roots.path, files.path,"
        " pieces.id, frame_count, items.start, items.end, items.array_row, shot,"
        " (SELECT boxes FROM frames WHERE piece_id = pieces.id),"
        f" duration, offline, picture_id, turn, size, {facts.COLUMNS}"
        f" FROM json_each(?) CROSS JOIN {source}"
        " CROSS JOIN files ON files.id = pieces.file_id CROSS JOIN roots ON roots.id = root_id"
        " CROSS JOIN spaces ON spaces.id = items.space_id",
        (id_list(ids),),
    ).fetchall()
    labels = labels_of(db, (row[0] for row in rows))
    items = []
    for id_, space_id, index, kind, file_id, root, relative, *rest in rows:
        piece_id, frame_count, start, end, row, shot, boxes, *rest = rest
        duration, offline, picture_id, turn, size, *own_facts = rest
        box = tuple(unpack_boxes(boxes)[0].tolist()) if boxes else None
        items.append(
            Item(
                id_, space_id, index, Kind(kind), file_id, absolute_path(root, relative),
                piece_id, frame_count, start, end, row, shot, box, duration, bool(offline),
                labels.get(id_, ()), picture_id, turn, size, facts.from_columns(own_facts),
            )
        )  # fmt: skip
    return items


def box_at(db: Database, item: Item, time: float | None) -> tuple[float, ...] | None:
    """Where a face is in its frame that is nearest to `time`."""
    if item.kind != Kind.TRACK or time is None:
        return item.box
    query = "SELECT times, boxes FROM frames WHERE piece_id = ?"
    times, boxes = db.execute(query, (item.piece_id,)).fetchone()
    nearest = int(np.abs(unpack_times(times) - time).argmin())
    return tuple(unpack_boxes(boxes)[nearest].tolist())


def kinds_in(db: Database, space_id: int) -> set[Kind]:
    query = "SELECT 1 FROM items WHERE space_id = ? AND kind = ?"
    return {kind for kind in Kind if db.execute(query, (space_id, kind)).fetchone()}


def file_ids(db: Database, item_ids: np.ndarray) -> np.ndarray:
    """Each item's file."""
    (joined,) = db.execute(
        "SELECT group_concat(file_id, ' ') FROM json_each(?) CROSS JOIN items ON items.id = value",
        (id_list(item_ids),),
    ).fetchone()
    return parse_ids(joined)


def files_showing(db: Database, item_ids: Iterable[int]) -> set[int]:
    """The ids of the files that the items' pieces are in. A set has several."""
    query = "SELECT file_id FROM json_each(?) CROSS JOIN pieces ON item_id = value"
    return {file_id for (file_id,) in db.execute(query, (id_list(item_ids),))}


def files_passing(db: Database, only: Filter) -> list[tuple[int, Path, int, Facts | None, bool]]:
    """The id, path, size and facts of each, and whether it is offline."""
    conditions, values = _file_conditions(db, only)
    if only.label is not None:
        conditions.append("id IN (SELECT file_id FROM item_labels WHERE label_id = ?)")
        values.append(find_label(db, only.label))
    rows = db.execute(
        "SELECT id, (SELECT path FROM roots WHERE id = root_id), path, size, offline,"
        f" {facts.COLUMNS} FROM files WHERE {' AND '.join(['dropped IS NULL', *conditions])}",
        values,
    )
    return [
        (id_, absolute_path(root, path), size, facts.from_columns(own), bool(offline))
        for id_, root, path, size, offline, *own in rows
    ]


def item_ids(db: Database, space_id: int, only: Filter | None = None, after: int = 0) -> np.ndarray:
    """The sorted ids, above `after`, of the space's items that pass the filter."""
    return np.sort(_select_ids(db, space_id, only, after, ""))


def piece_ids(db: Database, index: str, only: Filter) -> np.ndarray:
    """Those of the index's items that pass the filter."""
    (joined,) = db.execute(
        "SELECT group_concat(pieces.id, ' ') FROM json_each(?) JOIN pieces ON item_id = value",
        (id_list(item_ids_by_file(db, index, only)),),
    ).fetchone()
    return parse_ids(joined)


def item_ids_by_file(db: Database, index: str, only: Filter) -> np.ndarray:
    """The ids of the index's items that pass the filter, in the order in which files were found."""
    order, filled = "ORDER BY file_id, start", filled_spaces(db, index)
    found = [_select_ids(db, space.id, only, 0, order) for space in filled]
    return np.concatenate([np.empty(0, int), *found])


def _select_ids(
    db: Database, space_id: int, only: Filter | None, after: int, order: str
) -> np.ndarray:
    only = only or Filter()
    conditions, values = _file_conditions(db, only)
    query = "SELECT id FROM items WHERE space_id = ? AND id > ?"
    if conditions:
        query += (
            " AND id IN (SELECT item_id FROM files JOIN pieces ON file_id = files.id"
            f" WHERE {' AND '.join(conditions)})"
        )
    if only.label is not None:
        query += " AND id IN (SELECT item_id FROM item_labels WHERE label_id = ?)"
        values.append(find_label(db, only.label))
    (joined,) = db.execute(
        f"SELECT group_concat(id, ' ') FROM ({query} {order})", (space_id, after, *values)
    ).fetchone()
    return parse_ids(joined)


def _file_conditions(db: Database, only: Filter) -> tuple[list[str], list[object]]:
    conditions: list[str] = []
    values: list[object] = []
    for word in search_key(only.name).split():
        conditions.append("instr(search_key, ?)")
        values.append(word)
    for day, moment, comparison in ((only.since, time.min, ">="), (only.until, time.max, "<=")):
        if day:
            conditions.append(f"coalesce(taken_at, modified_ns / 1e9) {comparison} ?")
            values.append(to_timestamp(datetime.combine(day, moment)))
    if only.folder:
        folder = Path(only.folder).resolve()
        places = ["FALSE"]
        for root in all_roots(db):
            if root.path.is_relative_to(folder):
                places.append(f"root_id = {root.id}")
            elif folder.is_relative_to(root.path):
                below = os.fsencode(folder.relative_to(root.path).as_posix())
                # "0" is the character after "/".
                places.append(f"root_id = {root.id} AND path >= ? AND path < ?")
                values += [below + b"/", below + b"0"]
        conditions.append(f"({' OR '.join(places)})")
    return conditions, values
