"""Guesses at undoing a crop, a caption, or the filming of a screen."""

from functools import partial

import cv2
import numpy as np

from subspace_gui.features.describer import Retouch
from subspace_gui.media.pictures import crop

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
_SMALLEST_SCREEN = 0.12
_MOST_SCREENS = 4


def uncrops() -> list[Retouch]:
    return [partial(_uncrop, lost=lost) for lost in _USUAL_CROPS]


def uncaptions() -> list[Retouch]:
    """For a bar over the bottom or top of the picture, and for one added below it."""
    above = partial(crop, box=np.array([0, 0, 1, 1 - _CAPTION_HEIGHT]))
    below = partial(crop, box=np.array([0, _CAPTION_HEIGHT, 1, 1 - _CAPTION_HEIGHT]))
    return [
        above,
        lambda picture: _uncrop(above(picture), (0, 0, 0, _CAPTION_HEIGHT)),
        lambda picture: _uncrop(below(picture), (0, _CAPTION_HEIGHT, 0, 0)),
    ]


def zooms(size: float, steps: int) -> list[Retouch]:
    """Windows of `size` times the picture's sides, on a grid of `steps` by `steps`."""
    places = np.linspace(0, 1 - size, steps) if steps > 1 else [(1 - size) / 2]
    return [partial(crop, box=np.array([x, y, size, size])) for x in places for y in places]


def screens(picture: np.ndarray) -> list[Retouch]:
    """For each large four-sided outline in the picture, a head-on view of what is inside."""
    smooth = cv2.GaussianBlur(picture, (0, 0), 1)
    grey = cv2.cvtColor(smooth, cv2.COLOR_BGR2GRAY)
    masks = [cv2.dilate(cv2.Canny(smooth, low, 3 * low), np.ones((2, 2))) for low in (20, 50)]
    masks += [cv2.compare(grey, np.full_like(grey, level), cv2.CMP_GT) for level in (30, 60, 100)]
    outlines = []
    for mask in masks:
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            hull = cv2.convexHull(contour)
            area = cv2.contourArea(hull)
            if _SMALLEST_SCREEN < area / grey.size < 0.9 and len(hull) >= 4:
                corners = cv2.approxPolyN(hull, 4).reshape(-1, 2).astype(np.float32)
                outlines.append((cv2.contourArea(contour) / cv2.contourArea(corners), corners))
    found: list[np.ndarray] = []
    for fullness, corners in sorted(outlines, key=lambda outline: -outline[0]):
        corners = _clockwise_from_top_left(corners)
        is_new = all(np.abs(corners - other).max() > 0.02 * max(grey.shape) for other in found)
        if fullness > 0.5 and is_new and len(corners) == 4:
            found.append(corners)
    return [partial(_rectify, corners=corners) for corners in found[:_MOST_SCREENS]]


def _uncrop(picture: np.ndarray, lost: tuple[float, ...]) -> np.ndarray:
    left, top, right, bottom = lost
    width, height = picture.shape[1] / (1 - left - right), picture.shape[0] / (1 - top - bottom)
    rows, columns = (
        (round(top * height), round(bottom * height)),
        (round(left * width), round(right * width)),
    )
    return cv2.copyMakeBorder(picture, *rows, *columns, cv2.BORDER_REFLECT)


def _clockwise_from_top_left(corners: np.ndarray) -> np.ndarray:
    x, y = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(y, x))]
    return np.roll(corners, -int(corners.sum(axis=1).argmin()), axis=0)


def _rectify(picture: np.ndarray, corners: np.ndarray) -> np.ndarray:
    width, height = (max(8, round(float(np.linalg.norm(corners[0] - corners[n])))) for n in (1, 3))
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    warp = cv2.getPerspectiveTransform(corners, upright)
    return cv2.warpPerspective(picture, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
