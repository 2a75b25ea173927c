"""HSS-KSMM: spectral codes, then one kernel support matrix machine per bit.

The projection kernel's feature map is `axes.T @ axes`, so the machines are solved on those
matrices directly, in a reduced space that all bits share. Encoding then needs no support vectors.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.rows import dots
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing.hasher import Hasher, TrainingSet, pack
from subspace_gui.hashing.linalg import leading_directions
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.hashing.smm import fit_machines
from subspace_gui.hashing.spectral_codes import centred_target, flattened, learn_codes

REDUCED_SIZE = 96
_MAX_RANK = 16
_LONGEST_SHORT_CODE = 128
_LONG_CODE_EXAMPLES = 3000


class KernelForm(Hasher):
    """HSS's two steps. HSS-SMM shares the first, and uses the second for other dimensions."""

    supervised = False
    max_items = 2000
    max_examples = 4000

    @classmethod
    def example_limit(cls, settings: TrainingSettings) -> int:
        """Long codes cost most to fit, and can best afford a wrong bit in a single picture's."""
        return cls.max_examples if settings.bits <= _LONGEST_SHORT_CODE else _LONG_CODE_EXAMPLES

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        codes = yield from cls.learn_codes(data, settings)
        return (yield from cls.fit_to_codes(data, codes, settings)), pack(codes)

    @classmethod
    def learn_codes(cls, data: TrainingSet, settings: TrainingSettings) -> Task[np.ndarray]:
        if len(data.items) < 2:
            raise CannotTrain("Training needs at least two items.")
        yield Progress("Comparing items")
        rng = np.random.default_rng(settings.seed)
        target = cls.target(data.items, settings.bits)
        return (yield from learn_codes(target, settings.bits, rng))

    @staticmethod
    @abstractmethod
    def target(items: Subspaces, n_bits: int) -> np.ndarray:
        """What the products of the codes should be, divided by their length."""

    @classmethod
    @abstractmethod
    def fit_to_codes(
        cls, data: TrainingSet, codes: np.ndarray, settings: TrainingSettings
    ) -> Task[Self]: ...


@dataclass(frozen=True)
class HssKsmm(KernelForm):
    reduction: np.ndarray
    """(n_features, size), with orthonormal columns."""
    eigenvectors: np.ndarray
    """(size, rank, n_bits), float16: the directions of each bit's matrix."""
    eigenvalues: np.ndarray
    """(rank, n_bits)."""
    offsets: np.ndarray

    @staticmethod
    def target(items: Subspaces, n_bits: int) -> np.ndarray:
        target = centred_target(similarities(items, items))
        # With no more items than bits, the weakest directions would be those of single items.
        return flattened(target, n_bits) if _LONGEST_SHORT_CODE < n_bits < len(items) else target

    @classmethod
    def fit_to_codes(
        cls, data: TrainingSet, codes: np.ndarray, settings: TrainingSettings
    ) -> Task[Self]:
        examples = data.examples
        reduction = leading_directions(examples.axes, REDUCED_SIZE)
        each = (axes.T @ axes for axes in reduce(examples, reduction).split())
        projectors = np.fromiter(each, (np.float32, (reduction.shape[1],) * 2), len(examples))
        machines = yield from fit_machines(
            projectors,
            codes[data.example_owners],
            hinge_weight=settings.hinge_weight,
            nuclear_weight=settings.nuclear_weight,
        )

        rank = int(np.clip(np.count_nonzero(machines.eigenvalues, axis=1).max(), 1, _MAX_RANK))
        # The directions that are cut off still add something on average; the offset takes it over.
        weak = machines.eigenvectors[:, rank:]
        mean_energy = np.sum((weak @ projectors.mean(axis=0)) * weak, axis=2)
        offsets = machines.offsets + np.sum(mean_energy * machines.eigenvalues[:, rank:], axis=1)
        return cls(
            reduction,
            np.ascontiguousarray(machines.eigenvectors[:, :rank].T, np.float16),
            np.ascontiguousarray(machines.eigenvalues[:, :rank].T),
            offsets,
        )

    @cached_property
    def _directions(self) -> np.ndarray:
        """(rank, size, n_bits), so that a query makes several small products, not one large one.

        A large one would wake BLAS's threads, which then spin on the core that the scan needs.
        """
        return np.ascontiguousarray(self.eigenvectors.swapaxes(0, 1), np.float32)

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        axes = reduce(subspaces, self.reduction).axes
        along = axes @ self._directions
        per_axis = np.einsum("rab,rb->ab", np.square(along, out=along), self.eigenvalues)
        return subspaces.sum_by_subspace(per_axis) + self.offsets


def reduce(subspaces: Subspaces, reduction: np.ndarray) -> Subspaces:
    """Project the axes, and make up for the length they lose, so that one offset suits all."""
    axes = subspaces.axes @ reduction
    size = subspaces.sum_by_subspace(dots(axes, axes) ** 2) ** 0.25
    axes /= np.repeat(np.maximum(size, 1e-9), subspaces.dimensions)[:, None]
    return Subspaces(axes, subspaces.dimensions)
