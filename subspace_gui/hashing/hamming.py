"""Hamming distances between packed codes. A query may have several codes; the nearest counts."""

import math
from functools import reduce
from itertools import chain

import numpy as np

from subspace_gui.threads import in_halves

# Fewer codes than this take less time to scan than faiss takes to load.
_WORTH_FAISS = 50_000
_WORTH_TWO_THREADS = 400_000
# Their distances stay in the processor's cache.
_CODES_AT_ONCE = 65_536
_SAMPLE = 8000


def distances(query_codes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each of `codes`, its distance to the nearest query code."""
    # Bits are counted in the widest words that fit, and NumPy adds short rows slowly.
    word = np.dtype(f"u{math.gcd(codes.shape[1], 8)}")
    columns = np.ascontiguousarray(codes).view(word).T
    each = (
        np.bitwise_count(np.bitwise_xor(columns, query[:, None], order="C")).sum(0, np.int32)
        for query in np.ascontiguousarray(query_codes).view(word)
    )
    return reduce(np.minimum, each)


def shortlist(query_codes: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """The sorted positions of the `size` nearest codes to each query code."""
    if len(codes) <= size:
        return np.arange(len(codes))
    lists = []
    for positions, found in _at_least(query_codes, codes, size):
        radius = _radius(found, size)
        is_in = found < radius
        is_in[np.flatnonzero(found == radius)[: size - np.count_nonzero(is_in)]] = True
        lists.append(positions[is_in])
    if len(lists) == 1:
        return lists[0]
    merged = np.sort(np.concatenate(lists))
    return merged[np.append(True, merged[1:] != merged[:-1])]


def nearest_with_ties(query_codes: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """The sorted positions of the `size` nearest codes, and of all that tie with the last."""
    if len(codes) <= size:
        return np.arange(len(codes))
    positions = np.unique(np.concatenate([own for own, _ in _at_least(query_codes, codes, size)]))
    found = distances(query_codes, codes[positions])
    return positions[found <= _radius(found, size)]


def _radius(found: np.ndarray, count: float) -> int:
    """The smallest within which there are `count` of these distances."""
    return int(np.searchsorted(np.cumsum(np.bincount(found)), count))


def _at_least(
    query_codes: np.ndarray, codes: np.ndarray, size: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each query code, the positions and distances of all within a radius that holds `size`.

    A sample suggests the radius, so that the scan has nothing to sort.
    """
    if len(codes) < _WORTH_FAISS or codes.shape[1] % 8:
        found = [distances(query[None], codes) for query in query_codes]
        return [(near := np.flatnonzero(own <= _radius(own, size)), own[near]) for own in found]
    sample = np.ascontiguousarray(codes[:: len(codes) // _SAMPLE])
    expected = size * len(sample) / len(codes)
    wanted = expected + 3 * math.sqrt(expected) + 3
    radii = [_radius(distances(query[None], sample), wanted) for query in query_codes]
    while True:
        lists = _within(query_codes, codes, radii)
        if min(len(positions) for positions, _ in lists) >= size:
            return lists
        radii = [radius + 2 for radius in radii]


def _within(
    query_codes: np.ndarray, codes: np.ndarray, radii: list[int]
) -> list[tuple[np.ndarray, np.ndarray]]:
    import faiss

    hammings = faiss.hammings  # type: ignore[attr-defined]
    queries, codes = np.ascontiguousarray(query_codes), np.ascontiguousarray(codes)

    def scan(begin: int, end: int) -> list[list[tuple[np.ndarray, np.ndarray]]]:
        # faiss's own searches wait at OpenMP barriers, for a tenth of a second on a busy computer.
        blocks, room = [], np.empty(_CODES_AT_ONCE, np.int32)
        for first in range(begin, end, _CODES_AT_ONCE):
            part, block = codes[first : min(first + _CODES_AT_ONCE, end)], []
            found = room[: len(part)]
            for query, radius in zip(queries, radii, strict=True):
                pointers = faiss.swig_ptr(query), faiss.swig_ptr(part)
                hammings(*pointers, 1, len(part), len(query), faiss.swig_ptr(found))
                near = (found <= radius).nonzero()[0]
                block.append((near + first, found[near]))
            blocks.append(block)
        return blocks

    is_long = len(codes) >= _WORTH_TWO_THREADS
    blocks = chain(*in_halves(scan, len(codes))) if is_long else scan(0, len(codes))
    return [
        (np.concatenate([part[0] for part in own]), np.concatenate([part[1] for part in own]))
        for own in zip(*blocks, strict=True)
    ]
