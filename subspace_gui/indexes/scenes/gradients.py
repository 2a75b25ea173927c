"""Maps of which way a picture's edges run, and a describer of small grey pictures by them."""

from functools import cache

import cv2
import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.records import DescriberId
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.describer import Describer

_SIDE = 28
_CELLS = 7
N_ORIENTATIONS = 8


class Gradients(Describer):
    id = DescriberId(SCENES, "gradients", 1, 392)
    set_weight_power = 0.0
    cut_cosine = 0.9

    def describe(self, picture: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        return unit_rows(orientation_maps(small, _CELLS, signed=True).ravel())


def orientation_maps(grey: np.ndarray, cells: int, *, signed: bool) -> np.ndarray:
    """Rooted edge strength (cells, cells, N_ORIENTATIONS) of a square float32 picture.

    Each edge is shared between neighbouring cells and orientations, so small shifts change little.
    """
    side = len(grey)
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    position = angle.ravel() * np.float32(N_ORIENTATIONS / np.pi / (2 if signed else 1))
    lower = position.astype(np.intp)
    upper_share = (position - lower.astype(np.float32)) * strength.ravel()
    maps = np.zeros(side * side * N_ORIENTATIONS, np.float32)
    pixels = np.arange(0, len(maps), N_ORIENTATIONS)
    maps[pixels + lower % N_ORIENTATIONS] = strength.ravel() - upper_share
    maps[pixels + (lower + 1) % N_ORIENTATIONS] = upper_share
    pooling = soft_bins(side, cells)
    by_row = (pooling @ maps.reshape(side, -1)).reshape(cells, side, N_ORIENTATIONS)
    return np.sqrt(np.maximum(pooling @ by_row, 0))


@cache
def soft_bins(n_values: int, n_bins: int) -> np.ndarray:
    """(n_bins, n_values): shares each value between the two bins whose centres are nearest."""
    positions = (np.arange(n_values) + 0.5) * n_bins / n_values - 0.5
    return np.maximum(0, 1 - np.abs(positions - np.arange(n_bins)[:, None])).astype(np.float32)
