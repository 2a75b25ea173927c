"""Hamming distances between packed codes. A query may have several codes; the nearest counts."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from subspace_gui.core.threads import in_halves

WORTH_FAISS = 50_000
"""Fewer codes than this take less time to scan than faiss takes to load."""

# Only supervised codes tie in larger numbers than this.
_USUAL_TIES = 2000


def distances(query_codes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each of `codes`, its distance to the nearest query code."""
    # Bits are counted in the widest words that fit, and NumPy adds short rows slowly.
    word = np.dtype(f"u{math.gcd(codes.shape[1], 8)}")
    columns = np.ascontiguousarray(codes).view(word).T
    each = (
        np.bitwise_count(np.bitwise_xor(columns, query[:, None], order="C")).sum(0, np.uint16)
        for query in np.ascontiguousarray(query_codes).view(word)
    )
    return reduce(np.minimum, each).astype(np.int32)


def shortlist(query_codes: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """The sorted positions of each query code's `size` nearest codes. The first win ties."""
    if len(codes) <= size:
        return np.arange(len(codes))
    if len(codes) < WORTH_FAISS or len(codes) < 8 * size:
        found = np.array([distances(query[None], codes) for query in query_codes])
        positions = np.broadcast_to(np.arange(len(codes)), found.shape)
    else:
        found, positions = _nearest_in_each_half(query_codes, codes, size)
    # NumPy sorts 16-bit numbers by counting them, which takes linear time.
    nearest = np.argsort(found.astype(np.uint16), axis=1, kind="stable")[:, :size]
    merged = np.sort(np.take_along_axis(positions, nearest, axis=1), axis=None)
    return merged[np.append(True, merged[1:] != merged[:-1])]


def nearest_with_ties(query_codes: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """The sorted positions of the `size` nearest codes, and of all that tie with the last."""
    if len(codes) <= size:
        return np.arange(len(codes))
    positions = shortlist(query_codes, codes, size + _USUAL_TIES)
    found = distances(query_codes, codes[positions])
    radius = np.partition(found, size - 1)[size - 1]
    if np.count_nonzero(found <= radius) < size + _USUAL_TIES:
        return positions[found <= radius]
    return np.flatnonzero(distances(query_codes, codes) <= radius)


def _nearest_in_each_half(
    query_codes: np.ndarray, codes: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Distances and positions, each (n_query_codes, 2 * size)."""
    import faiss

    def scan(begin: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        found, positions = faiss.knn_hamming(query_codes, codes[begin:end], size, variant="mc")
        return found, positions + begin

    query_codes, codes = np.ascontiguousarray(query_codes), np.ascontiguousarray(codes)
    return scan_in_halves(scan, len(codes))


def scan_in_halves(
    scan: Callable[[int, int], tuple[np.ndarray, np.ndarray]], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run a faiss search on each half of the codes at once, and put the answers side by side."""
    import faiss

    def on_one_thread(begin: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        # faiss's own threads split the queries, of which there is often only one, and they wait
        # for each other for a tenth of a second on a busy computer.
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            return scan(begin, end)
        finally:
            faiss.omp_set_num_threads(threads)

    found, positions = zip(*in_halves(on_one_thread, count), strict=True)
    return np.hstack(found), np.hstack(positions)
