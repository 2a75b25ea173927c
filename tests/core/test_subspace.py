import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.linalg import subspace_angles

from subspace_gui.core.subspace import Subspaces, fit_subspace, principal_angles, similarities


def similarity(axes_a, axes_b):
    return similarities(Subspaces.of([axes_a]), Subspaces.of([axes_b])).item()


@pytest.mark.parametrize(("p", "q"), [(1, 1), (1, 9), (4, 9), (9, 9), (13, 9)])
def test_equal_weights_give_the_papers_similarity(rng, p, q):
    a, b = rng.normal(size=(p, 30)), rng.normal(size=(q, 30))
    axes_a, axes_b = fit_subspace(a, p, 0), fit_subspace(b, q, 0)
    angles = subspace_angles(a.T, b.T)
    assert similarity(axes_a, axes_b) == pytest.approx(
        np.sum(np.cos(angles) ** 2) / np.sqrt(p * q), abs=1e-5
    )
    assert principal_angles(axes_a, axes_b) == pytest.approx(np.sort(angles), abs=1e-3)


@pytest.mark.parametrize("n_vectors", [2, 12, 50])
def test_pca_keeps_the_mean_and_follows_the_singular_values(rng, n_vectors):
    vectors = rng.normal(size=(n_vectors, 20)) + 3
    _, values, directions = np.linalg.svd(vectors, full_matrices=False)
    expected = directions[:9] * values[:9, None] / np.sum(values[:9] ** 4) ** 0.25
    axes = fit_subspace(vectors)
    assert axes.T @ axes == pytest.approx(expected.T @ expected, abs=1e-5)
    assert similarity(axes, axes) == pytest.approx(1, abs=1e-5)


def test_repeated_frames_give_one_direction_even_with_equal_weights(rng):
    assert len(fit_subspace(np.tile(rng.normal(size=40), (7, 1)), weight_power=0)) == 1


def test_a_stack_compares_like_its_members(rng):
    members = [fit_subspace(rng.normal(size=(n, 16))) for n in (3, 1, 9, 2, 1)]
    stack = Subspaces.of(members)
    expected = np.array([[np.sum((a @ b.T) ** 2) for b in members] for a in members])
    assert similarities(stack, stack) == pytest.approx(expected, abs=1e-5)
    order = np.array([4, 2, 0])
    assert similarities(stack.take(order), stack) == pytest.approx(expected[order], abs=1e-5)
    in_batches = np.concatenate([similarities(batch, stack) for batch in stack.batches(2)])
    assert in_batches == pytest.approx(expected, abs=1e-5)


frames = st.integers(1, 12).flatmap(lambda n: arrays(np.int8, (n, 10))).filter(np.any)


powers = st.sampled_from([0, 0.5, 1])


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
