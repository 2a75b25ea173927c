"""The nearest neighbours of many vectors, at about the same cost for each, however many there are.

Vectors are listed in several cells of a fixed size, and a query is compared with its own cell's
list. Finding a vector's cells is the same problem again, among far fewer.
"""

from typing import NamedTuple

import numpy as np

from subspace_gui.core.progress import Task
from subspace_gui.core.rows import batches_by_cost, group_sums
from subspace_gui.core.subspace import unit_rows
from subspace_gui.core.threads import in_parallel

_CELL_SIZE = 128
_CELLS_PER_VECTOR = 16
# Up to this many, all are compared. Only a crowd of near copies gives a cell a longer list.
_LONGEST_LIST = 3 * _CELL_SIZE * _CELLS_PER_VECTOR
_SAMPLED_PER_CELL = 24
_CENTRING_ROUNDS = 2
_QUERIES_AT_ONCE = 256
_QUERIES_PER_STEP = 2048


class Neighbours(NamedTuple):
    """A row for each query, nearest first."""

    cosines: np.ndarray
    """Minus infinity where there are too few."""
    positions: np.ndarray


def nearest_neighbours(vectors: np.ndarray, count: int, stage: str) -> Task[Neighbours]:
    """Among unit `vectors`. A vector counts as its own neighbour."""
    return _search(vectors, vectors, count, stage)


def _search(queries: np.ndarray, vectors: np.ndarray, count: int, stage: str) -> Task[Neighbours]:
    blocks = [
        (asking[begin : begin + _QUERIES_AT_ONCE], listed[:_LONGEST_LIST])
        for asking, listed in (yield from _cells(queries, vectors, stage))
        for begin in range(0, len(asking) if len(listed) else 0, _QUERIES_AT_ONCE)
    ]
    shape = len(queries), count
    found = Neighbours(np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int32))

    def compare(batch: slice) -> None:
        for asking, listed in blocks[batch]:
            table, kept = queries[asking] @ vectors[listed].T, min(count, len(listed))
            best = (
                np.argpartition(table, -kept)[:, -kept:] if kept > 1 else table.argmax(1)[:, None]
            )
            rows = np.arange(len(asking))[:, None]
            best = best[rows, np.argsort(-table[rows, best])]
            found.cosines[asking, :kept] = table[rows, best]
            found.positions[asking, :kept] = listed[best]

    sizes = np.array([len(asking) for asking, _ in blocks], int)
    yield from in_parallel(compare, batches_by_cost(sizes, _QUERIES_PER_STEP), stage)
    return found


def _cells(
    queries: np.ndarray, vectors: np.ndarray, stage: str
) -> Task[list[tuple[np.ndarray, np.ndarray]]]:
    """The positions of each cell's queries, and of the vectors that it lists."""
    if len(vectors) <= _LONGEST_LIST:
        return [(np.arange(len(queries)), np.arange(len(vectors)))]
    centres = yield from _centres(vectors, stage)
    near = yield from _search(vectors, centres, _CELLS_PER_VECTOR, stage)
    own = near if queries is vectors else (yield from _search(queries, centres, 1, stage))
    # Those far from their centres come first, so that only a crowd is cut from a long list.
    order = np.argsort(near.cosines[:, 0]).astype(np.int32)
    lists = [order[rows] for rows in _members(near.positions[order], len(centres))]
    return list(zip(_members(own.positions[:, :1], len(centres)), lists, strict=True))


def _centres(vectors: np.ndarray, stage: str) -> Task[np.ndarray]:
    """A little k-means on a sample."""
    count = len(vectors) // _CELL_SIZE
    chosen = np.random.default_rng(0).choice(len(vectors), count * _SAMPLED_PER_CELL, False)
    sample = vectors[chosen]
    centres = sample[:count]
    for _ in range(_CENTRING_ROUNDS):
        own = yield from _search(sample, centres, 1, stage)
        centres = unit_rows(group_sums(sample, own.positions[:, 0]))
    return centres


def _members(cells: np.ndarray, n_cells: int) -> list[np.ndarray]:
    """For each cell, the rows of `cells` that name it: first those that name it first."""
    by_choice = cells.T.ravel().astype(np.min_scalar_type(n_cells))
    rows = (np.argsort(by_choice, kind="stable") % len(cells)).astype(np.int32)
    return np.split(rows, np.cumsum(np.bincount(by_choice, minlength=n_cells))[:-1])
