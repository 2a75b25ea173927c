"""Letterbox bars and blank frames, which must neither cause nor prevent a match."""

import cv2
import numpy as np

_TOLERANCE = 10
# A logo or compression ringing may stray into a bar.
_STRAY_SHARE = 0.02
_SMALLEST_CONTENT = 0.15
# In grey levels, once noise has been averaged out.
_FLAT = 1.0


def is_flat(picture: np.ndarray) -> bool:
    """Whether it is black, blank or only noise."""
    coarse = cv2.resize(picture, (16, 16), interpolation=cv2.INTER_AREA)
    return bool(cv2.meanStdDev(coarse)[1].max() < _FLAT)


def trim_bars(picture: np.ndarray) -> np.ndarray:
    """The picture without equal margins of one flat tone on opposite sides."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    top = left = 0
    # Side bars of one tone can hide bars of another above and below, or the reverse.
    for _ in range(2):
        height, width = picture.shape[:2]
        top += _bar_height(grey[top : height - top, left : width - left])
        left += _bar_height(grey[top : height - top, left : width - left].T)
    return picture[top : height - top, left : width - left]


def _bar_height(grey: np.ndarray) -> int:
    tone = int(grey[0, grey.shape[1] // 2])
    allowed = _STRAY_SHARE * grey.shape[1]

    def is_content(rows: np.ndarray) -> np.ndarray:
        return (np.abs(rows.astype(np.int16) - tone) > _TOLERANCE).sum(axis=1) > allowed

    if is_content(grey[[0, -1]]).any():
        return 0
    content = is_content(grey)
    height = int(min(content.argmax(), content[::-1].argmax()))
    return height if len(grey) - 2 * height >= _SMALLEST_CONTENT * len(grey) else 0
