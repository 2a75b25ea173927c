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
_NUMPY_BYTE_COST, _FAISS_BYTE_COST, _FAISS_PLACE_COST = 1.0, 0.05, 150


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
        self._halves: dict[int, Any] = {}
        """faiss indexes, by the position of their first code."""
        if is_reused and len(codes) >= WORTH_FAISS and codes.shape[1] <= _MOST_BYTES_FOR_FAISS:
            middle = len(codes) // 2
            self._halves = {0: _fast_scan(codes[:middle]), middle: _fast_scan(codes[middle:])}

    def shortlist(self, weights: np.ndarray, length: int) -> np.ndarray:
        """The sorted positions of the `length` best codes for each row of `weights` (n, n_bits)."""
        if len(self._codes) <= length:
            return np.arange(len(self._codes))
        if self._uses_faiss(length):
            found, positions = self._best_in_each_half(weights, length)
        else:
            found = scores(weights, self._codes)
            positions = np.broadcast_to(np.arange(len(self._codes)), found.shape)
        best = np.argpartition(found, -length, axis=1)[:, -length:]
        merged = np.sort(np.take_along_axis(positions, best, axis=1), axis=None)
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

    def _best_in_each_half(self, weights: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Scores, to about three digits, and positions. Each is (len(weights), 2 * length)."""
        # faiss reads the low four bits of each byte first.
        queries = np.roll(_by_byte(weights, self._codes.shape[1]), 4, axis=2)
        queries = queries.reshape(len(weights), -1)

        def scan(begin: int, _: int) -> tuple[np.ndarray, np.ndarray]:
            found, positions = self._halves[begin].search(queries, length)
            is_empty = positions < 0
            return np.where(is_empty, -np.inf, found), np.where(is_empty, -1, positions + begin)

        return scan_in_halves(scan, len(self._codes))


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
