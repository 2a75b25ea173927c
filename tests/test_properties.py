"""What must hold for any input. Hypothesis is seeded, so every run tries the same cases."""

import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from subspace_gui import Library
from subspace_gui.hashing import hamming
from subspace_gui.hashing.hasher import pack
from subspace_gui.subspace import Subspaces, fit_subspace, similarities
from subspace_gui.tasks import ingesting
from subspace_gui.tasks.workers import Step
from tests.made_media import still, write_picture

frames = st.integers(1, 12).flatmap(lambda n: arrays(np.int8, (n, 10))).filter(np.any)
powers = st.sampled_from([0, 0.5, 1])


def similarity(a, b):
    return similarities(Subspaces.of([a]), Subspaces.of([b])).item()


@given(frames, frames, powers)
def test_similarity_is_symmetric_bounded_and_one_for_the_same_subspace(a, b, power):
    a, b = (fit_subspace(np.float32(each), weight_power=power) for each in (a, b))
    assert similarity(a, a) == pytest.approx(1, abs=1e-4)
    assert similarity(a, b) == pytest.approx(similarity(b, a), abs=1e-5)
    assert 0 <= similarity(a, b) <= 1 + 1e-4


@given(frames, st.randoms(), st.floats(0.01, 100))
def test_a_subspace_ignores_the_order_signs_and_scale_of_its_frames(vectors, random, scale):
    signs = np.array([[random.choice([-scale, scale])] for _ in vectors])
    changed = (vectors * signs)[random.sample(range(len(vectors)), len(vectors))]
    a, b = (fit_subspace(np.float32(each), max_dimension=10) for each in (vectors, changed))
    assert similarity(a, b) == pytest.approx(1, abs=1e-3)


@given(st.lists(frames, min_size=1, max_size=8), st.data())
def test_taking_and_batching_a_stack_keep_its_members(sets, data):
    stack = Subspaces.of(members := [np.float32(each) for each in sets])
    positions = data.draw(st.lists(st.integers(0, len(sets) - 1), min_size=1))
    taken = stack.take(np.array(positions)).split()
    assert all(np.array_equal(each, members[n]) for each, n in zip(taken, positions, strict=True))
    joined = Subspaces.joined(stack.batches(data.draw(st.integers(1, 9))))
    assert np.array_equal(joined.axes, stack.axes) and len(joined) == len(sets)


@given(st.integers(1, 200).flatmap(lambda bits: arrays(bool, (7, bits))))
def test_packed_codes_keep_their_bits_and_distances(bits):
    codes = pack(np.where(bits, 1, -1))
    assert np.array_equal(np.unpackbits(codes, axis=1, count=bits.shape[1]), bits)
    expected = (bits[:2, None] != bits).sum(axis=2).min(axis=0)
    assert np.array_equal(hamming.distances(codes[:2], codes), expected)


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
        self.patch = mock.patch.object(ingesting, "run_in_workers", self.read_here)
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
