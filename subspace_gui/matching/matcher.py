"""The matcher: given a query, one file and some leads, where that file shows the same.

It decodes, so it runs in a worker process.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain

import numpy as np

from subspace_gui.core.isolation import isolated
from subspace_gui.matching.following import Landmarks, Stretch, follow, unchanged_span
from subspace_gui.matching.locating import Lead, Locator
from subspace_gui.matching.match import Certainty, Match
from subspace_gui.matching.placement import is_mirrored, scale_at
from subspace_gui.matching.reels import Footage, Reel, Still
from subspace_gui.matching.sighting import Sighting, sight
from subspace_gui.media.pictures import thumbnail

QUERY_SIDE, PHOTO_SIDE = 960, 1280
FRAME_SIDE = 480
# In seconds. A shorter part of an excerpt could be a pose that another take has too.
_SHORTEST_PART = 1.0
# A place that fits less well than this share of the best is another moment of the same scene.
_AS_GOOD = 0.85
_MOST_MISSES = 3
_SECONDS_OF_A_LEAD = 8.0
_MOST_KEY_STILLS = 8


@isolated
def key_stills(query: Footage) -> tuple[Still, ...]:
    """A few of its frames, evenly spread, to look for first."""
    with closing(Reel(query, QUERY_SIDE, PHOTO_SIDE)) as reel:
        if not reel.is_video:
            return (reel.at(0),)
        count = int(np.clip((reel.end - reel.start) / _SHORTEST_PART, 2, _MOST_KEY_STILLS))
        times = reel.start + (np.arange(count) + 0.5) / count * (reel.end - reel.start)
        return tuple(dict.fromkeys(map(reel.at, times)))


def matches_in(
    query: Footage, source: Footage, leads: Sequence[Lead], effort: float
) -> Iterator[list[Match]]:
    """Yields all of them whenever they have improved. `effort` limits the reel's `work`."""
    with closing(Reel(query, QUERY_SIDE, PHOTO_SIDE)) as asked:
        side = _side_for(asked.at(leads[0].query_time), leads[0])
        with closing(Reel(source, side, max(PHOTO_SIDE, 2 * side))) as reel:
            yield from map(_worth_listing, _Search(asked, reel).improvements(leads, effort))


def _worth_listing(found: list[Match]) -> list[Match]:
    """The best for each part of the query, and those that are as good."""

    def is_beaten(match: Match, other: Match) -> bool:
        is_better = other.merit[:2] > match.merit[:2] or _AS_GOOD * other.merit[2] > match.merit[2]
        return (
            is_better
            and other.merit > match.merit
            and other.covers(sum(match.query_span or ()) / 2)
        )

    return [match for match in found if not any(is_beaten(match, other) for other in found)]


def _side_for(query: Still, lead: Lead) -> int:
    """A query that is zoomed in needs more of the source's pixels."""
    shown = 1 if lead.placement is None else scale_at(lead.placement, query.extent / 2)
    return FRAME_SIDE * (2 if shown * np.sqrt(query.extent.prod()) < 0.45 else 1)


