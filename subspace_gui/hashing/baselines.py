"""The hashers that ours are compared with: BSS, GLH, ITQ and LSH. They are only evaluated."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import psutil

from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces
from subspace_gui.hashing.hasher import Hasher, TrainingSet
from subspace_gui.hashing.hss_ksmm import REDUCED_SIZE, reduce
from subspace_gui.hashing.linalg import leading_directions
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.hashing.smm import Triangle

_STAGE = "Fitting hash functions"
_MAPPED_NUMBERS_AT_ONCE = 32_000_000


class _Baseline(Hasher):
    supervised = False
    max_items = 10_000
    max_examples = 0


@dataclass(frozen=True)
class Bss(_Baseline):
    """Ji et al.: the signs of random projections of the projector's upper triangle."""

    max_items = 1

    planes: np.ndarray
    """(n_bits, n_features * (n_features + 1) / 2), in memory, so that a query is one product."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        size, rng = data.items.axes.shape[1], np.random.default_rng(settings.seed)
        shape = settings.bits, size * (size + 1) // 2
        if (needed := 4 * shape[0] * shape[1]) > psutil.virtual_memory().available / 2:
            raise CannotTrain(f"BSS would need {needed / 1e9:.1f} GB of memory at this length.")
        planes = np.empty(shape, np.float32)
        for bit, plane in enumerate(planes):
            yield Progress(_STAGE, bit, settings.bits)
            rng.standard_normal(dtype=np.float32, out=plane)
        return (hasher := cls(planes)), hasher.encode(data.items)

    @cached_property
    def _triangle(self) -> Triangle:
        return Triangle(int(np.sqrt(2 * self.planes.shape[1])))

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        batches = subspaces.batches(max(1, _MAPPED_NUMBERS_AT_ONCE // self.planes.shape[1]))
        return np.vstack([self._triangle.of_projectors(each) @ self.planes.T for each in batches])


@dataclass(frozen=True)
class Glh(_Baseline):
    """Wang et al.: whether the angle to a random line is under a threshold, here its median."""

    lines: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        yield Progress(_STAGE)
        rng = np.random.default_rng(settings.seed)
        lines = rng.standard_normal((data.items.axes.shape[1], settings.bits), np.float32)
        hasher = cls(lines, np.median(cls(lines, np.zeros(1)).margins(data.items), axis=0))
        return hasher, hasher.encode(data.items)

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        energy = subspaces.sum_by_subspace(np.square(subspaces.axes @ self.lines))
        # Dividing by the weights' own energy gives the squared cosine at any dimension.
        total = subspaces.sum_by_subspace(np.square(subspaces.axes).sum(axis=1, keepdims=True))
        return energy / total - self.thresholds


@dataclass(frozen=True)
class _VectorHasher(_Baseline):
    """Single vectors are hashed as they are. Sets become their projectors, in HSS's reduction."""

    reduction: np.ndarray
    """Empty for single vectors."""
    projection: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        yield Progress(_STAGE)
        items = data.items
        are_sets = len(items.axes) > len(items)
        reduction = leading_directions(items.axes, REDUCED_SIZE) if are_sets else np.empty(0)
        hasher = cls(reduction, *cls._learn(_as_vectors(items, reduction), settings))
        return hasher, hasher.encode(items)

    @staticmethod
    @abstractmethod
    def _learn(vectors: np.ndarray, settings: TrainingSettings) -> tuple[np.ndarray, np.ndarray]:
        """The projection and the thresholds."""

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        return _as_vectors(subspaces, self.reduction) @ self.projection - self.thresholds


class Lsh(_VectorHasher):
    """As faiss's IndexLSH with trained thresholds: a random rotation, cut at the medians."""

    @staticmethod
    def _learn(vectors: np.ndarray, settings: TrainingSettings) -> tuple[np.ndarray, np.ndarray]:
        import faiss

        rotation = faiss.RandomRotationMatrix(vectors.shape[1], settings.bits)
        rotation.init(settings.seed)
        projection = _matrix_of(rotation)
        return projection, np.median(vectors @ projection, axis=0)


class Itq(_VectorHasher):
    """Gong and Lazebnik: PCA, then faiss's rotation towards the corners of the cube."""

    max_items = 5000

    @staticmethod
    def _learn(vectors: np.ndarray, settings: TrainingSettings) -> tuple[np.ndarray, np.ndarray]:
        import faiss

        centred = vectors - (mean := vectors.mean(axis=0))
        # With fewer items or features than bits, the rotation spreads those that there are.
        components = np.zeros((vectors.shape[1], settings.bits), np.float32)
        leading = leading_directions(centred, settings.bits)
        components[:, : leading.shape[1]] = leading
        rotation = faiss.ITQMatrix(settings.bits)
        rotation.seed = settings.seed
        rotation.train(centred @ components)
        projection = components @ _matrix_of(rotation)
        return projection, mean @ projection


def _as_vectors(subspaces: Subspaces, reduction: np.ndarray) -> np.ndarray:
    if not reduction.size:
        return subspaces.axes[subspaces.starts]
    return Triangle.of_size(reduction.shape[1]).of_projectors(reduce(subspaces, reduction))


def _matrix_of(transform: Any) -> np.ndarray:
    import faiss

    return faiss.vector_to_array(transform.A).reshape(transform.d_out, transform.d_in).T.copy()
