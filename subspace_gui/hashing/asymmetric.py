"""Asymmetric search: a query's real-valued weights against the stored bits.

Hamming distance counts a bit that the query barely has as much as one that it surely has. Here a
code scores the sum of the query's weights, each with the sign of the code's bit.
"""

from typing import Any

import numpy as np

from subspace_gui.hashing.hamming import WORTH_FAISS, scan_in_halves

# faiss adds up one byte for every four bits in 16-bit counters, which longer codes would overflow.
_MOST_BYTES_FOR_FAISS = 128
# Rough costs in nanoseconds: of scoring one byte of a code, and of each place on faiss's list.
_NUMPY_BYTE_COST, _FAISS_BYTE_COST, _FAISS_PLACE_COST = 1.0, 0.03, 100


def signs_of(codes: np.ndarray) -> np.ndarray:
    """(n, 8 * n_bytes): packed codes as ±1."""
    return np.unpackbits(codes, axis=1) * np.float32(2) - 1


def scores(weights: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(len(weights), len(codes)), for a few rows of `weights` (n, n_bits) and packed `codes`."""
    every_byte = signs_of(np.arange(256, dtype=np.uint8)[:, None])
    tables = _by_byte(weights, codes.shape[1]) @ every_byte.T
    totals = np.zeros((len(weights), len(codes)), np.float32)
    for byte, column in enumerate(codes.T):
        totals += tables[:, byte].take(column, axis=1)
    return totals


class CodeScanner:
    """Finds the codes that score highest. Many codes are copied into faiss's fast-scan layout."""

    def __init__(self, codes: np.ndarray, *, is_reused: bool = True) -> None:
        """The copy takes as long as one scan without it, so it pays only if it `is_reused`."""
        self._codes = codes
        self._halves: list[tuple[np.ndarray, Any]] = []
        """The positions of some codes, and their faiss index."""
        if is_reused and len(codes) >= WORTH_FAISS and codes.shape[1] <= _MOST_BYTES_FOR_FAISS:
            # Random halves hold about half of any query's best codes each, so each thread keeps
            # only half a list. Keeping the list is most of faiss's work.
            is_first = np.random.default_rng(0).integers(2, size=len(codes), dtype=bool)
            for positions in map(np.flatnonzero, (is_first, ~is_first)):
                self._halves.append((positions, _fast_scan(codes.take(positions, axis=0))))

    def shortlist(self, weights: np.ndarray, length: int) -> np.ndarray:
        """The sorted positions of about the `length` best codes for each row of `weights`."""
        if len(self._codes) <= length:
            return np.arange(len(self._codes))
        if self._uses_faiss(length):
            best = self._best_in_each_half(weights, -(-length // 2))
        else:
            best = np.argpartition(scores(weights, self._codes), -length, axis=1)[:, -length:]
        merged = np.sort(best, axis=None)
        # faiss marks with -1 the places that it could not fill, as when all scores are equal.
        merged = merged[np.diff(merged, prepend=-1) > 0]
        return merged if len(merged) else np.arange(length)

    def cost(self, length: int) -> float:
        """About how many nanoseconds `shortlist` takes for each row of weights."""
        if self._uses_faiss(length):
            return _FAISS_BYTE_COST * self._codes.size + _FAISS_PLACE_COST * length
        return _NUMPY_BYTE_COST * self._codes.size

    def _uses_faiss(self, length: int) -> bool:
        # faiss is slow to keep a list that is a large part of what it scans.
        return bool(self._halves) and 5 * length <= len(self._codes)

    def _best_in_each_half(self, weights: np.ndarray, length: int) -> np.ndarray:
        """Their positions: (len(weights), 2 * length)."""
        # faiss reads the low four bits of each byte first.
        queries = np.roll(_by_byte(weights, self._codes.shape[1]), 4, axis=2)
        queries = queries.reshape(len(weights), -1)

        def scan(half: int, _: int) -> tuple[np.ndarray, np.ndarray]:
            positions, index = self._halves[half]
            found, best = index.search(queries, length)
            return found, np.where(best < 0, -1, positions[best])

        return scan_in_halves(scan, len(self._halves))[1]


def _by_byte(weights: np.ndarray, n_bytes: int) -> np.ndarray:
    """(n, n_bytes, 8), with no weight on the bits that only fill up the last byte."""
    padded = np.zeros((len(weights), 8 * n_bytes), np.float32)
    padded[:, : weights.shape[1]] = weights
    return padded.reshape(len(weights), n_bytes, 8)


def _fast_scan(codes: np.ndarray) -> Any:
    """Every four bits are a product quantiser's code, whose 16 centroids are their signs."""
    import faiss

    n_nibbles = 2 * codes.shape[1]
    index: Any = faiss.IndexPQ(4 * n_nibbles, n_nibbles, 4, faiss.METRIC_INNER_PRODUCT)
    centroids = signs_of(np.arange(16, dtype=np.uint8)[:, None])[:, 4:]
    faiss.copy_array_to_vector(np.tile(centroids.ravel(), n_nibbles), index.pq.centroids)
    index.is_trained = True
    index.add_sa_codes(np.ascontiguousarray(codes))
    return faiss.IndexPQFastScan(index)
