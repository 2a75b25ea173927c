"""A scene describer for similar content."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.records import DescriberId
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.describer import Describer
from subspace_gui.media.pictures import is_flat, trim_bars
from subspace_gui.models.networks import Model, derived_graph, open_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SIDE = 126
# The network cannot make out a tiny picture unless it is enlarged to the size that it learned on.
_SIDE_FOR_TINY = 224
_LARGEST_TINY = 64
WEIGHTS = Model(
    "DINOv2",
    "facebook/dinov2-small",
    "model.safetensors",
    88_249_960,
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "Apache-2.0",
)
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


def network_input(picture: np.ndarray, side: int = SIDE) -> np.ndarray:
    """The whole picture, squeezed square: cropping it would hide its edges from searches."""
    method = cv2.INTER_AREA if min(picture.shape[:2]) >= side else cv2.INTER_CUBIC
    rgb = cv2.resize(picture, (side, side), interpolation=method)[..., ::-1]
    return np.ascontiguousarray(((rgb - _MEAN) / _DEVIATION).transpose(2, 0, 1)[None])


class Dinov2(Describer):
    id = DescriberId(SCENES, "dinov2", 2, 384)
    cut_cosine = 0.5
    models = (WEIGHTS,)
    _side_for_tiny = _SIDE_FOR_TINY

    def describe(self, picture: np.ndarray) -> np.ndarray:
        side = self._side_for_tiny if max(picture.shape[:2]) <= _LARGEST_TINY else SIDE
        picture = trim_bars(picture)
        if is_flat(picture):
            return np.zeros(self.id.n_features, np.float32)
        return unit_rows(_session(side).run(None, {"pixels": network_input(picture, side)})[0][0])

    def prepare(self) -> None:
        _graph_file(SIDE)


class FirstDinov2(Dinov2):
    """For libraries whose files have not been read again."""

    id = DescriberId(SCENES, "dinov2", 1, 384)
    _side_for_tiny = SIDE


@cache
def _session(side: int) -> "InferenceSession":
    return open_session(_graph_file(side))


def _graph_file(side: int) -> Path:
    def build(weights: bytes) -> bytes:
        # Imported here because ONNX is slow to load, and only ever needed once.
        from subspace_gui.models import dinov2_graph

        return dinov2_graph.build(weights, side)

    return derived_graph(WEIGHTS, "describer-1.onnx" if side == SIDE else f"at-{side}.onnx", build)
