"""Pairs of photos or segments that may be copies, found without comparing all with all."""

import numpy as np

from subspace_gui.features.footage import Footage
from subspace_gui.features.neighbours import nearest_neighbours
from subspace_gui.progress import Task
from subspace_gui.rows import dots

_NEIGHBOURS = 16
_KEPT_NEIGHBOURS = 8
_PIECES_AT_ONCE = 4096


def find_lookalikes(footage: Footage, pieces: np.ndarray, copy_cosine: float) -> Task[np.ndarray]:
    """Rows of two of `pieces` from different files, likeliest first. The earlier piece leads."""
    if len(pieces) < 2:
        return np.empty((0, 2), int)
    batches = np.array_split(pieces, len(pieces) // _PIECES_AT_ONCE + 1)
    means = np.concatenate([footage.piece_means(batch) for batch in batches])
    least_cosine = 1 - 3 * (1 - copy_cosine)
    pairs, cosines = yield from _in_other_files(means, footage.piece_files[pieces], least_cosine)
    keys = np.minimum(*pairs.T) * len(pieces) + np.maximum(*pairs.T)
    keys, firsts = np.unique(keys, return_index=True)
    keys = keys[np.argsort(-cosines[firsts], kind="stable")]
    return pieces[np.column_stack(np.divmod(keys, len(pieces)))]


def _in_other_files(
    means: np.ndarray, files: np.ndarray, least_cosine: float
) -> Task[tuple[np.ndarray, np.ndarray]]:
    # The segments of an unchanging stretch would be all of each other's neighbours.
    repeats = (dots(means[1:], means[:-1]) > 0.999) & (files[1:] == files[:-1])
    active = np.flatnonzero(np.append(True, ~repeats))
    pairs, cosines = [np.empty((0, 2), int)], [np.empty(0, np.float32)]
    while len(active) > 1:
        alike, positions = yield from nearest_neighbours(
            means[active], _NEIGHBOURS, "Looking for lookalikes"
        )
        others, is_near = active[positions], alike >= least_cosine
        useful = is_near & (files[others] != files[active, None])
        first = np.where(is_near, others, len(means)).min(axis=1)
        useful &= (useful.cumsum(1, np.int8) <= _KEPT_NEIGHBOURS) | (others == first[:, None])
        pairs.append(np.column_stack([active[np.nonzero(useful)[0]], others[useful]]))
        cosines.append(alike[useful])
        # A crowd of copies hides any other crowd, so the first of each meet in another round.
        leaders = active[is_near[:, -1] & (first >= active)]
        active = leaders if len(leaders) < len(active) else leaders[:0]
    return np.concatenate(pairs), np.concatenate(cosines)
