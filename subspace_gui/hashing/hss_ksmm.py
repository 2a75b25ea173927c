"""HSS-KSMM: spectral codes, then one kernel support matrix machine per bit.

The projection kernel's feature map is `axes.T @ axes`, so the machines are solved on those
matrices directly, in a reduced space that all bits share. Encoding then needs no support vectors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from subspace_gui.errors import CannotTrain
from subspace_gui.hashing.hasher import Hasher, TrainingSet, pack
from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.hashing.smm import fit_machines
from subspace_gui.hashing.spectral_codes import centred_target, learn_codes
from subspace_gui.progress import Progress, Task
from subspace_gui.subspace import Subspaces, similarities

_REDUCED_SIZE = 96
_MAX_RANK = 16


@dataclass(frozen=True)
class HssKsmm(Hasher):
    supervised = False
    max_items = 2000
    max_examples = 4000

    reduction: np.ndarray
    """(n_features, size), with orthonormal columns."""
    eigenvectors: np.ndarray
    """(size, rank, n_bits), float16: the directions of each bit's matrix."""
    eigenvalues: np.ndarray
    """(rank, n_bits)."""
    offsets: np.ndarray

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        if len(data.items) < 2:
            raise CannotTrain("Training needs at least two items.")
        yield Progress("Comparing items")
        target = centred_target(similarities(data.items, data.items))
        codes = yield from learn_codes(target, settings.bits, np.random.default_rng(settings.seed))

        examples = data.examples
        reduction = _leading_directions(examples.axes)
        projectors = np.stack([axes.T @ axes for axes in _reduce(examples, reduction).split()])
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
        hasher = cls(
            reduction,
            np.ascontiguousarray(machines.eigenvectors[:, :rank].T, np.float16),
            np.ascontiguousarray(machines.eigenvalues[:, :rank].T),
            offsets,
        )
        return hasher, pack(codes)

    @cached_property
    def _directions(self) -> np.ndarray:
        return self.eigenvectors.reshape(len(self.eigenvectors), -1).astype(np.float32)

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        axes = _reduce(subspaces, self.reduction).axes
        along = axes @ self._directions
        energy = np.square(along, out=along).reshape(len(axes), *self.eigenvalues.shape)
        per_axis = np.einsum("arb,rb->ab", energy, self.eigenvalues)
        return subspaces.sum_by_subspace(per_axis) + self.offsets


def _leading_directions(axes: np.ndarray) -> np.ndarray:
    size = min(_REDUCED_SIZE, *axes.shape)
    return np.ascontiguousarray(np.linalg.eigh(axes.T @ axes)[1][:, -size:])


def _reduce(subspaces: Subspaces, reduction: np.ndarray) -> Subspaces:
    """Project the axes, and make up for the length they lose, so that one offset suits all."""
    axes = subspaces.axes @ reduction
    size = subspaces.sum_by_subspace(np.einsum("ij,ij->i", axes, axes) ** 2) ** 0.25
    axes /= np.repeat(np.maximum(size, 1e-9), subspaces.dimensions)[:, None]
    return Subspaces(axes, subspaces.dimensions)
