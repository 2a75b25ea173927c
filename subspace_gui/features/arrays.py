"""Describing the rows of an array file, which are vectors or pictures."""

import numpy as np

from subspace_gui import pulse
from subspace_gui.choices import SCENES
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import GivenVectors, describer_named
from subspace_gui.media.arrays import as_picture
from subspace_gui.subspace import unit_rows

_LARGEST_SMALL_PICTURE = 64


def describer_for_rows(rows: np.ndarray, name: str | None) -> Describer:
    if rows.ndim == 2:
        return GivenVectors(rows.shape[1])
    is_small_grey = rows.ndim == 3 and max(rows.shape[1:]) <= _LARGEST_SMALL_PICTURE
    return describer_named(SCENES, name or ("gradients" if is_small_grey else None))


def describe_rows(rows: np.ndarray, describer: Describer) -> np.ndarray:
    if rows.ndim == 2:
        return unit_rows(rows)
    vectors = np.empty((len(rows), describer.id.n_features), np.float32)
    for number, row in enumerate(rows):
        pulse.beat(number / len(rows))
        vectors[number] = describer.describe(as_picture(row))
    return vectors
