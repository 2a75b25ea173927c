"""FSSH on subspaces: codes from labels, and a hash function on RBF features.

The RBF kernel measures the projection distance, `2 - 2 * similarity`, to random anchors.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from subspace_gui.errors import CannotTrain
from subspace_gui.hashing.hasher import Hasher, TrainingSet, pack
from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.progress import Progress, Task
from subspace_gui.subspace import Subspaces, similarities

if TYPE_CHECKING:
    from subspace_gui.hashing.fssh_steps import FsshProblem

_MU = 1e4
_THETA = 100.0
_RIDGE = 0.01
_ROUNDS = 5
_FEATURE_BATCH = 1000


@dataclass(frozen=True)
class Fssh(Hasher):
    supervised = True
    max_items = 10_000
    max_examples = 20_000

    anchor_axes: np.ndarray
    anchor_dimensions: np.ndarray
    kernel_width: np.ndarray
    projection: np.ndarray
    """(n_anchors, n_bits)."""
    offsets: np.ndarray

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        # Imported here because searching never needs SciPy, and it is slow to load.
        from subspace_gui.hashing.fssh_steps import FsshProblem

        if len({frozenset(own) for own in data.labels}) < 2:
            raise CannotTrain("FSSH needs items with at least two different labels.")
        rng = np.random.default_rng(settings.seed)
        examples = data.examples
        anchors = examples.take(rng.permutation(len(examples))[: settings.anchors])
        blocks = []
        batches = examples.batches(_FEATURE_BATCH)
        for done, batch in enumerate(batches):
            yield Progress("Comparing items", done, len(batches))
            blocks.append(similarities(batch, anchors))
        features = np.concatenate(blocks)
        kernel_width = np.maximum(1 - features.mean(), np.float32(0))
        if kernel_width < 1e-5:
            raise CannotTrain("All items are identical, so no code can tell them apart.")
        features = _rbf(features, kernel_width)
        mean_features = features.mean(axis=0)
        features -= mean_features

        labels = [data.labels[owner] for owner in data.example_owners]
        problem = FsshProblem(features, labels, mu=_MU, theta=_THETA, ridge=_RIDGE)
        label_codes = _balanced_signs(len(problem.label_gram), settings.bits, rng)
        codes = problem.code_step(np.zeros((len(anchors), settings.bits)), label_codes)
        for done in range(1, _ROUNDS + 1):
            projection = problem.projection_step(label_codes, codes)
            label_codes = problem.label_step(projection, codes)
            codes = problem.code_step(projection, label_codes)
            loss = problem.loss(projection, label_codes, codes) / len(codes) ** 2
            yield Progress("Learning codes", done, _ROUNDS, loss)

        projection = cls._hash_function(problem, projection, codes).astype(np.float32)
        offsets = _intercepts(features @ projection, codes) - mean_features @ projection
        hasher = cls(anchors.axes, anchors.dimensions, kernel_width, projection, offsets)
        return hasher, pack(codes[: len(data.items)])

    @staticmethod
    @abstractmethod
    def _hash_function(
        problem: "FsshProblem", projection: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """The matrix that takes centred kernel features to margins."""

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        anchors = Subspaces(self.anchor_axes, self.anchor_dimensions)
        features = _rbf(similarities(subspaces, anchors), self.kernel_width)
        return features @ self.projection + self.offsets


class FsshOneStep(Fssh):
    """Hashes with the W that was learned along with the codes (Eq. 14)."""

    @staticmethod
    def _hash_function(
        problem: "FsshProblem", projection: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        return projection


class FsshTwoStep(Fssh):
    """Hashes with a ridge regression from the features to the finished codes (Eq. 16)."""

    @staticmethod
    def _hash_function(
        problem: "FsshProblem", projection: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        return problem.gram_inverse @ (problem.features.T @ codes)


def _rbf(similarity: np.ndarray, width: np.ndarray) -> np.ndarray:
    return np.exp((similarity - 1) / width)


def _balanced_signs(n_labels: int, n_bits: int, rng: np.random.Generator) -> np.ndarray:
    """Random starting codes in which no bit is wasted on being the same for every label."""
    signs = np.resize([1.0, -1.0], n_labels)
    return rng.permuted(np.repeat(signs[:, None], n_bits, axis=1), axis=0)


def _intercepts(margins: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Put each bit's threshold halfway between the mean margins of its two sides.

    Centred features give margins that average zero, which is wrong for any lopsided bit.
    """
    is_set = codes > 0
    set_count, clear_count = is_set.sum(axis=0), (~is_set).sum(axis=0)
    set_mean = np.sum(margins, axis=0, where=is_set) / np.maximum(set_count, 1)
    clear_mean = np.sum(margins, axis=0, where=~is_set) / np.maximum(clear_count, 1)
    constant = (set_count == 0) | (clear_count == 0)
    beyond_any_margin = codes[0] * np.float32(1e9)
    return np.where(constant, beyond_any_margin, -(set_mean + clear_mean) / 2).astype(np.float32)
