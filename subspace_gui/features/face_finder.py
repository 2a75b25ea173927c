"""The faces in a picture, by any face describer."""

from collections.abc import Callable

import numpy as np

from subspace_gui.boxes import WHOLE_PICTURE, prominence
from subspace_gui.features.face_describer import Face, FaceDescriber


def find_faces(
    picture: np.ndarray,
    describer: FaceDescriber,
    *,
    may_be_crop: bool = False,
    in_detail: Callable[[], np.ndarray] | None = None,
) -> list[Face]:
    """Most prominent first. With `may_be_crop`, a picture without a detected face is one.

    `in_detail` gives a larger copy of the picture. It is called only if small faces need it.
    """
    spots = describer.spots(picture, may_be_crop=may_be_crop)
    if in_detail and any(s.box[2] * picture.shape[1] < describer.useful_width for s in spots):
        picture = in_detail()
    faces = [face for spot in spots if (face := describer.face_at(picture, spot))]
    if may_be_crop and not faces and (whole := describer.face_in(picture, WHOLE_PICTURE)):
        faces = [whole]
    return sorted(faces, key=lambda face: -prominence(face.box))
