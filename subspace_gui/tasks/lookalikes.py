"""Pairs of photos or segments that may be copies, found without comparing all with all."""

from dataclasses import dataclass

import numpy as np

from subspace_gui.features.describer import Describer
from subspace_gui.library import vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.progress import Progress, Task
from subspace_gui.subspace import unit_rows

_SKETCH_SIZE = 96
_NEIGHBOURS = 16
_KEPT_NEIGHBOURS = 4
_PROBED_CELLS = 6
_SEARCH_BATCH = 10_000


@dataclass(frozen=True)
class Lookalikes:
    """A row for each pair, likeliest first. The file with the lower id leads."""

    piece_ids: np.ndarray
    file_ids: np.ndarray


def find_lookalikes(db: Database, space: Space, describer: Describer) -> Task[Lookalikes]:
    sketches: list[np.ndarray] = []
    rows: list[np.ndarray] = []
    # A fixed rotation keeps cosines well enough, and needs no pass over the data to fit.
    shape = space.describer.n_features, _SKETCH_SIZE
    reduction = np.linalg.qr(np.random.default_rng(0).normal(size=shape))[0].astype(np.float32)
    for facts, means in vectors.piece_means(db, space.id, space.describer.n_features):
        yield Progress("Reading the index", sum(map(len, rows)))
        mirrored = describer.mirrored(means)
        # A picture and its mirror image have the same sum.
        sketches.append(unit_rows((means if mirrored is None else means + mirrored) @ reduction))
        rows.append(facts)
    facts = np.concatenate([np.empty((0, 3), int), *rows])
    least_cosine = 1 - 3 * (1 - describer.copy_cosine)
    pairs, cosines = [np.empty((0, 2), int)], [np.empty(0)]
    for is_photo in (True, False):
        if len(members := np.flatnonzero(facts[:, 2] == is_photo)) > 1:
            own = np.concatenate(sketches)[members]
            found, alike = yield from _nearest_in_other_files(own, facts[members, 1], least_cosine)
            pairs.append(members[found])
            cosines.append(alike)
    ordered = np.concatenate(pairs)[np.argsort(-np.concatenate(cosines), kind="stable")]
    ordered = np.take_along_axis(ordered, np.argsort(facts[ordered, 1], axis=1), axis=1)
    ordered = ordered[np.sort(np.unique(ordered, axis=0, return_index=True)[1])]
    return Lookalikes(facts[ordered, 0], facts[ordered, 1])


def _nearest_in_other_files(
    sketches: np.ndarray, file_ids: np.ndarray, least_cosine: float
) -> Task[tuple[np.ndarray, np.ndarray]]:
    # The segments of an unchanging stretch would be all of each other's neighbours.
    repeats = np.einsum("ij,ij->i", sketches[1:], sketches[:-1]) > 0.999
    active = np.flatnonzero(np.append(True, ~repeats | (file_ids[1:] != file_ids[:-1])))
    pairs, cosines = [np.empty((0, 2), int)], [np.empty(0)]
    while len(active) > 1:
        alike, positions = yield from _nearest(sketches[active])
        others, is_near = active[positions], alike >= least_cosine
        useful = is_near & (file_ids[others] != file_ids[active, None])
        first = np.where(is_near, others, len(sketches)).min(axis=1)
        useful &= (useful.cumsum(axis=1) <= _KEPT_NEIGHBOURS) | (others == first[:, None])
        pairs.append(np.column_stack([active[np.nonzero(useful)[0]], others[useful]]))
        cosines.append(alike[useful])
        # A crowd of copies hides any other crowd, so the first of each meet in another round.
        leaders = active[is_near[:, -1] & (first >= active)]
        active = leaders if len(leaders) < len(active) else leaders[:0]
    return np.concatenate(pairs), np.concatenate(cosines)


def _nearest(sketches: np.ndarray) -> Task[tuple[np.ndarray, np.ndarray]]:
    """Each sketch's cosines with its nearest, itself included, and their positions."""
    import faiss

    n_cells = max(1, min(round(2 * len(sketches) ** 0.5), len(sketches) // 100))
    cells = faiss.IndexFlatL2(sketches.shape[1])
    index = faiss.IndexIVFFlat(cells, sketches.shape[1], n_cells)
    index.cp.niter, index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 6, 50, 1
    index.nprobe = _PROBED_CELLS
    index.train(sketches)
    index.add(sketches)
    found = []
    for begin in range(0, len(sketches), _SEARCH_BATCH):
        yield Progress("Looking for lookalikes", begin, len(sketches))
        found.append(index.search(sketches[begin : begin + _SEARCH_BATCH], _NEIGHBOURS))
    squares, positions = (np.concatenate(each) for each in zip(*found, strict=True))
    return 1 - squares / 2, positions
