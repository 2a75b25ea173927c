"""Trained hashers and their codes. A space has at most one for each method; one is active."""

import io
import json
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from subspace_gui.core.errors import LibraryError
from subspace_gui.hashing.asymmetric import CodeScanner
from subspace_gui.hashing.calibration import Calibration
from subspace_gui.hashing.hasher import Hasher, hasher_class
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.library import items, rough_bases, spaces, vectors
from subspace_gui.library.blobs import parse_ids
from subspace_gui.library.database import Database
from subspace_gui.library.rough_bases import RoughBases
from subspace_gui.library.spaces import Space

# A calibration is saved among its hasher's arrays, under names that start with this.
_SHORTLIST = "shortlist_"


@dataclass(frozen=True)
class StoredHasher:
    id: int
    settings: TrainingSettings
    is_active: bool
    trained_count: int
    """How many items the space had at the time."""
    last_trained_item_id: int
    taught_count: int
    """How many of them had labels for it to learn. 0 for an unsupervised hasher."""
    taught_labels: frozenset[int]


def stored_hashers(db: Database, space_id: int) -> list[StoredHasher]:
    """Those whose codes are complete."""
    rows = db.execute(
        "SELECT id, settings, state = 'active', trained_count, last_trained_item_id, taught_count,"
        " taught_labels FROM hashers WHERE space_id = ? AND state != 'encoding'",
        (space_id,),
    )
    try:
        return [_stored(row) for row in rows]
    except (TypeError, ValueError) as error:
        raise LibraryError("The library's training settings are damaged or too new.") from error


def active_hasher(db: Database, space_id: int) -> StoredHasher | None:
    return next((stored for stored in stored_hashers(db, space_id) if stored.is_active), None)


def unsupervised_hasher(db: Database, space_id: int) -> StoredHasher | None:
    """The one that was trained last."""
    stored = sorted(stored_hashers(db, space_id), key=lambda each: -each.id)
    return next((each for each in stored if not hasher_class(each.settings).supervised), None)


def load_hasher(db: Database, stored: StoredHasher) -> tuple[Hasher, Calibration | None]:
    """A small space's hasher has no calibration, and nor has one that Subspace 0.2 saved."""
    query = "SELECT arrays FROM hasher_arrays WHERE hasher_id = ?"
    (packed,) = db.execute(query, (stored.id,)).fetchone()
    with np.load(io.BytesIO(packed), allow_pickle=False) as saved:
        arrays = dict(saved)
    names = [name for name in arrays if name.startswith(_SHORTLIST)]
    # Indexing with () turns an array of no dimensions back into a number.
    fields = {name.removeprefix(_SHORTLIST): arrays.pop(name)[()] for name in names}
    hasher = hasher_class(stored.settings).from_arrays(arrays)
    return hasher, Calibration(**fields) if fields else None


def save_calibration(db: Database, hasher_id: int, hasher: Hasher, chosen: Calibration) -> None:
    own = {_SHORTLIST + name: value for name, value in asdict(chosen).items()}
    update = "UPDATE hasher_arrays SET arrays = ? WHERE hasher_id = ?"
    db.execute(update, (_packed(hasher.arrays() | own), hasher_id))


def begin_hasher(
    db: Database,
    space: Space,
    settings: TrainingSettings,
    hasher: Hasher,
    taught: dict[int, list[int]],
) -> int:
    """Store a hasher that searches ignore until `activate`, and return its id.

    `taught` holds the labels that it learned from, by item id.
    """
    db.execute("DELETE FROM hashers WHERE state = 'encoding'")
    label_ids = " ".join({str(label_id) for own in taught.values() for label_id in own})
    (hasher_id,) = db.execute(
        "INSERT INTO hashers (space_id, state, settings, trained_count, last_trained_item_id,"
        " taught_count, taught_labels)"
        " VALUES (?, 'encoding', ?, ?, (SELECT max(id) FROM items), ?, ?) RETURNING id",
        (space.id, json.dumps(asdict(settings)), space.item_count, len(taught), label_ids),
    ).fetchone()
    db.execute("INSERT INTO hasher_arrays VALUES (?, ?)", (hasher_id, _packed(hasher.arrays())))
    return hasher_id


def activate(db: Database, space_id: int, hasher_id: int, method: str) -> None:
    db.execute(
        "DELETE FROM hashers WHERE space_id = ? AND id != ?"
        " AND json_extract(settings, '$.method') = ?",
        (space_id, hasher_id, method),
    )
    db.execute(
        "UPDATE hashers SET state = iif(id = ?, 'active', 'ready') WHERE space_id = ?",
        (hasher_id, space_id),
    )


