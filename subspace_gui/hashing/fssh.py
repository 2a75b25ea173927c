"""FSSH: codes from labels and features, and a hash function on RBF features.

The kernel measures the distance to random anchors: for subspaces the projection distance,
`2 - 2 * similarity`, and for plain vectors the Euclidean one, `2 - 2 * cosine`.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import cv2
import numpy as np

from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing.hasher import Hasher, TrainingSet, pack
from subspace_gui.hashing.label_codes import codes_from_means, kept_apart
from subspace_gui.hashing.methods import TrainingSettings

if TYPE_CHECKING:
    from subspace_gui.hashing.fssh_steps import FsshProblem

# The objective's first term grows with the square of the number of examples, and the others only
# with that number, so their weights have to grow with it.
_MU_PER_EXAMPLE = 0.35
_THETA_PER_EXAMPLE = 0.035
# In the last W step θ is larger, since the one-step form hashes with that W and must reproduce B.
_LAST_THETA_PER_EXAMPLE = 4.0
# As a share of the features' mean energy.
_SMOOTHING = 0.3
_RIDGE = 0.01
_PRINTED_MU, _PRINTED_THETA, _PRINTED_RIDGE = 1e4, 100.0, 1.0
_FEATURE_BATCH = 2048


@dataclass(frozen=True)
class Kernel:
    anchors: Subspaces
    width: float
    is_signed: bool
    """Whether a vector differs from its opposite, as it does not as a subspace."""

    def likeness(self, subspaces: Subspaces, out: np.ndarray | None = None) -> np.ndarray:
        if not self.is_signed:
            return similarities(subspaces, self.anchors)
        if len(subspaces.axes) == len(subspaces):
            return np.matmul(subspaces.axes, self.anchors.axes.T, out=out)
        leading = subspaces.axes[subspaces.starts] @ self.anchors.axes.T
        return np.copysign(np.sqrt(similarities(subspaces, self.anchors)), leading)

    def features(self, subspaces: Subspaces, out: np.ndarray | None = None) -> np.ndarray:
        likeness = self.likeness(subspaces, out)
        # One pass for the scale and the shift, and an exponential twice as fast as NumPy's.
        cv2.addWeighted(likeness, 1 / self.width, likeness, 0, -1 / self.width, likeness)
        return cv2.exp(likeness, likeness if out is None else out)


class Learned(NamedTuple):
    """The first step, which all three variants share."""

    kernel: Kernel
    centre: np.ndarray
    """What was subtracted from the problem's features."""
    problem: "FsshProblem"
    projection: np.ndarray
    codes: np.ndarray
    """Of the examples, as ±1."""


def learn_codes(data: TrainingSet, settings: TrainingSettings) -> Task[Learned]:
    # Imported here because searching never needs SciPy, and it is slow to load.
    from subspace_gui.hashing.fssh_steps import FsshProblem, gram_matrix

    if all(own == data.labels[0] for own in data.labels):
        raise CannotTrain("FSSH needs items with at least two different labels.")
    rng, examples = np.random.default_rng(settings.seed), data.examples
    kernel = _choose_kernel(data, examples, settings.anchors, rng)
    # The anchors are a random sample, so their mean stands for everyone's.
    centre = kernel.features(kernel.anchors).mean(axis=0) * (not settings.as_printed)
    features = np.empty((len(examples), len(centre)), np.float32)
    for number, batch in enumerate(examples.batches(_FEATURE_BATCH)):
        yield Progress("Comparing items", begin := number * _FEATURE_BATCH, len(examples))
        rows = kernel.features(batch, features[begin : begin + len(batch)])
        rows -= centre
    gram = yield from gram_matrix(features)

    labels = [*data.labels, *(data.labels[owner] for owner in data.frame_owners)]
    if settings.as_printed:
        mu, theta, ridge = _PRINTED_MU, settings.theta or _PRINTED_THETA, _PRINTED_RIDGE
        learn = _learn_as_printed
    else:
        mu, theta, ridge = (
            _MU_PER_EXAMPLE * len(labels),
            _LAST_THETA_PER_EXAMPLE * len(labels),
            _RIDGE,
        )
        learn = _learn_from_features
    problem = FsshProblem(
        features, gram, labels, mu=settings.mu or mu, theta=theta, ridge=settings.ridge or ridge
    )
    projection, codes = yield from learn(problem, settings, rng)
    return Learned(kernel, centre, problem, projection, codes)


def _learn_as_printed(
    problem: "FsshProblem", settings: TrainingSettings, rng: np.random.Generator
) -> Task[tuple[np.ndarray, np.ndarray]]:
    """Algorithm 1. Returns W and B."""
    label_codes = rng.standard_normal((len(problem.label_gram), settings.bits))
    codes = rng.choice(np.array([-1, 1], np.float32), (len(problem.features), settings.bits))
    projection, _, codes = yield from _rounds(problem, label_codes, codes, settings.rounds)
    return projection, codes


