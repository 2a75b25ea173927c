"""Finding where an excerpt starts. Each stored frame votes for the offset that suits it best,
and each vote is checked against the whole excerpt."""

import numpy as np

from subspace_gui.indexes.describer import Description

_CHECKED_FRAMES = 32
# Scores are averaged at this power, so that a true match with part of the excerpt counts for
# more than a vague likeness to all of it.
_POWER = 4


def align_excerpt(
    excerpt: Description, vectors: np.ndarray, clock: np.ndarray, covered_until: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stored frame: how well its vote fits, with which variant of the excerpt, and how
    many seconds into the excerpt that frame then is."""
    assert excerpt.times is not None
    leads, fits = [], []
    for variant in excerpt.variants:
        likeness = np.square(variant.vectors @ vectors.T)
        leads.append(excerpt.times[likeness.argmax(axis=0)])
        fits.append(_fit(likeness, excerpt.times, clock, covered_until, clock - leads[-1]))
    best = np.argmax(fits, axis=0)
    return np.max(fits, axis=0), best, np.array(leads)[best, np.arange(len(best))]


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
