"""Hamming distances between packed codes. A query may have several codes; the nearest counts."""

import math

import numpy as np


def distances(query_codes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each of `codes`, its distance to the nearest query code."""
    # Bits are counted in the widest words that fit, and NumPy adds short rows slowly.
    word = np.dtype(f"u{math.gcd(codes.shape[1], 8)}")
    columns = np.ascontiguousarray(codes).view(word).T
    nearest = None
    for query in np.ascontiguousarray(query_codes).view(word):
        found = np.bitwise_count(np.bitwise_xor(columns, query[:, None], order="C")).sum(
            0, np.int32
        )
        nearest = found if nearest is None else np.minimum(nearest, found)
    assert nearest is not None
    return nearest


def shortlist(query_codes: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """The sorted positions of the `size` nearest codes to each query code."""
    if len(codes) <= size:
        return np.arange(len(codes))
    # Imported here because it takes longer to load than a small library takes to search.
    import faiss

    # "mc" counts by distance instead of keeping a heap, which is faster for long shortlists.
    _, positions = faiss.knn_hamming(query_codes, codes, size, variant="mc")
    return np.unique(positions)


def nearest_with_ties(query_codes: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """The sorted positions of the `size` nearest codes, and of all that tie with the last."""
    positions = shortlist(query_codes, codes, 4 * size)
    found = distances(query_codes, codes[positions])
    radius = np.sort(found)[:size].max(initial=0)
    if np.count_nonzero(found <= radius) >= 4 * size:
        # The tie may go on beyond the shortlist, as it does where a whole class shares one code.
        return np.flatnonzero(distances(query_codes, codes) <= radius)
    return positions[found <= radius]
