"""Precision curves of one ranking."""

from collections.abc import Sequence

import numpy as np

EXACT_NEIGHBOURS = 10
"""Without labels, this many of exact search's first hits count as right."""


def precision_at_k(is_right: np.ndarray) -> np.ndarray:
    """For each k from 1, the share of the first k that are right."""
    return np.cumsum(is_right) / np.arange(1, len(is_right) + 1)


def precision_recall(is_right: np.ndarray, n_right: int) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision at each right answer, out of `n_right` that could have been found."""
    found = np.flatnonzero(is_right)
    return np.arange(1, len(found) + 1) / max(n_right, 1), precision_at_k(is_right)[found]


def agreement_at_k(ranking: Sequence[int], truth: Sequence[int]) -> np.ndarray:
    """For each k from 1, the share of the first k that are also among the first k of `truth`."""
    depths = range(1, min(len(ranking), len(truth)) + 1)
    return np.array([len(set(ranking[:k]) & set(truth[:k])) / k for k in depths])
