"""Going through a source, window by window, for the frame that one picture shows."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from subspace_gui.core.progress import heartbeat
from subspace_gui.matching.placement import (
    POOR_FIT,
    filling,
    fit_keypoints,
    is_mirrored,
)
from subspace_gui.matching.reels import Reel, Still
from subspace_gui.matching.sighting import Sighting, sight

# In seconds: how much of a video is looked through at once, and how often for keypoints.
_WINDOW, _BETWEEN_PROBES = 2.0, 0.17
# In keypoints that agree.
_GOOD_FIT = 20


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

    def reversed(self, reach: float) -> "Lead":
        """To find the source in the query instead, within `reach` seconds of the query's time."""
        time = self.query_time
        inverse = None if self.placement is None else np.linalg.inv(self.placement)
        return Lead(self.time, time, time - reach, time + reach, inverse, self.score)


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
            if self.best and self.best.is_this_frame:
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
        best = POOR_FIT, nearest, plain if lead.placement is None else lead.placement
        sides = (False, True) if lead.placement is None else (is_mirrored(lead.placement),)
        count = 1 + math.ceil((frames[-1].time - frames[0].time) / _BETWEEN_PROBES)
        spread = np.linspace(0, len(frames) - 1, count).round().astype(int).tolist()
        for position in dict.fromkeys([nearest, *spread[::3], *spread]):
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
