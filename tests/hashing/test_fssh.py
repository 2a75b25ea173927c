"""The slides' equations with the full S against the steps that never build it; what is learned."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.linalg import inv

from subspace_gui.core.metrics import Ranking
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import Subspaces
from subspace_gui.hashing import hamming
from subspace_gui.hashing.fssh import FsshTwoStep
from subspace_gui.hashing.fssh_steps import FsshProblem
from subspace_gui.hashing.hasher import TrainingSet, hasher_class
from subspace_gui.hashing.label_codes import kept_apart
from subspace_gui.hashing.methods import TrainingSettings

MU, THETA, BITS = 50.0, 3.0, 6


@pytest.fixture(params=["one label each", "several labels"])
def case(request, rng):
    most = 1 if request.param == "one label each" else 2
    labels = [rng.choice(5, rng.integers(1, most + 1), replace=False).tolist() for _ in range(60)]
    L = np.array([np.isin(range(5), own) for own in labels], float)
    phi = rng.random((60, 12))
    return SimpleNamespace(
        problem=FsshProblem(phi, phi.T @ phi, labels, mu=MU, theta=THETA, ridge=0),
        phi=phi,
        L=L,
        S=np.where(L @ L.T > 0, 1.0, -1.0),
        W=rng.normal(size=(12, BITS)),
        G=rng.normal(size=(5, BITS)),
        B=np.sign(rng.normal(size=(60, BITS))),
    )


def test_w_step_is_equation_5(case):
    phi, S, L, G, B = case.phi, case.S, case.L, case.G, case.B
    expected = (
        inv(phi.T @ phi)
        @ (phi.T @ S @ L @ G + THETA * phi.T @ B)
        @ inv(G.T @ L.T @ L @ G + THETA * np.eye(BITS))
    )
    assert case.problem.projection_step(G, B) == pytest.approx(expected)


def test_g_step_is_equation_8(case):
    phi, S, L, W, B = case.phi, case.S, case.L, case.W, case.B
    expected = (
        inv(L.T @ L)
        @ (MU * L.T @ B + L.T @ S.T @ phi @ W)
        @ inv(W.T @ phi.T @ phi @ W + MU * np.eye(BITS))
    )
    assert case.problem.label_step(W, B) == pytest.approx(expected, abs=1e-7)


def test_b_step_is_equation_13(case):
    expected = np.sign(MU * case.L @ case.G + THETA * case.phi @ case.W)
    assert np.array_equal(case.problem.code_step(case.W, case.G), expected)


def test_loss_is_equation_3_and_every_step_lowers_it(case):
    problem, W, G, B = case.problem, case.W, case.G, case.B
    hashed, coded = case.phi @ W, case.L @ G
    losses = [problem.loss(W, G, B)]
    assert losses[0] == pytest.approx(
        np.sum((case.S - hashed @ coded.T) ** 2)
        + MU * np.sum((B - coded) ** 2)
        + THETA * np.sum((B - hashed) ** 2)
    )
    losses.append(problem.loss(W := problem.projection_step(G, B), G, B))
    losses.append(problem.loss(W, G := problem.label_step(W, B), B))
    losses.append(problem.loss(W, G, problem.code_step(W, G)))
    assert losses == sorted(losses, reverse=True)


def test_two_step_hash_function_is_equation_16(case):
    labels = [np.flatnonzero(row).tolist() for row in case.L]
    problem = FsshProblem(case.phi, case.phi.T @ case.phi, labels, mu=MU, theta=THETA, ridge=0.7)
    expected = inv(case.phi.T @ case.phi + 0.7 * np.eye(12)) @ case.phi.T @ case.B
    assert FsshTwoStep._hash_function(problem, case.W, case.B) == pytest.approx(expected)


def test_the_balanced_loss_is_equation_3_with_scaled_s_and_noisy_features(case):
    W, G, B = case.W, case.G, np.sign(case.L @ case.G)
    problem = case.problem.balanced_for(B, theta=2.0, smoothing=0.7)
    hashed, coded = case.phi @ W, case.L @ G
    assert problem.loss(W, G, B) == pytest.approx(
        np.sum((problem.affinity_scale * case.S - hashed @ coded.T) ** 2)
        + MU * np.sum((B - coded) ** 2)
        + 2.0 * np.sum((B - hashed) ** 2)
        + 0.7 * (np.sum((W @ coded.T) ** 2) + 2.0 * np.sum(W**2))
    )


def objects_in_families(rng):
    """Ten views each of 48 objects, which come in six families that look alike."""
    objects = np.repeat(np.arange(48), 10)
    families = objects % 6
    views = rng.normal(size=(6, 40))[families] + 0.6 * rng.normal(size=(48, 40))[objects]
    return views + 0.5 * rng.normal(size=views.shape), objects, families


def train(vectors, labels, on_progress=None, **settings):
    lines, none = Subspaces.of_lines(vectors), np.arange(0)
    chosen = TrainingSettings(**{"method": "fssh-ts", "bits": 16} | settings)
    data = TrainingSet(lines, lines.take(none), none, labels, are_plain_vectors=True)
    return finish(hasher_class(chosen).fit(data, chosen), on_progress)


def mean_average_precision(queries, codes, is_right):
    rankings = (
        Ranking.by_distance(hamming.distances(query[None], codes), right)
        for query, right in zip(queries, is_right, strict=True)
    )
    return np.mean([ranking.average_precision() for ranking in rankings])


@pytest.mark.parametrize("method", ["fssh-ts", "fssh-os", "fssh-deep"])
def test_codes_find_families_that_were_never_taught_unless_the_features_are_noise(rng, method):
    views, objects, families = objects_in_families(rng)
    labels, is_kin = objects[:, None].tolist(), families[:, None] == families
    hasher, codes = train(views, labels, method=method)
    encoded = hasher.encode(Subspaces.of_lines(views + 0.2 * rng.normal(size=views.shape)))
    assert mean_average_precision(encoded, codes, objects[:, None] == objects) > 0.9
    assert mean_average_precision(encoded, codes, is_kin) > 0.7
    _, from_noise = train(rng.normal(size=views.shape), labels, method=method)
    assert mean_average_precision(from_noise, from_noise, is_kin) < 0.45


def test_the_rounds_change_bits_and_lower_the_loss(rng, monkeypatch):
    views, objects, _ = objects_in_families(rng)
    # The first step makes the start, the last the result, and the rounds lie between.
    made, code_step, steps = [], FsshProblem.code_step, []

    def recorded(*arguments):
        made.append(code_step(*arguments))
        return made[-1]

    monkeypatch.setattr(FsshProblem, "code_step", recorded)
    train(views, objects[:, None].tolist(), steps.append, bits=32)
    losses = [step.loss for step in steps if step.stage == "Learning codes"]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0]
    assert np.any(made[0] != made[-2])


@pytest.mark.parametrize(("n_labels", "bits"), [(2, 1), (2, 64), (3, 8), (40, 8), (1100, 16)])
def test_labels_get_different_codes_even_if_they_look_the_same(rng, n_labels, bits):
    looks = rng.normal(size=(max(2, n_labels // 4), 12))
    labels = np.arange(2 * n_labels) // 2
    vectors = looks[labels % len(looks)]
    _, codes = train(vectors, labels[:, None].tolist(), bits=bits, anchors=100)
    assert np.array_equal(codes[::2], codes[1::2])
    assert len(np.unique(codes, axis=0)) == n_labels


def test_items_that_share_one_of_several_labels_are_nearer(rng):
    has_label = rng.permuted(np.tile([True, True] + [False] * 6, (300, 1)), axis=1)
    vectors = has_label @ rng.normal(size=(8, 30)) + rng.normal(size=(300, 30)) / 2
    _, codes = train(vectors, [np.flatnonzero(row).tolist() for row in has_label], bits=32)
    assert mean_average_precision(codes, codes, has_label @ has_label.T) > 0.9


def test_a_label_that_every_item_has_does_no_harm(rng):
    views, _, families = objects_in_families(rng)
    _, codes = train(views, [[family, 99] for family in families.tolist()], bits=32)
    assert len(np.unique(codes, axis=0)) == 6


def test_codes_are_moved_apart_at_their_least_sure_bits():
    codes = np.tile(np.arange(1.0, 17), (2, 1))
    first, second = np.sign(kept_apart(codes, preferred=codes))
    assert np.flatnonzero(first != second).tolist() == [0, 1, 2]
