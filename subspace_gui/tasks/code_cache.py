"""Hashers and all of their codes, kept in memory between searches."""

from dataclasses import dataclass

import numpy as np

from subspace_gui.hashing.hasher import Hasher
from subspace_gui.library import hashers
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import StoredHasher
from subspace_gui.library.spaces import Space


@dataclass(frozen=True)
class Codes:
    stored: StoredHasher
    hasher: Hasher
    removed_count: int
    item_ids: np.ndarray
    """Sorted."""
    codes: np.ndarray

    def of(self, item_ids: np.ndarray) -> np.ndarray:
        return self.codes[np.searchsorted(self.item_ids, item_ids)]


class CodeCache:
    """Follows the library as it changes, and loads only what is new while it just grows."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, str], Codes] = {}

    def codes(self, db: Database, space: Space, stored: StoredHasher) -> Codes:
        key = space.id, stored.settings.method
        old = self._kept.get(key)
        if not old or (old.stored.id, old.removed_count) != (stored.id, space.removed_count):
            hasher = hashers.load_hasher(db, stored)
            ids, codes = hashers.load_codes(db, stored)
        elif len(old.item_ids) < space.item_count:
            hasher = old.hasher
            ids, codes = hashers.load_codes(db, stored, after=int(old.item_ids[-1]))
            ids, codes = np.concatenate([old.item_ids, ids]), np.concatenate([old.codes, codes])
        else:
            return old
        self._kept[key] = Codes(stored, hasher, space.removed_count, ids, codes)
        return self._kept[key]
