import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import Subspaces, fit_subspace
from subspace_gui.hashing import hamming
from subspace_gui.hashing.hasher import TrainingSet, hasher_class, pack
from subspace_gui.hashing.methods import METHOD_TITLES, TrainingSettings

BASES = np.random.default_rng(1).normal(size=(8, 5, 60))


def draw(rng, n_vectors):
    return [
        rng.normal(size=(n_vectors, 5)) @ b + rng.normal(size=(n_vectors, 60)) / 4 for b in BASES
    ]


def training_set(sets):
    return TrainingSet(
        Subspaces.of([fit_subspace(vectors) for vectors in sets]),
        Subspaces.of_lines(np.concatenate(sets)),
        np.repeat(np.arange(len(sets)), len(sets[0])),
        [[n] for n in range(len(sets))],
    )


def fit(method, data, **settings):
    chosen = TrainingSettings(method, **settings)
    return finish(hasher_class(chosen).fit(data, chosen))


@pytest.mark.parametrize("method", METHOD_TITLES)
def test_unseen_queries_of_any_dimension_land_on_their_set(rng, method):
    hasher, codes = fit(method, training_set(draw(rng, 40)), bits=32)
    for n_vectors in (1, 4, 13):
        queries = hasher.encode(Subspaces.of([fit_subspace(v) for v in draw(rng, n_vectors)]))
        assert [hamming.distances(q[None], codes).argmin() for q in queries] == list(range(8))


@pytest.mark.parametrize("method", METHOD_TITLES)
def test_a_seed_repeats_and_a_saved_hasher_encodes_alike(rng, method):
    data = training_set(draw(rng, 10))
    first, second = (fit(method, data, bits=20, seed=3)[0] for _ in range(2))
    restored = hasher_class(TrainingSettings(method)).from_arrays(second.arrays())
    assert np.array_equal(first.encode(data.frames), restored.encode(data.frames))
    assert first.encode(data.items).shape == (8, 3)


@pytest.mark.parametrize("method", METHOD_TITLES)
@pytest.mark.parametrize("n_items", [1, 5])
def test_one_item_or_identical_items_are_refused_plainly(rng, method, n_items):
    with pytest.raises(CannotTrain, match=r"identical|at least two"):
        fit(method, training_set([rng.normal(size=(1, 20))] * n_items))


@pytest.mark.parametrize("method", METHOD_TITLES)
@pytest.mark.parametrize("copies", [1, 9])
def test_one_odd_item_out_is_enough(rng, method, copies):
    data = training_set([rng.normal(size=(1, 20))] * copies + [rng.normal(size=(1, 20))])
    codes = fit(method, data, bits=16)[0].encode(data.items)
    assert hamming.distances(codes[:1], codes)[-1] > 0


@pytest.mark.parametrize("n_bytes", [1, 3, 4, 12, 32, 128])
def test_shortlist_holds_the_nearest_codes(rng, n_bytes):
    codes = rng.integers(0, 256, (3000, n_bytes), np.uint8)
    expected = np.unpackbits(codes ^ codes[7], axis=1).sum(axis=1)
    assert np.array_equal(hamming.distances(codes[7:8], codes), expected)
    found = expected[hamming.shortlist(codes[7:8], codes, 50)]
    assert np.array_equal(np.sort(found), np.sort(expected)[:50])


def test_a_tie_longer_than_the_shortlist_is_kept_whole():
    codes = np.zeros((1000, 4), np.uint8)
    codes[::2] = 255
    assert np.array_equal(hamming.nearest_with_ties(codes[1:2], codes, 5), np.arange(1, 1000, 2))


@pytest.mark.parametrize("count", [60_000, 450_000])
def test_long_scans_find_the_same_as_short_ones(rng, count):
    codes = rng.integers(0, 256, (count, 16), np.uint8)
    found = hamming.distances(codes[:1], codes)
    assert np.array_equal(
        np.sort(found[hamming.shortlist(codes[:1], codes, 500)]), np.sort(found)[:500]
    )
    found = hamming.distances(codes[:2], codes)
    expected = np.flatnonzero(found <= np.sort(found)[99])
    assert np.array_equal(hamming.nearest_with_ties(codes[:2], codes, 100), expected)


@given(st.integers(1, 200).flatmap(lambda bits: arrays(bool, (7, bits))))
def test_packed_codes_keep_their_bits_and_distances(bits):
    codes = pack(np.where(bits, 1, -1))
    assert np.array_equal(np.unpackbits(codes, axis=1, count=bits.shape[1]), bits)
    expected = (bits[:2, None] != bits).sum(axis=2).min(axis=0)
    assert np.array_equal(hamming.distances(codes[:2], codes), expected)
