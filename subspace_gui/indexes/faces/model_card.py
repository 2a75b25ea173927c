"""What a face network expects: SFace's needs, or those in a model folder's `model.toml`."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from subspace_gui.core.errors import ModelUnavailable
from subspace_gui.models.networks import Model

CARD_FILE = "model.toml"
GRAPH_FILE = "model.onnx"


@dataclass(frozen=True)
class ModelCard:
    """See docs/people.md for the fields."""

    size: int
    channels: str
    mean: float | list[float]
    scale: float | list[float]
    landmarks: list[list[float]]
    same_person_cosine: float
    group_cosine: float


SFACE_WEIGHTS = Model(
    "SFace",
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec.onnx",
    38_696_353,
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    "Apache-2.0",
)
_EYES, _NOSE = [[38.2946, 51.6963], [73.5318, 51.5014]], [56.0252, 71.7366]
_MOUTH = [[41.5493, 92.3655], [70.7299, 92.2041]]
SFACE_CARD = ModelCard(
    112,
    "rgb",
    0.0,
    1.0,
    [*_EYES, _NOSE, *_MOUTH],
    same_person_cosine=0.363,
    # Not measured. A wrong merge is more work to undo than a missed one, so it errs on the strict.
    group_cosine=0.45,
)


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD_FILE
    for file in (path, folder / GRAPH_FILE):
        if not file.is_file():
            raise ModelUnavailable(
                f"The face model is missing: there is no {file}. "
                f"A face model folder holds {GRAPH_FILE} and {CARD_FILE}."
            )
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ModelUnavailable(f"{path} cannot be read as UTF-8 TOML: {error}.") from error
    for field in fields(ModelCard):
        is_valid, wanted = _RULES[field.name]
        if field.name not in values or not is_valid(values[field.name]):
            raise ModelUnavailable(f"{path} needs `{field.name}`, as {wanted}.")
    return ModelCard(**{field.name: values[field.name] for field in fields(ModelCard)})


def _numbers(value: object, *shapes: tuple[int, ...]) -> bool:
    cells = np.array(value, object)
    are_numbers = all(type(cell) in (int, float) for cell in cells.flat)
    return cells.shape in shapes and are_numbers and bool(np.isfinite(cells.astype(float)).all())


_PER_CHANNEL = (lambda value: _numbers(value, (), (3,)), "a number, or one for each channel")
_COSINE = (lambda value: _numbers(value, ()) and 0 < value < 1, "a number between 0 and 1")
_RULES = {
    "size": (lambda value: type(value) is int and 16 <= value <= 1024, "16 to 1024 pixels"),
    "channels": (lambda value: value in ("rgb", "bgr"), '"rgb" or "bgr"'),
    "mean": _PER_CHANNEL,
    "scale": _PER_CHANNEL,
    "landmarks": (
        lambda value: _numbers(value, (5, 2)) and np.ptp(value, axis=0).min() > 1,
        "five points in pixels, such as [[38.3, 51.7], …]",
    ),
    "same_person_cosine": _COSINE,
    "group_cosine": _COSINE,
}
