"""Finding faces and their five landmarks with Shiqi Yu's YuNet."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from subspace_gui.core.boxes import overlap
from subspace_gui.media.pictures import shrink
from subspace_gui.models.networks import Model, derived_graph, open_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

WEIGHTS = Model(
    "YuNet",
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    232_589,
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    "MIT",
)
_STRIDES = (8, 16, 32)
# It knows faces of about 10 to 300 pixels, so close-ups need a second, smaller look.
_SIDES = (1280, 256)
_NEEDS_SECOND_LOOK = 320


class Detection(NamedTuple):
    """In pixels."""

    box: np.ndarray
    landmarks: np.ndarray
    """(5, 2): the eyes, the tip of the nose and the corners of the mouth, picture-left first."""
    score: float


def detect(picture: np.ndarray, least_score: float) -> list[Detection]:
    sides = _SIDES if max(picture.shape[:2]) > _NEEDS_SECOND_LOOK else _SIDES[:1]
    found, small = [], picture
    for side in sides:
        small = shrink(small, side)
        scale = np.divide(picture.shape[1::-1], small.shape[1::-1])
        found += _candidates(small, scale, least_score)
    boxes, landmarks, scores = (np.concatenate(column) for column in zip(*found, strict=True))
    detections = []
    for best in cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, 0.3):
        # Several cells see each face, and their mean is steadier than the best of them.
        weights = scores * (overlap(boxes[best], boxes) > 0.5)
        mean = np.tensordot(weights / weights.sum(), landmarks, axes=1)
        detections.append(Detection(boxes[best], mean, float(scores[best])))
    return detections


def _candidates(
    picture: np.ndarray, scale: np.ndarray, least_score: float
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    height, width = picture.shape[:2]
    padded = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
    padded[0, :, :height, :width] = cv2.split(picture)
    outputs = session().run(None, {"input": padded})
    found = []
    for level, stride in enumerate(_STRIDES):
        is_face, is_object, boxes, landmarks = (output[0] for output in outputs[level::3])
        scores = (is_face * is_object).ravel()
        kept = np.flatnonzero(scores > least_score**2)
        cells = np.stack(np.divmod(kept, padded.shape[3] // stride)[::-1], axis=1)
        sizes = np.exp(boxes[kept, 2:])
        corners = cells + boxes[kept, :2] - sizes / 2
        points = cells[:, None] + landmarks[kept].reshape(-1, 5, 2)
        unit = stride * scale
        in_pixels = np.hstack([corners * unit, sizes * unit])
        found.append((in_pixels, points * unit, np.sqrt(scores[kept])))
    return found


@cache
def session() -> "InferenceSession":
    return open_session(derived_graph(WEIGHTS, "any-size.onnx", _for_any_size))


def _for_any_size(published: bytes) -> bytes:
    """The graph declares 640×640, though nothing in it depends on that."""
    # Imported here because ONNX is slow to load, and only ever needed once.
    import onnx

    model = onnx.load_from_string(published)
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.ClearField("shape")
    model.graph.ClearField("value_info")
    return model.SerializeToString()
