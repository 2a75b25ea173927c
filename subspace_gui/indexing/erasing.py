"""Deleting part of a library, and every trace of its vectors and thumbnails."""

import time
from collections.abc import Callable
from contextlib import suppress

from subspace_gui.core.errors import CannotTrain, LibraryBusy
from subspace_gui.core.progress import Progress, Result, Task
from subspace_gui.indexing.store import assemble_sets
from subspace_gui.indexing.training import train_space
from subspace_gui.library import retraining, rough_bases, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import Encoder
from subspace_gui.library.keypoint_index import write_shards

SECONDS_FOR_READERS = 30.0


def erase(db: Database, delete: Callable[[], Result], *, retrain: bool) -> Task[Result]:
    """Hashers hold traces of the items. Without `retrain`, the next indexing replaces them."""
    db.check_intact()
    with db.sole_writer():
        yield Progress("Removing")
        with db.transaction():
            before = spaces.filled_spaces(db)
            result = delete()
            db.request_wipe()
            for space in set(before) - set(spaces.filled_spaces(db)):
                retraining.retire(db, space.id, keep_unsupervised=not retrain)
        db.wipe_if_due()
        rough_bases.delete_unused(db)
        yield from write_shards(db)
        yield from assemble_sets(db, Encoder(db))
        if retrain:
            yield from retrain_after_removal(db)
        yield from _wait_for_wipe(db)
    return result


def retrain_after_removal(db: Database) -> Task[None]:
    """The caller must be the sole writer."""
    for space in spaces.filled_spaces(db):
        due = retraining.due(db, space.id)
        for done, settings in enumerate(due, start=1):
            with suppress(CannotTrain):
                yield from train_space(db, space, settings)
            retraining.set_due(db, space.id, due[done:])


def _wait_for_wipe(db: Database) -> Task[None]:
    deadline = time.monotonic() + SECONDS_FOR_READERS
    while not db.wipe_if_due():
        if time.monotonic() > deadline:
            raise LibraryBusy(
                "It is out of the library, but not yet wiped from the disk, because another "
                "program is reading the library. Close that program, and open the library again."
            )
        yield Progress("Waiting for another program to finish reading")
        time.sleep(0.1)
