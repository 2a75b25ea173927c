"""A photo's faces, with the names that its XMP gives them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from subspace_gui import boxes
from subspace_gui.features.face_describer import Face, FaceDescriber
from subspace_gui.features.face_finder import find_faces
from subspace_gui.media.pictures import Photo, read_photo
from subspace_gui.media.xmp import Region
from subspace_gui.records import Kind, Piece

_DETAIL_SIDE = 6000


def faces_in_photo(
    path: Path, photo: Photo, describer: FaceDescriber, *, may_be_crop: bool = False
) -> list[Face]:
    was_shrunk = max(photo.width, photo.height) > 1.2 * max(photo.picture.shape[:2])
    in_detail = partial(_read_in_detail, path) if was_shrunk else None
    return find_faces(photo.picture, describer, may_be_crop=may_be_crop, in_detail=in_detail)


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
    for name, box in (*_as_shown(regions, photo.orientation, faces), *unnamed):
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


def _as_shown(regions: Sequence[Region], orientation: int, faces: list[Face]) -> Sequence[Region]:
    """Regions belong on the picture as it is stored, but some programs draw them on the upright
    one, and nothing in the XMP tells for sure. The faces do."""
    found = np.array([face.box for face in faces])
    turned = [Region(name, boxes.upright(box, orientation)) for name, box in regions]

    def fit(choice: Sequence[Region]) -> int:
        return sum(boxes.same_face(box, found) is not None for _, box in choice)

    return max(turned, regions, key=fit)