def add_codes(db: Database, hasher_id: int, item_ids: np.ndarray, codes: np.ndarray) -> None:
    rows = zip(item_ids.tolist(), map(bytes, codes), strict=True)
    db.executemany(f"INSERT INTO codes VALUES ({hasher_id:d}, ?, ?)", rows)


def last_encoded(db: Database, hasher_id: int) -> int:
    """Item ids only grow, so the items above this one are those without a code."""
    query = "SELECT max(item_id) FROM codes WHERE hasher_id = ?"
    return db.execute(query, (hasher_id,)).fetchone()[0] or 0


def load_codes(
    db: Database, hasher_id: int, n_bits: int, after: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted ids above `after`, and their packed codes."""
    # Two strings are many times faster to fetch than a row for each item.
    ids, codes = db.execute(
        "SELECT group_concat(item_id, ' '), CAST(group_concat(code, '') AS BLOB) FROM"
        " (SELECT * FROM codes WHERE hasher_id = ? AND item_id > ? ORDER BY item_id)",
        (hasher_id, after),
    ).fetchone()
    n_bytes = -(-n_bits // 8)
    return (parse_ids(ids), np.frombuffer(codes or b"", np.uint8).reshape(-1, n_bytes))


@dataclass(frozen=True)
class Codes:
    stored: StoredHasher
    hasher: Hasher
    removed_count: int
    item_ids: np.ndarray
    """Sorted."""
    codes: np.ndarray
    rough: RoughBases | None
    measured: Calibration | None

    @cached_property
    def calibration(self) -> Calibration:
        return self.measured or Calibration.cautious(self.codes, self.stored.settings.bits)

    @cached_property
    def scanner(self) -> CodeScanner:
        return CodeScanner(self.codes)

    def among(self, item_ids: list[int]) -> np.ndarray:
        """Those that are still there."""
        return np.array(item_ids)[np.isin(item_ids, self.item_ids)]

    def of(self, item_ids: np.ndarray) -> np.ndarray:
        return self.codes[positions_in(self.item_ids, item_ids)]


def positions_in(sorted_ids: np.ndarray, ids: np.ndarray) -> np.ndarray:
    return ids - sorted_ids[0] if _has_no_gaps(sorted_ids) else np.searchsorted(sorted_ids, ids)


def ids_at(sorted_ids: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return positions + sorted_ids[0] if _has_no_gaps(sorted_ids) else sorted_ids[positions]


def _has_no_gaps(sorted_ids: np.ndarray) -> bool:
    """Often true, and jumping about in a million ids is slow."""
    return len(sorted_ids) > 0 and sorted_ids[-1] - sorted_ids[0] + 1 == len(sorted_ids)


class CodeCache:
    """Follows the library as it changes, and loads only what is new while it just grows."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, str], Codes] = {}

    def codes(self, db: Database, space: Space, stored: StoredHasher) -> Codes:
        key = space.id, stored.settings.method
        old = self._kept.get(key)
        if not old or (old.stored.id, old.removed_count) != (stored.id, space.removed_count):
            hasher, measured = load_hasher(db, stored)
            rough = rough_bases.load(db, stored.id, space.describer.n_features)
            ids, codes = load_codes(db, stored.id, stored.settings.bits)
        elif len(old.item_ids) < space.item_count:
            hasher, measured, rough = old.hasher, old.measured, old.rough
            ids, codes = load_codes(db, stored.id, stored.settings.bits, int(old.item_ids[-1]))
            ids, codes = np.concatenate([old.item_ids, ids]), np.concatenate([old.codes, codes])
        else:
            return old
        self._kept[key] = Codes(stored, hasher, space.removed_count, ids, codes, rough, measured)
        return self._kept[key]


class Encoder:
    """Keeps every hasher's codes complete while items arrive."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._loaded: dict[int, Hasher] = {}

    def encode_new_items(self) -> None:
        """Call it in the transaction that adds them, so that no search sees an item without."""
        db = self._db
        for space in spaces.filled_spaces(db):
            for stored in stored_hashers(db, space.id):
                new = items.item_ids(db, space.id, after=last_encoded(db, stored.id))
                for ids, batch in vectors.subspace_batches(db, new, space.describer.n_features):
                    if stored.id not in self._loaded:
                        self._loaded[stored.id], _ = load_hasher(db, stored)
                    add_codes(db, stored.id, ids, self._loaded[stored.id].encode(batch))


def _packed(arrays: dict) -> bytes:
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


def _stored(row: tuple) -> StoredHasher:
    id_, settings, is_active, trained, last_id, taught, labels = row
    chosen, label_ids = TrainingSettings(**json.loads(settings)), map(int, labels.split())
    return StoredHasher(id_, chosen, is_active, trained, last_id, taught, frozenset(label_ids))
