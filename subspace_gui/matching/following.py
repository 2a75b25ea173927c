"""From one frame that matches, finding how far the match goes each way, to the frame."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from subspace_gui.matching.alignment import Aligner
from subspace_gui.matching.comparison import compare, is_unchanged
from subspace_gui.matching.locating import Lead, Locator
from subspace_gui.matching.reels import Reel, Still
from subspace_gui.matching.sighting import FRAME_PIXELS, Sighting, sight
from subspace_gui.media.frames import ROUNDING

# In seconds.
_FIRST_STEP = 0.4
_SECOND_CHANCE = 0.25
_SPEED_BASELINE = 1.0

_FEWEST_CHECKS, _MOST_SIGHTINGS = 5, 48
_FASTEST = 4
_FROZEN = 1e-6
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
    """A sample of them, since each holds two frames."""
    n_matched: int = 1
    misses: list[float] = field(default_factory=list)
    """The query's times at which a frame did not match."""
    slips: list[float] = field(default_factory=list)
    """Those of them at which the scene was still the right one."""

    def source_time(self, time: float) -> float:
        return self.anchor.source.time + self.speed * (time - self.anchor.query.time)

    @property
    def first_source_time(self) -> float:
        """At another speed the map is an estimate, so it is taken from the nearest sighting."""
        if self.speed == 1:
            return self.source_time(self.start)
        near = min(self.sightings, key=lambda each: each.query.time)
        return near.source.time + self.speed * (self.start - near.query.time)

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
    def has_action(self) -> bool:
        """Whether something moves in the scene, in the same way in both."""
        return any(each.is_this_frame for each in self.sightings)

    @property
    def is_unbroken(self) -> bool:
        """A spoilt frame is passed over, but not one in every few."""
        return 5 * sum(self.start <= time < self.end for time in self.misses) <= self.n_matched

    @property
    def has_motion(self) -> bool:
        """Whether something moves in it. If not, it could be any time at which nothing does."""
        placed = [each.source for each in self.sightings]
        grid = Aligner(placed[0], placed[0], np.eye(3), FRAME_PIXELS).grid()
        return not all(is_unchanged(grid, each) for each in placed[1:])


def follow(query: Reel, source: Reel, anchor: Sighting, landmarks: Landmarks) -> Stretch:
    """The longest stretch through a sighting, at whatever speed the source is played."""
    best = _Follower(query, source, anchor, 1.0, landmarks).stretch()
    # At a cut, the scene changes. If it goes on without matching, the time map was wrong.
    if not best.slips or not source.is_video or not query.is_video:
        return best
    time, there = anchor.query.time, anchor.source.time
    step = max(best.slips, key=lambda slip: abs(slip - time)) - time
    still = query.at(time + math.copysign(max(abs(step), _SPEED_BASELINE), step))
    reach, expected = _FASTEST * _SPEED_BASELINE, best.source_time(still.time)
    lead = Lead(still.time, expected, expected - reach, expected + reach, anchor.placement)
    second = Locator(still, source).best_for(lead)
    if not second or not second.comparison.is_same or second.source.time == expected:
        return best
    speed = (second.source.time - there) / (still.time - time)
    # Either the first sighting could have been of many moments, or the speed is another.
    for start, rate in ((second, 1.0), (anchor, speed or _FROZEN)):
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
        longest_step = max(float(np.ptp(self._limits())) / _FEWEST_CHECKS, query.interval, ROUNDING)
        steps = min(_FIRST_STEP, longest_step), longest_step
        edges = []
        for direction in (1, -1):
            self._placement, limit = anchor.placement, self._limits()[direction > 0]
            last = last_match(query, anchor.query, limit, self._holds, steps, marks)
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
        slack = 1.1 * max(source.interval, self._query.interval * abs(stretch.speed))
        if not self._is_steady:
            apart = min(abs(still.time - each.query.time) for each in stretch.sightings)
            slack += _SPEED_ERROR * min(apart, 4) * abs(stretch.speed)
        frames = source.between(expected - slack, expected + slack)
        # An edit's placement seldom changes, so the frame that fits it as it is comes first.
        aligner = Aligner(still, frames[0], self._placement, FRAME_PIXELS // 2)
        scores = [aligner.grid().score(frame, self._placement) for frame in frames]
        due = max(0, sum(frame.time <= expected for frame in frames) - 1)
        position = due if scores[due] >= 0.97 * max(scores) else int(np.argmax(scores))
        found = sight(still, source, [frames[position]], 0, self._placement)
        if not (found and found.comparison.is_same):
            # A reframed edit follows its subject, so the source may now lie elsewhere.
            lead = Lead(still.time, expected, expected, expected, self._placement)
            found = Locator(still, source).among(frames, lead)
        if not (found and found.comparison.is_same):
            stretch.slips += [still.time] if found and found.comparison.is_same_scene else []
            is_blank = compare(aligner, frames[position], self._placement).is_blank
            stretch.misses += [] if is_blank else [still.time]
            return is_blank
        if len(stretch.sightings) >= _MOST_SIGHTINGS:
            del stretch.sightings[1::2]
        stretch.sightings.append(found)
        stretch.n_matched += 1
        self._placement = found.placement
        apart = still.time - stretch.anchor.query.time
        drift = found.source.time - stretch.source_time(still.time)
        if not self._is_steady and abs(apart) > _SPEED_BASELINE and stretch.speed != _FROZEN:
            stretch.speed += drift / apart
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
        return (
            direction * (limit - (still.until if direction > 0 else still.time))
            <= 0.6 * reel.interval
        )
    return still is reel.at(limit)


def _bisect(reel: Reel, good: Still, bad: Still, holds: Callable[[Still], bool]) -> Still:
    while True:
        earlier, later = sorted((good, bad), key=lambda still: still.time)
        begin = min(earlier.until, later.time) if reel.is_video else earlier.time
        if (middle := reel.at((begin + later.time) / 2)).time in (good.time, bad.time):
            return good
        good, bad = (middle, bad) if holds(middle) else (good, middle)
