"""Guesses at undoing what was done to a query: a crop, a caption, or filming it off a screen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import cv2
import numpy as np

from subspace_gui.indexes.describer import Describer, Description, Retouch, Variant
from subspace_gui.indexes.scenes.builtin import SceneBuiltin
from subspace_gui.indexes.scenes.index import describe_small, variants_of
from subspace_gui.media.pictures import THUMBNAIL_SIDE, crop, shrink, trim_bars

_SIXTH, _THIRD, _ELEVENTH = 1 / 6, 1 / 3, 1 / 11
# What was cut from the left, top, right and bottom, as shares of the original.
_USUAL_CROPS = (
    (_ELEVENTH,) * 4,
    (_SIXTH,) * 4,
    (_SIXTH, 0, _SIXTH, 0),
    (0, _SIXTH, 0, _SIXTH),
    *(tuple(_THIRD * (side == cut) for side in range(4)) for cut in range(4)),
    *(tuple(0.2 * (side in (x, y)) for side in range(4)) for x in (0, 2) for y in (1, 3)),
)
_CAPTION_HEIGHT = 0.2
# Enough of an excerpt's frames to tell which retouch suits it.
_TRIAL_FRAMES = 4
_SIDE = 240
_SLOPES = np.linspace(-0.3, 0.3, 41, dtype=np.float32)
_LINES = 20
_SHORTEST_SIDE = 0.3
# In grey levels. A stronger edge counts for no more, so that being unbroken is what matters.
_CLEAR_EDGE = 12
_LEAST_SUPPORT = 0.5
_MOST_SCREENS = 4
# The edge itself is frame or room.
_INSET = 0.015


def with_every_retouch(plain: Description) -> Description:
    """To find out which retouch helps. Of an excerpt, it keeps only a few frames."""
    if not plain.pictures:
        return plain
    kept = np.unique(np.linspace(0, len(plain.pictures) - 1, _TRIAL_FRAMES).astype(int))
    pictures = tuple(plain.pictures[n] for n in kept)
    trial = replace(
        plain, pictures=pictures, times=plain.times[kept] if plain.times is not None else None
    )
    return retouched(trial, [None, *_guesses(plain.describer, pictures[len(kept) // 2])])


def retouched(plain: Description, retouches: Sequence[Retouch | None]) -> Description:
    variants: list[Variant] = []
    for retouch in retouches if plain.pictures else ():
        pictures = map(retouch, plain.pictures) if retouch else plain.pictures
        vectors = np.array([describe_small(plain.describer, picture) for picture in pictures])
        if vectors.any(axis=1).all():
            variants += variants_of(plain.describer, vectors, plain.times, retouch)
    return replace(plain, variants=tuple(variants), is_retouched=True) if variants else plain


def _guesses(describer: Describer, picture: np.ndarray) -> list[Retouch]:
    if isinstance(describer, SceneBuiltin):
        edits = [partial(_uncrop, lost=lost) for lost in _USUAL_CROPS] + _uncaptions()
        return [*(partial(_without_bars, edit) for edit in edits), *screens(picture)]
    # A dark picture on a screen in a dark room has no outline to find.
    return screens(picture) + _zooms(0.75, 1) + _zooms(0.5, 1) + _zooms(0.6, 2)


def _without_bars(edit: Retouch, picture: np.ndarray) -> np.ndarray:
    return edit(trim_bars(shrink(picture, THUMBNAIL_SIDE)))


def _uncaptions() -> list[Retouch]:
    """For a bar over the bottom or top of the picture, and for one added below it."""
    above = partial(crop, box=np.array([0, 0, 1, 1 - _CAPTION_HEIGHT]))
    below = partial(crop, box=np.array([0, _CAPTION_HEIGHT, 1, 1 - _CAPTION_HEIGHT]))
    return [
        above,
        lambda picture: _uncrop(above(picture), (0, 0, 0, _CAPTION_HEIGHT)),
        lambda picture: _uncrop(below(picture), (0, _CAPTION_HEIGHT, 0, 0)),
    ]


def _zooms(size: float, steps: int) -> list[Retouch]:
    """Windows of `size` times the picture's sides, on a grid of `steps` by `steps`."""
    places = np.linspace(0, 1 - size, steps) if steps > 1 else [(1 - size) / 2]
    return [partial(crop, box=np.array([x, y, size, size])) for x in places for y in places]


