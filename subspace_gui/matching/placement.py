"""Where a source lies in a query, and a first estimate of that from matching keypoints.

A placement is a 3×3 homography from the query's coordinates to the source's. Each picture's
longer side is one unit, so a placement holds at any resolution.
"""

from typing import NamedTuple

import numpy as np

from subspace_gui.indexes.scenes.keypoints import Keypoints

POOR_FIT = 3.0
"""A score that chance seldom reaches."""

_NEIGHBOURS = 2
_MOST_MATCHES = 120
# Cosines between keypoints: one that chance often reaches, and one that it hardly ever does.
_CHANCE, _CERTAIN = 0.42, 0.68
# How far a keypoint's size and direction may be off, as the size of a complex logarithm.
_FRAME_ERROR = 0.45
# How far its place may be off, in the source's units. A large keypoint is allowed more.
_PLACE_ERROR = 0.017


class Fit(NamedTuple):
    placement: np.ndarray
    support: np.ndarray
    """For each of the source's keypoints, how well it agrees, from 0 to 1."""

    @property
    def score(self) -> float:
        return float(self.support.sum())


def fit_keypoints(query: Keypoints, source: Keypoints, is_mirrored: bool) -> Fit | None:
    """The turn, scale and shift on which most matches agree. Each match proposes one."""
    if min(len(query), len(source)) < _NEIGHBOURS:
        return None
    query = query.mirrored() if is_mirrored else query
    theirs, ours, weights = _matches(source.vectors @ query.vectors.T)
    if not len(weights):
        return None
    here, there = query.places[ours], source.places[theirs]
    factors = (source.frames[theirs] / query.frames[ours]).astype(np.complex64)
    slack = _PLACE_ERROR + np.abs(source.frames[theirs]) / 2
    reach = (there - there[:, None]).astype(np.complex64)
    errors = np.abs(factors[:, None] * (here - here[:, None]).astype(np.complex64) - reach)
    agree = errors < slack + 0.25 * np.abs(reach)
    agree &= np.abs(factors / factors[:, None] - 1) < _FRAME_ERROR
    inliers = agree[(agree @ weights).argmax()]
    for widening in (3, 1.5, 1):
        factor, shift = _similarity(
            here[inliers], there[inliers], factors[inliers], weights[inliers]
        )
        inliers = np.abs(factor * here + shift - there) < widening * slack
        inliers &= np.abs(factors / factor - 1) < _FRAME_ERROR
        if not inliers.any():
            return None
    # Several keypoints on one spot, as at two scales, are one piece of evidence.
    crowding = (np.abs(reach[np.ix_(inliers, inliers)]) < _PLACE_ERROR / 2).sum(axis=1)
    support = np.bincount(theirs[inliers], weights[inliers] / crowding, len(source))
    rows = [factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]
    return Fit(np.array([*rows, [0, 0, 1]]) * [1, -1 if is_mirrored else 1, 1], support)


def _matches(cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and weights of the best few of each row."""
    rows, found = np.arange(len(cosines)), []
    for _ in range(_NEIGHBOURS):
        columns = cosines.argmax(axis=1)
        found.append((rows, columns, cosines[rows, columns]))
        cosines[rows, columns] = -1
    rows, columns, best = map(np.concatenate, zip(*found, strict=True))
    kept = np.argsort(-best)[: min(_MOST_MATCHES, np.count_nonzero(best > _CHANCE))]
    return rows[kept], columns[kept], np.minimum((best[kept] - _CHANCE) / (_CERTAIN - _CHANCE), 1)


def _similarity(
    here: np.ndarray, there: np.ndarray, factors: np.ndarray, weights: np.ndarray
) -> tuple[complex, complex]:
    """Least squares. The keypoints' own sizes and directions decide where they are few or close."""
    weights = weights / weights.sum()
    centre, their_centre, prior = weights @ here, weights @ there, 0.02**2
    factor = weights @ ((there - their_centre) * (here - centre).conj() + prior * factors)
    factor /= weights @ np.abs(here - centre) ** 2 + prior
    return factor, their_centre - factor * centre


def is_mirrored(placement: np.ndarray) -> bool:
    return bool(np.linalg.det(placement) < 0)


def extent_of(picture: np.ndarray) -> np.ndarray:
    """Its width and height, in units."""
    return np.array(picture.shape[1::-1]) / max(picture.shape[:2])


def filling(query_extent: np.ndarray, source_extent: np.ndarray) -> np.ndarray:
    """The placement of a source that fills the query."""
    return np.diag([*source_extent / query_extent, 1])


def corners_of(extent: np.ndarray) -> np.ndarray:
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * extent


def moved(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / np.maximum(projected[:, 2:], 1e-3)


def footprint(
    placement: np.ndarray, query_extent: np.ndarray, source_extent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The top left and bottom right of the source within the query."""
    corners = moved(corners_of(source_extent), np.linalg.inv(placement))
    low, high = np.clip([corners.min(axis=0), corners.max(axis=0)], 0, query_extent)
    return low, high


def scale_at(placement: np.ndarray, point: np.ndarray) -> float:
    """How many of the source's units one of the query's covers there."""
    depth = abs(placement[2] @ [*point, 1])
    return float(np.sqrt(abs(np.linalg.det(placement)) / max(depth, 1e-3) ** 3))


def plain_placements(
    placement: np.ndarray, query_extent: np.ndarray, source_extent: np.ndarray, pixel: float
) -> list[np.ndarray]:
    """The nearest that scaling, cropping, mirroring and quarter turns alone could have given.

    `pixel` is the size of one, in the source's units.
    """
    corners = moved(corners_of(query_extent), placement)
    is_high = corners > corners.mean(axis=0)
    if not (is_high.sum(axis=0) == 2).all():
        return []
    edges = np.array([(corners * side).sum(axis=0) / 2 for side in (~is_high, is_high)])
    own_edges, found = np.array([[0, 0], source_extent]), []
    for reach in (3 * pixel, 0.5 * pixel):
        low, high = np.where(np.abs(edges - own_edges) <= reach, own_edges, edges)
        outwards = np.array([own_edges[0] - low, high - own_edges[1]])
        if outwards.min() >= 0 or outwards.max() <= 0:
            points = np.column_stack([corners_of(query_extent), np.ones(4)])
            matrix = np.linalg.lstsq(points, np.where(is_high, high, low))[0].T
            found.append(np.vstack([matrix, [0, 0, 1]]))
    return found
