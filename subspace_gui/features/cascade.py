"""Finding frontal faces with OpenCV's cascade, which needs no download."""

import threading
from pathlib import Path

import cv2
import numpy as np

from subspace_gui.media.pictures import shrink

_LARGEST_CROP = 200

# A cascade keeps state while it scans, so threads cannot share one.
_per_thread = threading.local()


def detect(picture: np.ndarray) -> list[np.ndarray]:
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


def is_face_crop(picture: np.ndarray) -> bool:
    """Whether one face fills the picture. The cascade only sees a face with room around it."""
    small = shrink(picture, _LARGEST_CROP // 2)
    margin = max(small.shape[:2]) // 4
    roomy = cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    return any(box[2] > 0.4 for box in detect(roomy))


def has_crop_shape(picture: np.ndarray) -> bool:
    return 0.6 <= picture.shape[1] / picture.shape[0] <= 1.2


def looks_cropped(picture: np.ndarray) -> bool:
    return max(picture.shape[:2]) <= _LARGEST_CROP and has_crop_shape(picture)
