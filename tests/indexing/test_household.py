"""A state machine of what people do to their photos and drives. Hypothesis is seeded.

Each photo shows two people who are in no other, so a face's vector says whose it is.
"""

import copy
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from subspace_gui import Library
from subspace_gui.indexes.scenes.builtin import SceneBuiltin
from subspace_gui.library.blobs import unpack_vectors
from subspace_gui.media.pictures import crop
from tests import edited_photos as edits
from tests.drawn_faces import Drawn, draw_photo
from tests.made_media import write_picture

pytestmark = pytest.mark.usefixtures("drawn")

BOXES = (0.15, 0.1, 0.3, 0.3), (0.55, 0.5, 0.3, 0.35)
PHOTOS = [draw_photo(n, zip((2 * n, 2 * n + 1), BOXES, strict=True), 160, 128) for n in range(13)]
PEOPLE = np.array([Drawn().describe(crop(photo, box)) for photo in PHOTOS for box in BOXES])
ROOTS = "home", "card"
EDITS = edits.rated, edits.dated, edits.turned, edits.turned_by_tag, edits.mirrored, edits.converted

places = st.builds(
    Path, st.sampled_from(["home", "home/inner", "card"]), st.sampled_from(["1", "2", "3"])
)
picks = st.integers(0, 11)


@dataclass(eq=False)
class File:
    """What must be true of a file, wherever it goes, and of the copies that are made of it."""

    photo: int
    named: set = field(default_factory=set)
    forgotten: set = field(default_factory=set)
    marked: bool = False
    is_seen: bool = False
    last_seen: Path | None = None
    is_out: bool | None = False
    """None if it comes from a removed file, and may be in or out."""

    def changed(self):
        self.is_seen, self.is_out = False, None if self.is_out else self.is_out
        return self


