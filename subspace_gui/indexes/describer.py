"""What every describer can do, and a query as one of them sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import DescriberId, Kind
from subspace_gui.core.subspace import Subspaces, fit_subspace, unit_rows
from subspace_gui.core.wording import BLANK
from subspace_gui.media.pictures import THUMBNAIL_SIDE
from subspace_gui.models.networks import Model


class Describer(ABC):
    """Turns a picture, or a face cut out of one, into a unit vector.

    Any change to the vectors needs a new `id.version`: libraries hold the old ones.
    """

    id: DescriberId
    set_weight_power = 1.0
    """A set's axes are weighted by singular value to this power; 0 weights them equally."""
    cut_cosine = 0.7
    """Consecutive frames that are less alike than this have a cut between them."""
    same_shot_cosine = 0.9995
    """From here on, two vectors are of one exposure, and not just of one subject."""
    same_class_similarity = np.inf
    """The similarity from which a hit can be trusted to have the query's label."""
    photo_side = frame_side = THUMBNAIL_SIDE
    """How large photos, and a video's frames, are read."""
    models: tuple[Model, ...] = ()

    @property
    def missing_models(self) -> list[Model]:
        return [model for model in self.models if not model.find()]

    @property
    def missing_megabytes(self) -> int:
        size = sum(model.size for model in self.missing_models)
        return max(1, round(size / 1e6)) if size else 0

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


def make_ready(describer: Describer, may_download: bool) -> Task[None]:
    for model in describer.models if may_download else ():
        yield from model.download()
        yield Progress(f"Preparing {model.title}")
    describer.prepare()


@dataclass(frozen=True)
class Variant:
    """The query as it is, or mirrored."""

    axes: np.ndarray
    """All of it as one subspace."""
    vectors: np.ndarray
    segments: tuple[np.ndarray, ...] = ()
    """An excerpt's segments' axes, which are compared with the library's segments."""


@dataclass(frozen=True)
class Description:
    """An item's score is its best over the variants."""

    describer: Describer
    variants: tuple[Variant, ...]
    times: np.ndarray | None = None
    """Only for an excerpt: seconds from its start."""
    duration: float = 0.0
    portraits: tuple[bytes, ...] = ()
    """Thumbnails of the faces that it was made from."""

    @classmethod
    def of_vectors(cls, describer: Describer, vectors: np.ndarray) -> Self:
        vectors = unit_rows(vectors[vectors.any(axis=1)])
        if not len(vectors):
            raise UnreadableMedia(BLANK)
        return cls(describer, (Variant(describer.set_axes(vectors), vectors),))

    @property
    def is_still(self) -> bool:
        return len(self.variants[0].vectors) == 1

    @property
    def is_excerpt(self) -> bool:
        return self.times is not None and not self.is_still

    def subspaces_for(self, kinds: set[Kind]) -> Subspaces:
        """Those that stand for it against items of these kinds: like is compared with like."""
        moments, found = {Kind.SEGMENT, Kind.PHOTO}, []
        if self.is_excerpt and kinds & moments:
            found += [axes for variant in self.variants for axes in variant.segments]
        if not self.is_excerpt or kinds - moments:
            found += [variant.axes for variant in self.variants]
        return Subspaces.of(found)
