"""Guesses at undoing a crop, a caption or a frame around the picture."""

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


def _uncrop(picture: np.ndarray, lost: tuple[float, ...]) -> np.ndarray:
    left, top, right, bottom = lost
    width, height = picture.shape[1] / (1 - left - right), picture.shape[0] / (1 - top - bottom)
    rows, columns = (
        (round(top * height), round(bottom * height)),
        (round(left * width), round(right * width)),
    )
    return cv2.copyMakeBorder(picture, *rows, *columns, cv2.BORDER_REFLECT)
