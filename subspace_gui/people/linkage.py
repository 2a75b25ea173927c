"""Average-linkage clustering of faces, without a matrix of all pairs.

The mean cosine between two groups is the product of their mean vectors, so it is always exact.
Only the choice of which groups to compare comes from a search for nearest neighbours.
"""

from typing import TYPE_CHECKING

import numpy as np

from subspace_gui.core.neighbours import nearest_neighbours
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.rows import dots
from subspace_gui.core.subspace import unit_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEIGHBOURS = 10
_MOST_ROUNDS = 6
# The cosine that a merge needs comes down in this many steps. Within one, order matters little.
_LEVELS = 40
_PAIRS_AT_ONCE = 1024
_PAIRS_PER_STEP = 20_000


def group_faces(means: np.ndarray, moments: "csr_array", least_cosine: float) -> Task[np.ndarray]:
    """Each face's group, numbered from 0. Faces that share a column of `moments` never meet.

    `means` is overwritten.
    """
    groups = _Groups(means, moments)
    leaders = np.arange(len(means))
    # All of a face's neighbours can be from one afternoon, so the groups then look for their own.
    for _ in range(_MOST_ROUNDS):
        pairs = leaders[(yield from _near_pairs(unit_rows(groups.sums[leaders]), least_cosine))]
        yield from groups.merge_best_first(pairs, least_cosine)
        before, leaders = len(leaders), np.unique(groups.leaders_of(leaders))
        if before - len(leaders) <= before // 1000:
            break
    return np.searchsorted(leaders, groups.leaders_of(np.arange(len(means))))


def _near_pairs(directions: np.ndarray, least_cosine: float) -> Task[np.ndarray]:
    """The cosine between two groups' sums is at least the mean cosine between their faces."""
    near = yield from nearest_neighbours(directions, _NEIGHBOURS + 1, "Comparing faces")
    rows, columns = np.nonzero(near.cosines >= least_cosine)
    return np.column_stack([rows, near.positions[rows, columns]])


class _Groups:
    def __init__(self, means: np.ndarray, moments: "csr_array") -> None:
        self.sums = means
        self._sizes = np.ones(len(means))
        self._parents = np.arange(len(means))
        self._own_moments = moments
        self._group_moments: dict[int, set[int]] = {}

    def leaders_of(self, faces: np.ndarray) -> np.ndarray:
        leaders = self._parents[faces]
        while not np.array_equal(above := self._parents[leaders], leaders):
            leaders = above
        self._parents[faces] = leaders
        return leaders

    def merge_best_first(self, pairs: np.ndarray, least_cosine: float) -> Task[None]:
        """A pair whose mean cosine has been lowered by merging waits for a later level."""
        pairs, scores = self._scored(pairs)
        levels = np.linspace(scores.max(initial=least_cosine), least_cosine, _LEVELS + 1)[1:]
        for done, level in enumerate(levels.tolist()):
            due, now = self._scored(pairs[is_due := scores >= level])
            ready = np.flatnonzero(now >= level)
            ready = ready[np.argsort(-now[ready], kind="stable")]
            for begin in range(0, len(ready), _PAIRS_PER_STEP):
                yield Progress("Grouping faces", share=done / _LEVELS)
                some = ready[begin : begin + _PAIRS_PER_STEP]
                now[some] = [self._merge(a, b, level) for a, b in due[some].tolist()]
            waits = now >= least_cosine
            pairs = np.concatenate([pairs[~is_due], due[waits]])
            scores = np.concatenate([scores[~is_due], now[waits]])

    def _scored(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct pairs of groups that pairs of faces stand for, and their mean cosines."""
        a, b = self.leaders_of(pairs).T
        keys = np.sort((np.minimum(a, b) * len(self.sums) + np.maximum(a, b))[a != b])
        a, b = np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(self.sums))
        scores = 1 / (self._sizes[a] * self._sizes[b])
        for begin in range(0, len(a), _PAIRS_AT_ONCE):
            some = slice(begin, begin + _PAIRS_AT_ONCE)
            scores[some] *= dots(self.sums[a[some]], self.sums[b[some]])
        return np.column_stack([a, b]), scores

    def _merge(self, a: int, b: int, level: float) -> float:
        """Returns the mean cosine if it falls short of `level`, or -1 if the pair is done with."""
        parents, sums, sizes = self._parents.data, self.sums, self._sizes.data
        while parents[a] != a or parents[b] != b:
            a, b = parents[a], parents[b]
        if a == b:
            return -1
        if (score := float(sums[a].dot(sums[b])) / (sizes[a] * sizes[b])) < level:
            return score
        a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
        if (moments := self._moments(a)).isdisjoint(more := self._moments(b)):
            parents[b] = a
            sums[a] += sums[b]
            sizes[a] += sizes[b]
            moments |= more
            self._group_moments[a] = moments
            self._group_moments.pop(b, None)
        return -1

    def _moments(self, leader: int) -> set[int]:
        starts, columns = self._own_moments.indptr.data, self._own_moments.indices.data
        return self._group_moments.get(leader) or set(columns[starts[leader] : starts[leader + 1]])