class _Search:
    def __init__(self, query: Reel, source: Reel) -> None:
        self._query, self._source = query, source
        self._found: list[Match] = []
        self._locators: dict[float, Locator] = {}
        self._nearest: tuple[Sighting, Lead] | None = None
        """The best sighting of the right scene."""
        self._settled_by: Lead | None = None
        """The lead to the very frame. After that, only a repeat of the footage is of interest."""

    def improvements(self, leads: Sequence[Lead], effort: float) -> Iterator[list[Match]]:
        query, source, misses = self._query, self._source, 0
        for lead in chain(leads, self._rest_of_the_file()):
            if source.work > effort or misses >= _MOST_MISSES:
                return
            if self._is_explained(lead):
                continue
            best = None
            for best in filter(None, self._locator_for(lead).follow(lead)):
                if best.comparison.is_same and source.is_video and not query.is_video:
                    yield [*self._found, _of_still(source, best)]
            if source.is_stored and query.is_video:
                best = _in_the_query(query, source, lead) or best
            if best and self._take(best, lead):
                yield self._found
            else:
                misses += bool(self._settled_by or not self._nearest)

    def _locator_for(self, lead: Lead) -> Locator:
        still = self._query.at(lead.query_time)
        locator = self._locators.setdefault(still.time, Locator(still, self._source))
        if self._settled_by:
            locator.best = None
        return locator

    def _is_explained(self, lead: Lead) -> bool:
        known = [match for match in self._found if match.covers(lead.query_time)]
        if known and self._settled_by and lead.score < _AS_GOOD * self._settled_by.score:
            return True
        return self._source.is_video and any(each.start <= lead.time <= each.end for each in known)

    def _rest_of_the_file(self) -> Iterator[Lead]:
        """The scene is right, but the moment has too few stored keypoints to have been proposed."""
        if not self._nearest or not self._source.is_video:
            return
        seen, lead = self._nearest
        starts = np.arange(0, self._source.end, _SECONDS_OF_A_LEAD).tolist()
        for start in sorted(starts, key=lambda start: abs(start - seen.source.time)):
            if self._settled_by:
                return
            yield Lead(
                lead.query_time, start + 1, start, start + _SECONDS_OF_A_LEAD, seen.placement
            )

    def _take(self, best: Sighting, lead: Lead) -> bool:
        """Returns whether it gave a match."""
        query, source = self._query, self._source
        is_nearer = not self._nearest or best.score > self._nearest[0].score
        if best.comparison.is_same_scene and is_nearer:
            self._nearest = best, lead
        is_exact = best.is_this_frame
        if source.is_stored:
            match = _of_stored(query, source, best)
        elif not best.comparison.is_same:
            match = None
        elif query.is_video:
            stretch, length = follow(query, source, best, Landmarks()), query.end - query.start
            is_long = stretch.length >= min(_SHORTEST_PART, 0.6 * length)
            match = _of_stretch(source, stretch) if is_long and stretch.is_unbroken else None
            is_exact = is_exact or (stretch.length > 0.9 * length and stretch.has_action)
        else:
            start, end = unchanged_span(source, best) if source.is_video else (0, 0)
            match = replace(_of_still(source, best), start=start, end=end)
        if not match:
            return False
        if is_exact:
            self._settled_by = self._settled_by or lead
        rivals = [
            other
            for other in self._found
            if not source.is_video or (other.start < match.end and match.start < other.end)
        ]
        if all(match.merit > other.merit for other in rivals):
            self._found = [*(other for other in self._found if other not in rivals), match]
        return True


def _of_stored(query: Reel, source: Reel, best: Sighting) -> Match | None:
    # A photo has no other moments.
    is_possible = source.end < np.inf and best.comparison.is_same_scene
    if not (best.comparison.is_same or is_possible):
        return None
    start = max(0, best.source.time - (best.query.time - query.start))
    end = start + query.end - query.start if query.is_video else best.source.until
    certainty = Certainty.LIKELY if best.comparison.is_same else Certainty.POSSIBLE
    match = replace(_of_still(source, best), certainty=certainty)
    return replace(match, time=start, start=start, end=min(end, source.end))


def _in_the_query(query: Reel, source: Reel, lead: Lead) -> Sighting | None:
    """A stored picture is of one moment, so it is the excerpt that has to be searched for it."""
    stored = source.at(lead.time)
    there = Locator(stored, query).best_for(lead.reversed(_SECONDS_OF_A_LEAD / 2))
    return there and sight(there.source, source, [stored], 0, np.linalg.inv(there.placement))


def _of_still(source: Reel, found: Sighting) -> Match:
    frame = found.source
    return Match(
        Certainty.PROVED,
        found.comparison.region,
        found.score,
        thumbnail(frame.picture),
        frame.time,
        frame.time,
        min(frame.until, source.end),
        source.frame_number(frame.time),
        source.timecode(frame.time),
        is_mirrored=is_mirrored(found.placement),
    )


def _of_stretch(source: Reel, stretch: Stretch) -> Match:
    first = source.at(stretch.first_source_time + source.interval / 4)
    start, end = stretch.source_span
    if source.is_video and not stretch.has_motion:
        since, until = unchanged_span(source, stretch.anchor)
        start, end = min(start, since), max(end, until)
    return replace(
        _of_still(source, replace(stretch.anchor, source=first, score=stretch.score)),
        start=min(start, first.time),
        end=min(max(end, first.time), source.end),
        query_span=(stretch.start, stretch.end),
        speed=stretch.speed,
    )
