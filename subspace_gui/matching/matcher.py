"""The matcher: given a query, one file and some leads, where that file shows the same.

It decodes, so it runs in a worker process.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain

import numpy as np

from subspace_gui.core.boxes import Box
from subspace_gui.core.isolation import isolated
from subspace_gui.matching.following import Landmarks, Stretch, follow, unchanged_span
from subspace_gui.matching.locating import Lead, Locator, Sighting, sight
from subspace_gui.matching.placement import is_mirrored, scale_at
from subspace_gui.matching.reels import Footage, Reel, Still
from subspace_gui.media.pictures import thumbnail

QUERY_SIDE, PHOTO_SIDE = 960, 1280
FRAME_SIDE = 480
# In seconds. A shorter part of an excerpt could be a pose that another take has too.
_SHORTEST_PART = 1.0
# A place that fits less well than this share of the best is another moment of the same scene.
_AS_GOOD = 0.85
_MOST_MISSES = 3
_REST = 8.0
_MOST_KEY_STILLS = 8


class Certainty(StrEnum):
    PROVED = "proved"
    """By the file's own frames."""
    LIKELY = "likely"
    """The file cannot be read, and a picture that the library stores of it is the same."""
    POSSIBLE = "possible"
    """The file cannot be read, and its stored picture shows the scene at another moment."""


@dataclass(frozen=True)
class Match:
    certainty: Certainty
    region: Box
    """Where the source lies in the query."""
    score: float
    """How closely the pixels agree, and in how much of the query."""
    thumbnail: bytes
    """Of the source's frame at `time`."""
    time: float = 0.0
    """Of the frame that a still shows, or that an excerpt starts on."""
    start: float = 0.0
    end: float = 0.0
    frame: int | None = None
    query_span: tuple[float, float] | None = None
    """The part of an excerpt that matches."""
    speed: float = 1.0
    is_mirrored: bool = False

    @property
    def merit(self) -> tuple[bool, int, float]:
        """More of the query comes first, and a source before its own mirror image."""
        first, last = self.query_span or (0, 0)
        score = self.score * (0.8 if self.is_mirrored else 1)
        return self.certainty != Certainty.POSSIBLE, round(2 * (last - first)), score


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
            for found in _search(asked, reel, leads, effort):
                best = max(match.merit for match in found)
                yield [
                    m
                    for m in found
                    if m.merit[:2] == best[:2]
                    and m.merit[2] >= _AS_GOOD * best[2]
                    or m.query_span
                    and m.merit[:2] < best[:2]
                    and _is_apart(m, found)
                ]


def _is_apart(match: Match, found: list[Match]) -> bool:
    """Whether it accounts for a part of the query that no better one does."""
    middle = np.mean(match.query_span or 0)
    better = (other.query_span for other in found if other.merit > match.merit)
    return not any(span and span[0] <= middle <= span[1] for span in better)


def _side_for(query: Still, lead: Lead) -> int:
    """A query that is zoomed in needs more of the source's pixels."""
    shown = 1 if lead.placement is None else scale_at(lead.placement, query.extent / 2)
    return FRAME_SIDE * (2 if shown * np.sqrt(query.extent.prod()) < 0.45 else 1)


