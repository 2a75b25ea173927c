"""From one frame that matches, finding how far the match goes each way, to the frame."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from subspace_gui.matching.alignment import Aligner
from subspace_gui.matching.comparison import compare, is_unchanged
from subspace_gui.matching.locating import FRAME_PIXELS, Lead, Locator, Sighting, sight
from subspace_gui.matching.reels import Reel, Still
from subspace_gui.media.frames import ROUNDING

# In seconds.
_FIRST_STEP = 0.4
_SECOND_CHANCE = 0.25
_SPEED_BASELINE = 1.0
_FASTEST = 4
_SPEED_ERROR = 0.15


@dataclass(frozen=True)
class Landmarks:
    """A time in each segment of either file. Looking at all of them misses no shot that differs."""

    query: Sequence[float] = ()
    source: Sequence[float] = ()


@dataclass
class Stretch:
    """A time map: the query from `start` to `end` shows the source at a steady speed."""

    anchor: Sighting
    speed: float = 1.0
    start: float = 0.0
    end: float = 0.0
    sightings: list[Sighting] = field(default_factory=list)

    def source_time(self, time: float) -> float:
        return self.anchor.source.time + self.speed * (time - self.anchor.query.time)

    def query_time(self, time: float) -> float:
        return self.anchor.query.time + (time - self.anchor.source.time) / self.speed

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def source_span(self) -> tuple[float, float]:
        first, last = sorted(map(self.source_time, (self.start, self.end)))
        return max(first, 0), last

    @property
    def score(self) -> float:
        return float(np.mean([each.score for each in self.sightings]))

    @property
    def moves_alike(self) -> bool:
        """Whether something moves in it. If not, it could be any time at which nothing does."""
        return any(each.comparison.doubt is not None for each in self.sightings)


def follow(query: Reel, source: Reel, anchor: Sighting, landmarks: Landmarks) -> Stretch:
    """The longest stretch through a sighting, at whatever speed the source is played."""
    best = _Follower(query, source, anchor, 1.0, landmarks).stretch()
    is_settled = best.length > 2 * _SPEED_BASELINE and anchor.comparison.is_this_frame
    if is_settled or best.length > 0.9 * (query.end - query.start) or not source.is_video:
        return best
    time, there = anchor.query.time, anchor.source.time
    step = min(_SPEED_BASELINE, (query.end - query.start) / 2)
    still = query.at(time + step if time + step < query.end else time - step)
    reach = _FASTEST * step
    lead = Lead(still.time, there, there - reach, there + reach, anchor.placement)
    second = Locator(still, source).best_for(lead)
    if second and second.comparison.is_same and still.time != time:
        speed = (second.source.time - there) / (still.time - time)
        # Either the speed is another, or the first sighting could have been of many moments.
        for start, rate in (
            ((anchor, speed or 1e-6), (second, 1.0)) if abs(speed - 1) > 0.02 else ()
        ):
            other = _Follower(query, source, start, rate, landmarks).stretch()
            best = other if other.length > best.length + _SECOND_CHANCE else best
    return best


class _Follower:
    def __init__(
        self, query: Reel, source: Reel, anchor: Sighting, speed: float, landmarks: Landmarks
    ) -> None:
        self._query, self._source, self._landmarks = query, source, landmarks
        self._stretch = Stretch(anchor, speed, sightings=[anchor])
        self._placement, self._is_steady = anchor.placement, speed == 1

    def stretch(self) -> Stretch:
        stretch, query, anchor = self._stretch, self._query, self._stretch.anchor
        marks = [*self._landmarks.query, *map(stretch.query_time, self._landmarks.source)]
        longest_step = math.inf if marks else max(1, (query.end - query.start) / 8)
        edges = []
        for direction in (1, -1):
            self._placement, limit = anchor.placement, self._limits()[direction > 0]
            last = last_match(
                query, anchor.query, limit, self._holds, (_FIRST_STEP, longest_step), marks
            )
            is_at_limit = _is_last(query, last, limit, direction)
            edge = last.until if direction > 0 and query.is_video else last.time
            edges.append(limit if is_at_limit else edge)
        stretch.end, stretch.start = edges
        return stretch

    def _limits(self) -> tuple[float, float]:
        """The part of the query for which the source has frames."""
        query, source = self._query, self._source
        if source.end == math.inf:
            return query.start, query.end
        first, last = sorted(map(self._stretch.query_time, (source.start, source.end)))
        return max(first, query.start), min(last, query.end)

    def _holds(self, still: Still) -> bool:
        stretch, source = self._stretch, self._source
        expected = stretch.source_time(still.time) + source.interval / 4
        # Another frame rate shows a neighbour of the frame that is expected.
        slack = 1.3 * max(source.interval, self._query.interval * abs(stretch.speed))
        if not self._is_steady:
            apart = min(abs(still.time - each.query.time) for each in stretch.sightings)
            slack += _SPEED_ERROR * min(apart, 4) * abs(stretch.speed)
        frames = source.between(expected - slack, expected + slack)
        position = max(0, sum(frame.time <= expected for frame in frames) - 1)
        found = sight(still, source, frames[position : position + 1], 0, self._placement)
        is_sure = found and found.comparison.is_same and (found.comparison.doubt or 0) < 0.15
        if not is_sure and len(frames) > 1:
            tries = filter(None, (found, sight(still, source, frames, position, self._placement)))
            found = max(tries, key=lambda each: each.merit, default=None)
        if not (found and found.comparison.is_same):
            aligner = Aligner(still, frames[position], self._placement, FRAME_PIXELS // 2)
            return compare(aligner, frames[position], self._placement).is_blank
        stretch.sightings.append(found)
        self._placement = found.placement
        apart = still.time - stretch.anchor.query.time
        drift = found.source.time - stretch.source_time(still.time)
        if found.comparison.is_this_frame and abs(drift) > 0.6 * slack and abs(apart) > 1:
            stretch.speed += drift / apart
            self._is_steady = False
        return True


def unchanged_span(source: Reel, found: Sighting) -> tuple[float, float]:
    """From when until when the source goes on showing the picture that was sighted."""
    grid = Aligner(found.source, found.query, np.linalg.inv(found.placement), FRAME_PIXELS).grid()
    holds, edges = partial(is_unchanged, grid), []
    for limit in (source.start, source.end):
        edges.append(
            last_match(source, found.source, limit, holds, (source.interval, 4), retries=False)
        )
    first, last = edges
    return first.time, min(last.until, source.end)


def last_match(
    reel: Reel,
    good: Still,
    limit: float,
    holds: Callable[[Still], bool],
    steps: tuple[float, float],
    marks: Sequence[float] = (),
    *,
    retries: bool = True,
) -> Still:
    """The furthest frame towards `limit` that `holds`: by growing steps, and then by bisection.

    `steps` are the first and the longest. None passes over one of the `marks`.
    """
    direction, origin = (1 if limit > good.time else -1), good.time
    final = limit - direction * (reel.interval / 2 + ROUNDING)
    ahead, (step, longest_step) = np.sort(np.multiply(marks, direction)), steps
    while direction * (final - good.time) > 0:
        reached = direction * good.time
        next_marks = ahead[np.searchsorted(ahead, reached + _FIRST_STEP) :][:1]
        time = direction * min(reached + step, direction * final, *next_marks)
        # A long stretch is allowed longer steps, so that its cost grows slowly.
        step = min(2 * step, max(longest_step, abs(time - origin) / 8))
        if (still := reel.at(time)).time == good.time:
            if time == final:
                break
            step, ahead = 2 * step, ahead[ahead > direction * time]
            longest_step = max(longest_step, step)
            continue
        if not holds(still):
            # One frame can be spoilt, by a flash or by its encoder.
            beyond = reel.at(direction * min(direction * time + _SECOND_CHANCE, direction * final))
            if not retries or beyond.time == still.time or not holds(beyond):
                return _bisect(reel, good, still, holds)
            still = beyond
        good = still
    return good


def _is_last(reel: Reel, still: Still, limit: float, direction: int) -> bool:
    if reel.is_video:
        return direction * (limit - (still.until if direction > 0 else still.time)) <= reel.interval
    return still is reel.at(limit)


def _bisect(reel: Reel, good: Still, bad: Still, holds: Callable[[Still], bool]) -> Still:
    while True:
        earlier, later = sorted((good, bad), key=lambda still: still.time)
        begin = min(earlier.until, later.time) if reel.is_video else earlier.time
        if (middle := reel.at((begin + later.time) / 2)).time in (good.time, bad.time):
            return good
        good, bad = (middle, bad) if holds(middle) else (good, middle)
