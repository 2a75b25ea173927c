"""Sliding and scaling a picture over stored layouts, to recognise a cropped or shifted copy.

Layouts are compared by the steps between neighbouring cells. Smooth shading makes unrelated
pictures correlate, and steps leave it out; rooting them keeps a caption from outweighing the rest.
"""

from functools import cache

import cv2
import numpy as np

from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.describer import Describer
from subspace_gui.indexes.scenes.builtin import CELLS, COLOURS, LAYOUT, SceneBuiltin
from subspace_gui.media.pictures import THUMBNAIL_SIDE, shrink, trim_bars

_PIXELS = 64
# The picture's extent along one axis, as a share of the stored one's.
_SIZES = (0.5, 0.58, 0.667, 0.74, 0.816, 0.9, 1.0, 1.12, 1.25)
_LARGEST_STRETCH = 1.55
_LARGEST_PAN = 3 / CELLS
_UNCAPTIONED = ((0, 0.75), (0.25, 1))
# With fewer steps to compare, chance agreement is greater; this many count as pure noise.
_DOUBT = 24
# Aligned correlations, and the similarities that they stand for. Unrelated pictures seldom
# pass the second.
_COPY_SCALE = ((0.45, 0.58, 0.67, 1.0), (0.0, 0.6, 0.8, 1.0))
# How much of a difference in colours is taken off the correlation.
_COLOUR_DOUBT = 0.3


def copy_scores(describer: Describer, picture: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Which of `vectors` the picture is an edited copy of, as similarities. 0 if none can tell."""
    if not isinstance(describer, SceneBuiltin):
        return np.zeros(len(vectors), np.float32)
    grey = cv2.cvtColor(content := trim_bars(shrink(picture, THUMBNAIL_SIDE)), cv2.COLOR_BGR2GRAY)
    layouts = vectors[:, LAYOUT].reshape(-1, CELLS, CELLS)
    agreement = unit_rows(vectors[:, COLOURS]) @ unit_rows(describer.describe(content)[COLOURS])
    evidence = aligned_correlations(grey, layouts) - _COLOUR_DOUBT * (1 - agreement)
    return np.interp(evidence, *_COPY_SCALE)


def aligned_correlations(grey: np.ndarray, layouts: np.ndarray) -> np.ndarray:
    """For each of `layouts` (n, CELLS, CELLS), how well the picture fits it at its best placing."""
    small = cv2.resize(grey, (_PIXELS, _PIXELS), interpolation=cv2.INTER_AREA).astype(np.float32)
    stored = _steps(layouts)
    pooling, rows, columns, masks = _placings()
    energies = np.sqrt(masks @ np.square(stored).T + 1e-9)
    trust = np.sqrt(1 - _DOUBT / masks.sum(axis=1, keepdims=True))
    best = np.zeros(len(layouts), np.float32)
    for side in (small, small[:, ::-1]):
        flat = pooling.reshape(-1, _PIXELS)
        placed = (flat @ side @ flat.T).reshape(len(pooling), CELLS, len(pooling), CELLS)
        templates = unit_rows(_steps(placed[rows, :, columns]) * masks) * trust
        best = np.maximum(best, (templates @ stored.T / energies).max(axis=0))
    return best


def _steps(layouts: np.ndarray) -> np.ndarray:
    steps = np.hstack([np.diff(layouts, axis=axis).reshape(len(layouts), -1) for axis in (1, 2)])
    return np.copysign(np.sqrt(np.abs(steps)), steps)


@cache
def _placings() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """How pixels pool into cells for each span along an axis; the pairs of spans to try, for rows
    and for columns; and for each pair, which steps the picture covers."""
    spans: list[tuple[float, ...]] = []
    for size in _SIZES:
        low, high = (-_LARGEST_PAN, _LARGEST_PAN) if size == 1 else sorted((0, 1 - size))
        count = 2 * int(np.ceil((high - low) * CELLS / 2)) + 1
        spans += [(start, size, 0, 1) for start in np.linspace(low, high, count)]
    # The same again without the rows that a caption covers. The larger sizes undo bars under it.
    spans += [((1 - size) / 2, size, *shown) for size in (1, 1.12, 1.33) for shown in _UNCAPTIONED]
    starts, sizes, firsts, lasts = np.array(spans).T
    shares = np.clip(np.linspace(0, 1, _PIXELS + 1), firsts[:, None], lasts[:, None])
    pixel_edges = CELLS * (starts[:, None] + sizes[:, None] * shares)
    within = np.clip(pixel_edges[:, None] - np.arange(CELLS)[:, None], 0, 1)
    overlaps = np.diff(within, axis=2)
    coverage = overlaps.sum(axis=2)
    pooling = overlaps / np.maximum(coverage, 1e-9)[..., None]

    stretch = sizes[:, None] / sizes
    is_whole = lasts - firsts == 1
    plausible = np.maximum(stretch, 1 / stretch) <= _LARGEST_STRETCH
    rows, columns = np.nonzero(plausible & is_whole & (is_whole[:, None] | (sizes >= 1)))
    covered = (coverage[rows, :, None] > 0.7) & (coverage[columns, None] > 0.7)
    pairs = covered[:, 1:] & covered[:, :-1], covered[:, :, 1:] & covered[:, :, :-1]
    masks = np.hstack([pair.reshape(len(rows), -1) for pair in pairs])
    return pooling.astype(np.float32), rows, columns, masks.astype(np.float32)
