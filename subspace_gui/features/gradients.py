"""A scene describer for small grey pictures, such as digits."""

import cv2
import numpy as np

from subspace_gui.choices import SCENES
from subspace_gui.features.describer import Describer
from subspace_gui.features.orientations import orientation_maps
from subspace_gui.records import DescriberId
from subspace_gui.subspace import unit_rows

_SIDE = 28
_CELLS = 7


class Gradients(Describer):
    id = DescriberId(SCENES, "gradients", 1, 392)
    set_weight_power = 0.0
    cut_cosine = 0.9

    def describe(self, picture: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        return unit_rows(orientation_maps(small, _CELLS, signed=True).ravel())
