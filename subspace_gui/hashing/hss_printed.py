"""HSS-KSMM exactly as the paper prints it, to measure our changes against."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from subspace_gui.core.progress import Task
from subspace_gui.core.subspace import Subspaces, similarities, unit_rows
from subspace_gui.hashing.hasher import TrainingSet
from subspace_gui.hashing.hss_ksmm import KernelForm
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.hashing.smm import fit_hard_margins


@dataclass(frozen=True)
class PrintedKsmm(KernelForm):
    """Eq. 30 is a sum of kernels, which leaves the nuclear norm of Eq. 29 nothing to act on."""

    bases: np.ndarray
    dimensions: np.ndarray
    coefficients: np.ndarray
    """ω: (n_items, n_bits)."""
    offsets: np.ndarray

    @staticmethod
    def target(items: Subspaces, n_bits: int) -> np.ndarray:
        """Eqs. 6 and 12."""
        bases, roots = _orthonormal(items), np.sqrt(items.dimensions, dtype=np.float32)
        return 2 * similarities(bases, bases) / roots / roots[:, None] - 1

    @classmethod
    def fit_to_codes(
        cls, data: TrainingSet, codes: np.ndarray, settings: TrainingSettings
    ) -> Task[Self]:
        bases = _orthonormal(data.items)
        coefficients, offsets = yield from fit_hard_margins(similarities(bases, bases), codes)
        return cls(bases.axes, bases.dimensions, coefficients, offsets)

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        kernel = similarities(_orthonormal(subspaces), Subspaces(self.bases, self.dimensions))
        return kernel @ self.coefficients + self.offsets


def _orthonormal(subspaces: Subspaces) -> Subspaces:
    """Without their weights, `similarities` is the kernel of Eq. 28."""
    return Subspaces(unit_rows(subspaces.axes), subspaces.dimensions)
