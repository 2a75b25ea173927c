"""Finding the very frame of a source that one picture shows."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from subspace_gui.core.progress import heartbeat
from subspace_gui.matching.alignment import Aligner
from subspace_gui.matching.comparison import Comparison, compare
from subspace_gui.matching.placement import filling, fit_keypoints, is_mirrored
from subspace_gui.matching.reels import Reel, Still

# How closely frames and photos are compared, as sides of a square of the same area.
FRAME_PIXELS, PHOTO_PIXELS = 300, 640
# Seconds of a video that are looked through at once.
_WINDOW = 2.0
_PROBES = 5
_GOOD_FIT = 25
_STRIDE = 0.14
_PEAKS = _FINALISTS = 3
# Rough scores. Unrelated pictures seldom reach the first.
_HOPELESS, _NEARLY_AS_GOOD = 0.3, 0.93
_OTHER_MOMENT = 0.4


@dataclass(frozen=True)
class Lead:
    """A reason to think that the query at one time shows the source between two others."""

    query_time: float
    time: float
    """The likeliest."""
    start: float
    end: float
    placement: np.ndarray | None = None
    score: float = 0.0
    """About how many keypoints agree."""


@dataclass(frozen=True)
class Sighting:
    """A frame of the query, and the frame of the source that fits it best."""

    query: Still
    source: Still
    placement: np.ndarray
    comparison: Comparison
    score: float
    """The information that they share, for each pixel of the whole query."""

    @property
    def merit(self) -> tuple[bool, float]:
        return self.comparison.is_same, self.score


class Locator:
    """Looks for one picture in one source, and never at the same seconds twice."""

    def __init__(self, query: Still, reel: Reel) -> None:
        self._query, self._reel = query, reel
        self._seen: list[tuple[float, float]] = []
        self.best: Sighting | None = None

    def follow(self, lead: Lead) -> Iterator[Sighting | None]:
        """Yields after each window: a sighting if it is the best so far."""
        if not self._reel.is_video:
            yield self.among(self._reel.between(lead.start, lead.end), lead)
            return
        for start, end in _windows(lead):
            while span := self._unseen(start, end):
                self._seen.append(span)
                yield self.among(self._reel.between(*span), lead)
                # At the edge of a window, the next frames may be better still.
                if (best := self.best) and best.comparison.is_same_scene:
                    time, reach = best.source.time, 3 * self._reel.interval
                    if not self._unseen(time - reach, time + reach):
                        break
                    start, end = time - _WINDOW / 4, time + _WINDOW / 4
            if self.best and self.best.comparison.is_this_frame:
                return

    def best_for(self, lead: Lead) -> Sighting | None:
        deque(self.follow(lead), maxlen=0)
        return self.best

    def _unseen(self, start: float, end: float) -> tuple[float, float] | None:
        """The first part of a span that has not been looked at."""
        start, end = max(start, self._reel.start), min(end, self._reel.end)
        for low, high in sorted(self._seen):
            if low <= start:
                start = max(start, high)
            else:
                end = min(end, low)
        return (start, end) if start < end else None

    def among(self, frames: list[Still], lead: Lead) -> Sighting | None:
        """The best of consecutive frames, if it is the best so far."""
        heartbeat()
        position, placement = self._first_placement(frames, lead)
        found = sight(self._query, self._reel, frames, position, placement, self.best)
        self.best = found or self.best
        return found

    def _first_placement(self, frames: list[Still], lead: Lead) -> tuple[int, np.ndarray]:
        """The lead's may be of a moment at which the camera pointed elsewhere."""
        query, nearest = self._query, int(np.argmin([abs(f.time - lead.time) for f in frames]))
        plain = filling(query.extent, frames[0].extent)
        best = 3.0, nearest, plain if lead.placement is None else lead.placement
        sides = (False, True) if lead.placement is None else (is_mirrored(lead.placement),)
        spread = np.linspace(0, len(frames) - 1, _PROBES).round().astype(int).tolist()
        for position in dict.fromkeys([nearest, *spread]):
            for side in sides:
                fit = fit_keypoints(query.query_keypoints, frames[position].keypoints, side)
                if fit and fit.score > best[0]:
                    best = fit.score, position, fit.placement
            if best[0] >= _GOOD_FIT:
                break
        return best[1:]


