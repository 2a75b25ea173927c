"""All the faces of a space at once: what they look like, whose they are, and their groups."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from subspace_gui.core.choices import FOLDER_LABELS
from subspace_gui.core.rows import group_means, groups_of, rows_in
from subspace_gui.library import blobs
from subspace_gui.library.database import Database
from subspace_gui.library.files import absolute_path
from subspace_gui.library.roots import OUTER_FOLDER_LABELS
from subspace_gui.library.spaces import Space

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BATCH = 4096
# A track's end is up to half a second after its last frame.
_TRACK_TAIL = 0.45
_STRICTNESS = "grouping strictness"


@dataclass(frozen=True)
class FaceTable:
    """Each array has a row for each face, track or set."""

    space: Space
    item_ids: np.ndarray
    """Sorted."""
    means: np.ndarray
    """Of its frames, not rescaled: the product of two is the mean cosine between their frames."""
    is_clear: np.ndarray
    moments: "csr_array"
    """Faces that share a column were seen together, and so are different people."""

    def rows_of(self, item_ids: np.ndarray) -> np.ndarray:
        """Those of other spaces are left out."""
        return np.searchsorted(self.item_ids, item_ids[np.isin(item_ids, self.item_ids)])


def load_face_table(db: Database, space: Space, item_ids: np.ndarray) -> FaceTable:
    """`item_ids` are sorted, and at least one."""
    n_features = space.describer.n_features
    means, facts = np.empty((len(item_ids), n_features), np.float32), []
    for begin in range(0, len(item_ids), _BATCH):
        rows = db.execute(
            "SELECT key, is_clear, file_id, coalesce(start, 0), coalesce(end, 1), vectors"
            " FROM json_each(?) CROSS JOIN pieces ON item_id = value"
            " CROSS JOIN frames ON piece_id = pieces.id",
            (blobs.id_list(item_ids[begin : begin + _BATCH]),),
        )
        positions, *columns, packed = zip(*rows, strict=True)
        frames = blobs.unpack_vectors(packed, n_features)
        counts = blobs.vector_counts(packed, n_features)
        by_piece = group_means(frames, groups_of(counts))
        means[begin : begin + _BATCH] = group_means(by_piece, np.array(positions))
        facts.append(np.array([np.add(positions, begin), *columns], float))
    owners, is_clear, *places = np.hstack(facts)
    owners = owners.astype(int)
    return FaceTable(
        space, item_ids, means, np.bincount(owners, is_clear) > 0, _moments(owners, *places)
    )


def _moments(
    rows: np.ndarray, file_ids: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> "csr_array":
    """A column for each moment at which a face appears, and in it all that are then in view."""
    # Imported here because searching never needs SciPy, and it is slow to load.
    from scipy.sparse import csr_array

    # Complex numbers sort by their real part first.
    moments, firsts = np.unique(file_ids + 1j * starts, return_inverse=True)
    counts = np.maximum(np.searchsorted(moments, file_ids + 1j * (ends - _TRACK_TAIL)) - firsts, 1)
    return csr_array((np.ones(counts.sum(), bool), (rows.repeat(counts), rows_in(firsts, counts))))


def face_labels(db: Database, space_id: int) -> np.ndarray:
    """Rows of item id, label id, whether the label is meant for a person, and the id of the root
    whose folder it is named after, or 0 if anything else gave it.

    An item's surest label comes first.
    """
    rows = db.execute(
        "SELECT item_id, label_id, max(source != 'root' OR find = 'faces'),"
        " min(iif(source = 'root' AND roots.labels IN (?2, ?3), roots.id, 0)) FROM item_labels"
        " JOIN files ON files.id = file_id JOIN roots ON roots.id = root_id WHERE space_id = ?1"
        " GROUP BY item_id, label_id"
        " ORDER BY item_id, count(DISTINCT piece_id) DESC, min(source = 'root'), count(*) DESC",
        (space_id, FOLDER_LABELS.encode(), OUTER_FOLDER_LABELS.encode()),
    ).fetchall()
    return np.array(rows, int).reshape(-1, 4)


def rejections(db: Database) -> np.ndarray:
    """Rows of item id and label id: the user has said that the face is not that person."""
    rows = db.execute(
        "SELECT DISTINCT item_id, label_id FROM namings JOIN pieces ON pieces.id = piece_id"
        " WHERE NOT applies AND item_id IS NOT NULL"
    ).fetchall()
    return np.array(rows, int).reshape(-1, 2)


def stored_groups(db: Database, table: FaceTable) -> np.ndarray:
    """Each face's automatic group, or 0 if it has not been through grouping."""
    query = "SELECT group_concat(item_id || ' ' || group_id, ' ') FROM face_groups"
    rows = blobs.parse_ids(db.execute(query).fetchone()[0]).reshape(-1, 2)
    groups = np.zeros(len(table.item_ids), int)
    groups[table.rows_of(rows[:, 0])] = rows[np.isin(rows[:, 0], table.item_ids), 1]
    return groups


