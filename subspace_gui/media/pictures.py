"""Shrinking, turning and thumbnailing pictures, and telling blanks and bars from content."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from subspace_gui.core.boxes import Box
from subspace_gui.core.records import Facts

THUMBNAIL_SIDE = 288

_THUMBNAIL_QUALITY = 70
# Footage has a thousand segments an hour, and their thumbnails would be most of the library.
_COMPACT_BYTES = 3000
# For each EXIF orientation: quarter turns anticlockwise, and whether it is first mirrored.
_TURNS = {
    1: (0, False), 2: (0, True), 3: (2, False), 4: (2, True),
    5: (1, True), 6: (3, False), 7: (3, True), 8: (1, False),
}  # fmt: skip
_NEARLY_WHITE, _DARK_BACKDROP = 200, 32
_TOLERANCE = 10
# A logo or compression ringing may stray into a bar.
_STRAY_SHARE = 0.02
_SMALLEST_CONTENT = 0.15
# In grey levels, once noise has been averaged out.
_FLAT = 1.0


@dataclass(frozen=True)
class Photo:
    picture: np.ndarray
    facts: Facts
    xmp: bytes | None
    look: np.ndarray

    @property
    def width(self) -> int:
        """Of the upright original, which may be larger than `picture`."""
        return self.facts.width

    @property
    def height(self) -> int:
        return self.facts.height

    @property
    def orientation(self) -> int:
        return self.facts.orientation


def fitted(width: float, height: float, max_side: float) -> tuple[int, int]:
    scale = min(1, max_side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def shrink(picture: np.ndarray, max_side: int) -> np.ndarray:
    """At most `max_side` on the longer side."""
    size = fitted(picture.shape[1], picture.shape[0], max_side)
    # Exact halving is several times faster than averaging by any other factor.
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        half = picture.shape[1] // 2, picture.shape[0] // 2
        even = picture[: 2 * half[1], : 2 * half[0]]
        picture = cv2.resize(even, half, interpolation=cv2.INTER_AREA)
    if size == picture.shape[1::-1] and picture.base is None:
        return picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)


def oriented(stored: np.ndarray, orientation: int, *, undo: bool = False) -> np.ndarray:
    """Turned and mirrored as an EXIF orientation asks."""
    turns, is_mirrored = _TURNS[orientation]
    turns = -turns if undo and not is_mirrored else turns
    return np.ascontiguousarray(np.rot90(stored[:, ::-1] if is_mirrored else stored, turns))


def on_backdrop(bgra: np.ndarray) -> np.ndarray:
    """On white or, if what it shows would vanish there, as a white logo does, on dark grey."""
    colours, alpha = cv2.cvtColor(bgra, cv2.COLOR_BGRA2BGR), bgra[..., 3]
    if alpha.min() == 255:
        return colours
    weights = alpha.astype(np.float32) / 255
    backdrop = np.full_like(colours, _DARK_BACKDROP if is_light(bgra) else 255)
    return cv2.blendLinear(colours, backdrop, weights, 1 - weights)


def is_light(bgra: np.ndarray) -> bool:
    """Whether it is partly clear, and the rest is nearly white."""
    alpha = bgra[..., 3]
    visible = (alpha > alpha.max() // 2).view(np.uint8)
    return not visible.all() and min(cv2.mean(bgra, visible)[:3]) > _NEARLY_WHITE


def crop(picture: np.ndarray, box: np.ndarray | Box | None) -> np.ndarray:
    """The part in `box`, or without one, all of it."""
    if box is None:
        return picture
    box, size = np.asarray(box), np.array(picture.shape[1::-1])
    low = np.clip(np.round(box[:2] * size), 0, size - 1).astype(int)
    high = np.clip(np.round((box[:2] + box[2:]) * size), low + 1, size).astype(int)
    return picture[low[1] : high[1], low[0] : high[0]]


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """A rough and very cheap likeness: 1 for the same picture, and about 0 for unrelated ones."""
    a, b = (
        cv2.resize(cv2.resize(picture, (48, 48)), (12, 12), interpolation=cv2.INTER_AREA).ravel()
        for picture in (first, second)
    )
    a, b = a - a.mean(), b - b.mean()
    # The constant makes two flat pictures agree.
    return float((2 * a @ b + a.size) / (a @ a + b @ b + a.size))


def thumbnail(picture: np.ndarray) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", shrink(picture, THUMBNAIL_SIDE), options)[1].tobytes()


def compact_thumbnail(picture: np.ndarray) -> bytes:
    """The best WebP that fits a budget. It takes longer to make than a `thumbnail`."""
    side, quality = THUMBNAIL_SIDE, 50
    while True:
        encoded = io.BytesIO()
        small = cv2.cvtColor(shrink(picture, side), cv2.COLOR_BGR2RGB)
        Image.fromarray(small).save(encoded, WebPImageFile.format, quality=quality, method=2)
        if (excess := encoded.tell() / _COMPACT_BYTES) <= 1:
            return encoded.getvalue()
        # Size goes roughly with the area and with the root of the quality. Each takes a share.
        side, quality = int(0.97 * side / excess**0.33), max(15, int(quality / excess**0.8))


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
