"""Storing a file's pieces, and the items that they make."""

import os
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from subspace_gui.core.records import DescriberId, Kind, Piece
from subspace_gui.library import keypoints
from subspace_gui.library.blobs import (
    id_list,
    pack_boxes,
    pack_times,
    pack_vectors,
    unpack_boxes,
    unpack_vectors,
)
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
    if piece.keypoints is not None:
        keypoints.add(db, piece_id, piece.keypoints)
    if piece.axes is not None:
        add_item(db, [piece_id], piece_id, len(piece.vectors), piece.axes)


def copy_pieces(db: Database, source_id: int, file_id: int) -> None:
    """Those of sets are left loose."""
    columns = "space_id, kind, prominent, is_clear, array_row, shot, start, end"
    for old_id, kind, frame_count, axes, n_features in db.execute(
        "SELECT pieces.id, pieces.kind, frame_count, axes, n_features FROM pieces"
        " JOIN spaces ON spaces.id = pieces.space_id LEFT JOIN items ON items.id = pieces.item_id"
        " LEFT JOIN bases ON bases.item_id = items.id WHERE pieces.file_id = ? ORDER BY pieces.id",
        (source_id,),
    ).fetchall():
        (new_id,) = db.execute(
            f"INSERT INTO pieces (file_id, {columns}) SELECT ?, {columns} FROM pieces WHERE id = ?"
            " RETURNING id",
            (file_id, old_id),
        ).fetchone()
        for table, values in (("frames", "times, boxes, vectors"), ("thumbnails", "image")):
            copy = f"INSERT INTO {table} SELECT ?, {values} FROM {table} WHERE piece_id = ?"
            db.execute(copy, (new_id, old_id))
        keypoints.copy(db, old_id, new_id)
        if kind not in (Kind.PICTURE_SET, Kind.CLIP):
            add_item(db, [new_id], new_id, frame_count, unpack_vectors([axes], n_features))


def stored_pieces(db: Database, file_id: int) -> dict[DescriberId, dict[int, Piece]]:
    """A file's, by id, with only their vectors and boxes."""
    found: dict[DescriberId, dict[int, Piece]] = defaultdict(dict)
    for piece_id, kind, is_clear, vectors, boxes, *space in db.execute(
        "SELECT piece_id, kind, is_clear, vectors, boxes,"
        " index_name, describer, describer_version, n_features, folder FROM pieces"
        " JOIN frames ON piece_id = pieces.id JOIN spaces ON spaces.id = space_id"
        " WHERE file_id = ?",
        (file_id,),
    ):
        describer = describer_id(*space)
        found[describer][piece_id] = Piece(
            Kind(kind),
            unpack_vectors([vectors], describer.n_features),
            boxes=boxes and unpack_boxes(boxes),
            is_clear=is_clear,
        )
    return dict(found)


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
        "SELECT pieces.id, item_id, iif(kind = ?2, file_id, NULL), roots.path, files.path,"
        " iif(offline, since, NULL), offline AND EXISTS (SELECT * FROM files other"
        "  WHERE (root_id, path) = (files.root_id, files.path) AND other.id != files.id),"
        " index_name, describer, describer_version, n_features, folder FROM pieces"
        " JOIN files ON files.id = file_id JOIN roots ON roots.id = root_id"
        " JOIN spaces ON spaces.id = space_id WHERE kind IN (?1, ?2)"
        " ORDER BY roots.path, files.path, start",
        (Kind.PICTURE_SET, Kind.CLIP),
    )
    members, incomplete, swapped_out = [], set(), set()
    for piece_id, item_id, clip, root, relative, gone_since, is_displaced, *describer in rows:
        key = describer_id(*describer), clip or os.path.dirname(absolute_path(root, relative))
        members.append((key, gone_since, piece_id))
        if item_id is None:
            incomplete.add(key)
        if is_displaced:
            swapped_out.add((key, gone_since))
    # The pictures of a memory card stay a set of their own while another card is in its place.
    groups = defaultdict(list)
    for key, gone_since, piece_id in members:
        if key in incomplete:
            groups[key, gone_since if (key, gone_since) in swapped_out else None].append(piece_id)
    return [LooseSet(key[0], ids) for (key, _), ids in groups.items()]


def piece_at(db: Database, file_id: int, space_id: int, time: float) -> list[int]:
    """The id of the one that plays then, or else of the nearest. Empty if the file has none."""
    rows = db.execute(
        "SELECT id FROM pieces WHERE file_id = ?1 AND space_id = ?2"
        " ORDER BY max(start - ?3 - 0.002, ?3 + 0.002 - end) LIMIT 1",
        (file_id, space_id, time),
    )
    return [piece_id for (piece_id,) in rows]


def thumbnail(db: Database, piece_id: int) -> bytes | None:
    row = db.execute("SELECT image FROM thumbnails WHERE piece_id = ?", (piece_id,)).fetchone()
    return row[0] if row else None
