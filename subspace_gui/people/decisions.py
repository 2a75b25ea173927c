"""The user's decisions about people. Each but forgetting returns what `undo` needs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.progress import Task
from subspace_gui.core.wording import clean_name
from subspace_gui.indexing.erasing import erase
from subspace_gui.library import face_decisions, forgotten, labels
from subspace_gui.library.database import Database
from subspace_gui.library.face_decisions import Decisions
from subspace_gui.library.pins import pins_of
from subspace_gui.people.persons import Person


def name_faces(db: Database, face_ids: Iterable[int], name: str) -> Decisions:
    if not (cleaned := clean_name(name)):
        raise SubspaceError("A name cannot be empty.")
    face_ids = list(face_ids)
    with _edit(db, [], face_ids) as before:
        _decide(db, face_ids, labels.label_id_for(db, cleaned))
    return before


def rename(db: Database, person: Person, name: str) -> Decisions:
    """Another person's name joins the two. An empty one keeps the faces together, unnamed."""
    with _edit(db, [person]) as before:
        cleaned = clean_name(name)
        is_respelt = cleaned.casefold() == (person.name or "").casefold()
        _move(db, person, labels.label_id_for(db, cleaned or None, respell=is_respelt))
    return before


def name_or_rename(
    db: Database, everyone: list[Person], face_ids: set[int], name: str
) -> Decisions:
    """Naming all of a person's faces renames the person, so that their rejections still hold."""
    alike = (each for each in everyone if each.label_id and len(each.face_ids) == len(face_ids))
    person = next((each for each in alike if face_ids == set(each.face_ids.tolist())), None)
    return (
        rename(db, person, name) if person and clean_name(name) else name_faces(db, face_ids, name)
    )


def merge(db: Database, people: Sequence[Person]) -> Decisions:
    """The first of them that has a name gives it to all."""
    if len({person.id for person in people}) < 2:
        raise SubspaceError("Merging needs at least two people.")
    keeper = next((person for person in people if person.name), people[0])
    with _edit(db, people) as before:
        label_id = _label_of(db, keeper)
        for person in people:
            if person is not keeper:
                _move(db, person, label_id)
    return before


def split(db: Database, person: Person, face_ids: Sequence[int]) -> Decisions:
    """Make some of a person's faces another person."""
    if not len(face_ids) or not np.isin(face_ids, person.face_ids).all():
        raise SubspaceError("Only a person's own faces can be split off.")
    with _edit(db, [person]) as before:
        _label_of(db, person)
        _decide(db, face_ids, labels.label_id_for(db, None))
    return before


def judge(db: Database, person: Person, face_ids: Sequence[int], *, are_theirs: bool) -> Decisions:
    """Accept or reject faces. One that is rejected is never suggested for the person again."""
    automatic = [person] if person.label_id is None else []
    with _edit(db, automatic, face_ids, person.label_id) as before:
        _decide(db, face_ids, _label_of(db, person), applies=are_theirs)
    return before


def hide(db: Database, people: Sequence[Person], hidden: bool) -> Decisions:
    with _edit(db, people) as before:
        for person in people:
            labels.set_hidden(db, _label_of(db, person), hidden)
    return before


def undo(db: Database, before: Decisions) -> None:
    with db.transaction():
        # Going back could bring a forgotten name back too.
        if before.people_forgotten != forgotten.count(db):
            raise SubspaceError("What was decided before someone was forgotten cannot be undone.")
        face_decisions.restore_decisions(db, before)


def forget(db: Database, person: Person) -> Task[None]:
    return erase(db, lambda: forgotten.forget(db, person.face_ids, person.label_id), retrain=True)


@contextmanager
def _edit(
    db: Database, people: Sequence[Person], face_ids: Sequence[int] = (), label: int | None = None
) -> Iterator[Decisions]:
    ids = {*map(int, face_ids), *(id_ for person in people for id_ in person.face_ids.tolist())}
    label_ids = list(filter(None, [label, *(person.label_id for person in people)]))
    with db.transaction():
        face_decisions.check_current(db, ids, label_ids)
        yield face_decisions.note_decisions(db, ids, label_ids, forgotten.count(db))
        labels.drop_unused(db)


def _label_of(db: Database, person: Person) -> int:
    """Any decision about an automatic group fixes it as it is."""
    if person.label_id is not None:
        return person.label_id
    _decide(db, person.face_ids, label_id := labels.label_id_for(db, None))
    return label_id


def _move(db: Database, person: Person, label_id: int) -> None:
    if person.label_id is not None:
        face_decisions.move_decisions(db, person.label_id, label_id)
    _decide(db, person.face_ids, label_id)


def _decide(db: Database, face_ids: Iterable[int], label_id: int, *, applies: bool = True) -> None:
    face_decisions.decide(db, pins_of(db, face_ids), label_id, applies=applies)
