"""Arrays whose rows come in groups of any size, handled without a loop over the groups."""

import numpy as np


def starts_of(counts: np.ndarray) -> np.ndarray:
    """The first row of each group, if they follow each other."""
    return np.cumsum(counts) - counts


def rows_in(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """All the rows of each group, one group after the other."""
    return np.arange(counts.sum()) + np.repeat(starts - starts_of(counts), counts)


def groups_of(counts: np.ndarray) -> np.ndarray:
    """Each row's group, if they follow each other."""
    return np.repeat(np.arange(len(counts)), counts)


def group_sums(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`groups` holds each row's group, numbered from 0."""
    # Imported here because searching never needs SciPy, and it is slow to load.
    from scipy.sparse import csc_array

    shape = groups.max(initial=-1) + 1, len(rows)
    members = csc_array((np.ones(len(rows), rows.dtype), groups, np.arange(len(rows) + 1)), shape)
    return members @ rows


def group_means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = group_sums(rows, groups)
    sums /= np.maximum(np.bincount(groups), 1)[:, None]
    return sums


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The product of each row of `a` with the same row of `b`."""
    return np.einsum("...i,...i->...", a, b)


def batches_by_cost(costs: np.ndarray, budget: float) -> list[slice]:
    """Consecutive runs whose costs add up to about `budget`."""
    firsts = np.flatnonzero(np.diff(starts_of(costs) // budget, prepend=-1)).tolist()
    return [slice(*edges) for edges in zip(firsts, [*firsts[1:], len(costs)], strict=False)]


def quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row as int8, and the scale that takes it back."""
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-9) / 127
    return np.rint(rows / scales[:, None]).astype(np.int8), scales
