"""What every face describer can do, beyond describing a face that has been cut out."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from subspace_gui.features.describer import Describer
from subspace_gui.media.pictures import crop, shrink, thumbnail

_THUMBNAIL_SIDE = 176
_THUMBNAIL_MARGIN = 0.2


@dataclass(frozen=True)
class Spot:
    """Where a detector saw a face, as fractions of the picture."""

    box: np.ndarray
    landmarks: np.ndarray | None = None
    score: float = 1.0


@dataclass(frozen=True)
class Face:
    box: np.ndarray
    vector: np.ndarray
    cut_out: np.ndarray
    """What the vector describes."""
    portrait: np.ndarray
    """The face with some room around it."""
    is_clear: bool = True
    """Tiny, blurred and half-hidden faces resemble each other more than their owners."""

    def thumbnail(self) -> bytes:
        return thumbnail(self.portrait)


class FaceDescriber(Describer):
    photo_side: int
    """How large a photo is read."""
    frame_side: int
    useful_width: int
    """The number of pixels across a face beyond which more detail changes nothing."""
    same_person_cosine: float
    """One in a thousand pairs of different people exceed it."""
    group_cosine: float
    """The mean cosine from which two groups of faces are taken for one person."""
    track_cosine: float
    """A face less like a track's last frames than this is someone else."""

    def query_vector(self, face: Face) -> np.ndarray:
        """A query has few faces, so it can afford more care than the library's get."""
        return face.vector

    @abstractmethod
    def spots(self, picture: np.ndarray, *, may_be_crop: bool) -> list[Spot]: ...

    @abstractmethod
    def face_at(self, picture: np.ndarray, spot: Spot) -> Face | None:
        """None if a closer look shows that it is no face."""

    @abstractmethod
    def face_in(self, picture: np.ndarray, box: np.ndarray) -> Face | None:
        """The face in a box that a person drew, even if none is detected. None if it is blank."""


def portrait(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A square around the box, kept inside the picture."""
    size = np.array(picture.shape[1::-1])
    sides = np.minimum((box[2:] * size).max() * (1 + 2 * _THUMBNAIL_MARGIN) / size, 1)
    corner = np.clip(box[:2] + (box[2:] - sides) / 2, 0, 1 - sides)
    return shrink(crop(picture, np.concatenate([corner, sides])), _THUMBNAIL_SIDE)
