"""Storing a file's pieces, and the items that they make."""

import os
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from subspace_gui.core.records import DescriberId, Kind, Piece
from subspace_gui.library.blobs import id_list, pack_boxes, pack_times, pack_vectors
from subspace_gui.library.database import Database
from subspace_gui.library.files import absolute_path
from subspace_gui.library.spaces import describer_id


@dataclass(frozen=True)
class LooseSet:
    """The pieces of a picture set or clip whose item has yet to be made, or made again."""

    describer: DescriberId
    piece_ids: list[int]


def remove_pieces(db: Database, file_id: int, index: str) -> None:
    """Their items go too. The other pieces of a set that they were in become loose."""
    db.execute(
        "DELETE FROM pieces WHERE file_id = ?"
        " AND space_id IN (SELECT id FROM spaces WHERE index_name = ?)",
        (file_id, index),
    )


def add_piece(db: Database, file_id: int, space_id: int, piece: Piece) -> None:
    facts = piece.kind, piece.prominent, piece.is_clear, piece.row, piece.shot
    (piece_id,) = db.execute(
        "INSERT INTO pieces"
        " (file_id, space_id, kind, prominent, is_clear, array_row, shot, start, end)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (file_id, space_id, *facts, piece.start, piece.end),
    ).fetchone()
    times = None if piece.times is None else pack_times(piece.times)
    boxes = None if piece.boxes is None else pack_boxes(piece.boxes)
    db.execute(
        "INSERT INTO frames VALUES (?, ?, ?, ?)",
        (piece_id, times, boxes, pack_vectors(piece.vectors)),
    )
    if piece.thumbnail:
        db.execute("INSERT INTO thumbnails VALUES (?, ?)", (piece_id, piece.thumbnail))
    if piece.axes is not None:
        add_item(db, [piece_id], piece_id, len(piece.vectors), piece.axes)


def add_item(
    db: Database, piece_ids: list[int], cover_id: int, frame_count: int, axes: np.ndarray
) -> None:
    """Make an item of pieces, which are in order of time. Any that they were in is replaced."""
    members = "(SELECT value FROM json_each(?1))"
    ids = id_list(piece_ids)
    db.execute(
        f"DELETE FROM items WHERE id IN (SELECT item_id FROM pieces WHERE id IN {members})", (ids,)
    )
    (item_id,) = db.execute(
        "INSERT INTO items"
        " (space_id, file_id, cover_piece_id, kind, array_row, frame_count, start, end)"
        " SELECT space_id, file_id, id, kind, array_row, ?,"
        " (SELECT start FROM pieces WHERE id = ?), (SELECT end FROM pieces WHERE id = ?)"
        " FROM pieces WHERE id = ? RETURNING id",
        (frame_count, piece_ids[0], piece_ids[-1], cover_id),
    ).fetchone()
    db.execute(f"UPDATE pieces SET item_id = ?2 WHERE id IN {members}", (ids, item_id))
    db.execute("INSERT INTO bases VALUES (?, ?)", (item_id, pack_vectors(axes)))


def loosen(db: Database, file_id: int) -> None:
    """Undo the picture set that a file is in, because the file has moved."""
    db.execute(
        "DELETE FROM items WHERE id IN (SELECT item_id FROM pieces WHERE file_id = ? AND kind = ?)",
        (file_id, Kind.PICTURE_SET),
    )


def loose_sets(db: Database) -> list[LooseSet]:
    """Each folder or clip that has a piece without an item, with all of its pieces."""
    if not db.execute("SELECT 1 FROM pieces WHERE item_id IS NULL").fetchone():
        return []
    rows = db.execute(
        "SELECT pieces.id, item_id, kind, roots.path, files.path,"
        " index_name, describer, describer_version, n_features, folder FROM pieces"
        " JOIN files ON files.id = file_id JOIN roots ON roots.id = root_id"
        " JOIN spaces ON spaces.id = space_id WHERE kind IN (?, ?)"
        " ORDER BY roots.path, files.path, start",
        (Kind.PICTURE_SET, Kind.CLIP),
    )
    groups = defaultdict(list)
    incomplete = set()
    for piece_id, item_id, kind, root, relative, *describer in rows:
        path = str(absolute_path(root, relative))
        key = describer_id(*describer), path if kind == Kind.CLIP else os.path.dirname(path)
        groups[key].append(piece_id)
        if item_id is None:
            incomplete.add(key)
    return [LooseSet(key[0], ids) for key, ids in groups.items() if key in incomplete]


def thumbnail(db: Database, piece_id: int) -> bytes | None:
    row = db.execute("SELECT image FROM thumbnails WHERE piece_id = ?", (piece_id,)).fetchone()
    return row[0] if row else None
