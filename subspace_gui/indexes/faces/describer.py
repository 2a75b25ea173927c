"""What every face describer can do, and finding the faces in a picture or photo with one."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from subspace_gui.core import boxes
from subspace_gui.core.boxes import WHOLE_PICTURE, prominence
from subspace_gui.core.records import DescriberId, Kind, Piece
from subspace_gui.indexes.describer import Describer
from subspace_gui.indexes.faces.crops import Framing, Origin, framing_of
from subspace_gui.indexes.index import describer_for
from subspace_gui.media.photos import read_photo
from subspace_gui.media.pictures import Photo, crop, shrink, thumbnail
from subspace_gui.media.regions import Region

_THUMBNAIL_SIDE = 176
_THUMBNAIL_MARGIN = 0.2
_DETAIL_SIDE = 6000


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
    useful_width: int
    """The number of pixels across a face beyond which more detail changes nothing."""
    same_person_cosine: float
    """One in a thousand pairs of different people exceed it."""
    group_cosine: float
    """The mean cosine from which two groups of faces are taken for one person."""
    track_cosine: float
    """A face less like a track's last frames than this is someone else."""

    @property
    def same_class_similarity(self) -> float:  # type: ignore[override]
        return self.same_person_cosine**2

    @property
    def same_shot_cosine(self) -> float:  # type: ignore[override]
        return 1 - (1 - self.same_person_cosine) / 4

    def query_vector(self, face: Face) -> np.ndarray:
        """A query has few faces, so it can afford more care than the library's get."""
        return face.vector

    @abstractmethod
    def spots(self, picture: np.ndarray, framing: Framing) -> list[Spot]: ...

    @abstractmethod
    def face_at(self, picture: np.ndarray, spot: Spot) -> Face | None:
        """None if a closer look shows that it is no face."""

    @abstractmethod
    def face_in(self, picture: np.ndarray, box: np.ndarray) -> Face | None:
        """The face in a box that a person drew, even if none is detected. None if it is blank."""


def face_describer_for(stored: DescriberId) -> FaceDescriber:
    return cast(FaceDescriber, describer_for(stored))


def portrait(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A square around the box, kept inside the picture."""
    size = np.array(picture.shape[1::-1])
    sides = np.minimum((box[2:] * size).max() * (1 + 2 * _THUMBNAIL_MARGIN) / size, 1)
    corner = np.clip(box[:2] + (box[2:] - sides) / 2, 0, 1 - sides)
    return shrink(crop(picture, np.concatenate([corner, sides])), _THUMBNAIL_SIDE)


def find_faces(
    picture: np.ndarray,
    describer: FaceDescriber,
    framing: Framing = Framing.WIDE,
    in_detail: Callable[[], np.ndarray] | None = None,
) -> list[Face]:
    """Most prominent first.

    `in_detail` gives a larger copy of the picture. It is called only if small faces need it.
    """
    spots = describer.spots(picture, framing)
    if in_detail and any(s.box[2] * picture.shape[1] < describer.useful_width for s in spots):
        picture = in_detail()
    faces = [face for spot in spots if (face := describer.face_at(picture, spot))]
    if (
        framing is not Framing.WIDE
        and not faces
        and (whole := describer.face_in(picture, WHOLE_PICTURE))
    ):
        faces = [whole]
    return sorted(faces, key=lambda face: -prominence(face.box))


def faces_in_photo(
    path: Path, photo: Photo, describer: FaceDescriber, origin: Origin
) -> list[Face]:
    was_shrunk = max(photo.width, photo.height) > 1.2 * max(photo.picture.shape[:2])
    in_detail = partial(_read_in_detail, path) if was_shrunk else None
    return find_faces(photo.picture, describer, framing_of(photo.picture, origin), in_detail)


def _read_in_detail(path: Path) -> np.ndarray:
    return read_photo(path, _DETAIL_SIDE).picture


def face_pieces(
    photo: Photo,
    faces: list[Face],
    describer: FaceDescriber,
    regions: Sequence[Region],
    named_boxes: Sequence[np.ndarray],
) -> list[Piece]:
    """Where someone has named a face that was not detected, it is described all the same."""
    names: list[tuple[str, ...]] = [() for _ in faces]
    faces = list(faces)
    unnamed = [Region("", box) for box in named_boxes]
    for name, box in (*regions, *unnamed):
        position = boxes.same_face(box, np.array([face.box for face in faces]))
        if position is None and (face := describer.face_in(photo.picture, box)):
            position = len(faces)
            faces.append(face)
            names.append(())
        if position is not None and name:
            names[position] += (name,)
    return [
        Piece(
            Kind.FACE,
            face.vector[None],
            face.thumbnail(),
            boxes=face.box[None],
            labels=own,
            is_clear=face.is_clear,
        )
        for face, own in zip(faces, names, strict=True)
    ]
