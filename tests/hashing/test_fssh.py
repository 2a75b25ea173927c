"""The slides' equations, written out with the full S, against the steps that never build it."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.linalg import inv

from subspace_gui.hashing.fssh import FsshTwoStep
from subspace_gui.hashing.fssh_steps import FsshProblem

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