def _windows(lead: Lead) -> Iterator[tuple[float, float]]:
    """Around the likeliest time, then onwards, which needs no seeking, and then backwards."""
    first = lead.time - _WINDOW / 2
    yield first, first + _WINDOW
    for start in count(first + _WINDOW, _WINDOW):
        if start >= lead.end:
            break
        yield start, start + _WINDOW
    for steps in range(math.ceil((first - lead.start) / _WINDOW), 0, -1):
        yield first - steps * _WINDOW, first - (steps - 1) * _WINDOW


def sight(
    query: Still,
    reel: Reel,
    frames: list[Still],
    position: int,
    placement: np.ndarray,
    rival: Sighting | None = None,
) -> Sighting | None:
    """The best of consecutive `frames`, given a placement of the one at `position`.

    None if they are nothing like the query, or less so than `rival`.
    """
    pixels = FRAME_PIXELS if reel.is_video else PHOTO_PIXELS
    aligner = Aligner(query, frames[position], placement, pixels)
    rough = _track(aligner, frames, position, placement, int(_STRIDE / (reel.interval or 1)) or 1)
    best = max(rough, key=lambda n: rough[n][0])
    if rough[best][0] < _HOPELESS / 2:
        return None
    placement = aligner.roughly(frames[best], [rough[best][1]], steps=6)[1]
    if not aligner.suits(frames[best], placement):
        aligner = Aligner(query, frames[best], placement, pixels)
    score, placement = aligner.roughly(frames[best], [placement], steps=3)
    if score < _HOPELESS:
        return None
    if rival and score < _NEARLY_AS_GOOD * aligner.roughly(rival.source, [rival.placement])[0]:
        return None

    # A camera's movement passes for a change of placement, so each frame is aligned by itself.
    close = {best: aligner.closely(frames[best], placement)}
    due = [n for n in sorted(rough, key=lambda n: -rough[n][0])[:_FINALISTS] if n != best]
    while due:
        for n in due:
            start = aligner.roughly(frames[n], [close[best][1], rough[n][1]])[1]
            close[n] = aligner.closely(frames[n], start)
        best = max(close, key=lambda n: close[n][0])
        due = [n for n in (best - 1, best + 1) if n in rough and n not in close]

    source, (score, placement) = frames[best], close[best]
    if rival and score <= aligner.grid().score(rival.source, rival.placement):
        return None
    if not aligner.suits(source, placement):
        aligner = Aligner(query, source, placement, pixels)
        score = aligner.grid().score(source, placement)
    comparison = compare(aligner, source, placement, _other_moment(reel, source, frames))
    return Sighting(query, source, placement, comparison, score * aligner.share)


def _track(
    aligner: Aligner, frames: list[Still], position: int, placement: np.ndarray, stride: int
) -> dict[int, tuple[float, np.ndarray]]:
    """Frames' rough scores and placements: a few, going outwards from the one that is placed, and
    then all around the best of those."""
    rough = {position: aligner.roughly(frames[position], [placement], steps=5)}

    def track(start: int, numbers: range) -> None:
        for last, n in pairwise([start, *numbers]):
            if n not in rough:
                rough[n] = aligner.roughly(frames[n], [rough[last][1], rough[position][1]])

    track(position, range(position + stride, len(frames), stride))
    track(position, range(position - stride, -1, -stride))
    for peak in sorted(rough, key=lambda n: -rough[n][0])[:_PEAKS]:
        track(peak, range(peak + 1, min(peak + stride, len(frames))))
        track(peak, range(peak - 1, max(peak - stride, -1), -1))
    return rough


def _other_moment(reel: Reel, source: Still, frames: list[Still]) -> Still | None:
    if not reel.is_video:
        return None
    later, earlier = source.time + _OTHER_MOMENT, source.time - _OTHER_MOMENT
    is_at_hand = earlier >= frames[0].time and later > frames[-1].time
    other = reel.at(earlier if is_at_hand or later >= reel.end else later)
    return None if other is source else other
