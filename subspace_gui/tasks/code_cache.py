"""Hashers and all of their codes, kept in memory between searches."""

from dataclasses import dataclass

import numpy as np

from subspace_gui.hashing.hasher import Hasher
from subspace_gui.library import hashers, rough_bases
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import StoredHasher
from subspace_gui.library.rough_bases import RoughBases
from subspace_gui.library.spaces import Space


@dataclass(frozen=True)
class Codes:
    stored: StoredHasher
    hasher: Hasher
    removed_count: int
    item_ids: np.ndarray
    """Sorted."""
    codes: np.ndarray
    rough: RoughBases | None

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
            hasher = hashers.load_hasher(db, stored)
            rough = rough_bases.load(db, stored.id, space.describer.n_features)
            ids, codes = hashers.load_codes(db, stored)
        elif len(old.item_ids) < space.item_count:
            hasher, rough = old.hasher, old.rough
            ids, codes = hashers.load_codes(db, stored, after=int(old.item_ids[-1]))
            ids, codes = np.concatenate([old.item_ids, ids]), np.concatenate([old.codes, codes])
        else:
            return old
        self._kept[key] = Codes(stored, hasher, space.removed_count, ids, codes, rough)
        return self._kept[key]
