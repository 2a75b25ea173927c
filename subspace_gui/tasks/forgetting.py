"""Deleting a root or a person, and every trace of their vectors and thumbnails."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from subspace_gui.errors import CannotTrain
from subspace_gui.library import forgotten, hashers, roots, rough_bases, spaces
from subspace_gui.library.database import Database
from subspace_gui.progress import Progress, Task
from subspace_gui.tasks.encoding import Encoder
from subspace_gui.tasks.ingesting import assemble_sets
from subspace_gui.tasks.people import Person
from subspace_gui.tasks.training import train_space


def remove_root(db: Database, path: Path) -> Task[None]:
    """Forget a folder or file that was added. The media itself is not touched."""
    root = roots.root_at(db, path)
    yield from _erase(db, lambda: roots.remove_root(db, root))


def forget_person(db: Database, person: Person) -> Task[None]:
    yield from _erase(db, lambda: forgotten.forget(db, person.face_ids, person.label_id))


def _erase(db: Database, delete: Callable[[], None]) -> Task[None]:
    db.check_intact()
    with db.sole_writer():
        yield Progress("Removing")
        with db.transaction():
            before = spaces.filled_spaces(db)
            delete()
            unchanged = set(spaces.filled_spaces(db))
            # A hasher holds directions learned from the items, and FSSH whole examples of them.
            retired = {
                space.id: hashers.retire(db, space.id) for space in before if space not in unchanged
            }
        db.scrub()
        rough_bases.delete_unused(db)
        yield from assemble_sets(db, Encoder(db))
        for space in spaces.filled_spaces(db):
            for settings in retired.get(space.id, []):
                with suppress(CannotTrain):
                    yield from train_space(db, space, settings)
