"""Support matrix machines, solved for all bits at once.

For each bit, with labels y and examples X (HSS paper, Eq. 19):

    minimise  ½‖W‖² + τ‖W‖* + C Σ max(0, 1 - yᵢ(⟨W, Xᵢ⟩ + a))

The nuclear norm is the largest ⟨W, Z⟩ over ‖Z‖₂ ≤ τ, which makes the dual

    maximise  yᵀβ - ½‖Σ βᵢXᵢ - Z‖²   over  0 ≤ yᵢβᵢ ≤ C,  Σ βᵢ = 0,  ‖Z‖₂ ≤ τ

with W = Σ βᵢXᵢ - Z. For a fixed Z that is an SVM whose Hessian is the same for every bit, so one
factorisation serves all the ADMM steps. For a fixed β, Z is Σ βᵢXᵢ with its singular values clipped
to τ. Alternating the two needs only one decomposition per bit and round.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces
from subspace_gui.core.threads import in_halves, one_blas_thread
from subspace_gui.hashing.linalg import eigh, svd

# Small problems can afford more rounds. The unit is one cubed matrix size. Further rounds on a
# large problem still lower the loss, but its codes find no more neighbours for it.
_WORK_BUDGET = 5e8
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 200
_ADMM_STEPS_PER_ROUND = 2
_OVER_RELAXATION = 1.6
_STAGE = "Fitting hash functions"
# A hinge this steep is a hard margin for any data that can be separated.
_HARD_HINGE = 1000.0
_HARD_MARGIN_ROUNDS = 100


@dataclass(frozen=True)
class Machines:
    """Each bit's W as its eigenpairs, strongest first, and its offset a."""

    eigenvalues: np.ndarray
    """(n_bits, size)."""
    eigenvectors: np.ndarray
    """(n_bits, size, size), one to a row."""
    offsets: np.ndarray


class Triangle:
    """Symmetric matrices as vectors of their upper triangles, with inner products kept."""

    def __init__(self, size: int) -> None:
        rows, columns = np.triu_indices(size)
        self._upper = rows * size + columns
        self._scale = np.where(rows == columns, 1, np.sqrt(2)).astype(np.float32)
        self._position = np.empty((size, size), int)
        self._position[rows, columns] = self._position[columns, rows] = np.arange(len(rows))

    @staticmethod
    @cache
    def of_size(size: int) -> "Triangle":
        return Triangle(size)

    def of_projectors(self, subspaces: Subspaces) -> np.ndarray:
        """The products of these vectors are the subspaces' similarities."""
        return np.vstack([self.flatten((axes.T @ axes)[None]) for axes in subspaces.split()])

    def flatten(self, matrices: np.ndarray) -> np.ndarray:
        return matrices.reshape(len(matrices), -1).take(self._upper, axis=1) * self._scale

    def restore(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors / self._scale).take(self._position, axis=1)


