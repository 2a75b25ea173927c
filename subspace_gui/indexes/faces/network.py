"""Face describers for photos and video in the wild: YuNet, five-point alignment and a network."""

import hashlib
from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from subspace_gui.core import boxes
from subspace_gui.core.choices import FACES
from subspace_gui.core.errors import ModelUnavailable
from subspace_gui.core.records import DescriberId
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.faces import model_card, yunet
from subspace_gui.indexes.faces.crops import Framing
from subspace_gui.indexes.faces.describer import Face, FaceDescriber, Spot, portrait
from subspace_gui.indexes.faces.model_card import ModelCard
from subspace_gui.media.pictures import crop, is_flat
from subspace_gui.models.networks import open_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# Where the landmarks usually lie in a box around a face.
_USUAL_LANDMARKS = np.array([[0.27, 0.36], [0.73, 0.36], [0.5, 0.57], [0.31, 0.75], [0.69, 0.75]])
# Each face is detected again, upright and at a size that suits YuNet. That sharpens the landmarks
# of small and tilted faces, and weeds out what only looked like a face from afar.
_CLOSE_UP_SIDE = 128
_CLOSE_UP_LANDMARKS = (_USUAL_LANDMARKS - 0.5) * (70, 84) + _CLOSE_UP_SIDE / 2
_MOST_CLOSE_UPS = 6
_LEVEL_DEGREES = 2
_WORTH_A_CLOSE_UP = 0.6
_FACE_SCORE = 0.75
_CLEAR_SCORE = 0.87
# In pixels across.
_SMALLEST_FACE = 14
_SMALLEST_CLEAR_FACE = 32


