"""Finding where an excerpt starts. Each stored frame votes for the offset that suits it best,
and each vote is checked against the whole excerpt."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from subspace_gui.features.probes import Probe
from subspace_gui.features.segments import LONGEST_SEGMENT
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.records import Kind
from subspace_gui.tasks.hits import Hit

_CHECKED_FRAMES = 32
# Scores are averaged at this power, so that a true match with part of the excerpt counts for
# more than a vague likeness to all of it.
_POWER = 4
# Puts all files on one time axis, far enough apart not to touch.
_FILE_SPACING = 1e7
# Places that touch, and fit this nearly as well, are one stretch of unchanging picture.
_AS_GOOD = 0.005


def locate_excerpt(db: Database, space: Space, probe: Probe, finalists: list[Hit]) -> list[Hit]:
    """One hit for each place where the excerpt fits, spanning the excerpt's length."""
    assert probe.times is not None
    nearby = items.neighbours(db, (h.item.id for h in finalists), probe.duration + LONGEST_SEGMENT)
    file_ids, item_ids, ends = (np.array(column) for column in zip(*nearby, strict=True))
    frames = vectors.load_frames(db, item_ids, space.describer.n_features)
    firsts = frames.item_starts
    counts = np.diff(firsts, append=len(frames.times))
    origins = np.repeat(np.unique(file_ids, return_inverse=True)[1], counts) * _FILE_SPACING
    clock, covered_until = frames.times + origins, np.repeat(ends, counts) + origins

    leads, fits = [], []
    for each in probe.views:
        likeness = np.square(each.vectors @ frames.vectors.T)
        leads.append(probe.times[likeness.argmax(axis=0)])
        fits.append(_fit(likeness, probe.times, clock, covered_until, clock - leads[-1]))
    best_views, fit = np.argmax(fits, axis=0), np.max(fits, axis=0)

    frames_of = dict(zip(item_ids.tolist(), zip(firsts, counts, strict=True), strict=True))
    placed = []
    for hit in finalists:
        first, count = frames_of[hit.item.id]
        vote = first + int(fit[first : first + count].argmax())
        view = int(best_views[vote])
        offset = float(frames.times[vote] - leads[view][vote])
        time = max(0.0, offset)
        if hit.item.kind == Kind.CLIP:
            placed.append(replace(hit, time=max(time, hit.start or 0), view=view))
        else:
            end = min(offset + probe.duration, hit.item.duration or np.inf)
            placed.append(Hit(hit.item, float(fit[vote]), time, end, time, view=view))
    return _merge_places(placed)


def _fit(
    likeness: np.ndarray,
    query_times: np.ndarray,
    clock: np.ndarray,
    covered_until: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """How well the excerpt fits at each offset. `likeness` is (query frames, stored frames).

    Each query frame falls between two stored ones, and is scored in two ways. Its own likeness
    to them notices every shot. Their likeness to the query frames at their own moments does not
    suffer from their being seconds apart, and falls sharply at a wrong offset.
    """
    checked = np.unique(np.linspace(0, len(query_times) - 1, _CHECKED_FRAMES).round().astype(int))
    moments = query_times[checked, None] + offsets
    after = np.searchsorted(clock, moments + 0.05)
    before = np.maximum(after - 1, 0)
    has_footage = (after > 0) & (moments <= covered_until[before] + 0.05)
    after = np.minimum(after, len(clock) - 1)
    after = np.where(clock[after] <= covered_until[before], after, before)
    sides = np.stack([before, after])
    own = likeness[checked[:, None], sides]

    in_query = clock[sides] - offsets
    midpoints = (query_times[1:] + query_times[:-1]) / 2
    at_their_moments = likeness[np.searchsorted(midpoints, in_query), sides]
    weights = 1 / (np.abs(clock[sides] - moments) + 0.05)
    # A stored frame beyond the excerpt's ends has no query frame at its moment.
    weights[(in_query < query_times[0] - 0.1) | (in_query > query_times[-1] + 0.1)] *= 0.02
    theirs = (at_their_moments * weights).sum(axis=0) / weights.sum(axis=0)
    scores = has_footage * (own.max(axis=0) + theirs) / 2
    return np.mean(scores**_POWER, axis=0) ** (1 / _POWER)


def _merge_places(hits: list[Hit]) -> list[Hit]:
    """Best first, each hit takes in those that overlap it, or that go on showing the same."""
    by_file: dict[int, list[Hit]] = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: -hit.similarity):
        by_file[hit.item.file_id].append(hit)
    kept = []
    for rest in by_file.values():
        while rest:
            best = rest.pop(0)
            while rival := next((other for other in rest if _joins(best, other)), None):
                rest.remove(rival)
                best = replace(best, merged=(*best.merged, rival.item.id))
                if _is_same_picture(best, rival):
                    start = min(best.start or 0, rival.start or 0, rival.item.start or 0)
                    end = max(best.end or 0, rival.end or 0, rival.item.end or 0)
                    best = replace(best, start=start, end=end)
            kept.append(best)
    return kept


def _joins(best: Hit, other: Hit) -> bool:
    reach = 2 * LONGEST_SEGMENT if _is_same_picture(best, other) else 0
    return (other.start or 0) < (best.end or 0) + reach and (best.start or 0) - reach < (
        other.end or 0
    )


def _is_same_picture(best: Hit, other: Hit) -> bool:
    is_elsewhere = abs((other.time or 0) - (best.time or 0)) > 1
    is_as_good = other.similarity >= best.similarity - _AS_GOOD
    return is_elsewhere and is_as_good and other.item.shot == best.item.shot
