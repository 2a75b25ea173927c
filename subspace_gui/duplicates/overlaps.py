"""Where two files show the same, starting from pairs of pieces that look alike."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain

import numpy as np

from subspace_gui.core.neighbours import nearest_neighbours
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.rows import batches_by_cost, dots, starts_of
from subspace_gui.core.threads import in_parallel
from subspace_gui.indexes.describer import Describer
from subspace_gui.indexes.scenes.segments import LONGEST_SEGMENT
from subspace_gui.matching.footage import Footage
from subspace_gui.matching.stretches import FRAMES_AT_ONCE, STAGE, Leads, Overlap, follow

# Two long copies have thousands of lookalikes, and the first few account for all the rest.
_FIRST_TRIED = 16
# Among more frames, more are alike by chance, so more are tried.
_FRAMES_PER_LEAD = 3
_MOST_LEADS = 4
_NEIGHBOURS = 16
_KEPT_NEIGHBOURS = 8
_PIECES_AT_ONCE = 4096


def copied_photos(
    footage: Footage,
    pairs: np.ndarray,
    describer: Describer,
    load: Callable[[np.ndarray], np.ndarray],
) -> Task[list[Overlap]]:
    """`load` gives pieces' own vectors: one frame is too little to judge by its sketch."""
    found = []
    for begin in range(0, len(pairs), FRAMES_AT_ONCE):
        yield Progress("Comparing photos", begin, len(pairs))
        some = pairs[begin : begin + FRAMES_AT_ONCE]
        own, theirs = map(load, footage.piece_ids[some].T)
        sides = (side for side in (own, describer.mirrored(own)) if side is not None)
        is_copy = np.max([dots(side, theirs) for side in sides], axis=0) >= describer.copy_cosine
        times = footage.origins[footage.piece_files[some[is_copy]]].tolist()
        found += [Overlap(first, first, second - first, 0) for first, second in times]
    return found


def copied_stretches(
    footage: Footage, pairs: np.ndarray, copy_cosine: float
) -> Task[list[Overlap]]:
    """`pairs` of segments come likeliest first."""
    ranks = _ranks_among_equals(_file_pairs(footage, pairs))
    kept: dict[int, list[Overlap]] = defaultdict(list)
    tried, limit = 0, _FIRST_TRIED
    while (is_due := (tried <= ranks) & (ranks < limit)).any():
        due = _unexplained(footage, pairs[is_due], kept) if kept else pairs[is_due]
        if len(due):
            leads = yield from _leads(footage, due)
            _keep_best(footage, (yield from follow(footage, leads, copy_cosine)), kept)
        tried, limit = limit, 4 * limit
    return list(chain(*kept.values()))


def _leads(footage: Footage, pairs: np.ndarray) -> Task[Leads]:
    # Pairs of one size make full tables.
    sizes = footage.frame_counts(pairs).max(axis=1)
    pairs = pairs[np.lexsort((pairs[:, 0], sizes))]
    batches = [pairs[batch] for batch in batches_by_cost(np.sort(sizes), FRAMES_AT_ONCE)]
    return Leads.joined((yield from in_parallel(partial(_leads_of_batch, footage), batches, STAGE)))


def _leads_of_batch(footage: Footage, pairs: np.ndarray) -> Leads:
    """From the frames of each pair that are most alike."""
    counts = footage.frame_counts(pairs)
    places = np.arange(counts.max())
    # Shorter pieces repeat their last frame.
    rows = footage.piece_rows[pairs][..., None] + np.minimum(places, counts[..., None] - 1)
    own, theirs = footage.frames(rows[:, 0]), footage.frames(rows[:, 1]).transpose(0, 2, 1)
    tables = np.concatenate([own @ theirs, (own * footage.mirror_signs) @ theirs], axis=2)
    best = np.where(places < counts[:, :1], tables.max(axis=2), -1)
    pair, rank = np.nonzero(places < np.minimum(counts[:, :1] / _FRAMES_PER_LEAD, _MOST_LEADS))
    own_place = np.argsort(-best, kind="stable")[pair, rank]
    is_mirrored, their_place = np.divmod(tables[pair, own_place].argmax(axis=1), len(places))
    own_rows = rows[pair, 0, own_place]
    offsets = footage.clock[rows[pair, 1, their_place]] - footage.clock[own_rows]
    leads = Leads(own_rows, footage.piece_files[pairs[pair]], offsets, is_mirrored > 0)
    # Where little moves, the best pair of frames is a poor guide, and a whole copy is likely.
    whole = leads._replace(offsets=footage.origins[leads.files] @ [-1, 1])
    gaps = np.abs(whole.offsets - offsets)
    is_worth_trying = (rank == 0) & (gaps > 1e-3) & (gaps < 2 * LONGEST_SEGMENT)
    return Leads.joined([leads, whole.where(is_worth_trying)])


def _keep_best(footage: Footage, found: list[Overlap], kept: dict[int, list[Overlap]]) -> None:
    """Of overlaps that share a stretch of both files, one is kept."""
    found.sort(key=lambda each: -each.merit)
    middles = np.reshape([each.middles for each in found], (-1, 2))
    for key, new in zip(
        _file_pairs(footage, footage.pieces_at(middles)).tolist(), found, strict=True
    ):
        rivals = [other for other in kept[key] if other.meets(new)]
        if all(new.merit > other.merit for other in rivals):
            kept[key] = [*(other for other in kept[key] if other not in rivals), new]


def _unexplained(footage: Footage, pairs: np.ndarray, kept: dict[int, list[Overlap]]) -> np.ndarray:
    """Those that lie in no known overlap."""
    rows = footage.piece_rows[pairs] + footage.frame_counts(pairs) // 2
    places = zip(_file_pairs(footage, pairs).tolist(), footage.clock[rows].tolist(), strict=True)
    return pairs[
        [not any(each.holds(*times) for each in kept.get(key, ())) for key, times in places]
    ]


def _file_pairs(footage: Footage, pairs: np.ndarray) -> np.ndarray:
    """One number for the two files of each pair of pieces."""
    return footage.piece_files[pairs] @ [len(footage.origins), 1]


def _ranks_among_equals(keys: np.ndarray) -> np.ndarray:
    """How many times each has come before."""
    counts, ranks = np.unique(keys, return_counts=True)[1], np.empty_like(keys)
    ranks[np.argsort(keys, kind="stable")] = np.arange(len(keys)) - starts_of(counts).repeat(counts)
    return ranks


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