class FaceNetwork(FaceDescriber):
    # Just under half of a 12-megapixel photo, which a JPEG decoder gives at a discount.
    photo_side = 1920
    frame_side = 1280
    useful_width = 64

    def __init__(self, card: ModelCard) -> None:
        self._card = card
        self.same_person_cosine = self.track_cosine = card.same_person_cosine
        self.group_cosine = card.group_cosine

    @property
    @abstractmethod
    def _graph(self) -> bytes: ...

    @cached_property
    def _session(self) -> "InferenceSession":
        return open_session(self._graph)

    def prepare(self) -> None:
        yunet.session()

    def describe(self, picture: np.ndarray) -> np.ndarray:
        """`picture` is an aligned face."""
        card = self._card
        planes = np.array(cv2.split(picture)[:: -1 if card.channels == "rgb" else 1], np.float32)
        planes -= np.reshape(card.mean, (-1, 1, 1))
        planes *= np.reshape(card.scale, (-1, 1, 1))
        name = self._session.get_inputs()[0].name
        return unit_rows(self._session.run(None, {name: planes[None]})[0].ravel())

    def query_vector(self, face: Face) -> np.ndarray:
        return unit_rows(face.vector + self.describe(cv2.flip(face.cut_out, 1)))

    def aligned(self, picture: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """`landmarks` are in pixels."""
        return _warp(picture, _fit(landmarks, np.array(self._card.landmarks)), self._card.size)

    def spots(self, picture: np.ndarray, framing: Framing) -> list[Spot]:
        size = np.array(picture.shape[1::-1])
        return [
            Spot(boxes.clipped(box / np.tile(size, 2)), landmarks / size, score)
            for box, landmarks, score in yunet.detect(picture, _WORTH_A_CLOSE_UP)
        ]

    def face_at(self, picture: np.ndarray, spot: Spot) -> Face | None:
        assert spot.landmarks is not None
        if spot.box[2] * picture.shape[1] < _SMALLEST_FACE:
            return None
        landmarks, score = _close_up(picture, spot.landmarks * picture.shape[1::-1])
        if (spot.score + score) / 2 < _FACE_SCORE:
            return None
        return self._face(picture, spot.box, landmarks, score)

    def face_in(self, picture: np.ndarray, box: np.ndarray) -> Face | None:
        if is_flat(crop(picture, box)):
            return None
        landmarks = (box[:2] + _USUAL_LANDMARKS * box[2:]) * picture.shape[1::-1]
        return self._face(picture, box, *_close_up(picture, landmarks))

    def _face(
        self, picture: np.ndarray, box: np.ndarray, landmarks: np.ndarray, score: float
    ) -> Face:
        is_clear = score >= _CLEAR_SCORE and box[2] * picture.shape[1] >= _SMALLEST_CLEAR_FACE
        aligned = self.aligned(picture, landmarks)
        return Face(box, self.describe(aligned), aligned, portrait(picture, box), bool(is_clear))


class SFace(FaceNetwork):
    id = DescriberId(FACES, "sface", 1, 128)
    models = (yunet.WEIGHTS, model_card.SFACE_WEIGHTS)

    def __init__(self) -> None:
        super().__init__(model_card.SFACE_CARD)

    @property
    def _graph(self) -> bytes:
        return model_card.SFACE_WEIGHTS.read()

    def prepare(self) -> None:
        super().prepare()
        model_card.SFACE_WEIGHTS.read()


class FolderNetwork(FaceNetwork):
    """The user's own. It is known by its content, so the folder can move."""

    models = (yunet.WEIGHTS,)

    def __init__(self, folder: Path) -> None:
        super().__init__(card := model_card.read_card(folder))
        self._file = folder / model_card.GRAPH_FILE
        try:
            digest = hashlib.sha256(self._graph)
            vector = self.describe(np.full((card.size, card.size, 3), 128, np.uint8))
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            raise ModelUnavailable(
                f"{self._file} is not a network for faces of {card.size}×{card.size} pixels: "
                + " ".join(str(error).split())
            ) from error
        numbers = np.hstack([card.size, card.mean, card.scale, *card.landmarks]).astype("<f8")
        digest.update(card.channels.encode() + numbers.tobytes())
        self.id = DescriberId(FACES, digest.hexdigest()[:16], 1, len(vector), str(folder))

    @property
    def _graph(self) -> bytes:
        return self._file.read_bytes()


def _close_up(picture: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, float]:
    """Better landmarks and the detector's score, or the same ones and 0 if it sees no face."""
    score, matrix = 0.0, _fit(landmarks, _CLOSE_UP_LANDMARKS)
    for _ in range(_MOST_CLOSE_UPS):
        found = yunet.detect(_warp(picture, matrix, _CLOSE_UP_SIDE), least_score=0.4)
        offsets = [np.abs(boxes.centre(each.box) / _CLOSE_UP_SIDE - 0.5).max() for each in found]
        if min(offsets, default=1) > 0.2:
            break
        seen = found[int(np.argmin(offsets))]
        back = cv2.invertAffineTransform(matrix)
        landmarks, score = seen.landmarks @ back[:, :2].T + back[:, 2], seen.score
        rest = _fit(seen.landmarks, _CLOSE_UP_LANDMARKS)
        tilt, zoom = np.degrees(np.arctan2(rest[0, 1], rest[0, 0])), np.hypot(*rest[0, :2])
        if abs(tilt) < _LEVEL_DEGREES and 0.8 < zoom < 1.25:
            break
        # YuNet sees less than half of a head's tilt, so the next look is turned further.
        further = cv2.getRotationMatrix2D((_CLOSE_UP_SIDE / 2,) * 2, 1.2 * tilt, 1)
        matrix = further @ np.vstack([_fit(landmarks, _CLOSE_UP_LANDMARKS), [0, 0, 1]])
    return landmarks, score


def _fit(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The turn, scale and shift that take `points` closest to `targets`, as a 2×3 matrix."""
    # As complex numbers, turning and scaling is one product, and the fit is a line.
    source, target = points @ (1, 1j), targets @ (1, 1j)
    centred = source - source.mean()
    turn = np.vdot(centred, target) / max(np.vdot(centred, centred).real, 1e-6)
    shift = target.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def _warp(picture: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    # Sampling a large face thinly would alias, so it is drawn larger and then averaged down.
    factor = int(np.clip(1 / max(np.hypot(*matrix[0, :2]), 1e-6), 1, 4))
    larger = matrix * factor + [0, 0, (factor - 1) / 2]
    drawn = cv2.warpAffine(picture, larger, (side * factor,) * 2)
    return cv2.resize(drawn, (side, side), interpolation=cv2.INTER_AREA)
