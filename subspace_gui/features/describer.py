"""What every describer can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from subspace_gui.features.models import Model
from subspace_gui.records import DescriberId
from subspace_gui.subspace import fit_subspace

Retouch = Callable[[np.ndarray], np.ndarray]


class Describer(ABC):
    """Turns a picture, or a face cut out of one, into a unit vector.

    Any change to the vectors needs a new `id.version`: libraries hold the old ones.
    """

    id: DescriberId
    set_weight_power: float
    """A set's axes are weighted by singular value to this power; 0 weights them equally."""
    cut_cosine = 0.7
    """Consecutive frames that are less alike than this have a cut between them."""
    good_match: float | None = None
    """The similarity from which a hit is the same footage. None if it cannot tell."""
    copy_cosine = 0.98
    """Two pictures that are more alike than this are copies."""
    models: tuple[Model, ...] = ()

    @abstractmethod
    def describe(self, picture: np.ndarray) -> np.ndarray:
        """(n_features,) of length 1, or zeros if the picture is blank."""

    def prepare(self) -> None:  # noqa: B027
        """Do once what every worker process would otherwise do for itself."""

    def set_axes(self, vectors: np.ndarray) -> np.ndarray:
        return fit_subspace(vectors, weight_power=self.set_weight_power)

    def mirrored(self, vectors: np.ndarray) -> np.ndarray | None:
        """The vectors of the mirrored pictures. None if mirroring hardly changes them."""
        return None

    def retouches(self, picture: np.ndarray) -> list[Retouch]:
        """Guesses at undoing what was done to a query that finds no good match as it is."""
        return []

    def copy_scores(self, picture: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """A slower test of which of `vectors` the picture is an edited copy of, as similarities."""
        return np.zeros(len(vectors), np.float32)
