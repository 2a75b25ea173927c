"""A state machine of what people do to their folders. Hypothesis is seeded."""

import shutil
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from subspace_gui import Library
from subspace_gui.indexing import store
from subspace_gui.indexing.workers import Step
from tests.made_media import still, write_picture

places = st.builds(
    Path, st.sampled_from(["a", "a/inner", "b"]), st.sampled_from(["1.png", "2.png", "3.png"])
)


class Household(RuleBasedStateMachine):
    """Pictures are saved, moved and deleted while folders are added, rescanned and removed."""

    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp()).resolve()
        (self.top / "media/a/inner").mkdir(parents=True)
        (self.top / "media/b").mkdir()
        self.library, self.media = Library(self.top / "library"), self.top / "media"
        self.on_disk, self.count, self.read = {}, 0, []
        # Starting processes would take most of the time.
        self.patch = mock.patch.object(store, "run_in_workers", self.read_here)
        self.patch.start()

    def read_here(self, function, jobs):
        self.read += [self.on_disk[job.path] for job, _ in jobs]
        yield Step([(job, function(job)) for job, _ in jobs], 0)

    def teardown(self):
        self.patch.stop()
        self.library.close()
        shutil.rmtree(self.top)

    @rule(place=places)
    def save(self, place):
        self.count += 1
        self.on_disk[write_picture(self.media / place, still(self.count))] = self.count

    @precondition(lambda self: self.on_disk)
    @rule(data=st.data(), place=places)
    def move(self, data, place):
        path = data.draw(st.sampled_from(sorted(self.on_disk)))
        self.on_disk[path.replace(self.media / place)] = self.on_disk.pop(path)

    @precondition(lambda self: self.on_disk)
    @rule(data=st.data())
    def delete(self, data):
        (path := data.draw(st.sampled_from(sorted(self.on_disk)))).unlink()
        del self.on_disk[path]

    @rule(folder=st.sampled_from(["", "a", "a/inner", "b"]))
    def add(self, folder):
        self.library.index(self.media / folder, train=False)

    @precondition(lambda self: self.library.status().roots)
    @rule(data=st.data())
    def remove(self, data):
        self.library.remove(data.draw(st.sampled_from(self.library.status().roots)))

    @rule()
    def rescan(self):
        """Each picture in a root is there once, and is read only if the library did not have it."""
        known = {seed for seed in self.on_disk.values() if self.copies(seed)}
        self.read = []
        self.library.index(train=False)
        assert not known & set(self.read)
        roots = self.library.status().roots
        for path, seed in self.on_disk.items():
            if any(map(path.is_relative_to, roots)):
                assert [(hit.path, hit.item.offline) for hit in self.copies(seed)] == [
                    (path, False)
                ]

    def copies(self, seed):
        if not self.library.status().items["scenes"]:
            return []
        hits = self.library.query(write_picture(self.top / "query.png", still(seed))).hits
        return [hit for hit in hits if hit.similarity > 0.995]

    @invariant()
    def every_file_has_its_item(self):
        status = self.library.status()
        assert status.files == status.items["scenes"] and not status.problems


TestHousehold = Household.TestCase
TestHousehold.settings = settings(max_examples=40, stateful_step_count=25)
