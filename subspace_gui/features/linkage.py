"""Average-linkage clustering of faces, without a matrix of all pairs.

The mean cosine between two groups is the product of their mean vectors, so it is always exact.
Only the choice of which groups to compare comes from a search for nearest neighbours.
"""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from subspace_gui.progress import Progress, Task

_STAGE = "Grouping faces"
_NEIGHBOURS = 10
_LARGEST_EXACT_SEARCH = 12_000
_PROBED_CELLS = 16
_BATCH = 4096
_MOST_ROUNDS = 6


def group_faces(
    means: np.ndarray, moments: Sequence[Sequence[int]], least_cosine: float
) -> Task[np.ndarray]:
    """For each face, the position of its group's leader. Faces that share a moment never meet."""
    groups = _Groups(means, moments)
    # All of a face's neighbours can be from one afternoon, so the groups then look for their own.
    for _ in range(_MOST_ROUNDS):
        leaders = np.unique(groups.leaders())
        centres = groups.sums[leaders] / np.array(groups.sizes, np.float32)[leaders, None]
        scores, pairs = yield from _near_pairs(centres, least_cosine)
        queue = list(zip((-scores).tolist(), *leaders[pairs].T.tolist(), strict=True))
        merges = yield from groups.merge_best_first(queue, least_cosine)
        if merges <= len(leaders) // 1000:
            break
    return groups.leaders()


class _Groups:
    def __init__(self, means: np.ndarray, moments: Sequence[Sequence[int]]) -> None:
        self.sums = means.astype(np.float32)
        self.sizes = [1] * len(means)
        self._parents = list(range(len(means)))
        self._moments = [set(own) for own in moments]

    def leaders(self) -> np.ndarray:
        return np.array([self._leader(face) for face in range(len(self._parents))], int)

    def _leader(self, face: int) -> int:
        parents = self._parents
        while parents[face] != face:
            parents[face] = parents[parents[face]]
            face = parents[face]
        return face

    def merge_best_first(self, queue: list[tuple[float, int, int]], least: float) -> Task[int]:
        """`queue` holds negated scores of pairs. A score that merging has lowered waits again."""
        heapq.heapify(queue)
        sums, sizes, moments = self.sums, self.sizes, self._moments
        waiting: dict[tuple[int, int], float] = {}
        total, steps, merges = len(queue), 0, 0
        while queue:
            if (steps := steps + 1) % (4 * _BATCH) == 0:
                yield Progress(_STAGE, share=0.5 + 0.5 * (1 - len(queue) / total))
            old, a, b = heapq.heappop(queue)
            a, b = sorted((self._leader(a), self._leader(b)))
            # Many pairs of faces stand for the same two groups, and one of them is enough.
            if a == b or waiting.get((a, b), old) != old:
                continue
            score = float(sums[a] @ sums[b]) / (sizes[a] * sizes[b])
            if score < least or not moments[a].isdisjoint(moments[b]):
                waiting[a, b] = np.inf
            elif queue and -score > queue[0][0] + 1e-6:
                waiting[a, b] = -score
                heapq.heappush(queue, (-score, a, b))
            else:
                a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
                self._parents[b] = a
                sums[a] += sums[b]
                sizes[a] += sizes[b]
                moments[a] |= moments[b]
                merges += 1
        return merges


def _near_pairs(centres: np.ndarray, least: float) -> Task[tuple[np.ndarray, np.ndarray]]:
    """The products that reach `least` between each centre and its nearest, and their positions."""
    import faiss

    count, n_features = centres.shape
    index: Any
    if count <= _LARGEST_EXACT_SEARCH:
        index = faiss.IndexFlatL2(n_features)
    else:
        index = faiss.index_factory(n_features, f"IVF{int(2 * np.sqrt(count))},Flat")
        index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 6, 40, _PROBED_CELLS
    # Cells are found by direction alone; the means of large groups are shorter than the rest.
    directions = centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
    index.train(directions)
    index.add(directions)
    found = [np.empty(0, int)]
    for begin in range(0, count, _BATCH):
        yield Progress(_STAGE, share=0.5 * begin / count)
        _, near = index.search(directions[begin : begin + _BATCH], _NEIGHBOURS + 1)
        own = np.broadcast_to(np.arange(begin, begin + len(near))[:, None], near.shape)
        products = np.einsum("nf,nkf->nk", centres[begin : begin + _BATCH], centres[near])
        kept = (near >= 0) & (near != own) & (products >= least)
        found.append((np.minimum(own, near) * count + np.maximum(own, near))[kept])
    pairs = np.stack(np.divmod(np.unique(np.concatenate(found)), count), axis=1)
    batches = np.array_split(pairs, len(pairs) // _BATCH + 1)
    scores = [np.einsum("nf,nf->n", *centres[batch.T]) for batch in batches]
    return np.concatenate(scores), pairs