def _uncrop(picture: np.ndarray, lost: tuple[float, ...]) -> np.ndarray:
    left, top, right, bottom = lost
    width, height = picture.shape[1] / (1 - left - right), picture.shape[0] / (1 - top - bottom)
    rows = (round(top * height), round(bottom * height))
    columns = (round(left * width), round(right * width))
    return cv2.copyMakeBorder(picture, *rows, *columns, cv2.BORDER_REFLECT)


def screens(picture: np.ndarray) -> list[Retouch]:
    """For each likely screen, a head-on view of what it shows."""
    small = shrink(picture, _SIDE).astype(np.float32)
    height, width = small.shape[:2]
    if min(height, width) < 32:
        return []
    (y0, dy, along_rows), (x0, dx, along_columns) = _lines(small), _lines(small.transpose(1, 0, 2))
    # Where each level line, y = y0 + dy * x, meets each upright one, x = x0 + dx * y.
    x = (x0 + dx * y0[:, None]) / (1 - dx * dy[:, None])
    y = y0[:, None] + dy[:, None] * x
    upto_x = np.take_along_axis(along_rows, x.round().astype(int).clip(0, width), axis=1)
    upto_y = np.take_along_axis(along_columns.T, y.round().astype(int).clip(0, height), axis=0)

    pairs = np.array(list(combinations(range(_LINES), 2)))
    (top, bottom), (left, right) = pairs.T[:, :, None], pairs.T[:, None, :]
    support = np.ones((len(pairs), len(pairs)))
    for sums, places, first, second, extent in (
        (upto_x, x, (top, left), (top, right), width),
        (upto_x, x, (bottom, left), (bottom, right), width),
        (upto_y, y, (top, left), (bottom, left), height),
        (upto_y, y, (top, right), (bottom, right), height),
    ):
        length = places[second] - places[first]
        is_long = length >= _SHORTEST_SIDE * extent
        support *= is_long * (sums[second] - sums[first]) / np.maximum(length, 1)

    # A bar or a table edge inside the picture closes an outline too, but a smaller one.
    areas = (x[bottom, right] - x[top, left]) * (y[bottom, right] - y[top, left])
    merit = (support >= _LEAST_SUPPORT**4) * support * np.abs(areas) ** 0.25
    found: list[np.ndarray] = []
    for best in np.argsort(-merit, axis=None)[:400]:
        rows, columns = pairs[list(divmod(best, len(pairs)))]
        corners = np.stack([x, y], axis=2)[rows[[0, 0, 1, 1]], columns[[0, 1, 1, 0]]]
        corners = (corners + 0.5) / (width, height)
        is_new = all(np.abs(corners - other).max() > 0.08 for other in found)
        if is_new and merit.flat[best] > 0:
            found.append(corners)
            if len(found) == _MOST_SCREENS:
                break
    return [partial(_rectify, corners=corners) for corners in found]


def _lines(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best near-level edges, top first: where each starts, its slope, and its running
    strength from left to right."""
    across, along = (
        np.abs(cv2.Sobel(picture, -1, *order, scale=1 / 4)).max(axis=2)
        for order in ((0, 1), (1, 0))
    )
    edges = np.clip((across - along) / _CLEAR_EDGE, 0, 1)
    height, width = edges.shape
    middle, flags = width / 2, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shears = (np.array([[1, 0, 0], [slope, 1, -slope * middle]]) for slope in _SLOPES)
    sheared = np.array([cv2.warpAffine(edges, s, (width, height), flags=flags) for s in shears])
    running = np.pad(sheared.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    reach = round(0.42 * width)
    merit = (running[..., reach:] - running[..., :-reach]).max(axis=2)
    chosen = []
    for _ in range(_LINES):
        slope, row = np.unravel_index(merit.argmax(), merit.shape)
        chosen.append((row, slope))
        # Lines that cross this one near the middle of its strong stretch are the same edge.
        strong = (running[slope, row, reach:] - running[slope, row, :-reach]).argmax() + reach / 2
        apart = np.arange(height) - row + (_SLOPES[:, None] - _SLOPES[slope]) * (strong - middle)
        merit[np.abs(apart) <= 3] = -1
    rows, slopes = np.array(sorted(chosen)).T
    return rows - _SLOPES[slopes] * middle, _SLOPES[slopes], running[slopes, rows]


def _rectify(picture: np.ndarray, corners: np.ndarray) -> np.ndarray:
    inner = corners + 2 * _INSET * (corners.mean(axis=0) - corners)
    points = (inner * picture.shape[1::-1] - 0.5).astype(np.float32)
    width, height = (max(8, round(float(np.linalg.norm(points[0] - points[n])))) for n in (1, 3))
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    warp = cv2.getPerspectiveTransform(points, upright)
    return cv2.warpPerspective(picture, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
