"""What the library knows about the faces in each photo, for saving it beside the photo."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subspace_gui.core.choices import FACES
from subspace_gui.library import blobs
from subspace_gui.library.database import Database
from subspace_gui.library.files import absolute_path
from subspace_gui.media.files import MediaType, media_type


class PhotoFile(NamedTuple):
    id: int
    path: Path
    size: int
    modified_ns: int
    offline: bool
    is_read: bool
    """False between a scan that found it changed and the reading of its faces."""


@dataclass
class NamedFace:
    box: np.ndarray
    decided: set[str] = field(default_factory=set)
    """The name that the user gave it."""
    found: set[str] = field(default_factory=set)
    """The names that other programs gave it."""
    denied: set[str] = field(default_factory=set)
    """Names that the user rejected, or replaced."""


def photo_files(db: Database, root_id: int) -> list[PhotoFile]:
    rows = db.execute(
        "SELECT files.id, roots.path, files.path, size, modified_ns, offline,"
        " EXISTS (SELECT * FROM readings WHERE file_id = files.id AND index_name = ?) FROM files"
        " JOIN roots ON roots.id = root_id WHERE root_id = ? AND dropped IS NOT 'removed'"
        " AND duration IS NULL ORDER BY files.path",
        (FACES, root_id),
    )
    files = (PhotoFile(id_, absolute_path(top, path), *facts) for id_, top, path, *facts in rows)
    return [file for file in files if media_type(file.path) in (MediaType.PICTURE, None)]


def faces_in_photo(db: Database, file_id: int) -> dict[int, NamedFace]:
    """By piece id. Labels from folders and tables are left out, as they may not be people."""
    rows = db.execute(
        "SELECT piece_id, boxes FROM pieces CROSS JOIN frames ON piece_id = pieces.id"
        " WHERE file_id = ? AND boxes IS NOT NULL AND item_id IS NOT NULL ORDER BY piece_id",
        (file_id,),
    ).fetchall()
    faces = {piece_id: NamedFace(blobs.unpack_boxes(boxes)[0]) for piece_id, boxes in rows}
    if not faces:
        return {}
    in_force = defaultdict(set)
    for piece_id, source, name in db.execute(
        "SELECT piece_id, source, name FROM item_labels JOIN labels ON labels.id = label_id"
        " WHERE file_id = ? AND source != 'root' AND name IS NOT NULL",
        (file_id,),
    ):
        if face := faces.get(piece_id):
            (face.decided if source == "user" else face.found).add(name)
            in_force[piece_id].add(name)
    for piece_id, name in db.execute(
        "SELECT piece_id, name FROM namings JOIN labels ON labels.id = label_id"
        " WHERE file_id = ? AND name IS NOT NULL",
        (file_id,),
    ):
        if piece_id in faces and name not in in_force[piece_id]:
            faces[piece_id].denied.add(name)
    return faces
