"""Finding the very frame of a source that one picture shows."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, product

import cv2
import numpy as np

from subspace_gui.core.progress import heartbeat
from subspace_gui.matching.alignment import Aligner
from subspace_gui.matching.comparison import Comparison, compare
from subspace_gui.matching.placement import corners_of, filling, fit_keypoints, is_mirrored, moved
from subspace_gui.matching.reels import Reel, Still

# How closely frames and photos are compared, as sides of a square of the same area.
FRAME_PIXELS, PHOTO_PIXELS = 300, 640
# Seconds of a video that are looked through at once.
_WINDOW = 2.0
_BETWEEN_PROBES = 0.17
# In keypoints that agree.
_POOR_FIT, _GOOD_FIT = 3.0, 20
_MARGIN = 0.12
_PLAIN_BONUS = 1.5
# A frame stands in for others within these seconds, and this share of its contrast.
_LONGEST_STRIDE, _NEAR = 0.25, 0.15
_FINALISTS = 3
# Rough scores. Unrelated pictures seldom reach the first.
_HOPELESS, _NEARLY_AS_GOOD = 0.3, 0.93
_CLOSE = 1.0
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
    def is_shifted(self) -> bool:
        """Whether it nearly fills the query, but lies to one side, as an earlier frame of a pan does."""
        corners = moved(corners_of(self.query.extent), self.placement)
        beyond = np.maximum(-corners, corners - self.source.extent).max()
        short = np.minimum(corners, self.source.extent - corners).max()
        is_near = _off_plain(self.query, self.source, self.placement) < 2 * _MARGIN
        return bool(is_near and min(beyond, short) * min(self.query.side, self.source.side) > 0.7)

    @property
    def is_this_frame(self) -> bool:
        return self.comparison.is_this_frame and not self.is_shifted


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
        best = _POOR_FIT, nearest, plain if lead.placement is None else lead.placement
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
    margin = _MARGIN if len(frames) > 1 else 0
    aligner = Aligner(query, frames[position], placement, pixels, margin)
    rough = _track(query, aligner, frames, position, placement)
    best = max(rough, key=lambda n: rough[n][0])
    if rough[best][0] < _HOPELESS / 2:
        return None
    placement = aligner.roughly(frames[best], [rough[best][1]], steps=6)[1]
    if not aligner.suits(frames[best], placement):
        aligner = Aligner(query, frames[best], placement, pixels, margin)
    score, placement = aligner.roughly(frames[best], [placement], steps=3)
    if score < _HOPELESS:
        return None
    if rival and not rival.is_shifted:
        theirs = aligner.roughly(rival.source, [rival.placement])[0]
        if score < _NEARLY_AS_GOOD * theirs:
            return None

    # A camera's movement passes for a change of placement, so each frame is aligned by itself.
    close = {best: aligner.closely(frames[best], placement)}
    due = list({*_finalists(query, frames, rough)} - {best})

    def merit(source: Still, score: float, placement: np.ndarray) -> float:
        """In a smooth pan, frames differ only in placement. An uncropped query is the likeliest."""
        is_plain = _off_plain(query, source, placement) * aligner.grid().density < 0.4
        return score * (_PLAIN_BONUS if is_plain else 1)

    while due:
        for n in due:
            starts = [close[best][1], rough[n][1]]
            if score < _CLOSE:
                # Something large that moves fast can have dragged both of those away.
                fit = fit_keypoints(
                    query.query_keypoints, frames[n].keypoints, is_mirrored(placement)
                )
                starts += [fit.placement] if fit and fit.score > _POOR_FIT else []
            start = aligner.roughly(frames[n], starts, steps=2)[1]
            close[n] = aligner.closely(frames[n], start)
        best = max(close, key=lambda n: merit(frames[n], *close[n]))
        due = [n for n in (best - 1, best + 1) if n in rough and n not in close]

    source, (score, placement) = frames[best], close[best]
    if rival:
        theirs = aligner.grid().score(rival.source, rival.placement)
        if merit(source, score, placement) <= merit(rival.source, theirs, rival.placement):
            return None
    if not aligner.suits(source, placement):
        aligner = Aligner(query, source, placement, pixels)
        score = aligner.grid().score(source, placement)
    comparison = compare(aligner, source, placement, _other_moment(reel, source, frames))
    return Sighting(query, source, placement, comparison, score * aligner.share)


def _off_plain(query: Still, source: Still, placement: np.ndarray) -> float:
    """How far the source is from just filling the query, turned or not, in the source's units."""
    corners = moved(corners_of(query.extent), placement)
    return float(np.minimum(np.abs(corners), np.abs(corners - source.extent)).max())


def _finalists(
    query: Still, frames: list[Still], rough: dict[int, tuple[float, np.ndarray]]
) -> list[int]:
    """Those that score best, and the one that comes nearest to just filling the query."""
    best = sorted(rough, key=lambda n: -rough[n][0])[:_FINALISTS]
    if not 0.002 < _off_plain(query, frames[best[0]], rough[best[0]][1]) < 2 * _MARGIN:
        return best
    return [*best, min(rough, key=lambda n: _off_plain(query, frames[n], rough[n][1]))]


def _track(
    query: Still, aligner: Aligner, frames: list[Still], position: int, placement: np.ndarray
) -> dict[int, tuple[float, np.ndarray]]:
    """Frames' rough scores and placements: of those that differ enough from each other, going
    outwards from the one that is placed, and then of all around the best."""
    rough = {position: aligner.roughly(frames[position], [placement], steps=5)}

    def track(last: int, step: int, *, is_sparse: bool) -> None:
        for n in range(last + step, len(frames) if step > 0 else -1, step):
            if n in rough:
                return
            if not (is_sparse and _is_near(frames[last], frames[n])):
                rough[n] = aligner.roughly(frames[n], [rough[last][1], rough[position][1]])
                last = n

    for step in (1, -1):
        track(position, step, is_sparse=True)
    for peak, step in product(_finalists(query, frames, rough), (1, -1)):
        track(peak, step, is_sparse=False)
    return rough


def _is_near(first: Still, second: Still) -> bool:
    if abs(first.time - second.time) > _LONGEST_STRIDE:
        return False
    own, theirs = first.grey(40), second.grey(40)
    change = cv2.norm(own, theirs, cv2.NORM_L2) / np.sqrt(own.size)
    return bool(change < _NEAR * cv2.meanStdDev(own)[1].item())


def _other_moment(reel: Reel, source: Still, frames: list[Still]) -> Still | None:
    if not reel.is_video:
        return None
    later, earlier = source.time + _OTHER_MOMENT, source.time - _OTHER_MOMENT
    is_at_hand = earlier >= frames[0].time and later > frames[-1].time
    other = reel.at(earlier if is_at_hand or later >= reel.end else later)
    return None if other is source else other
