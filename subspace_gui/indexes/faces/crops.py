"""Telling a tight crop of a face, in which detectors find nothing, from an ordinary picture.

OpenCV's cascade, which needs no download, helps with that. It is `builtin`'s detector too.
"""

import threading
from enum import Enum, auto
from pathlib import Path

import cv2
import numpy as np

from subspace_gui.media.pictures import Photo, shrink

_LARGEST_SURE_CROP = 200
LARGEST_CROP = 512
"""Collections made for recognition have pictures up to this size. Cameras' are larger."""
# A cascade keeps state while it scans, so threads cannot share one.
_per_thread = threading.local()


class Origin(Enum):
    """What the user has said about a picture. Each makes a crop likelier than the one before."""

    UNSORTED = auto()
    LABELLED = auto()
    SET = auto()
    QUERY = auto()


class Framing(Enum):
    WIDE = auto()
    """Only detected faces count."""
    MAYBE_CROP = auto()
    """If no face is detected, the whole picture is one."""
    CROP = auto()


def framing_of(picture: np.ndarray, origin: Origin) -> Framing:
    height, width = picture.shape[:2]
    if not 0.6 <= width / height <= 1.2:
        return Framing.MAYBE_CROP if origin is Origin.QUERY else Framing.WIDE
    # Holiday folders have names too, and their landscapes must not become faces.
    is_large = max(height, width) > LARGEST_CROP
    if origin is Origin.UNSORTED or (origin is Origin.LABELLED and is_large):
        return Framing.WIDE
    return Framing.CROP if max(height, width) <= _LARGEST_SURE_CROP else Framing.MAYBE_CROP


def share_of_crops(photos: list[Photo], origin: Origin) -> float:
    """The share that one face fills, by the look of it or by what the user has said."""
    return sum(
        framing_of(photo.picture, origin) is Framing.CROP or _is_filled_by_a_face(photo.picture)
        for photo in photos
    ) / max(len(photos), 1)


def _is_filled_by_a_face(picture: np.ndarray) -> bool:
    """The cascade only sees a face with room around it."""
    small = shrink(picture, _LARGEST_SURE_CROP // 2)
    margin = max(small.shape[:2]) // 4
    roomy = cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    return any(box[2] > 0.4 for box in detect_frontal(roomy))


def detect_frontal(picture: np.ndarray) -> list[np.ndarray]:
    if not hasattr(_per_thread, "cascade"):
        model = Path(cv2.__file__).with_name("data") / "haarcascade_frontalface_alt2.xml"
        # On Windows, OpenCV itself cannot open a path with an accent in it.
        storage = cv2.FileStorage(model.read_text("ascii"), cv2.FILE_STORAGE_MEMORY)
        _per_thread.cascade = cv2.CascadeClassifier()
        _per_thread.cascade.read(storage.getFirstTopLevelNode())
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    smallest = max(24, max(grey.shape) // 32)
    found = _per_thread.cascade.detectMultiScale(grey, 1.15, 4, minSize=(smallest, smallest))
    return [box / np.tile(grey.shape[::-1], 2) for box in found]
