"""What two files share, by the matcher. It runs in a worker process."""

import filecmp
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from subspace_gui.core.progress import heartbeat
from subspace_gui.duplicates.framing import Framing, framing_of, is_one_exposure
from subspace_gui.matching.following import Landmarks, Stretch, follow
from subspace_gui.matching.locating import Lead, Locator
from subspace_gui.matching.matcher import FRAME_SIDE, PHOTO_SIDE
from subspace_gui.matching.reels import Footage, Reel
from subspace_gui.matching.sighting import Sighting, sight

# In seconds.
_SHORTEST, _LONG, _SAME_LENGTH = 2.5, 20.0, 0.2

_MOST_MISSES = 6
_PASSING_COVER = 0.025
# As from converting between 24 and 25 frames a second.
_SAME_SPEED = 0.06
_SLOWEST_DISK = 5e6
"""In bytes a second."""


class Overlap(NamedTuple):
    """The spans are (0, 0) for photos."""

    span: tuple[float, float]
    other_span: tuple[float, float]
    framing: Framing

    @classmethod
    def of_record(cls, record: list) -> "Overlap":
        return cls(tuple(record[0]), tuple(record[1]), Framing(*record[2]))

    @property
    def length(self) -> float:
        return self.span[1] - self.span[0]

    def meets(self, other: "Overlap") -> bool:
        """Whether they are about the same stretch of the first file, and do not just touch."""
        return min(self.span[1], other.span[1]) - max(self.span[0], other.span[0]) > 0.5

    def reversed(self) -> "Overlap":
        return Overlap(self.other_span, self.span, self.framing.reversed())


@dataclass(frozen=True)
class Pair:
    file_ids: tuple[int, int]
    first: Footage
    second: Footage
    size_ratio: float
    """The second's longer side over the first's, in pixels."""
    leads: list[Lead]
    landmarks: Landmarks
    may_be_identical: bool

    @property
    def is_readable(self) -> bool:
        return bool(self.first.path and self.second.path)


def shared_by(pair: Pair) -> list[Overlap]:
    first, second = pair.first, pair.second
    if not all(each.path or each.stored for each in (first, second)):
        return []
    # A file that cannot be read is reported as such when it is opened below.
    with suppress(OSError):
        if pair.may_be_identical and first.path and second.path:
            heartbeat(more_seconds=first.path.stat().st_size / _SLOWEST_DISK)
            if filecmp.cmp(first.path, second.path, shallow=False):
                span = (0, first.span[1] if first.span[1] < math.inf else 0)
                return [Overlap(span, span, Framing())]
    with (
        closing(Reel(first, FRAME_SIDE, PHOTO_SIDE, threads=1)) as own,
        closing(Reel(second, FRAME_SIDE, PHOTO_SIDE, threads=1)) as theirs,
    ):
        return (_same_photo if own.end == math.inf else _shared_parts)(pair, own, theirs)


def _same_photo(pair: Pair, own: Reel, theirs: Reel) -> list[Overlap]:
    found = Locator(own.at(0), theirs).best_for(pair.leads[0])
    if not found or not found.comparison.is_same_scene:
        return []
    # Either may be the one with a logo.
    proof = found if found.comparison.is_copy else _reverse(found, own)
    if not proof or not proof.comparison.is_copy:
        return []
    framing = framing_of(
        [replace(found, comparison=proof.comparison)], pair.size_ratio, pair.is_readable
    )
    return [Overlap((0, 0), (0, 0), framing)] if framing and is_one_exposure(proof, framing) else []


def _reverse(found: Sighting, own: Reel) -> Sighting | None:
    return sight(found.source, own, [found.query], 0, np.linalg.inv(found.placement))


class _Found(NamedTuple):
    overlap: Overlap
    score: float
    is_settled: bool
    """Where nothing happens, a short stretch fits at many offsets, and another may fit better."""

    def beats(self, other: "_Found") -> bool:
        longer = self.overlap.length - other.overlap.length
        return longer > 0 if abs(longer) > _SAME_LENGTH else self.score > other.score


