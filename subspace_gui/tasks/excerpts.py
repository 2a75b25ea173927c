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

_CHECKED_FRAMES = 48
# Scores are averaged at this power, so that a true match with part of the excerpt counts for
# more than a vague likeness to all of it.
_POWER = 4
# Puts all files on one time axis, far enough apart not to touch.
_FILE_SPACING = 1e7
# How far from a stored frame the footage is still taken to look like it.
_REACH = 10.0


def locate_excerpt(db: Database, space: Space, probe: Probe, finalists: list[Hit]) -> list[Hit]:
    """One hit for each place where the excerpt fits, spanning the excerpt's length."""
    assert probe.times is not None
    nearby = items.neighbours(db, (h.item.id for h in finalists), probe.duration + LONGEST_SEGMENT)
    frames = vectors.load_frames(db, [id_ for _, id_ in nearby], space.describer.n_features)
    starts = np.flatnonzero(np.diff(frames.item_ids, prepend=-1))
    counts = np.diff(starts, append=len(frames.times))
    file_numbers = np.unique([file_id for file_id, _ in nearby], return_inverse=True)[1]
    clock = frames.times + np.repeat(file_numbers, counts) * _FILE_SPACING

    likeness = np.square(probe.vectors @ frames.vectors.T)
    leads = probe.times[likeness.argmax(axis=0)]
    checked = np.unique(np.linspace(0, len(probe.times) - 1, _CHECKED_FRAMES).round().astype(int))
    fit, sharpness = _check_offsets(likeness[checked], probe.times[checked], clock, clock - leads)

    frames_of = {id_: (start, count) for (_, id_), start, count in zip(nearby, starts, counts)}  # noqa: B905
    placed = []
    for hit in finalists:
        start, count = frames_of[hit.item.id]
        vote = start + int(sharpness[start : start + count].argmax())
        offset = float(frames.times[vote] - leads[vote])
        time = max(0.0, offset)
        if hit.item.kind == Kind.CLIP:
            hit = replace(hit, time=max(time, hit.start or 0))
        else:
            end = min(offset + probe.duration, hit.item.duration or np.inf)
            hit = replace(hit, similarity=float(fit[vote]), start=time, end=end, time=time)
        placed.append((sharpness[vote], hit))
    return _without_overlaps([hit for _, hit in sorted(placed, key=lambda pair: -pair[0])])


def _check_offsets(
    likeness: np.ndarray, query_times: np.ndarray, clock: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How well the excerpt fits at each offset, in two measures.

    Each query frame falls between two stored frames. The first measure takes the better of the
    two, which forgives sparse sampling; the second weighs them by nearness, which peaks sharply.
    """
    moments = query_times[:, None] + offsets
    after = np.searchsorted(clock, moments).clip(max=len(clock) - 1)
    sides = np.stack([np.maximum(after - 1, 0), after])
    distances = np.abs(clock[sides] - moments)
    in_reach = distances <= _REACH
    scores = likeness[np.arange(len(likeness))[:, None], sides] * in_reach
    # Beyond a file's first or last frame there is no second side, and soon no footage either.
    scores *= in_reach.all(axis=0) & (sides[0] != sides[1]) & (clock[after] >= moments) | (
        distances.min(axis=0) <= 2.5
    )
    nearness = in_reach / (distances + 1e-3)
    between = (scores * nearness).sum(axis=0) / np.maximum(nearness.sum(axis=0), 1e-9)
    return _power_mean(scores.max(axis=0)), _power_mean(between)


def _power_mean(scores: np.ndarray) -> np.ndarray:
    return np.mean(scores**_POWER, axis=0) ** (1 / _POWER)


def _without_overlaps(best_first: list[Hit]) -> list[Hit]:
    kept: dict[int, list[Hit]] = defaultdict(list)
    for hit in best_first:
        rivals = kept[hit.item.file_id]
        if all(
            (hit.end or 0) <= (rival.start or 0) or (rival.end or 0) <= (hit.start or 0)
            for rival in rivals
        ):
            rivals.append(hit)
    return [hit for hits in kept.values() for hit in hits]
