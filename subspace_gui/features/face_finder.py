"""Finding faces in a picture with OpenCV's cascade."""

import threading
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from subspace_gui.features.describer import Describer
from subspace_gui.media.pictures import crop, shrink, thumbnail

DETECTION_SIDE = 960

_WHOLE_PICTURE = np.array([0, 0, 1, 1], np.float32)
_LARGEST_CROP = 200
_THUMBNAIL_MARGIN = 0.2

# A cascade keeps state while it scans, so threads cannot share one.
_per_thread = threading.local()


@dataclass(frozen=True)
class Face:
    box: np.ndarray
    vector: np.ndarray
    picture: np.ndarray
    """The face with some room around it."""

    @property
    def prominence(self) -> float:
        """Higher for large, central faces."""
        off_centre = np.linalg.norm(self.box[:2] + self.box[2:] / 2 - 0.5)
        return float(np.sqrt(self.box[2] * self.box[3]) * (1 - off_centre))

    def thumbnail(self) -> bytes:
        return thumbnail(self.picture)


def find_faces(picture: np.ndarray, describer: Describer, *, may_be_crop: bool) -> list[Face]:
    """Most prominent first. With `may_be_crop`, a picture without a detected face is one."""
    boxes = [] if may_be_crop and _looks_cropped(picture) else _detect(picture)
    # A face that fills the picture is a crop too; its own framing is steadier than the cascade's.
    if may_be_crop and all(box[2] > 0.75 for box in boxes):
        boxes = [_WHOLE_PICTURE]
    faces = [
        Face(box, describer.describe(crop(picture, box)), crop(picture, box, _THUMBNAIL_MARGIN))
        for box in boxes
    ]
    return sorted((face for face in faces if face.vector.any()), key=lambda face: -face.prominence)


def is_face_crop(picture: np.ndarray) -> bool:
    """Whether one face fills the picture. The cascade only sees a face with room around it."""
    small = shrink(picture, _LARGEST_CROP // 2)
    margin = max(small.shape[:2]) // 4
    roomy = cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    return any(box[2] > 0.4 for box in _detect(roomy))


def _looks_cropped(picture: np.ndarray) -> bool:
    height, width = picture.shape[:2]
    return max(height, width) <= _LARGEST_CROP and 0.6 <= width / height <= 1.2


def _detect(picture: np.ndarray) -> list[np.ndarray]:
    if not hasattr(_per_thread, "cascade"):
        model = Path(cv2.__file__).with_name("data") / "haarcascade_frontalface_alt2.xml"
        _per_thread.cascade = cv2.CascadeClassifier(str(model))
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    smallest = max(24, max(grey.shape) // 32)
    found = _per_thread.cascade.detectMultiScale(grey, 1.15, 4, minSize=(smallest, smallest))
    return [box / np.tile(grey.shape[::-1], 2) for box in found]
