"""Decompositions that converge for every finite matrix.

NumPy uses LAPACK's divide-and-conquer routines, which are the fastest but now and then give up on
a matrix with many equal eigenvalues, as a small library has. QR iteration is slower and does not.
"""

import numpy as np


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