class Household(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp()).resolve()
        self.library = Library(self.top / "library")
        self.files, self.saved = {}, 0
        self.ever_marked, self.ever_removed, self.ever_copied = set(), set(), set()
        np.save(self.top / "query.npy", np.ones(SceneBuiltin.id.n_features))
        for folder in ("home/inner", "card", "spare card", "away", "trash"):
            (self.top / folder).mkdir(parents=True)

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.top)

    def mounted(self):
        return sorted(path for path in self.files if path.relative_to(self.top).parts[0] in ROOTS)

    def pick(self, number):
        return (paths := self.mounted())[number % len(paths)]

    def at(self, place, suffix=".jpg"):
        (self.top / place.parent).mkdir(parents=True, exist_ok=True)
        return (self.top / place).with_suffix(suffix)

    def exchange(self, first, second):
        """Two files, or two folders."""
        first.rename(between := self.top / "between")
        second.rename(first)
        between.rename(second)
        sides = {first: second, second: first}
        moved = {
            path: new / path.relative_to(old)
            for path in self.files
            for old, new in sides.items()
            if path.is_relative_to(old)
        }
        self.files = {moved.get(path, path): file for path, file in self.files.items()}

    # What people do to their files

    @initialize(number=picks)
    def begin(self, number):
        for place in ("home/1", "home/2", "home/inner/1", "card/1", "spare card/1", "spare card/2"):
            self.save(Path(place))
        paths = [self.top / root for root in ROOTS]
        self.library.index(*paths, find="both", face_features="drawn", train=False)
        self.name(number, 0)
        self.name(number + 1, 1)
        self.mark(number + 2)
        self.forget(number + 3, 1)

    @precondition(lambda self: self.saved < len(PHOTOS))
    @rule(place=places)
    def save(self, place):
        self.files[write_picture(self.at(place), PHOTOS[self.saved])] = File(self.saved)
        self.saved += 1

    @precondition(mounted)
    @rule(number=picks, place=places)
    def move(self, number, place):
        path = self.pick(number)
        self.files[path.replace(self.at(place, path.suffix))] = self.files.pop(path)

    @precondition(mounted)
    @rule(number=picks, place=places, how=st.sampled_from([shutil.copy, shutil.copy2]))
    def copy(self, number, place, how):
        path = self.pick(number)
        if (new := self.at(place, path.suffix)) != path:
            self.files[how(path, new)] = file = copy.deepcopy(self.files[path]).changed()
            file.last_seen = None
            self.ever_copied.add(file.photo)

    @precondition(mounted)
    @rule(first=picks, second=picks)
    def swap(self, first, second):
        first, second = self.pick(first), self.pick(second)
        if first != second and first.suffix == second.suffix:
            self.exchange(first, second)

    @precondition(mounted)
    @rule(number=picks, edit=st.sampled_from(EDITS))
    def edit(self, number, edit):
        file = self.files.pop(path := self.pick(number))
        self.files[edit(path)] = file.changed()

    @precondition(mounted)
    @rule(number=picks)
    def crop(self, number):
        self.rescan()
        self.files[edits.cropped(self.pick(number))].changed()
        self.rescan()

    @precondition(mounted)
    @rule(number=picks)
    def be_seen_empty(self, number):
        content = (path := self.pick(number)).read_bytes()
        path.write_bytes(b"")
        self.library.index(train=False)
        path.write_bytes(content)
        self.files[path].changed()

    @precondition(mounted)
    @rule(number=picks)
    def throw_away(self, number):
        path = self.pick(number)
        self.files[path.replace(self.top / f"trash/0{path.suffix}")] = self.files.pop(path)

    @rule(place=places)
    def restore(self, place):
        for path in sorted((self.top / "trash").iterdir()):
            self.files[path.replace(self.at(place, path.suffix))] = self.files.pop(path)

    @rule()
    def change_cards(self):
        self.exchange(self.top / "card", self.top / "spare card")

    @rule(root=st.sampled_from(ROOTS))
    def unplug_or_plug(self, root):
        self.exchange(self.top / root, self.top / "away")

    # What they do in the library

    def faces(self):
        """The person, name and item of each face."""
        rows = self.library._db.execute(
            "SELECT item_id, vectors FROM pieces JOIN frames ON piece_id = id WHERE boxes NOT NULL"
        ).fetchall()
        vectors = unpack_vectors([vectors for _, vectors in rows], PEOPLE.shape[1])
        items = self.library.items(item_id for item_id, _ in rows)
        people = (vectors @ PEOPLE.T).argmax(axis=1).tolist()
        return list(zip(people, items, strict=True))

    def face(self, number, side):
        self.rescan()
        file = self.files[path := self.pick(number)]
        person = 2 * file.photo + side
        own = (item for who, item in self.faces() if (who, item.path) == (person, path))
        return file, person, next((item for item in own if not item.offline), None)

    @precondition(mounted)
    @rule(number=picks, side=st.integers(0, 1))
    def name(self, number, side):
        file, person, item = self.face(number, side)
        if item:
            self.library.name([item.id], f"P{person}")
            file.named.add(person)

    @precondition(mounted)
    @rule(number=picks, side=st.integers(0, 1))
    def forget(self, number, side):
        file, person, item = self.face(number, side)
        if item:
            self.library.name([item.id], f"P{person}")
            self.library.forget(f"P{person}")
            file.named.add(person)
            for each in self.files.values():
                if person in each.named:
                    each.named.remove(person)
                    each.forgotten.add(person)

    def marks(self):
        """The hits for one query, and their marks."""
        if not self.library.status().items["scenes"]:
            return None, []
        results = self.library.query(self.top / "query.npy", index="scenes", top=200)
        return results, list(zip(results.hits, self.library.marks(results), strict=True))

    @precondition(mounted)
    @rule(number=picks)
    def mark(self, number):
        self.rescan()
        (results, hits), path = self.marks(), self.pick(number)
        for hit in (hit for hit, _ in hits if hit.path == path and not hit.offline):
            self.library.mark(results, hit, True)
            self.files[path].marked = True
            self.ever_marked.add(self.files[path].photo)

    def let_go(self, file):
        file.named, file.marked = set(), False

    @precondition(mounted)
    @rule(number=picks)
    def remove(self, number):
        self.rescan()
        if (removed := self.files[path := self.pick(number)]).is_out is False:
            self.library.remove(path)
            removed.is_out = True
            self.ever_removed.add(removed.photo)
            self.let_go(removed)
            # The library cannot spare a decision for the sake of a file that it does not know.
            for file in self.files.values():
                if file.photo == removed.photo and not file.is_seen:
                    self.let_go(file)

    @rule()
    def remove_missing(self):
        self.rescan()
        self.library.remove_missing(rescan=False)
        assert self.library.status().offline == 0
        for path in self.files.keys() - self.mounted():
            self.let_go(self.files[path])

    @rule()
    def rescan(self):
        assert self.library.index(train=False).problems == []
        faces, (_, hits) = self.faces(), self.marks()
        for person, item in faces:
            assert item.labels in ((), (f"P{person}",))
        online = [(hit.path, mark) for hit, mark in hits if not hit.offline]
        assert len(dict(online)) == len(online) and dict(online).keys() <= set(self.mounted())
        for path in self.mounted():
            file, is_in = self.files[path], path in dict(online)
            # In a new place, one copy of a photo can pass for another, of which one is removed.
            is_in_doubt = file.photo in self.ever_removed & self.ever_copied
            assert file.is_out in (None, not is_in) or (is_in_doubt and path != file.last_seen)
            file.is_out, file.is_seen, file.last_seen = not is_in, True, path
            if not is_in:
                self.let_go(file)
                continue
            own = {who: item for who, item in faces if item.path == path and not item.offline}
            assert own.keys() <= {2 * file.photo, 2 * file.photo + 1} - file.forgotten
            assert all(own[person].labels for person in file.named)
            assert dict(online)[path] or not file.marked
            assert file.photo in self.ever_marked or not dict(online)[path]
        kept = {name for (name,) in self.library._db.execute("SELECT name FROM labels")}
        assert kept >= {f"P{person}" for file in self.files.values() for person in file.named}


TestHousehold = Household.TestCase
# Shrinking a failure would take many minutes.
TestHousehold.settings = settings(
    max_examples=int(os.environ.get("HOUSEHOLDS", 200)),
    stateful_step_count=25,
    phases=[Phase.generate],
)
