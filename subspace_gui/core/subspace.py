"""Weighted PCA subspaces and their similarity.

A subspace is stored as its *axes*: an array (dimension, n_features) whose rows are orthogonal
directions, each scaled by a weight, with `sum(weights**4) == 1`. The similarity of two subspaces
is `‖A @ B.T‖²`. With equal weights that is Eq. 6 of the HSS paper: the squared cosines of the
principal angles, summed and divided by √(pq).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from subspace_gui.core.rows import dots, rows_in, starts_of

MAX_DIMENSION = 9

# Vectors are stored as float16, so a direction this much weaker than the first is rounding noise.
_NOISE_FLOOR = 2e-3
# Bounds the (rows, rows) product that `similarities` holds at once, to 32 MB.
_PRODUCT_SIZE = 8_000_000


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale along the last axis to length 1, as float32. Zero vectors stay zero."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(dots(vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, 1e-20)


def fit_subspace(
    vectors: np.ndarray,
    max_dimension: int = MAX_DIMENSION,
    weight_power: float = 1.0,
    weakest: float = _NOISE_FLOOR,
) -> np.ndarray:
    """The axes of `vectors` (n, n_features), weighted by singular value ** `weight_power`.

    The mean is not removed: it is all that a single picture or a still shot has. Directions
    whose singular value is under `weakest` times the first are dropped.
    """
    if not np.any(vectors):
        raise ValueError("A subspace needs at least one vector that is not zero.")
    if len(vectors) == 1:
        return unit_rows(vectors)
    # OpenCV subtracts the data's own mean unless it is given one.
    origin = np.zeros((1, vectors.shape[1]))
    _, directions, energies = cv2.PCACompute2(
        vectors.astype(np.float64), origin, maxComponents=max_dimension
    )
    strengths = np.sqrt(np.maximum(energies.ravel(), 0))
    kept = strengths > weakest * strengths[0]
    weights = strengths[kept] ** weight_power
    weights /= np.sum(weights**4) ** 0.25
    # PCA's signs are arbitrary. Methods made for vectors need the first axis to point their way.
    weights *= np.where(directions[kept] @ vectors.sum(axis=0) < 0, -1, 1)
    return (directions[kept] * weights[:, None]).astype(np.float32)


def principal_angles(axes_a: np.ndarray, axes_b: np.ndarray) -> np.ndarray:
    """The angles between two subspaces in radians, smallest first. Weights play no part."""
    cosines = np.linalg.svd(unit_rows(axes_a) @ unit_rows(axes_b).T, compute_uv=False)
    return np.arccos(np.clip(cosines, 0, 1))


@dataclass(frozen=True)
class Subspaces:
    """Subspaces of any dimensions in one array, so that one matrix product compares them all."""

    axes: np.ndarray
    """(sum of dimensions, n_features), float32."""
    dimensions: np.ndarray
    """(n,): how many consecutive rows of `axes` each subspace has."""

    @classmethod
    def of(cls, subspaces: Sequence[np.ndarray]) -> Self:
        dimensions = np.array([len(axes) for axes in subspaces])
        return cls(np.concatenate(subspaces, dtype=np.float32), dimensions)

    @classmethod
    def of_lines(cls, vectors: np.ndarray) -> Self:
        """One 1-d subspace for each vector."""
        return cls(unit_rows(vectors), np.ones(len(vectors), int))

    @classmethod
    def joined(cls, parts: Sequence["Subspaces"]) -> Self:
        axes = np.concatenate([part.axes for part in parts])
        return cls(axes, np.concatenate([part.dimensions for part in parts]))

    def __len__(self) -> int:
        return len(self.dimensions)

    def __add__(self, other: Self) -> Self:
        return self.joined([self, other])

    @property
    def starts(self) -> np.ndarray:
        return starts_of(self.dimensions)

    def split(self) -> list[np.ndarray]:
        return np.split(self.axes, self.starts[1:])

    def take(self, positions: np.ndarray) -> Self:
        dimensions = self.dimensions[positions]
        return type(self)(self.axes[rows_in(self.starts[positions], dimensions)], dimensions)

    def batches(self, size: int) -> list[Self]:
        """Consecutive runs of at most `size` subspaces, as views."""
        edges = np.append(self.starts[::size], len(self.axes))
        return [
            type(self)(self.axes[begin:end], self.dimensions[n * size : (n + 1) * size])
            for n, (begin, end) in enumerate(pairwise(edges))
        ]

    def sum_by_subspace(self, per_axis: np.ndarray, axis: int = 0) -> np.ndarray:
        """Add up the values that belong to each subspace's axes."""
        if len(self.axes) == len(self):
            return per_axis
        return np.add.reduceat(per_axis, self.starts, axis=axis)


def similarities(rows: Subspaces, columns: Subspaces) -> np.ndarray:
    """(len(rows), len(columns)): 1 for equal subspaces, 0 for orthogonal ones."""
    batch_size = max(1, _PRODUCT_SIZE // (len(columns.axes) * int(rows.dimensions.max())))
    blocks = []
    for batch in rows.batches(batch_size):
        products = batch.axes @ columns.axes.T
        np.square(products, out=products)
        blocks.append(batch.sum_by_subspace(columns.sum_by_subspace(products, axis=1)))
    return np.concatenate(blocks)
