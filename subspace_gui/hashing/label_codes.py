"""Codes for FSSH's labels: alike where the labels look alike, yet never too near each other.

Codes are real-valued here. The signs are the bits, and the sizes say how sure each bit is.
"""

import math

import numpy as np

from subspace_gui.hashing.linalg import leading_directions, svd

# At 1 the bits would repeat the few strongest directions, which tell only broad kinds apart.
# At 0 every direction would count alike, and so would noise.
_STRENGTH_POWER = 0.4
_ROTATION_STEPS = 30
# Two labels should differ in a fifth of their bits, within these bounds. At 3, a query with one
# wrong bit is still nearest to its own label.
_LEAST_DISTANCE, _MOST_DISTANCE = 3, 64
_MOST_SWEEPS = 30


def codes_from_means(means: np.ndarray, n_bits: int, rng: np.random.Generator) -> np.ndarray:
    """(n_labels, n_bits), by iterative quantisation (ITQ) of the labels' mean features.

    Each bit has half of the labels on either side.
    """
    centred = means - means.mean(axis=0)
    points = centred @ leading_directions(centred, min(n_bits, len(means) - 1))
    points /= np.maximum(np.linalg.norm(points, axis=0), 1e-12) ** (1 - _STRENGTH_POWER)
    # Labels with the very same features must still fall on different sides of some bits.
    points += rng.normal(scale=1e-4 * max(points.std(), 1e-12), size=points.shape)
    rotation = np.linalg.qr(rng.standard_normal((n_bits, points.shape[1])))[0].T
    for _ in range(_ROTATION_STEPS):
        left, _, right = svd(points.T @ np.sign(_halved(points @ rotation)))
        rotation = left @ right
    return _halved(points @ rotation)


def kept_apart(codes: np.ndarray, preferred: np.ndarray) -> np.ndarray:
    """The codes, with bits flipped wherever two are too near: first those least `preferred`."""
    n_labels, n_bits = codes.shape
    wanted = _affordable_distance(n_labels, n_bits)
    signs = np.where(codes > 0, 1, -1).astype(np.float32)
    for _ in range(_MOST_SWEEPS):
        before = signs.copy()
        # Every code is near itself, which does not count.
        near_counts = np.count_nonzero(signs @ signs.T > n_bits - 2 * wanted, axis=1) - 1
        crowded = np.flatnonzero(near_counts)
        for label in crowded[np.argsort(np.abs(preferred[crowded]).sum(axis=1))]:
            _move_away(signs, label, preferred[label], wanted)
        if np.array_equal(signs, before):
            break
    return signs * np.maximum(np.abs(codes), 1e-12)


def _move_away(signs: np.ndarray, label: int, preferred: np.ndarray, wanted: int) -> None:
    """Flip one row's bits in place, cheapest first, while that takes it away from the others."""

    def crowding(distances: np.ndarray) -> np.ndarray:
        shortfalls = np.maximum(wanted - distances, 0) ** 2
        # Sharing a code with one label is worse than being next to any number of them.
        return np.sum(np.where(distances == 0, shortfalls * len(own), shortfalls), axis=0)

    own = signs[label]
    distances = (len(own) - signs @ own) / 2
    distances[label] = np.inf
    # A label goes only part of the way at once, so that its neighbours share the move and neither
    # ends far from the labels that it resembles.
    for _ in range(math.ceil(wanted / 8)):
        near = np.flatnonzero(distances <= wanted)
        after_each_flip = distances[near, None] + signs[near] * own
        helpful = np.flatnonzero(crowding(after_each_flip) < crowding(distances[near]))
        if not len(helpful):
            return
        bit = helpful[np.argmin((preferred * own)[helpful])]
        distances += signs[:, bit] * own[bit]
        own[bit] *= -1


def _halved(values: np.ndarray) -> np.ndarray:
    """Shifted so that zero lies in the gap between each column's lower and upper half."""
    middle = len(values) // 2
    return values - np.sort(values, axis=0)[middle - 1 : middle + 1].mean(axis=0)


def _affordable_distance(n_labels: int, n_bits: int) -> int:
    """The labels may rule out half of all codes, so that each finds a free one close by."""
    for distance in range(min(max(n_bits // 5, _LEAST_DISTANCE), _MOST_DISTANCE), 1, -1):
        ruled_out = n_labels * sum(math.comb(n_bits, flips) for flips in range(distance))
        if 2 * ruled_out <= 2**n_bits:
            return distance
    return 1
