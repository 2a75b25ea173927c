"""Learn the projection from a keypoint's histograms to its bits, from a folder of any photos.

Run: python scripts/keypoint_projection.py FOLDER

It keeps the directions in which different spots differ most and edited copies of one spot differ
least (linear discriminant analysis). Each bit either stays or flips when a spot is mirrored.
Libraries hold codes that were made with the present file, so a new one needs a migration.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.linalg import eigh, orth

from subspace_gui import resources
from subspace_gui.indexes.scenes.keypoints import N_BITS, PROJECTION_FILE, find_spots, mirror_order

CELL_BITS = 16
DIRECTIONS = 24


def matching_histograms(picture, rng):
    """Those of the same spots, in a picture and in an edited copy."""
    side = max(picture.shape)
    factor = rng.uniform(0.6, 1.3) * np.exp(1j * rng.uniform(-0.5, 0.5))
    centre = complex(*picture.shape[1::-1]) / 2
    shift = centre - factor * centre
    matrix = np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )
    matrix[:, :2] += rng.normal(0, 0.03, (2, 2))
    copy = cv2.warpAffine(picture, matrix, picture.shape[1::-1])
    copy = np.uint8(255 * (copy / 255) ** np.exp(rng.uniform(-0.6, 0.6, 3)))
    copy = cv2.imdecode(cv2.imencode(".jpg", copy, [1, int(rng.integers(15, 80))])[1], 1)
    (places, frames, own), (others, their_frames, theirs) = (
        find_spots(each, count, 288) for each, count in ((picture, 200), (copy, 500))
    )
    moved = [1, 1j] @ matrix @ [places.real, places.imag, np.full(len(places), 1 / side)]
    is_near = np.abs(moved[:, None] - others) < np.abs(their_frames)
    is_alike = np.abs(np.log(their_frames / (factor * frames[:, None]))) < 0.4
    first, second = np.nonzero(is_near & is_alike)
    return own[first], theirs[second]


def learn(own, theirs, rng):
    same = np.eye(own.shape[1])
    mirror = same[mirror_order()]
    mean = (own.mean(axis=0) + own.mean(axis=0) @ mirror) / 2
    cells, signatures = [], []
    for sign in (1, -1):
        basis = orth(same + sign * mirror)
        spread, noise = (np.cov(rows @ basis, rowvar=False) for rows in (own, own - theirs))
        ratios, axes = eigh(
            spread, noise + 0.05 * np.trace(noise) / len(noise) * np.eye(len(noise))
        )
        ratios, axes = ratios[::-1][:DIRECTIONS], (basis @ axes)[:, ::-1][:, :DIRECTIONS]
        axes = axes / np.sqrt(ratios)
        cells += [(ratio, axis, sign) for ratio, axis in zip(ratios, axes.T, strict=True)]
        turn = orth(rng.normal(size=((N_BITS - CELL_BITS) // 2, DIRECTIONS)))
        mixed = (axes * (ratios / ratios.mean()) ** 0.15) @ turn.T
        signatures += [(0, axis / np.std(own @ axis), sign) for axis in mixed.T]
    # The steadiest bits come first, because they choose the list that a keypoint is filed in.
    _, axes, signs = zip(
        *sorted(cells, key=lambda cell: -cell[0])[:CELL_BITS], *signatures, strict=True
    )
    weights = np.array(axes).T
    return np.vstack([weights, mean @ weights, signs])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    pairs = [
        matching_histograms(cv2.imread(path), rng) for path in sorted(Path(sys.argv[1]).iterdir())
    ]
    table = learn(*map(np.concatenate, zip(*pairs, strict=True)), rng)
    np.save(Path(resources.__file__).with_name(PROJECTION_FILE), table.astype(np.float16))
