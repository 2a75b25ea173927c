"""Boxes on a picture: left, top, width and height, as fractions of it unless stated."""

from functools import cache

import numpy as np

Box = tuple[float, ...]
WHOLE_PICTURE = np.array([0, 0, 1, 1], np.float32)

# Detectors and people draw boxes of very different sizes around the same face.
_SAME_FACE_OVERLAP = 0.15


def centre(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., :2] + boxes[..., 2:] / 2


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union. The boxes broadcast, and may be in any unit."""
    low = np.maximum(a[..., :2], b[..., :2])
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    return shared / np.maximum(a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared, 1e-12)


def clipped(box: np.ndarray) -> np.ndarray:
    low, high = np.clip(box[:2], 0, 1), np.clip(box[:2] + box[2:], 0, 1)
    return np.concatenate([low, high - low], dtype=np.float32)


def within(box: Box, outer: Box) -> Box:
    """A box on the part of a picture that `outer` cuts out, as a box on all of it."""
    left, top, width, height = outer
    return left + box[0] * width, top + box[1] * height, box[2] * width, box[3] * height


def same_face(box: np.ndarray, others: np.ndarray) -> int | None:
    """The position of the one among `others` (n, 4) that is around the same face, if any is."""
    if not len(others):
        return None
    reach = np.minimum(box[2:], others[:, 2:]) / 2 + np.maximum(box[2:], others[:, 2:]) / 8
    is_centred = np.all(np.abs(centre(others) - centre(box)) <= reach, axis=1)
    scores = overlap(box, others) * is_centred
    return int(scores.argmax()) if scores.max() >= _SAME_FACE_OVERLAP else None


def prominence(box: np.ndarray) -> float:
    """Higher for large, central boxes."""
    return float(np.sqrt(box[2] * box[3]) * (1 - np.linalg.norm(centre(box) - 0.5)))


def upright(box: np.ndarray, orientation: int) -> np.ndarray:
    """Where a box on a picture as it is stored lies once its EXIF orientation is applied."""
    x, y, width, height = box
    if orientation in (5, 6, 7, 8):
        x, y, width, height = y, x, height, width
    if orientation in (2, 3, 6, 7):
        x = 1 - x - width
    if orientation in (3, 4, 7, 8):
        y = 1 - y - height
    return np.array([x, y, width, height], np.float32)


def as_stored(box: np.ndarray, orientation: int) -> np.ndarray:
    """The reverse of `upright`."""
    return upright(box, reverse_turn(orientation))


def reverse_turn(orientation: int) -> int:
    return {6: 8, 8: 6}.get(orientation, orientation)


@cache
def combined_turn(first: int, then: int) -> int:
    """The one EXIF orientation that does what the two do."""
    lopsided = np.array([0.125, 0.25, 0.0625, 0.375])
    moved = upright(upright(lopsided, first), then)
    return next(turn for turn in range(1, 9) if np.array_equal(upright(lopsided, turn), moved))
