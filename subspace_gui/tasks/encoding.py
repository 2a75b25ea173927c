"""Giving items their codes."""

from subspace_gui.hashing.hasher import Hasher
from subspace_gui.library import hashers, items, spaces, vectors
from subspace_gui.library.database import Database


class Encoder:
    """Keeps every hasher's codes complete while items arrive."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._loaded: dict[int, Hasher] = {}

    def encode_new_items(self) -> None:
        """Call it in the transaction that adds them, so that no search sees an item without."""
        db = self._db
        for space in spaces.filled_spaces(db):
            for stored in hashers.stored_hashers(db, space.id):
                new = items.item_ids(db, space.id, after=hashers.last_encoded(db, stored.id))
                for ids, batch in vectors.subspace_batches(db, new, space.describer.n_features):
                    if stored.id not in self._loaded:
                        self._loaded[stored.id] = hashers.load_hasher(db, stored)
                    hashers.add_codes(db, stored.id, ids, self._loaded[stored.id].encode(batch))
