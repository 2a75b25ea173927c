"""Decompositions that converge for every finite matrix.

NumPy uses LAPACK's divide-and-conquer routines, which are the fastest but now and then give up on
a matrix with many equal eigenvalues, as a small library has. QR iteration is slower and does not.
"""

import numpy as np

_LARGEST_FULL_PCA = 1200
_POWER_ITERATIONS = 6


def eigh(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.linalg.eigh`, for one symmetric matrix or a stack of them."""
    try:
        return np.linalg.eigh(matrices)
    except np.linalg.LinAlgError:
        from scipy import linalg

        return linalg.eigh(matrices, driver="ev")


def svd(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `np.linalg.svd` with `full_matrices=False`, for one matrix or a stack of them."""
    try:
        return np.linalg.svd(matrices, full_matrices=False)
    except np.linalg.LinAlgError:
        from scipy import linalg

        return linalg.svd(matrices, full_matrices=False, lapack_driver="gesvd")


def leading_directions(rows: np.ndarray, count: int) -> np.ndarray:
    """(n_features, at most `count`): the orthonormal directions that hold most of their energy."""
    count = min(count, *rows.shape)
    if min(rows.shape) > max(_LARGEST_FULL_PCA, 8 * count):
        # Power iterations on twice as many directions find those among which to look.
        span = np.random.default_rng(0).standard_normal((rows.shape[1], 2 * count), np.float32)
        for _ in range(_POWER_ITERATIONS):
            span = np.linalg.qr(rows.T @ (rows @ span))[0]
        return span @ leading_directions(rows @ span, count)
    if rows.shape[1] > len(rows):
        # The smaller of the two Gram matrices has the same eigenvalues.
        mixtures = eigh(rows @ rows.T)[1][:, : -count - 1 : -1]
        return np.ascontiguousarray(np.linalg.qr(rows.T @ mixtures)[0])
    return np.ascontiguousarray(eigh(rows.T @ rows)[1][:, -count:])
