"""The people in a library: those that the user has decided on, and automatic groups of the rest."""

from dataclasses import dataclass, field

import numpy as np

from subspace_gui.core.choices import FACES
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.progress import Task
from subspace_gui.core.rows import dots, group_means
from subspace_gui.core.wording import clean_name
from subspace_gui.hashing import hamming
from subspace_gui.indexes.faces.describer import face_describer_for
from subspace_gui.indexes.faces.owners import mean_cosines, owners
from subspace_gui.library import face_decisions, faces, hashers, items, labels, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.faces import Appearance, FaceTable
from subspace_gui.library.hashers import CodeCache
from subspace_gui.people.linkage import group_faces

STRICTNESS = range(-4, 5)
"""Each step moves the threshold by a third of the way from same-person to group cosine."""

_MOST_SUGGESTIONS = 2000
# A suggestion is scored by its likeness to the nearest few of a sample of the person's faces.
_COMPARED_FACES = 200
_NEAREST = 3


@dataclass(frozen=True, eq=False)
class Person:
    face_ids: np.ndarray
    """Item ids, the most typical first."""
    label_id: int | None = None
    """None for an automatic group, about which nothing has been decided."""
    name: str | None = None
    hidden: bool = False

    @property
    def id(self) -> int:
        return int(self.face_ids.min())


@dataclass(frozen=True, eq=False)
class Group(Person):
    """A person, with where each of their faces is."""

    faces: list[Appearance] = field(default_factory=list)

    def as_record(self) -> dict[str, object]:
        """As `people --json` prints it."""
        faces = [face.as_record() for face in self.faces]
        return {"group": self.id, "name": self.name, "hidden": self.hidden, "faces": faces}