def _learn_from_features(
    problem: "FsshProblem", settings: TrainingSettings, rng: np.random.Generator
) -> Task[tuple[np.ndarray, np.ndarray]]:
    """The same rounds, from a start and with weights that let the features count."""
    start = codes_from_means(problem.label_means(), settings.bits, rng)
    codes = problem.code_step(None, start)
    balanced = problem.balanced_for(
        codes,
        theta=settings.theta or _THETA_PER_EXAMPLE * len(codes),
        smoothing=_SMOOTHING * float(np.diag(problem.gram).mean()) + _RIDGE,
    )
    _, label_codes, _ = yield from _rounds(balanced, np.sign(start), codes, settings.rounds)
    # The objective sums over all pairs, so it hardly notices when two labels get one code.
    label_codes = kept_apart(label_codes, preferred=start)
    codes = problem.code_step(None, label_codes)
    # Smoothing helps to choose the codes, but the hash function should fit them closely.
    return problem.projection_step(np.sign(label_codes), codes), codes


def _rounds(
    problem: "FsshProblem", label_codes: np.ndarray, codes: np.ndarray, count: int
) -> Task[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Returns W, G and B. The loss is reported as a share of ‖S‖²."""
    for done in range(1, count + 1):
        projection = problem.projection_step(label_codes, codes)
        label_codes = problem.label_step(projection, codes)
        codes = problem.code_step(projection, label_codes)
        loss = problem.loss(projection, label_codes, codes)
        yield Progress(
            "Learning codes", done, count, loss / (problem.affinity_scale * len(codes)) ** 2
        )
    return projection, label_codes, codes


def _choose_kernel(
    data: TrainingSet, examples: Subspaces, count: int, rng: np.random.Generator
) -> Kernel:
    """Its width is the mean squared distance between the anchors."""
    anchors = examples.take(rng.permutation(len(examples))[:count])
    is_signed = data.are_plain_vectors and len(examples.axes) == len(examples)
    width = 1 - float(Kernel(anchors, 1, is_signed).likeness(anchors).mean())
    if width < 1e-5:
        raise CannotTrain("All items are identical, so no code can tell them apart.")
    return Kernel(anchors, width, is_signed)


@dataclass(frozen=True)
class KernelHasher(Hasher):
    supervised = True
    max_items = 100_000
    max_examples = 20_000

    anchor_axes: np.ndarray
    anchor_dimensions: np.ndarray
    kernel_width: np.ndarray
    is_signed: np.ndarray = field(default_factory=lambda: np.array(False), kw_only=True)

    @staticmethod
    def arrays_of(kernel: Kernel) -> dict[str, np.ndarray]:
        return {
            "anchor_axes": kernel.anchors.axes,
            "anchor_dimensions": kernel.anchors.dimensions,
            "kernel_width": np.array(kernel.width),
            "is_signed": np.array(kernel.is_signed),
        }

    def features(self, subspaces: Subspaces) -> np.ndarray:
        anchors = Subspaces(self.anchor_axes, self.anchor_dimensions)
        return Kernel(anchors, float(self.kernel_width), bool(self.is_signed)).features(subspaces)


@dataclass(frozen=True)
class FsshOneStep(KernelHasher):
    """Hashes with the W that was learned along with the codes (Eq. 14)."""

    projection: np.ndarray
    """(n_anchors, n_bits)."""
    offsets: np.ndarray

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        kernel, centre, problem, projection, codes = yield from learn_codes(data, settings)
        projection = cls._hash_function(problem, projection, codes)
        offsets = _intercepts(problem, projection, codes) - centre @ projection
        hasher = cls(
            **cls.arrays_of(kernel),
            projection=projection.astype(np.float32),
            offsets=(offsets * (not settings.as_printed)).astype(np.float32),
        )
        return hasher, pack(codes[: len(data.items)])

    @staticmethod
    def _hash_function(
        problem: "FsshProblem", projection: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """The matrix that takes centred kernel features to margins."""
        return projection

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        return self.features(subspaces) @ self.projection + self.offsets


class FsshTwoStep(FsshOneStep):
    """Hashes with a ridge regression from the features to the finished codes (Eq. 16)."""

    @staticmethod
    def _hash_function(
        problem: "FsshProblem", projection: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        return problem.regress(problem.code_sums(codes)[0])


def _intercepts(problem: "FsshProblem", projection: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Put each bit's threshold halfway between the mean margins of its two sides.

    Centred features give margins that average zero, which is wrong for any lopsided bit.
    """
    total = problem.feature_sums @ projection
    difference = np.sum(problem.code_sums(codes)[0] * projection, axis=0)
    set_count = np.count_nonzero(codes > 0, axis=0)
    clear_count = len(codes) - set_count
    set_mean = (total + difference) / 2 / np.maximum(set_count, 1)
    clear_mean = (total - difference) / 2 / np.maximum(clear_count, 1)
    beyond_any_margin = codes[0] * 1e9
    return np.where(set_count * clear_count, -(set_mean + clear_mean) / 2, beyond_any_margin)
