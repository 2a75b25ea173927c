"""Describing the rows of an array file, which are vectors or pictures."""

from pathlib import Path

import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.core.records import DescriberId, Kind, Piece, Reading
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.describer import Describer
from subspace_gui.indexes.index import describer_named
from subspace_gui.media.arrays import as_picture, read_dataset
from subspace_gui.media.pictures import thumbnail

_LARGEST_SMALL_PICTURE = 64
_SLOWEST_PIECES_A_SECOND = 2000


class GivenVectors(Describer):
    """Stands for whatever made the vectors in an `.npz`."""

    name = "vectors"
    set_weight_power = 0.5

    def __init__(self, n_features: int) -> None:
        self.id = DescriberId(SCENES, self.name, 1, n_features)

    def describe(self, picture: np.ndarray) -> np.ndarray:
        raise UnreadableMedia("The library holds plain vectors, so a query must be an .npy file.")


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
        heartbeat(number / len(rows))
        vectors[number] = describer.describe(as_picture(row))
    return vectors


def read_array(path: Path, describer_name: str | None) -> Reading:
    dataset = read_dataset(path)
    rows = dataset.rows
    describer = describer_for_rows(rows, describer_name)
    vectors = describe_rows(rows, describer)
    usable = np.count_nonzero(vectors, axis=1) > 0
    pieces = [
        Piece(
            Kind.ROWS,
            vectors[members],
            thumbnail(as_picture(rows[members[0]])) if rows.ndim > 2 else None,
            axes=describer.set_axes(vectors[members]),
            row=int(members[0]),
            labels=labels,
        )
        for members, labels in dataset.items(usable)
    ]
    blank = np.flatnonzero(~usable)
    problem = f"{len(blank)} blank rows were left out, from row {blank[0]}." if len(blank) else None
    # Handing a million pieces to the parent takes a minute, and sends no heartbeat.
    heartbeat(more_seconds=len(pieces) / _SLOWEST_PIECES_A_SECOND)
    return Reading({describer.id: pieces}, problem)
