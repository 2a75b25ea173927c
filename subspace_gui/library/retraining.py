"""Hashers that have seen items that were since deleted, and so are to be trained again."""

import json
from dataclasses import asdict

from subspace_gui.hashing.hasher import hasher_class
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import stored_hashers

_DUE = "training due for space {}"


def retire(db: Database, space_id: int, *, keep_unsupervised: bool) -> None:
    """An unsupervised hasher holds only averages, and can serve meanwhile. FSSH holds examples."""
    stored = sorted(stored_hashers(db, space_id), key=lambda each: (each.is_active, each.id))
    set_due(db, space_id, due(db, space_id) or [each.settings for each in stored])
    kept = [
        each.id
        for each in stored
        if keep_unsupervised and not hasher_class(each.settings).supervised
    ]
    # Those of a describer that is no longer used have seen the same items.
    db.execute(
        "DELETE FROM hashers WHERE space_id = ? AND id NOT IN (SELECT value FROM json_each(?))"
        " OR space_id IN (SELECT id FROM spaces WHERE item_count = 0)",
        (space_id, json.dumps(kept)),
    )
    # The cache of rough bases has a row for every item.
    db.execute(
        "UPDATE hashers SET bases_token = NULL, state = iif(id = ?, 'active', 'ready')"
        " WHERE space_id = ?",
        (kept[-1] if kept else None, space_id),
    )


def due(db: Database, space_id: int) -> list[TrainingSettings]:
    """The one to be active is last. There are none once the user has trained a hasher since."""
    last_id, settings = json.loads(db.setting(_DUE.format(space_id)) or "[0, []]")
    is_overtaken = any(each.id > last_id for each in stored_hashers(db, space_id))
    return [] if is_overtaken else [TrainingSettings(**each) for each in settings]


def set_due(db: Database, space_id: int, settings: list[TrainingSettings]) -> None:
    (last_id,) = db.execute("SELECT coalesce(max(id), 0) FROM hashers").fetchone()
    db.set_setting(_DUE.format(space_id), json.dumps([last_id, list(map(asdict, settings))]))
