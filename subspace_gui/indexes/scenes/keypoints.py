"""Keypoints: spots that are found again after a picture is cropped, scaled, turned or graded.

They are Lowe's (SIFT: extrema of differences of Gaussians, described by histograms of gradients).
OpenCV's own takes six times as long, since it doubles the picture and describes every spot.
Libraries store their codes, so any change to what is computed here needs a migration.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import cv2
import numpy as np

from subspace_gui.core.records import KEYPOINT
from subspace_gui.core.subspace import unit_rows
from subspace_gui.media.pictures import THUMBNAIL_SIDE, shrink

N_BITS = 80
PROJECTION_FILE = "keypoint-projection.npy"

_LEVELS_PER_OCTAVE = 2
_FIRST_SIGMA = 1.4
_SMALLEST_OCTAVE = 14
_LARGEST_ENLARGEMENT = 3
# In grey levels. Anything fainter is rounding.
_FAINTEST = 0.25
# A spot that is more than this much longer than it is wide slides along its edge.
_MOST_ELONGATED = 12
_GRID = 5
_PATCH = 12
_PATCH_SIGMAS = 13
_CELLS, _DIRECTIONS, _ANGLE_BINS = 4, 8, 24
_SIZE_STEPS = 24
"""For each doubling, in a stored keypoint."""


@dataclass(frozen=True)
class Keypoints:
    """Places are complex numbers, x + iy, in units of the picture's longer side."""

    places: np.ndarray
    frames: np.ndarray
    """Each one's size and direction, as the length and angle of a complex number."""
    vectors: np.ndarray
    """(n, N_BITS), of length 1. Their signs are the codes."""

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Keypoints":
        return Keypoints(self.places[chosen], self.frames[chosen], self.vectors[chosen])

    def mirrored(self) -> "Keypoints":
        """Those of the picture flipped about its top edge."""
        return Keypoints(self.places.conj(), self.frames.conj(), self.vectors * _projection()[-1])

    def records(self, moment: float = 0) -> np.ndarray:
        """As a library stores them. `moment` is how far into its piece the frame is, 0 to 1."""
        records = np.zeros(len(self), KEYPOINT)
        records["code"] = np.packbits(self.vectors > 0, axis=1)
        records["x"], records["y"] = self.places.real * 256, self.places.imag * 256
        records["size"] = np.clip(np.round(-_SIZE_STEPS * np.log2(np.abs(self.frames))), 0, 255)
        records["angle"] = np.round(np.angle(self.frames) * 128 / np.pi) % 256
        records["moment"] = round(255 * moment)
        return records

    @classmethod
    def of_records(cls, records: np.ndarray) -> Self:
        places = (records["x"] + 0.5 + 1j * (records["y"] + 0.5)) / 256
        signs = np.unpackbits(records["code"], axis=1).astype(np.float32) * 2 - 1
        return cls(places, frames_of(records["size"], records["angle"]), signs / N_BITS**0.5)


