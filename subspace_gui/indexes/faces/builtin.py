"""A face describer for cropped face sets: pixels with the lighting taken out."""

import cv2
import numpy as np

from subspace_gui.core.boxes import WHOLE_PICTURE, same_face
from subspace_gui.core.choices import FACES
from subspace_gui.core.records import DescriberId
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.faces.crops import Framing, detect_frontal
from subspace_gui.indexes.faces.describer import Face, FaceDescriber, Spot, portrait
from subspace_gui.media.pictures import crop, shrink

_SIDE = 32
_LIGHTING_BLUR = 1.0
# Keeps the logarithm from magnifying the noise in deep shadow.
_SHADOW_FLOOR = 2


class FaceBuiltin(FaceDescriber):
    id = DescriberId(FACES, "builtin", 1, _SIDE * _SIDE)
    set_weight_power = 0.5
    photo_side = frame_side = 960
    useful_width = 0
    same_person_cosine = 0.46
    group_cosine = 0.5
    track_cosine = 0.25

    def spots(self, picture: np.ndarray, framing: Framing) -> list[Spot]:
        if framing is Framing.CROP:
            return [Spot(WHOLE_PICTURE)]
        found = detect_frontal(shrink(picture, self.photo_side))
        # A face that fills the picture is a crop too; its own framing is steadier than a cascade's.
        if framing is Framing.MAYBE_CROP and all(box[2] > 0.75 for box in found):
            return [Spot(WHOLE_PICTURE)]
        return [Spot(box) for box in found]

    def face_at(self, picture: np.ndarray, spot: Spot) -> Face | None:
        vector = self.describe(cut_out := crop(picture, spot.box))
        return (
            Face(spot.box, vector, cut_out, portrait(picture, spot.box)) if vector.any() else None
        )

    def face_in(self, picture: np.ndarray, box: np.ndarray) -> Face | None:
        # The cascade's box, if it has one, frames the face as the library's are framed.
        found = detect_frontal(shrink(picture, self.photo_side))
        position = None if box[2:].min() == 1 else same_face(box, np.array(found))
        return self.face_at(picture, Spot(box if position is None else found[position]))

    def describe(self, picture: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        # Light multiplies the skin's reflectance and varies slowly, so it is the blur of the log.
        log = np.log(small + _SHADOW_FLOOR)
        detail = log - cv2.GaussianBlur(log, (0, 0), _LIGHTING_BLUR)
        contrast = np.abs(detail).mean()
        if contrast < 1e-4:
            return np.zeros(self.id.n_features, np.float32)
        squashed = np.tanh(detail / contrast)
        return unit_rows((squashed - squashed.mean()).ravel())
