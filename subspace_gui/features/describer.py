"""What every describer can do."""

from abc import ABC, abstractmethod

import numpy as np

from subspace_gui.records import DescriberId
from subspace_gui.subspace import fit_subspace


class Describer(ABC):
    """Turns a picture, or a face cut out of one, into a unit vector.

    Any change to the vectors needs a new `id.version`: libraries hold the old ones.
    """

    id: DescriberId
    set_weight_power: float
    """A set's axes are weighted by singular value to this power; 0 weights them equally."""
    cut_cosine = 0.7
    """Consecutive frames that are less alike than this have a cut between them."""

    @abstractmethod
    def describe(self, picture: np.ndarray) -> np.ndarray:
        """(n_features,) of length 1, or zeros if the picture is blank."""

    def set_axes(self, vectors: np.ndarray) -> np.ndarray:
        return fit_subspace(vectors, weight_power=self.set_weight_power)
