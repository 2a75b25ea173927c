"""Choosing an index's shortlist from how deep held-out items find exact search's hits."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing.asymmetric import signs_of
from subspace_gui.hashing.linalg import eigh

SHORTEST = 2000
"""No shortlist is shorter: it has to hold the hits after the first too, and this costs little."""
FEWEST_ITEMS = 2 * SHORTEST
"""A smaller index is compared whole, so there is nothing to measure."""
STAGE = "Choosing the shortlist"

_PROBE_COUNT = 1000
_SAMPLE_SIZE = 50_000
# Bounds the memory and time that a sample of large sets would take.
_SAMPLE_NUMBERS = 80_000_000
# An item has close relatives in its own index, which a user's query may lack. So a probe looks for
# its tenth nearest item, which is as hard to find as a stranger's nearest, or harder.
_SOUGHT_RANK = 10
_RECALL = 0.99
# The depth of a hit grows more slowly than the index, because the hit gets nearer.
_GROWTH_POWER = 0.75
# Bits that say the same thing should not each count in full. How far to correct for that differs
# from one index to the next: 0 leaves the margins as they are, and 1 would decorrelate the bits.
_WHITENING_POWERS = (0.0, 0.25, 0.5, 0.75)
_WHITENING_RIDGE = 0.1
_CODES_FOR_WHITENING = 10_000
# Powers are compared on this share of the probes, the hardest, since those set the length.
_HARDEST_SHARE = 0.03
# Until it has been measured, one item in this many is on the list.
_CAUTIOUS_RATIO = 40
# Items whose similarities differ by less than this are equally good answers.
_TIE = 1e-5
_BATCH = 100


@dataclass(frozen=True)
class Calibration:
    """How an index's codes are searched: with which weights, and how many are re-ranked."""

    whitening: np.ndarray
    """(n_bits, n_bits): takes a query's margins to its weights."""
    depth: int
    """How long a list the probes needed, among `sample_size` items."""
    sample_size: int

    @classmethod
    def cautious(cls, codes: np.ndarray, n_bits: int) -> Self:
        """For codes that have not been measured, such as those that Subspace 0.2 saved."""
        some = codes[:: len(codes) // _CODES_FOR_WHITENING + 1]
        is_used = _varying_bits(signs_of(some)[:, :n_bits])
        depth = math.ceil(len(codes) / _CAUTIOUS_RATIO)
        return cls(np.diag(is_used.astype(np.float32)), depth, len(codes))

    def weights(self, margins: np.ndarray) -> np.ndarray:
        """(n, n_bits), for `CodeScanner.shortlist`."""
        return margins @ self.whitening

    def length(self, n_items: int) -> int:
        """For each of a query's subspaces, among that many items."""
        if n_items < FEWEST_ITEMS:
            return n_items
        growth = (n_items / self.sample_size) ** _GROWTH_POWER
        return min(n_items, max(SHORTEST, math.ceil(self.depth * growth)))


class Chosen(NamedTuple):
    """The items to calibrate with, as sorted positions. None is in two of the groups."""

    whole_probes: np.ndarray
    """They ask with their subspace."""
    frame_probes: np.ndarray
    """They ask with one of their frames, as a screenshot would."""
    sample: np.ndarray
    """What the probes search."""


def choose_probes(
    was_trained_on: np.ndarray, some: Subspaces, n_bits: int, rng: np.random.Generator
) -> Chosen:
    """As far as possible, the probes are items that the hasher has not seen.

    `some` of the items show how large they are.
    """
    size = min(_SAMPLE_SIZE, _SAMPLE_NUMBERS // (some.axes.size // len(some) + n_bits))
    order = rng.permutation(len(was_trained_on))
    unseen_first = order[np.argsort(was_trained_on[order], kind="stable")]
    probes = unseen_first[: min(_PROBE_COUNT, len(order) // 2)]
    sample = order[~np.isin(order, probes)][: max(size, SHORTEST)]
    return Chosen(*map(np.sort, (*np.array_split(probes, 2), sample)))


def calibrate(
    probes: Subspaces,
    margins: np.ndarray,
    sample: Subspaces,
    codes: np.ndarray,
    sources: tuple[np.ndarray, np.ndarray],
) -> Task[Calibration]:
    """From the probes and their margins, and the sample and its codes.

    `sources` says which file each probe, and each item of the sample, comes from. The cost does
    not depend on the size of the index.
    """
    signs = signs_of(codes)[:, : margins.shape[1]]
    whitenings = _whitenings(signs[:: len(signs) // _CODES_FOR_WHITENING + 1])
    depths = []
    for number, batch in enumerate(probes.batches(_BATCH)):
        yield Progress(STAGE, begin := number * _BATCH, len(probes))
        rows = slice(begin, begin + _BATCH)
        # The next segment of a probe's own video would be too easy to find. But a file that is
        # most of the index, such as one array of vectors, has to stay.
        is_relative = sources[0][rows, None] == sources[1]
        is_relative[2 * np.count_nonzero(is_relative, axis=1) > len(sample)] = False
        exact = np.ascontiguousarray(similarities(sample, batch).T)
        exact[is_relative] = -1
        sought = np.partition(exact, -_SOUGHT_RANK, axis=1)[:, -_SOUGHT_RANK, None]
        is_sought = np.abs(exact - sought) <= _TIE
        is_rival = ~(is_sought | is_relative)
        depths.append(
            [depths_of(is_sought, is_rival, margins[rows] @ each @ signs.T) for each in whitenings]
        )
    ordered = np.sort(np.hstack(depths), axis=1)
    hardest = ordered[:, -math.ceil(_HARDEST_SHARE * len(probes)) :]
    best = int(np.log(hardest).mean(axis=1).argmin())
    depth = int(np.quantile(ordered[best], _RECALL, method="higher"))
    return Calibration(whitenings[best], depth, len(sample))


def depths_of(is_sought: np.ndarray, is_rival: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row, how long a list by `scores` must be to hold a sought item, ties lost."""
    best = np.max(scores, axis=1, keepdims=True, where=is_sought, initial=-np.inf)
    return 1 + np.count_nonzero((scores >= best) & is_rival, axis=1)


def _whitenings(signs: np.ndarray) -> list[np.ndarray]:
    centred = signs - signs.mean(axis=0)
    variances, directions = eigh(centred.T @ centred / len(signs))
    variances = np.maximum(variances, 0) + _WHITENING_RIDGE
    directions *= _varying_bits(signs)[:, None]
    return [
        ((directions * variances**-power) @ directions.T).astype(np.float32)
        for power in _WHITENING_POWERS
    ]


def _varying_bits(signs: np.ndarray) -> np.ndarray:
    """A bit that all items share says nothing, and its margin can be huge."""
    return (signs != signs[0]).any(axis=0)
