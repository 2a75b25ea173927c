import cvxpy
import numpy as np
import pytest
from sklearn.svm import SVC

from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import Subspaces, fit_subspace, similarities
from subspace_gui.hashing.hasher import TrainingSet
from subspace_gui.hashing.hss_smm import HssSmm
from subspace_gui.hashing.linalg import leading_directions
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.hashing.smm import fit_hard_margins, fit_linear_machines, fit_machines
from subspace_gui.hashing.spectral_codes import centred_target, learn_codes


def smm_objective(weights, offset, examples, labels, hinge_weight, nuclear_weight):
    margins = labels * (np.einsum("ij,nij->n", weights, examples) + offset)
    return (
        np.sum(weights**2) / 2
        + nuclear_weight * np.linalg.norm(weights, "nuc")
        + hinge_weight * np.maximum(0, 1 - margins).sum()
    )


def convex_optimum(examples, labels, hinge_weight, nuclear_weight):
    weights, offset = cvxpy.Variable(examples.shape[1:]), cvxpy.Variable()
    scores = examples.reshape(len(examples), -1) @ cvxpy.vec(weights, order="C") + offset
    objective = (
        cvxpy.sum_squares(weights) / 2
        + nuclear_weight * cvxpy.normNuc(weights)
        + hinge_weight * cvxpy.sum(cvxpy.pos(1 - cvxpy.multiply(labels, scores)))
    )
    return cvxpy.Problem(cvxpy.Minimize(objective)).solve(solver="CLARABEL")


@pytest.mark.parametrize(
    ("hinge_weight", "nuclear_weight"), [(3, 1), (1, 0), (0.3, 0.2), (10, 3), (1, 2), (30, 0.5)]
)
def test_smm_is_within_one_percent_of_a_convex_solver(rng, hinge_weight, nuclear_weight):
    subspaces = [fit_subspace(rng.normal(size=(rng.integers(1, 4), 7))) for _ in range(40)]
    examples = np.stack([axes.T @ axes for axes in subspaces])
    lopsided, learnable = rng.random(40) < 0.25, examples[:, 0, 0] > examples[:, 1, 1]
    labels = np.where(np.stack([lopsided, learnable, rng.random(40) < 0.5], 1), 1, -1)
    losses = []
    machines = finish(
        fit_machines(
            examples, np.float32(labels), hinge_weight=hinge_weight, nuclear_weight=nuclear_weight
        ),
        lambda step: losses.append(step.loss),
    )
    reached = []
    for bit, vectors in enumerate(machines.eigenvectors):
        weights = vectors.T * machines.eigenvalues[bit] @ vectors
        problem = examples, labels[:, bit], hinge_weight, nuclear_weight
        reached.append(smm_objective(weights, machines.offsets[bit], *problem))
        assert reached[-1] == pytest.approx(convex_optimum(*problem), rel=0.01)
    assert losses[-1] == pytest.approx(np.mean(reached), rel=1e-4)


def test_the_nuclear_norm_lowers_the_rank(rng):
    vectors = Subspaces.of_lines(rng.normal(size=(200, 12))).axes
    examples = vectors[:, :, None] * vectors[:, None]
    labels = np.sign(vectors[:, :1] ** 2 - vectors[:, 1:2] ** 2)

    def rank(nuclear_weight):
        task = fit_machines(examples, labels, hinge_weight=1, nuclear_weight=nuclear_weight)
        return np.count_nonzero(finish(task).eigenvalues)

    assert rank(0) == 12 > rank(2) > rank(6) >= 2


def test_each_bit_is_the_residuals_leading_eigenvector_cut_at_its_median(rng):
    lines = Subspaces.of_lines(rng.normal(size=(30, 6)) * [5, 3, 2, 1, 1, 1])
    target = centred_target(similarities(lines, lines))
    codes = finish(learn_codes(target, 8, rng))
    assert np.all(codes.sum(axis=0) == 0)
    for bit in range(8):
        residual = 8 * target - codes[:, :bit] @ codes[:, :bit].T
        leading = np.linalg.eigh(residual)[1][:, -1]
        assert abs(np.sign(leading - np.median(leading)) @ codes[:, bit]) == 30


def test_codes_follow_the_affinity_even_when_everything_is_alike(rng):
    lines = Subspaces.of_lines(rng.normal(size=(80, 8)) + 12)
    affinity = similarities(lines, lines)
    assert affinity.min() > 0.9
    target = centred_target(affinity)
    codes = finish(learn_codes(target, 64, rng))
    assert np.corrcoef((codes @ codes.T).ravel(), target.ravel())[0, 1] > 0.9


def test_linear_smm_is_within_one_percent_of_a_convex_solver(rng):
    examples = np.float32(rng.normal(size=(40, 3, 8)) / 3)
    labels = np.where(examples[:, :1, 0] + rng.normal(size=(40, 1)) / 5 > 0, 1, -1)
    options = {"hinge_weight": 3, "nuclear_weight": 1}
    (weights,), (offset,) = finish(fit_linear_machines(examples, np.float32(labels), **options))
    reached = smm_objective(weights.reshape(3, 8), offset, examples, labels[:, 0], **options)
    assert reached <= 1.01 * convex_optimum(examples, labels[:, 0], **options)


def test_hard_margins_agree_with_scikit_learn(rng):
    points = rng.normal(size=(50, 60)).astype(np.float32)
    labels, gram = np.sign(points[:, :1] + 0.3), points @ points.T
    coefficients, offsets = finish(fit_hard_margins(gram.copy(), labels))
    expected = SVC(C=1e6, kernel="precomputed").fit(gram, labels[:, 0]).decision_function(gram)
    assert (gram @ coefficients + offsets)[:, 0] == pytest.approx(expected, abs=0.02)


def test_linear_hss_ignores_the_choice_of_basis_and_hands_other_dimensions_on(rng):
    items = Subspaces.of(
        [fit_subspace(rng.normal(size=(4, 20)), weight_power=0) for _ in range(30)]
    )
    data = TrainingSet(items, items.take(np.arange(0)), np.arange(0))
    hasher, _ = finish(HssSmm.fit(data, TrainingSettings("hss-smm", 8)))
    basis, turn = items.split()[0], np.linalg.qr(rng.normal(size=(4, 4)))[0]
    plain, turned, smaller = hasher.margins(Subspaces.of([basis, turn @ basis, basis[:2]]))
    assert turned == pytest.approx(plain, abs=1e-4)
    assert smaller == pytest.approx(hasher.kernel.margins(Subspaces.of([basis[:2]]))[0], abs=1e-5)


def test_the_leading_directions_of_a_large_matrix_hold_as_much_as_exact_ones(rng):
    rows = np.float32(rng.normal(size=(1400, 1300)) / np.arange(1, 1301) ** 0.5)
    found = leading_directions(rows, 16)
    assert found.T @ found == pytest.approx(np.eye(16), abs=1e-4)
    exact = np.linalg.eigvalsh(rows.T @ rows)[-16:].sum()
    assert np.square(rows @ found).sum() == pytest.approx(exact, rel=1e-3)


def test_a_seed_repeats_even_among_copies(rng):
    lines = Subspaces.of_lines(rng.normal(size=(4, 6))[rng.integers(4, size=60)])
    target = centred_target(similarities(lines, lines))
    first, second = (finish(learn_codes(target, 256, np.random.default_rng(0))) for _ in range(2))
    assert np.array_equal(first, second)