def _shared_parts(pair: Pair, own: Reel, theirs: Reel) -> list[Overlap]:
    found: list[_Found] = []
    lengths, misses = sorted(reel.end - reel.start for reel in (own, theirs)), 0
    for lead in pair.leads:
        if misses >= _MOST_MISSES + len(found):
            break
        spans = (each.overlap.span for each in found if each.is_settled)
        if any(start <= lead.query_time <= end for start, end in spans):
            continue
        count = len(found)
        for anchor in _anchors(own, theirs, lead):
            stretch = follow(own, theirs, anchor, pair.landmarks)
            is_long = stretch.length >= min(_SHORTEST, 0.8 * lengths[0])
            if is_long and (overlap := _as_overlap(pair, stretch, own, theirs)):
                is_settled = stretch.has_action or overlap.length > min(0.9 * lengths[1], _LONG)
                new = _Found(overlap, stretch.score, is_settled)
                rivals = [each for each in found if each.overlap.meets(overlap)]
                if all(map(new.beats, rivals)):
                    found = [*(each for each in found if each not in rivals), new]
                if is_settled and overlap.length > 0.9 * lengths[0]:
                    break
        misses += len(found) <= count
    return [each.overlap for each in found]


def _anchors(own: Reel, theirs: Reel, lead: Lead) -> Iterator[Sighting]:
    """A whole copy is the likeliest, so the same time in both comes first."""
    still = own.at(lead.query_time)
    tried = None
    if lead.start <= still.time <= lead.end or abs(own.end - theirs.end) < 0.5:
        reach = 1.5 * theirs.interval
        frames = theirs.between(still.time - reach, still.time + reach)
        found = Locator(still, theirs).among(frames, replace(lead, time=still.time))
        if found and found.comparison.is_same and not found.is_shifted:
            yield found
            if found.is_this_frame:
                return
            tried = found.source.time
    found = Locator(still, theirs).best_for(lead)
    if found and found.comparison.is_same and found.source.time != tried:
        yield found


def _as_overlap(pair: Pair, stretch: Stretch, own: Reel, theirs: Reel) -> Overlap | None:
    """None unless it is a copy, which takes more than being the same footage."""
    if abs(stretch.speed - 1) > _SAME_SPEED or not stretch.is_unbroken:
        return None
    # Two moments at which nothing happens are the same only until something does.
    if not stretch.has_action and any(_is_beyond(time, stretch, own) for time in stretch.slips):
        return None
    # A logo stays, and subtitles keep to the edge. What passes through is part of the scene.
    covered = np.array([each.comparison.covered_inside for each in stretch.sightings])
    if np.mean(covered > covered.min() + _PASSING_COVER) >= 1 / 4:
        return None
    # The first file must also do nothing that the second does not.
    checked = stretch.sightings[:: len(stretch.sightings) // 5 + 1]
    backs = [back.comparison for each in checked if (back := _reverse(each, own))]
    if sum(not back.moves_alike for back in backs) >= len(checked) / 2:
        return None
    is_copy = any(each.is_copy for each in (*backs, *(each.comparison for each in checked)))
    framing = framing_of(stretch.sightings, pair.size_ratio, pair.is_readable)
    if not framing or not (is_copy or stretch.has_motion):
        return None
    if sum(back.is_marked for back in backs) > len(checked) / 2:
        framing = framing._replace(is_edited=True)
    span = _to_the_ends(stretch.start, stretch.end, own)
    return Overlap(span, _to_the_ends(*stretch.source_span, theirs), framing)


def _is_beyond(time: float, stretch: Stretch, reel: Reel) -> bool:
    start, end = _to_the_ends(stretch.start, stretch.end, reel)
    return not start <= time < end


def _to_the_ends(start: float, end: float, reel: Reel) -> tuple[float, float]:
    """Converting a video to another frame rate, or container, can cost it a frame or two."""
    slack = max(0.1, 1.5 * reel.interval)
    return 0 if start <= reel.start + slack else start, reel.end if end >= reel.end - slack else end
