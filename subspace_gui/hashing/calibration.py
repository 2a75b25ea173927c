"""Choosing an index's shortlist from how deep held-out items find exact search's top hit."""

import io
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing.asymmetric import signs_of
from subspace_gui.hashing.linalg import eigh

HELD_OUT_COUNT = 1000
"""How many held-out queries `calibrate` should be given. Fewer make its choice noisy."""
SAMPLE_SIZE = 50_000
"""How many items they should search, if the index has that many."""
SHORTEST = 2000
"""No shortlist is shorter, so an index of up to this many items needs no calibration."""

# Held-out items have relatives in the index, which a user's query may not have. That makes them
# easier, so the list is several times as long as nearly all of them need.
_RECALL = 0.995
_SAFETY_FACTOR = 4.0
# Bits that say the same thing should not each count in full. How far to correct for that differs
# from one index to the next: 0 leaves the margins as they are, and 1 would decorrelate the bits.
_WHITENING_POWERS = (0.0, 0.25, 0.5, 0.75)
_WHITENING_RIDGE = 0.1
# Powers are compared on this share of the queries, the hardest, since those set the length.
_HARDEST_SHARE = 0.03
# Items whose similarities differ by less than this are equally good answers.
_TIE = 1e-5
_BATCH = 100


@dataclass(frozen=True)
class Calibration:
    whitening: np.ndarray
    """(n_bits, n_bits): takes a query's margins to its weights."""
    share: float
    """The part of the index that a shortlist holds."""

    def weights(self, margins: np.ndarray) -> np.ndarray:
        """(n, n_bits), for `CodeScanner.shortlist`."""
        return margins @ self.whitening

    def length(self, n_items: int) -> int:
        """For each of a query's subspaces, in an index of that size.

        The depth of the top hit grows more slowly than the index, because the hit gets nearer.
        Keeping the sample's share therefore errs on the long side.
        """
        return min(n_items, max(SHORTEST, math.ceil(self.share * n_items)))

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), whitening=self.whitening, share=self.share)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        with np.load(io.BytesIO(saved), allow_pickle=False) as arrays:
            return cls(arrays["whitening"], float(arrays["share"]))


def calibrate(
    queries: Subspaces, margins: np.ndarray, sample: Subspaces, codes: np.ndarray
) -> Task[Calibration]:
    """From held-out `queries` and their margins, and a random `sample` of items and their codes.

    No query may be an item of the sample, or one of its frames. The cost depends only on their
    numbers, and not on the size of the index.
    """
    signs = signs_of(codes)[:, : margins.shape[1]]
    candidates = _whitenings(signs)
    depths = []
    for number, batch in enumerate(queries.batches(_BATCH)):
        yield Progress("Choosing the shortlist", begin := number * _BATCH, len(queries))
        exact, own = similarities(batch, sample), margins[begin : begin + _BATCH]
        is_top = exact >= exact.max(axis=1, keepdims=True) - _TIE
        depths.append([depths_of(is_top, own @ each @ signs.T) for each in candidates])
    ordered = np.sort(np.hstack(depths), axis=1)
    hardest = ordered[:, -math.ceil(_HARDEST_SHARE * len(queries)) :]
    best = int(np.log(hardest).mean(axis=1).argmin())
    needed = float(np.quantile(ordered[best], _RECALL, method="higher"))
    return Calibration(candidates[best], min(1.0, _SAFETY_FACTOR * needed / len(sample)))


def depths_of(is_top: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row, how long a list by `scores` must be to hold a top hit that loses its ties."""
    best = np.max(scores, axis=1, keepdims=True, where=is_top, initial=-np.inf)
    return 1 + np.count_nonzero((scores >= best) & ~is_top, axis=1)


def _whitenings(signs: np.ndarray) -> list[np.ndarray]:
    centred = signs - signs.mean(axis=0)
    variances, directions = eigh(centred.T @ centred / len(signs))
    variances = np.maximum(variances, 0) + _WHITENING_RIDGE
    return [
        ((directions * variances**-power) @ directions.T).astype(np.float32)
        for power in _WHITENING_POWERS
    ]