def store_groups(db: Database, space_id: int, item_ids: np.ndarray, groups: np.ndarray) -> None:
    db.execute(
        "DELETE FROM face_groups WHERE item_id IN (SELECT id FROM items WHERE space_id = ?)",
        (space_id,),
    )
    # Indexing may have replaced some of the items meanwhile.
    db.executemany(
        "INSERT INTO face_groups SELECT id, ?2 FROM items WHERE id = ?1",
        zip(item_ids.tolist(), groups.tolist(), strict=True),
    )


def strictness(db: Database) -> int:
    return int(db.setting(_STRICTNESS) or 0)


def set_strictness(db: Database, level: int) -> None:
    if level != strictness(db):
        db.set_setting(_STRICTNESS, str(level))
        db.execute("DELETE FROM face_groups")


class Appearance(NamedTuple):
    """One face in one photo, or one track. There can be millions, so it keeps its row as stored."""

    item_id: int
    piece_id: int
    root_path: bytes
    relative_path: bytes
    start: float | None
    end: float | None
    first_box: bytes
    picture_width: int
    picture_height: int
    offline: bool

    @property
    def path(self) -> Path:
        return absolute_path(self.root_path, self.relative_path)

    @property
    def box(self) -> np.ndarray:
        return blobs.unpack_boxes(self.first_box)[0]

    def as_record(self) -> dict[str, Any]:
        start, end = (time and round(time, 3) for time in (self.start, self.end))
        box = [round(part, 5) for part in self.box.tolist()]
        place = {"path": str(self.path), "start": start, "end": end, "box": box}
        return {**place, "offline": bool(self.offline)}


def appearances(db: Database, item_ids: Iterable[int]) -> list[Appearance]:
    """A set has one for each of its pictures."""
    rows = db.execute(
        "SELECT item_id, piece_id, roots.path, files.path, start, end, substr(boxes, 1, ?),"
        " width, height, offline FROM json_each(?) CROSS JOIN pieces ON item_id = value"
        " CROSS JOIN frames ON piece_id = pieces.id CROSS JOIN files ON files.id = file_id"
        " CROSS JOIN roots ON roots.id = root_id",
        (blobs.BOX_BYTES, blobs.id_list(item_ids)),
    )
    return list(map(Appearance._make, rows))


def appearances_of_groups(db: Database, groups: list[np.ndarray]) -> list[list[Appearance]]:
    """They are read in the order of their ids, which in a large library is twice as fast."""
    ids = np.concatenate([np.empty(0, int), *groups])
    found = appearances(db, np.sort(ids))
    found_ids = np.array([each.item_id for each in found], int)
    firsts, beyond = (np.searchsorted(found_ids, ids, side) for side in ("left", "right"))
    ordered = [found[row] for row in rows_in(firsts, beyond - firsts).tolist()]
    edges = np.append(0, np.cumsum(beyond - firsts))[np.cumsum([0, *map(len, groups)])]
    return [ordered[begin:end] for begin, end in pairwise(edges.tolist())]