def fit_machines(
    examples: np.ndarray, labels: np.ndarray, *, hinge_weight: float, nuclear_weight: float
) -> Task[Machines]:
    """One machine for each column of `labels` (n, n_bits; ±1) on symmetric `examples`."""
    size, triangle = examples.shape[1], Triangle(examples.shape[1])
    values = vectors = np.empty(0)

    def shrink(unshrunk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal values, vectors
        matrices = triangle.restore(unshrunk)
        halves = in_halves(lambda begin, end: eigh(matrices[begin:end]), len(matrices))
        values, vectors = map(np.concatenate, zip(*halves, strict=True))
        values -= np.clip(values, -nuclear_weight, nuclear_weight)
        return triangle.flatten((vectors * values[:, None]) @ vectors.transpose(0, 2, 1)), values

    features = triangle.flatten(examples)
    _, offsets = yield from _solve(features, labels, shrink, size**3, hinge_weight, nuclear_weight)
    order = np.argsort(-np.abs(values), axis=1)
    return Machines(
        np.take_along_axis(values, order, axis=1),
        np.take_along_axis(vectors.transpose(0, 2, 1), order[:, :, None], axis=1),
        offsets,
    )


def fit_linear_machines(
    examples: np.ndarray, labels: np.ndarray, *, hinge_weight: float, nuclear_weight: float
) -> Task[tuple[np.ndarray, np.ndarray]]:
    """The same on `examples` (n, rows, columns). Returns each bit's W, flattened, and offset."""
    count, rows, columns = examples.shape

    def shrink(unshrunk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, values, right = svd(unshrunk.reshape(-1, rows, columns))
        values = np.maximum(values - nuclear_weight, 0)
        return ((left * values[:, None]) @ right).reshape(len(left), -1), values

    features, cost = examples.reshape(count, -1), (rows + count / 32) * rows * columns
    return (yield from _solve(features, labels, shrink, cost, hinge_weight, nuclear_weight))


def fit_hard_margins(gram: np.ndarray, labels: np.ndarray) -> Task[tuple[np.ndarray, np.ndarray]]:
    """Kernel SVMs without a nuclear norm. Returns β (n, n_bits) and the offsets."""
    step = 0.03 * float(np.trace(gram)) / len(gram)
    gram[np.diag_indices_from(gram)] += step
    # So many steps repay a full inverse, which NumPy works out in double precision.
    inverse = np.linalg.inv(gram)
    sums = inverse.sum(axis=1, keepdims=True)
    dual = _DualSvm(partial(np.matmul, inverse), sums, labels, _HARD_HINGE, step)
    for done in range(_HARD_MARGIN_ROUNDS):
        yield Progress(_STAGE, done, _HARD_MARGIN_ROUNDS)
        solution = dual.improve(np.zeros_like(labels))
    return solution


def _solve(
    features: np.ndarray,
    labels: np.ndarray,
    shrink: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    shrink_cost: float,
    hinge_weight: float,
    nuclear_weight: float,
) -> Task[tuple[np.ndarray, np.ndarray]]:
    """`shrink` takes τ off the singular values of flattened matrices, and also gives those."""
    n_bits = labels.shape[1]
    round_cost = n_bits * (shrink_cost + len(features) ** 2 / 8)
    rounds = int(np.clip(_WORK_BUDGET / round_cost, _FEWEST_ROUNDS, _MOST_ROUNDS))
    yield Progress(_STAGE, 0, rounds)
    # β is of the size of C, and the margins that it is weighed against are of size 1.
    step = 1 / hinge_weight
    solve = _solver(features @ features.T, step)
    dual = _DualSvm(solve, solve(np.ones_like(labels[:, :1])), labels, hinge_weight, step)
    yield Progress(_STAGE, 0, rounds)

    # Z is only ever needed as its product with each example.
    clipped = pull = np.zeros_like(labels)
    for done in range(1, rounds + 1):
        coefficients, offsets = dual.improve(pull)
        unshrunk = coefficients.T @ features
        with one_blas_thread():
            weights, values = shrink(unshrunk)
        previous, clipped = clipped, features @ (unshrunk - weights).T
        # The Z step is a projected gradient step, so Nesterov's momentum applies to it.
        pull = clipped + np.float32((done - 1) / (done + 2)) * (clipped - previous)

        hinges = np.maximum(0, 1 - labels * (dual.unshrunk_margins - clipped))
        penalty = np.sum(values**2 / 2 + nuclear_weight * np.abs(values))
        loss = (penalty + hinge_weight * hinges.sum()) / n_bits
        yield Progress(_STAGE, done, rounds, float(loss))
    return weights, offsets


def _solver(gram: np.ndarray, step: float) -> Callable[[np.ndarray], np.ndarray]:
    """A function that multiplies by the inverse of `gram + step * I`."""
    # Imported here because searching never needs SciPy, and it is slow to load.
    from scipy import linalg

    gram[np.diag_indices_from(gram)] += step
    try:
        # The transpose is the same matrix, laid out as LAPACK wants it.
        factor = linalg.cho_factor(gram.T, lower=True, check_finite=False)
    except np.linalg.LinAlgError:
        # Rounding in single precision can outweigh a very small step.
        return partial(np.matmul, np.linalg.inv(gram))
    return partial(linalg.cho_solve, factor, check_finite=False)


class _DualSvm:
    """ADMM on the β step. It carries on from where the last round stopped."""

    def __init__(
        self,
        solve: Callable[[np.ndarray], np.ndarray],
        inverse_sums: np.ndarray,
        labels: np.ndarray,
        hinge_weight: float,
        step: float,
    ) -> None:
        """`solve` multiplies by the inverse of `gram + step * I`, whose row sums are given too."""
        self._solve, self._inverse_sums = solve, inverse_sums
        self._labels = labels
        self._low = np.minimum(labels * hinge_weight, 0)
        self._high = np.maximum(labels * hinge_weight, 0)
        self._step = step
        self._bounded = np.zeros_like(labels)
        self._excess = np.zeros_like(labels)
        self.unshrunk_margins = np.zeros_like(labels)
        """⟨Xᵢ, Σ βⱼXⱼ⟩ + a, for the latest β."""

    def improve(self, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """β (n, n_bits) and the offsets, given `shift`, each example's ⟨Xᵢ, Z⟩."""
        for _ in range(_ADMM_STEPS_PER_ROUND):
            aim = self._labels + shift + self._step * (self._bounded - self._excess)
            free = self._solve(aim)
            # The multiplier that makes Σβ zero is the primal problem's offset.
            offsets = free.sum(axis=0) / self._inverse_sums.sum()
            free -= self._inverse_sums * offsets
            moved = self._excess + self._bounded + _OVER_RELAXATION * (free - self._bounded)
            self._bounded = np.clip(moved, self._low, self._high)
            self._excess = moved - self._bounded
        # This follows from the system that was just solved, which saves a product.
        self.unshrunk_margins = aim - self._step * free
        return free, offsets
