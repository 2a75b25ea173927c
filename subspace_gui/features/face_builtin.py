"""A face describer for cropped face sets: pixels with the lighting taken out."""

import cv2
import numpy as np

from subspace_gui.choices import FACES
from subspace_gui.features.describer import Describer
from subspace_gui.records import DescriberId
from subspace_gui.subspace import unit_rows

_SIDE = 32
_LIGHTING_BLUR = 1.0
# Keeps the logarithm from magnifying the noise in deep shadow.
_SHADOW_FLOOR = 2


class FaceBuiltin(Describer):
    id = DescriberId(FACES, "builtin", 1, _SIDE * _SIDE)
    set_weight_power = 0.5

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
