"""HSS's first step: binary codes whose inner products follow the affinity (Eqs. 10 to 17)."""

import numpy as np

from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import unit_rows
from subspace_gui.core.threads import one_blas_thread
from subspace_gui.hashing.linalg import eigh

# Items whose affinities differ from the mean by less than this are copies, up to rounding.
_IDENTICAL = 1e-5


def centred_target(affinity: np.ndarray) -> np.ndarray:
    """The affinity, double-centred and scaled to a unit diagonal.

    It replaces the paper's `2S - 1`, which asks for one code for everything when all
    similarities are high, and for the impossible when all are low.
    """
    means = affinity.mean(axis=0, dtype=np.float64)
    centred = affinity - means - means[:, None] + means.mean()
    spread = np.diag(centred)
    if spread.max() < _IDENTICAL:
        raise CannotTrain("All items are identical, so no code can tell them apart.")
    scale = np.sqrt(np.maximum(spread, _IDENTICAL))
    return (centred / scale / scale[:, None]).astype(np.float32)


def flattened(target: np.ndarray, rank: int) -> np.ndarray:
    """The target with the square roots of its `rank` largest eigenvalues, and a unit diagonal.

    A direction gets bits in proportion to its eigenvalue. A long code would spend most of them on
    repeating the few strongest, when it is the weaker ones that tell neighbours apart.
    """
    values, vectors = eigh(target)
    points = unit_rows(vectors[:, -rank:] * np.maximum(values[-rank:], 0) ** 0.25)
    return points @ points.T


def learn_codes(target: np.ndarray, n_bits: int, rng: np.random.Generator) -> Task[np.ndarray]:
    """Codes (n, n_bits) of ±1 that make `codes @ codes.T` close to `n_bits * target`.

    Each bit is the leading eigenvector of what the earlier bits left over, cut at its median.
    """
    # Imported here because searching never needs SciPy, and it is slow to load.
    from scipy.linalg.blas import sger
    from scipy.sparse.linalg import eigsh

    n_items = len(target)
    residual = n_bits * target
    initial_loss = float(np.vdot(residual, residual))
    codes = np.empty((n_items, n_bits), np.float32)
    # These products are too small to share: threads would mostly wait for each other.
    with one_blas_thread():
        for bit in range(n_bits):
            start = rng.standard_normal(n_items, np.float32)
            # Only the signs are kept, so a rough eigenvector is as good as a precise one.
            # ARPACK draws new vectors when copies leave it too few directions, so it needs a seed.
            leading = eigsh(residual, k=1, which="LA", v0=start, tol=1e-2, rng=bit)[1][:, 0]
            codes[:, bit] = signs = _cut_at_median(leading)
            # This subtracts the bit's outer product in place.
            residual = sger(-1, signs, signs, a=residual.T, overwrite_a=True).T
            loss = float(np.vdot(residual, residual)) / initial_loss
            yield Progress("Learning codes", bit + 1, n_bits, loss)
    return codes


def _cut_at_median(values: np.ndarray) -> np.ndarray:
    median = np.median(values)
    # Where most items are copies, the median can be the largest value.
    above = values > median if values.max() > median else values >= median
    return np.where(above, 1, -1)
