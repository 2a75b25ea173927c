"""Deleting part of a library, and every trace of its vectors and thumbnails."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from subspace_gui.core.errors import CannotTrain, LibraryBusy
from subspace_gui.core.progress import Progress, Task
from subspace_gui.indexing.store import assemble_sets
from subspace_gui.indexing.training import train_space
from subspace_gui.library import hashers, roots, rough_bases, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import Encoder

SECONDS_FOR_READERS = 30.0


def remove_root(db: Database, path: Path) -> Task[None]:
    """Forget a folder or file that was added. The media itself is not touched."""
    root = roots.root_at(db, path)
    yield from erase(db, lambda: roots.remove_root(db, root))


def erase(db: Database, delete: Callable[[], None]) -> Task[None]:
    db.check_intact()
    with db.sole_writer():
        yield Progress("Removing")
        with db.transaction():
            before = spaces.filled_spaces(db)
            delete()
            db.request_wipe()
            unchanged = set(spaces.filled_spaces(db))
            # A hasher holds directions learned from the items, and FSSH whole examples of them.
            retired = {
                space.id: hashers.retire(db, space.id) for space in before if space not in unchanged
            }
        db.wipe_if_due()
        rough_bases.delete_unused(db)
        yield from assemble_sets(db, Encoder(db))
        for space in spaces.filled_spaces(db):
            for settings in retired.get(space.id, []):
                with suppress(CannotTrain):
                    yield from train_space(db, space, settings)
        yield from _wait_for_wipe(db)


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