def _search(
    query: Reel, source: Reel, leads: Sequence[Lead], effort: float
) -> Iterator[list[Match]]:
    found: list[Match] = []
    locators: dict[float, Locator] = {}
    misses, least_score = 0, 0.0
    nearest: list[tuple[Sighting, Lead]] = []

    def rest_of_the_file() -> Iterator[Lead]:
        """The scene is right, but the moment has too few stored keypoints to have been proposed."""
        if nearest and not least_score and source.is_video:
            seen, lead = max(nearest, key=lambda each: each[0].score)
            for start in sorted(
                np.arange(0, source.end, _REST), key=lambda t: abs(t - seen.source.time)
            ):
                if not least_score:
                    yield replace(
                        lead,
                        time=start + 1,
                        start=start,
                        end=start + _REST,
                        placement=seen.placement,
                    )

    for lead in chain(leads, rest_of_the_file()):
        if source.work > effort or misses >= _MOST_MISSES:
            return
        is_explained = any(_holds(match, lead.query_time) for match in found)
        if is_explained and (lead.score < least_score or any(_meets(m, lead) for m in found)):
            continue
        still = query.at(lead.query_time)
        locator = locators.setdefault(still.time, Locator(still, source))
        # Once the frame is known, a repeat of it need not be better.
        locator.best = None if least_score else locator.best
        best = None
        for better in locator.follow(lead):
            best = better or best
            if better and better.comparison.is_same and source.is_video and not query.is_video:
                yield [*found, _of_still(source, better)]
        if best and best.comparison.is_same_scene:
            nearest.append((best, lead))
        if source.is_stored and query.is_video:
            best = _in_the_query(query, source, lead) or best
        if not best or not (match := _conclude(query, source, best, found)):
            misses += bool(least_score) or not nearest
            continue
        if best.is_this_frame:
            # From here on, only a repeat of the same footage is of interest.
            least_score = _AS_GOOD * lead.score + 1e-9
        rivals = [other for other in found if other.start < match.end and match.start < other.end]
        rivals = rivals if source.is_video else found
        if all(match.merit > other.merit for other in rivals):
            found = [*(other for other in found if other not in rivals), match]
        if found:
            yield found


def _holds(match: Match, query_time: float) -> bool:
    return not match.query_span or match.query_span[0] <= query_time <= match.query_span[1]


def _meets(match: Match, lead: Lead) -> bool:
    return match.certainty == Certainty.PROVED and match.start <= lead.time <= match.end


def _conclude(query: Reel, source: Reel, best: Sighting, found: list[Match]) -> Match | None:
    if source.is_stored:
        is_possible = source.end < np.inf and best.comparison.is_same_scene
        if not (best.comparison.is_same or is_possible):
            return None
        start = max(0, best.source.time - (best.query.time - query.start))
        end = start + query.end - query.start if query.is_video else best.source.until
        certainty = Certainty.LIKELY if best.comparison.is_same else Certainty.POSSIBLE
        match = replace(_of_still(source, best), certainty=certainty)
        return replace(match, time=start, start=start, end=min(end, source.end))
    if not best.comparison.is_same:
        return None
    if query.is_video:
        stretch = follow(query, source, best, Landmarks())
        is_long = stretch.length >= min(_SHORTEST_PART, 0.6 * (query.end - query.start))
        return _of_stretch(source, stretch) if is_long else None
    if any(best.score < _AS_GOOD * other.score for other in found):
        return None
    start, end = unchanged_span(source, best) if source.is_video else (0, 0)
    return replace(_of_still(source, best), start=start, end=end)


def _in_the_query(query: Reel, source: Reel, lead: Lead) -> Sighting | None:
    """A stored picture is of one moment, so it is the excerpt that has to be searched for it."""
    stored = source.at(lead.time)
    inverse = None if lead.placement is None else np.linalg.inv(lead.placement)
    time = lead.query_time
    there = Locator(stored, query).best_for(Lead(stored.time, time, time - 4, time + 4, inverse))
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
        is_mirrored=is_mirrored(found.placement),
    )


def _of_stretch(source: Reel, stretch: Stretch) -> Match:
    first = source.at(stretch.source_time(stretch.start) + source.interval / 4)
    start, end = stretch.source_span
    if source.is_video and not stretch.has_motion:
        since, until = unchanged_span(source, stretch.anchor)
        start, end = min(start, since), max(end, until)
    return replace(
        _of_still(source, replace(stretch.anchor, source=first, score=stretch.score)),
        start=min(start, first.time),
        end=min(end, source.end),
        query_span=(stretch.start, stretch.end),
        speed=stretch.speed,
    )