class People:
    """Belongs to one connection. Keeps the faces' vectors in memory until they change."""

    def __init__(self, db: Database, codes: CodeCache) -> None:
        self._db, self._codes = db, codes
        self._loaded: list[FaceTable] = []

    def everyone(self) -> list[Person]:
        """Largest first. A face that is in no group is a person of its own."""
        with self._db.snapshot():
            parts = [self._sorted_out(table) for table in self._tables()]
            known = labels.all_labels(self._db)
        if not parts:
            return []
        item_ids, keys, typicality = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((-typicality, keys))
        distinct, firsts = np.unique(keys[order], return_index=True)
        members = np.split(item_ids[order], firsts[1:])
        people = [
            Person(ids, key, *known[key]) if key > 0 else Person(ids)
            for key, ids in zip(distinct.tolist(), members, strict=True)
        ]
        return sorted(people, key=lambda person: (-len(person.face_ids), person.id))

    def groups(self) -> list[Group]:
        everyone = self.everyone()
        found = faces.appearances_of_groups(self._db, [each.face_ids for each in everyone])
        return [Group(**vars(each), faces=own) for each, own in zip(everyone, found, strict=True)]

    def _sorted_out(self, table: FaceTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Item ids, their label ids or negated group ids, and how typical of those they are."""
        label_ids, groups = owners(self._db, table), faces.stored_groups(self._db, table)
        keys = np.where(label_ids, label_ids, -np.where(groups, groups, table.item_ids))
        _, numbers = np.unique(keys, return_inverse=True)
        typicality = dots(table.means, group_means(table.means, numbers)[numbers]) + table.is_clear
        return table.item_ids, keys, typicality

    def named(self, name: str | Person) -> Person:
        if isinstance(name, Person):
            return name
        # A folder's name is kept as it is, with any odd spaces.
        named = {each.name: each for each in self.everyone() if each.name}
        cleaned = {clean_name(own).casefold(): person for own, person in named.items()}
        if person := named.get(name) or cleaned.get(clean_name(name).casefold()):
            return person
        # A name can outlast its faces, when their photos have been overwritten.
        if label_id := face_decisions.decided_label(self._db, clean_name(name)):
            return Person(np.empty(0, int), label_id, name)
        raise SubspaceError(f"Nobody in the library is named {name}.")

    def group_if_due(self) -> Task[bool]:
        """Group the undecided faces again if any of them is new. Returns whether it did."""
        db, due = self._db, []
        with db.snapshot():
            level = faces.strictness(db)
            for table in self._tables():
                is_undecided = owners(db, table) == 0
                if not faces.stored_groups(db, table)[is_undecided].all():
                    due.append((table, np.flatnonzero(is_undecided)))
        for table, rows in due:
            groups = yield from _automatic_groups(table, rows, level)
            with db.transaction():
                if faces.strictness(db) == level:
                    faces.store_groups(db, table.space.id, table.item_ids[rows], groups)
        return bool(due)

    def suggestions(self, person: Person) -> np.ndarray:
        """The ids of undecided faces that may be the person's, likeliest first."""
        with self._db.snapshot():
            found = [self._suggest(table, person) for table in self._tables()]
        return np.concatenate([np.empty(0, int), *found])[:_MOST_SUGGESTIONS]

    def _suggest(self, table: FaceTable, person: Person) -> np.ndarray:
        db, own = self._db, table.rows_of(person.face_ids)
        if not len(own):
            return own
        sample = own[:: -(-len(own) // _COMPARED_FACES)]
        describer = face_describer_for(table.space.describer)
        least = np.where(table.is_clear, describer.same_person_cosine, describer.group_cosine)
        cosines = table.means @ table.means[sample].T
        is_open = (cosines.max(axis=1) >= least) & (owners(db, table) == 0)
        rejected = faces.rejections(db)
        is_open[table.rows_of(rejected[rejected[:, 1] == person.label_id, 0])] = False
        is_open[own] = False
        rows = np.flatnonzero(is_open)
        scores = np.sort(cosines[rows], axis=1)[:, -_NEAREST:].mean(axis=1)
        is_elsewhere = table.moments[rows] @ table.moments[own].sum(axis=0) == 0
        kept = is_elsewhere & (scores >= least[rows])
        rows, scores, distances = rows[kept], scores[kept], np.zeros(kept.sum())
        active = hashers.active_hasher(db, table.space.id)
        if active and person.label_id in active.taught_labels:
            codes = self._codes.codes(db, table.space, active)
            own_codes = np.unique(codes.of(table.item_ids[sample]), axis=0)
            distances = hamming.distances(own_codes, codes.of(table.item_ids[rows]))
        return table.item_ids[rows[np.lexsort((-scores, distances, ~table.is_clear[rows]))]]

    def _tables(self) -> list[FaceTable]:
        kept = {table.space: table for table in self._loaded}
        self._loaded = [
            kept.get(space)
            or faces.load_face_table(self._db, space, items.item_ids(self._db, space.id))
            for space in spaces.filled_spaces(self._db, FACES)
        ]
        return self._loaded


def _automatic_groups(table: FaceTable, rows: np.ndarray, strictness: int) -> Task[np.ndarray]:
    """For each of `rows`, the item id of one face of its group."""
    describer = face_describer_for(table.space.describer)
    gap = max(describer.group_cosine - describer.same_person_cosine, 0.005)
    least = describer.group_cosine + strictness * gap / 3
    groups, clear = table.item_ids[rows], rows[table.is_clear[rows]]
    if len(clear) > 1:
        numbers = yield from group_faces(table.means[clear], table.moments[clear], least)
        _, firsts, sizes = np.unique(numbers, return_index=True, return_counts=True)
        # Among thousands of strangers some pairs are alike by chance, so two need more evidence.
        is_chance = (sizes == 2) & (mean_cosines(table.means[clear], numbers) < least + gap)
        leaders = np.where(is_chance[numbers], clear, clear[firsts][numbers])
        groups[table.is_clear[rows]] = table.item_ids[leaders]
    return groups
