"""Measures of one ranking with ties. Each is its mean over every order that the ties allow.

A ranking is given as levels, nearest first: how many items share each, and how many are right.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Ranking:
    sizes: np.ndarray
    rights: np.ndarray

    @classmethod
    def by_distance(cls, distances: np.ndarray, is_right: np.ndarray) -> Self:
        """Level k is Hamming distance k."""
        sizes = np.bincount(distances)
        return cls(sizes, np.bincount(distances[is_right], minlength=len(sizes)))

    @classmethod
    def by_score(cls, scores: np.ndarray, is_right: np.ndarray) -> Self:
        """Wrong items between two right ones share a level, since their order changes nothing."""
        ordered = np.sort(-scores)
        values, rights = np.unique(-scores[is_right], return_counts=True)
        edges = [np.searchsorted(ordered, values, side) for side in ("left", "right")]
        sizes = np.diff(np.stack(edges, axis=1).ravel(), prepend=0, append=len(scores))
        return cls(sizes, np.append(np.stack([0 * rights, rights], axis=1), 0))

    def precision_at(self, depths: np.ndarray) -> np.ndarray:
        """A depth beyond the end counts as the whole ranking."""
        depths = np.minimum(depths, self.sizes.sum())
        return np.interp(depths, _running(self.sizes), _running(self.rights)) / depths

    def precision_at_recall(self, recalls: np.ndarray) -> np.ndarray:
        """At the right item that first reaches each recall.

        The area under this step curve is the average precision.
        """
        found, seen = _running(self.rights), _running(self.sizes)
        # The allowance keeps a rounding error from asking for one more item.
        wanted = np.maximum(np.ceil(recalls * found[-1] - 1e-9), 1).astype(int)
        levels = np.searchsorted(found, wanted) - 1
        log_factorials = _log_factorials(int(seen[-1]))
        precisions = []
        for count, level in zip(wanted.tolist(), levels.tolist(), strict=True):
            # Precision is not linear in the depth, so it is averaged over every depth at which
            # the item can come. Its value at the mean depth would be too low.
            earlier, later = count - found[level] - 1, found[level + 1] - count
            wrong = self.sizes[level] - self.rights[level]
            # An order with w wrong items ahead of this one mixes those with the level's earlier
            # right items, and the other wrong items with its later ones.
            ahead = log_factorials[earlier : earlier + wrong + 1] - log_factorials[: wrong + 1]
            behind = log_factorials[later : later + wrong + 1] - log_factorials[: wrong + 1]
            log_orders = ahead + behind[::-1]
            orders = np.exp(log_orders - log_orders.max())
            depths = seen[level] + earlier + 1 + np.arange(wrong + 1)
            precisions.append(count * np.sum(orders / depths) / orders.sum())
        return np.array(precisions)

    def precision_within(self, radius: int) -> float:
        """0 if nothing is that near."""
        return self.rights[: radius + 1].sum() / max(self.sizes[: radius + 1].sum(), 1)

    def average_precision(self, depth: int | None = None) -> float:
        """Down to `depth`, divided by the most right items that could be there."""
        total = int(self.sizes.sum())
        depth = min(depth or total, total)
        before, right_before = _running(self.sizes)[:-1], _running(self.rights)[:-1]
        counted = (self.rights > 0) & (before < depth)
        size, right = self.sizes[counted], self.rights[counted]
        before, right_before = before[counted], right_before[counted]
        places = np.minimum(size, depth - before)
        # Place j of a level is right with chance right/size. If so, each of the j - 1 before it is
        # right with chance `others`. Summed over j, that needs only harmonic numbers.
        others = (right - 1) / np.maximum(size - 1, 1)
        harmonic = _harmonic(total)
        reciprocals = harmonic[before + places] - harmonic[before]
        sums = (right_before + 1) * reciprocals + others * (places - (before + 1) * reciprocals)
        return float(np.sum(sums * right / size) / min(self.rights.sum(), depth))


def _running(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)])


@lru_cache(maxsize=4)
def _harmonic(count: int) -> np.ndarray:
    return _running(1 / np.arange(1, count + 1))


@lru_cache(maxsize=4)
def _log_factorials(count: int) -> np.ndarray:
    return _running(np.log(np.arange(1, count + 1)))
