"""Finding a describer by name."""

from functools import cache
from pathlib import Path

import numpy as np

from subspace_gui.choices import DESCRIBERS, FACES, SCENES
from subspace_gui.errors import ModelUnavailable, SubspaceError, UnreadableMedia
from subspace_gui.features.describer import Describer
from subspace_gui.features.dinov2 import Dinov2, FirstDinov2
from subspace_gui.features.face_builtin import FaceBuiltin
from subspace_gui.features.face_describer import FaceDescriber
from subspace_gui.features.face_network import FolderNetwork, SFace
from subspace_gui.features.gradients import Gradients
from subspace_gui.features.scene_builtin import SceneBuiltin
from subspace_gui.records import DescriberId

_DESCRIBERS: dict[tuple[str, str], type[Describer]] = {
    (SCENES, "builtin"): SceneBuiltin,
    (SCENES, "dinov2"): Dinov2,
    (SCENES, "gradients"): Gradients,
    (FACES, "builtin"): FaceBuiltin,
    (FACES, "sface"): SFace,
}


class GivenVectors(Describer):
    """Stands for whatever made the vectors in an `.npz`."""

    name = "vectors"
    set_weight_power = 0.5

    def __init__(self, n_features: int) -> None:
        self.id = DescriberId(SCENES, self.name, 1, n_features)

    def describe(self, picture: np.ndarray) -> np.ndarray:
        raise UnreadableMedia("The library holds plain vectors, so a query must be an .npy file.")


@cache
def describer_named(index: str, name: str | None) -> Describer:
    """`None` names the index's default. For faces, an absolute path names a model folder."""
    if index == FACES and name and Path(name).is_absolute():
        return FolderNetwork(Path(name))
    if (describer := _DESCRIBERS.get((index, name or DESCRIBERS[index][0]))) is None:
        raise SubspaceError(f"This version of Subspace has no describer {name!r} for {index}.")
    return describer()


def describer_for(stored: DescriberId) -> Describer:
    """The describer that made a library's vectors."""
    if stored.name == GivenVectors.name:
        return GivenVectors(stored.n_features)
    if stored == FirstDinov2.id:
        return FirstDinov2()
    describer = describer_named(stored.index, stored.folder or stored.name)
    if describer.id != stored and stored.folder:
        raise ModelUnavailable(f"The model in {stored.folder} has changed. Rescan the library.")
    if describer.id != stored:
        raise SubspaceError("The library was indexed by a newer Subspace. Please upgrade.")
    return describer


def face_describer_for(stored: DescriberId) -> FaceDescriber:
    describer = describer_for(stored)
    assert isinstance(describer, FaceDescriber)
    return describer
