"""Where two videos show the same footage, given their frames' vectors and some likely offsets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from subspace_gui.features.describer import Describer
from subspace_gui.subspace import unit_rows

_SHORTEST = 2.5
# A mismatch shorter than this is a cut that the two samplings saw on different sides.
_LONGEST_SLIP = 2.2
_NUDGES = (0, -0.25, 0.25, -0.5, 0.5, -1, 1)
# Two takes from a fixed camera look alike frame by frame; only in a copy does it all move alike.
_CLEAR_AGREEMENT = 0.85
# Motion that is faster than the sampling agrees less, even in a copy. It takes more frames to tell.
_FAIR_AGREEMENT = 0.5
_FRAMES_TO_TELL = 6
# In seconds either side of a likely moment.
_GLANCE = 5.0


@dataclass(frozen=True)
class Footage:
    vectors: np.ndarray
    times: np.ndarray
    end: float

    def at(self, times: np.ndarray, like: np.ndarray) -> np.ndarray:
        """What it shows at `times`: a blend of the frames around each, or across a cut, whichever
        of the two is more `like` the other video."""
        after = np.searchsorted(self.times, times).clip(max=len(self.times) - 1)
        before = np.maximum(after - 1, 0)
        span = np.maximum(self.times[after] - self.times[before], 1e-6)
        share = np.clip((times - self.times[before]) / span, 0, 1).astype(np.float32)[:, None]
        first, second = self.vectors[before], self.vectors[after]
        to_first, to_second = _cosines(first, like), _cosines(second, like)
        is_cut = _cosines(first, second) < 0.8
        share[is_cut, 0] = (to_second > to_first)[is_cut]
        return unit_rows(first + share * (second - first))


@dataclass(frozen=True)
class Overlap:
    start: float
    end: float
    """In the first video. The second shows the same `offset` seconds later."""
    offset: float
    likeness: float

    def meets(self, other: "Overlap") -> bool:
        """Whether the two share a stretch of both videos."""
        return all(
            max(self.start + own, other.start + theirs) < min(self.end + own, other.end + theirs)
            for own, theirs in ((0, 0), (self.offset, other.offset))
        )


def promising_offsets(
    first: Footage, second: Footage, time: float, offset: float, describer: Describer
) -> list[float]:
    """Those near `offset` that are worth a whole comparison, by a look around one moment.

    Nearly all lookalikes are alike for a few frames only, and those frames do not move alike.
    """
    near = slice(*np.searchsorted(first.times, [time - _GLANCE, time + _GLANCE]))
    times, own = first.times[near], first.vectors[near]
    offsets = np.round(offset + np.array(_NUDGES), 1)
    moments = (times + offsets[:, None]).ravel()
    theirs = second.at(moments, np.tile(own, (len(_NUDGES), 1))).reshape(len(_NUDGES), *own.shape)
    cosines, noise = np.einsum("nij,ij->ni", theirs, own), 1 - describer.copy_cosine
    is_alike = (cosines >= 1 - 6 * noise).astype(np.float32)
    counts = is_alike.sum(axis=1)
    is_long = counts >= min(_FRAMES_TO_TELL, len(own) - 1)
    own_sums, their_sums = is_alike @ own, (is_alike[:, None] @ theirs)[:, 0]
    divisors = np.maximum(counts, 1)
    motion = (
        2 * counts - (_cosines(own_sums, own_sums) + _cosines(their_sums, their_sums)) / divisors
    )
    shared = (is_alike * cosines).sum(axis=1)
    agreement = 2 * (shared - _cosines(own_sums, their_sums) / divisors) / np.maximum(motion, 1e-9)
    is_still_copy = (motion < counts * noise / 10) & (shared >= counts * (1 - noise / 4))
    is_short_copy = (counts > 1) & (is_still_copy | (agreement >= _CLEAR_AGREEMENT - 0.05))
    return offsets[is_long | is_short_copy].tolist()


def find_overlaps(
    first: Footage, second: Footage, offsets: Iterable[float], describer: Describer
) -> list[Overlap]:
    runs = (run for offset in offsets for run in _runs(first, second, offset, describer))
    found = [(merit, overlap) for merit, overlap in runs if merit > 0]
    kept: list[Overlap] = []
    for _, overlap in sorted(found, key=lambda pair: -pair[0]):
        if not any(overlap.meets(other) for other in kept):
            kept.append(overlap)
    return kept


def _runs(
    first: Footage, second: Footage, offset: float, describer: Describer
) -> Iterator[tuple[float, Overlap]]:
    """Stretches that look alike at this offset. Only those that are copies have any merit."""
    low, high = max(first.times[0], second.times[0] - offset), min(first.end, second.end - offset)
    inside = slice(*np.searchsorted(first.times, [low - 0.05, high]))
    times, own = first.times[inside], first.vectors[inside]
    if not len(times):
        return
    theirs = second.at(times + offset, own)
    cosines = _cosines(own, theirs)
    noise = 1 - describer.copy_cosine
    alike = np.flatnonzero(cosines >= 1 - 6 * noise)
    edges = np.concatenate([[low], (times[1:] + times[:-1]) / 2, [high]])
    shortest = min(_SHORTEST, 0.8 * min(first.end, second.end))
    breaks = np.flatnonzero(edges[alike[1:]] - edges[alike[:-1] + 1] > _LONGEST_SLIP) + 1
    for run in np.split(alike, breaks) if len(alike) else ():
        start, end = float(edges[run[0]]), float(edges[run[-1] + 1])
        if end - start < shortest:
            continue
        likeness = float(cosines[run].mean())
        merit = _is_copy(own[run], theirs[run], noise) * (end - start) / (noise + 1 - likeness)
        yield merit, Overlap(start, end, offset, likeness)


def _is_copy(own: np.ndarray, theirs: np.ndarray, noise: float) -> bool:
    misfit = 1 - _cosines(own, theirs).mean()
    a, b = own - own.mean(axis=0), theirs - theirs.mean(axis=0)
    motion = np.vdot(a, a) + np.vdot(b, b)
    if motion / len(own) < noise / 10:
        return bool(misfit <= noise / 4)
    agreement = 2 * np.vdot(a, b) / motion
    is_between_frames = misfit <= (1 - _cosines(own[1:], own[:-1]).mean()) / 2
    is_fair = agreement >= _FAIR_AGREEMENT and len(own) >= _FRAMES_TO_TELL and is_between_frames
    return bool(agreement >= _CLEAR_AGREEMENT or is_fair)


def _cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)