def frames_of(sizes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """From the bytes that are stored."""
    return np.exp(sizes * (-np.log(2) / _SIZE_STEPS) + angles * (1j * np.pi / 128))


def find_keypoints(
    picture: np.ndarray, count: int, side: int = THUMBNAIL_SIDE, where: np.ndarray | None = None
) -> Keypoints:
    """The best first. `side` sets the finest detail that is seen. `where` is a mask of any size."""
    places, frames, histograms = find_spots(picture, count, side, where)
    weights, offsets = _projection()[:-2], _projection()[-2]
    return Keypoints(places, frames, unit_rows(histograms @ weights - offsets))


def find_spots(
    picture: np.ndarray, count: int, side: int, where: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their places, frames and histograms of gradients."""
    grey: np.ndarray = shrink(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), side).astype(np.float32)
    if (zoom := min(side / max(grey.shape), _LARGEST_ENLARGEMENT)) > 1.2:
        size = np.round(zoom * np.array(grey.shape[::-1])).astype(int)
        grey = cv2.resize(grey, tuple(size), interpolation=cv2.INTER_CUBIC)
    octaves, spots = _extrema(grey)
    if where is not None:
        rows, columns = (spots[:, 1::-1] * where.shape / grey.shape).astype(int).T
        spots = spots[where[rows, columns]]
    spots = spots[_spread(spots, grey.shape)[:count]]
    places, sizes = spots[:, 0] + 1j * spots[:, 1], spots[:, 2]
    if not len(spots):
        return places, places, np.empty((0, _CELLS**2 * _DIRECTIONS), np.float32)
    numbers = spots[:, 4].astype(int)
    frames = sizes * _directions(*_gradients(octaves, numbers, places, sizes / 1.6))
    histograms = _histograms(*_gradients(octaves, numbers, places, frames))
    return (places + 0.5 + 0.5j) / max(grey.shape), frames / max(grey.shape), histograms


def _extrema(grey: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """A smoothed picture for each octave, and rows of x, y, sigma, strength and octave."""
    sigmas = _FIRST_SIGMA * 2 ** (np.arange(_LEVELS_PER_OCTAVE + 3) / _LEVELS_PER_OCTAVE)
    octaves: list[np.ndarray] = []
    spots = [np.empty((0, 5))]
    level = cv2.GaussianBlur(grey, (0, 0), (_FIRST_SIGMA**2 - 0.25) ** 0.5)
    while min(level.shape) >= _SMALLEST_OCTAVE:
        levels = np.empty((len(sigmas), *level.shape), np.float32)
        levels[0] = level
        for n, step in enumerate(np.sqrt(np.diff(sigmas**2))):
            cv2.GaussianBlur(levels[n], (2 * round(2.6 * step) + 1,) * 2, step, levels[n + 1])
        x, y, depth, strength = _peaks(np.abs(levels[1:] - levels[:-1]))
        size, number = _FIRST_SIGMA * 2 ** (depth / _LEVELS_PER_OCTAVE), len(octaves)
        scaled = np.array([x, y, size]) * 2**number
        spots.append(np.column_stack([*scaled, strength, np.full(len(x), number)]))
        octaves.append(levels[1])
        level = levels[_LEVELS_PER_OCTAVE, ::2, ::2]
    return octaves, np.concatenate(spots)


def _peaks(contrast: np.ndarray) -> tuple[np.ndarray, ...]:
    """The x, y and level of each local maximum of (levels, height, width), and its strength."""
    _, height, width = contrast.shape
    stacked, flat, area = contrast.reshape(-1, width), contrast.ravel(), height * width
    around = cv2.dilate(stacked, np.ones((3, 3), np.uint8)).ravel()
    at = np.flatnonzero(flat[area:-area] == around[area:-area]) + area
    at = at[flat[at] > np.maximum(np.maximum(around[at - area], around[at + area]), _FAINTEST)]
    x, y = at % width, at // width % height
    at = at[(x > 1) & (x < width - 2) & (y > 1) & (y < height - 2)]
    steps = np.array([[1], [width], [area]])
    before, peak, after = flat[at - steps], flat[at], flat[at + steps]
    bends = 2 * peak - before - after + 1e-6
    twist = (
        flat[at + width + 1] + flat[at - width - 1] - flat[at + width - 1] - flat[at - width + 1]
    )
    roundness = (bends[0] * bends[1] - (twist / 4) ** 2) / (bends[0] + bends[1]) ** 2
    exact = np.array([at % width, at // width % height, at // area]) + (after - before) / bends / 2
    is_round = roundness > _MOST_ELONGATED / (_MOST_ELONGATED + 1) ** 2
    return *exact[:, is_round], (peak * np.sqrt(np.abs(roundness)))[is_round]


def _spread(spots: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An order in which every part of the picture, at every scale, soon has its turn.

    The strongest alone would all lie on a caption, and none in the part that a crop keeps.
    """
    x, y, size, strength, octave = spots.T
    across = np.maximum(_GRID / 1.5**octave, 1) / np.sqrt(shape[0] * shape[1])
    cells = (octave * 1000 + np.floor(x * across)) * 1000 + np.floor(y * across)
    order = np.lexsort((-strength, cells))
    ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return order[np.argsort(-((strength * size)[order] ** 0.5) / (ranks + 1), kind="stable")]


def _gradients(
    octaves: list[np.ndarray], numbers: np.ndarray, places: np.ndarray, frames: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Their lengths, and angles in turns, over a patch around each spot: (n, _PATCH²) each."""
    line = (np.arange(_PATCH + 1) / _PATCH - 0.5) * _PATCH_SIGMAS
    grid = (line + 1j * line[:, None]).ravel().astype(np.complex64)
    at = (np.array([places, frames]) / 2**numbers).astype(np.complex64)
    points = (at[0, :, None] + at[1, :, None] * grid).view(np.float32).reshape(len(places), -1, 2)
    patches = np.empty(points.shape[:2], np.float32)
    for number in set(numbers.tolist()):
        own = numbers == number
        patches[own] = cv2.remap(
            octaves[number], points[own], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
    patches = patches.reshape(-1, _PATCH + 1, _PATCH + 1)
    falling = (patches[:, 1:, 1:] - patches[:, :-1, :-1]).reshape(len(places), -1)
    rising = (patches[:, :-1, 1:] - patches[:, 1:, :-1]).reshape(len(places), -1)
    lengths, angles = cv2.cartToPolar(falling + rising, falling - rising)
    return lengths, angles / np.float32(2 * np.pi)


def _directions(lengths: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """The commonest in each patch, as complex numbers of length 1."""
    rows, fine = np.arange(len(lengths))[:, None], 3 * _ANGLE_BINS
    bins = (turns * fine).astype(int) % fine + rows * fine
    counts = np.bincount(bins.ravel(), (lengths * _tables()[0]).ravel(), len(rows) * fine)
    best = (counts.reshape(-1, fine) @ _tables()[1]).argmax(axis=1)
    return np.exp(2j * np.pi * (best + 0.5) / fine)


def _histograms(lengths: np.ndarray, turns: np.ndarray) -> np.ndarray:
    steps = (turns * 256).astype(np.int32).astype(np.uint8)
    shares = _tables()[2].take(steps, axis=0)
    pooled = (_tables()[3] * np.sqrt(lengths)[:, None, :]) @ shares
    return unit_rows(np.sqrt(pooled.reshape(len(lengths), -1)))


def mirror_order() -> np.ndarray:
    """Where each number of a histogram goes when its patch is mirrored."""
    positions = np.arange(_CELLS**2 * _DIRECTIONS).reshape(_CELLS, _CELLS, _DIRECTIONS)
    return positions[::-1, :, -np.arange(_DIRECTIONS)].ravel()


@cache
def _tables() -> list[np.ndarray]:
    """A window over a patch; smoothing over angles; angles' shares in directions; and pooling."""

    def apart(count: int, others: int, shift: float) -> np.ndarray:
        turns = (np.arange(count)[:, None] + shift) / count - np.arange(others) / others
        return np.abs(turns - np.round(turns))

    line = (np.arange(_PATCH) + 0.5) / _PATCH - 0.5
    bell = np.exp(-0.5 * (line / 0.22) ** 2)
    centres = (np.arange(_CELLS)[:, None] + 0.5) / _CELLS - 0.5
    pooling = np.maximum(1 - np.abs(line - centres) * _CELLS, 0)
    tables = (
        np.outer(bell, bell).ravel(),
        np.exp(-0.5 * (apart(3 * _ANGLE_BINS, 3 * _ANGLE_BINS, 0) * _ANGLE_BINS / 1.2) ** 2),
        np.maximum(1 - apart(256, _DIRECTIONS, 0.5) * _DIRECTIONS, 0),
        np.kron(pooling, pooling),
    )
    return [table.astype(np.float32) for table in tables]


@cache
def _projection() -> np.ndarray:
    """Weights, then a row of offsets, then each bit's sign under mirroring.

    `scripts/keypoint_projection.py` made it.
    """
    with (files("subspace_gui.resources") / PROJECTION_FILE).open("rb") as file:
        return np.load(file).astype(np.float32)
