"""FSSH_deep: FSSH's codes, then a network that learns them as a multi-label problem.

The pretrained describer and the RBF layer stay fixed. Two dense layers on top of them are trained.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces
from subspace_gui.hashing.fssh import KernelHasher, learn_codes
from subspace_gui.hashing.hasher import TrainingSet, pack
from subspace_gui.hashing.linalg import eigh
from subspace_gui.hashing.methods import TrainingSettings

_INPUTS = 384
_HIDDEN = 512
_DROPOUT = 0.3
_BATCH = 128
_EPOCHS = 20
_FEWEST_STEPS, _MOST_STEPS = 300, 4000
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_STEPS_PER_REPORT = 25


@dataclass(frozen=True)
class FsshDeep(KernelHasher):
    hidden_weights: np.ndarray
    hidden_offsets: np.ndarray
    output_weights: np.ndarray
    output_offsets: np.ndarray

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        kernel, centre, problem, _, codes = yield from learn_codes(data, settings)
        mean = (problem.feature_sums / len(codes)).astype(np.float32)
        whitening = _whitening(problem.gram / len(codes) - np.outer(mean, mean))
        inputs = problem.features @ whitening - mean @ whitening
        rng = np.random.default_rng(settings.seed)
        first, first_offsets, second, second_offsets = yield from _train(inputs, codes, rng)
        weights = whitening @ first
        hasher = cls(
            **cls.arrays_of(kernel),
            hidden_weights=weights,
            hidden_offsets=first_offsets - (centre + mean) @ weights,
            output_weights=second,
            output_offsets=second_offsets,
        )
        return hasher, pack(codes[: len(data.items)])

    def margins(self, subspaces: Subspaces) -> np.ndarray:
        hidden = self.features(subspaces) @ self.hidden_weights + self.hidden_offsets
        return np.maximum(hidden, 0) @ self.output_weights + self.output_offsets


def _whitening(covariance: np.ndarray) -> np.ndarray:
    """RBF features are nearly collinear, which would stall gradient descent.

    The fourth root undoes the kernel's squaring of the spectrum, and no more.
    """
    variances, directions = eigh(covariance)
    scales = np.maximum(variances[-_INPUTS:], 1e-6 * variances[-1]) ** -0.25
    scales /= np.sqrt(np.mean(scales**2 * np.maximum(variances[-_INPUTS:], 0)))
    return (directions[:, -_INPUTS:] * scales).astype(np.float32)


def _train(
    inputs: np.ndarray, codes: np.ndarray, rng: np.random.Generator
) -> Task[list[np.ndarray]]:
    """AdamW on each bit's logistic loss. Returns both layers' weights and offsets."""
    layers = []
    for shape in ((inputs.shape[1], _HIDDEN), (_HIDDEN, codes.shape[1])):
        weights = rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(shape[0]))
        layers += [weights, np.zeros(shape[1], np.float32)]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    steps = int(np.clip(_EPOCHS * len(inputs) / _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    losses = []
    for step in range(1, steps + 1):
        batch = rng.integers(len(inputs), size=_BATCH)
        loss, gradients = _gradients(layers, inputs[batch], codes[batch], rng)
        rate = _LEARNING_RATE * min(step / 50, 1 - step / steps)
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + _WEIGHT_DECAY * layer)
        losses.append(loss)
        if step % _STEPS_PER_REPORT == 0:
            recent = float(np.mean(losses[-_STEPS_PER_REPORT:]))
            yield Progress(
                "Training the network",
                len(losses) // _STEPS_PER_REPORT,
                steps // _STEPS_PER_REPORT,
                recent,
            )
    return layers


def _gradients(
    layers: list[np.ndarray], inputs: np.ndarray, codes: np.ndarray, rng: np.random.Generator
) -> tuple[float, list[np.ndarray]]:
    def dropout(values: np.ndarray) -> np.ndarray:
        return (rng.random(values.shape, np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)

    first, first_offsets, second, second_offsets = layers
    inputs = inputs * dropout(inputs)
    sums = inputs @ first + first_offsets
    gates = (sums > 0) * dropout(sums)
    hidden = sums * gates
    agreement = codes * (hidden @ second + second_offsets)
    at_output = -codes * (1 - np.tanh(agreement / 2)) / (2 * codes.size)
    at_hidden = (at_output @ second.T) * gates
    gradients = [inputs.T @ at_hidden, at_hidden.sum(0), hidden.T @ at_output, at_output.sum(0)]
    return float(np.logaddexp(0, -agreement).mean()), gradients
