"""HSS-SMM: a linear support matrix machine for each bit, on the basis itself (Eqs. 19 and 27).

It takes subspaces of one dimension. As in Algorithm 2, all others go to the kernel form.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from subspace_gui.core.progress import Task
from subspace_gui.core.subspace import Subspaces, unit_rows
from subspace_gui.hashing.hasher import Hasher, TrainingSet, pack
from subspace_gui.hashing.hss_ksmm import HssKsmm, KernelForm
from subspace_gui.hashing.hss_printed import PrintedKsmm
from subspace_gui.hashing.linalg import leading_directions, svd
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.hashing.smm import fit_linear_machines


@dataclass(frozen=True)
class HssSmm(Hasher):
    supervised = False
    max_items = HssKsmm.max_items
    max_examples = HssKsmm.max_examples
    kernel_form: ClassVar[type[KernelForm]] = HssKsmm

    kernel: Hasher
    reference: np.ndarray
    """(dimension, n_features): bases are turned within their spans to lie closest to it."""
    weights: np.ndarray
    """(n_bits, dimension * n_features)."""
    offsets: np.ndarray

    @classmethod
    def example_limit(cls, settings: TrainingSettings) -> int:
        return cls.kernel_form.example_limit(settings)

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        codes = yield from cls.kernel_form.learn_codes(data, settings)
        kernel = yield from cls.kernel_form.fit_to_codes(data, codes, settings)
        dimension = int(np.bincount(data.items.dimensions).argmax())
        examples = data.examples
        fitting = np.flatnonzero(examples.dimensions == dimension)
        axes = examples.take(fitting).axes
        reference = leading_directions(axes, dimension).T
        weights, offsets = yield from fit_linear_machines(
            cls._bases(axes.reshape(len(fitting), dimension, -1), reference),
            codes[data.example_owners[fitting]],
            hinge_weight=settings.hinge_weight,
            nuclear_weight=settings.nuclear_weight,
        )
        return cls(kernel, reference, weights, offsets), pack(codes)

    @staticmethod
    def _bases(axes: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """A linear function sees the signs and the order that PCA happened to choose."""
        left, _, right = svd(reference @ axes.transpose(0, 2, 1))
        return left @ right @ axes

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        fits = subspaces.dimensions == len(self.reference)
        margins = np.empty((len(subspaces), len(self.offsets)), np.float32)
        if not fits.all():
            margins[~fits] = self.kernel.margins(subspaces.take(np.flatnonzero(~fits)))
        if fits.any():
            axes = subspaces.take(np.flatnonzero(fits)).axes.reshape(-1, *self.reference.shape)
            bases = self._bases(axes, self.reference).reshape(len(axes), -1)
            margins[fits] = bases @ self.weights.T + self.offsets
        return margins

    def arrays(self) -> dict[str, np.ndarray]:
        own = {"reference": self.reference, "weights": self.weights, "linear_offsets": self.offsets}
        return self.kernel.arrays() | own

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        own = [arrays.pop(name) for name in ("reference", "weights", "linear_offsets")]
        return cls(cls.kernel_form.from_arrays(arrays), *own)


class PrintedSmm(HssSmm):
    kernel_form = PrintedKsmm

    @staticmethod
    def _bases(axes: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return unit_rows(axes)
