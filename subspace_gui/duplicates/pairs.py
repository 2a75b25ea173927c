"""What two files share, by the matcher. It runs in a worker process."""

import filecmp
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from subspace_gui.core.boxes import combined_turn, reverse_turn
from subspace_gui.core.progress import heartbeat
from subspace_gui.matching.alignment import Aligner, Grid
from subspace_gui.matching.comparison import compare
from subspace_gui.matching.following import Landmarks, Stretch, follow
from subspace_gui.matching.locating import Lead, Locator
from subspace_gui.matching.matcher import FRAME_SIDE, PHOTO_SIDE
from subspace_gui.matching.placement import plain_placements, scale_at
from subspace_gui.matching.reels import Footage, Reel, Still
from subspace_gui.matching.sighting import PHOTO_PIXELS, Sighting, sight

# In seconds.
_SHORTEST = 2.5
_MOST_MISSES = 3
# In levels. Converting between colour matrices or palettes shifts colours by less.
_SAME_COLOUR = 7
_PASSING_COVER = 0.025
_SAME_SHADING = 0.1
_LUMA = np.array([0.114, 0.587, 0.299])
# As from converting between 24 and 25 frames a second.
_SAME_SPEED = 0.06
# For each EXIF orientation, where its x and y axes point.
_AXES = {
    1: (1, 0, 0, 1), 2: (-1, 0, 0, 1), 3: (-1, 0, 0, -1), 4: (1, 0, 0, -1),
    5: (0, 1, 1, 0), 6: (0, -1, 1, 0), 7: (0, -1, -1, 0), 8: (0, 1, -1, 0),
}  # fmt: skip
_SLOWEST_DISK = 5e6
"""In bytes a second."""


class Framing(NamedTuple):
    """How a second file's picture relates to a first's. Plain bars do not count as picture."""

    turn: int = 1
    """As an EXIF orientation."""
    scale: float = 1.0
    """Its pixels for each of the first's, along a line."""
    share: float = 1.0
    """The area that it shows, as a multiple of the first's."""
    shows_more: bool = False
    shows_less: bool = False
    is_edited: bool = False
    """Whether one has a logo or a caption, or is graded."""
    is_identical: bool = True
    """Byte for byte."""
    is_proved: bool = True
    """If not, one was offline, and its stored pictures stood in for it."""

    @property
    def loses_something(self) -> bool:
        """Whether one of the two lacks something of the other's picture."""
        return self.shows_more or self.shows_less or self.is_edited

    def reversed(self) -> "Framing":
        turn, flags = reverse_turn(self.turn), self[5:]
        return Framing(
            turn, 1 / self.scale, 1 / self.share, self.shows_less, self.shows_more, *flags
        )

    def then(self, other: "Framing") -> "Framing":
        return Framing(
            combined_turn(self.turn, other.turn),
            self.scale * other.scale,
            self.share * other.share,
            self.shows_more or other.shows_more,
            self.shows_less or other.shows_less,
            self.is_edited or other.is_edited,
            self.is_identical and other.is_identical,
            self.is_proved and other.is_proved,
        )


class Overlap(NamedTuple):
    """The spans are (0, 0) for photos."""

    span: tuple[float, float]
    other_span: tuple[float, float]
    framing: Framing

    @classmethod
    def of_record(cls, record: list) -> "Overlap":
        return cls(tuple(record[0]), tuple(record[1]), Framing(*record[2]))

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


def shared_by(pair: Pair) -> list[Overlap]:
    first, second = pair.first, pair.second
    if not all(each.path or each.stored for each in (first, second)):
        return []
    if pair.may_be_identical and first.path and second.path:
        heartbeat(more_seconds=first.path.stat().st_size / _SLOWEST_DISK)
        if filecmp.cmp(first.path, second.path, shallow=False):
            span = (0, first.span[1] if first.span[1] < math.inf else 0)
            return [Overlap(span, span, Framing())]
    with (
        closing(Reel(first, FRAME_SIDE, PHOTO_SIDE, threads=1)) as own,
        closing(Reel(second, FRAME_SIDE, PHOTO_SIDE, threads=1)) as theirs,
    ):
        if own.end == math.inf:
            return list(_same_photo(pair, own, theirs))
        overlaps = []
        for stretch in _stretches(pair, own, theirs):
            if framing := _framing(pair, max(stretch.sightings, key=lambda each: each.score)):
                spans = (
                    _to_the_ends(stretch.start, stretch.end, own),
                    _to_the_ends(*stretch.source_span, theirs),
                )
                overlaps.append(Overlap(*spans, framing))
        return overlaps


def _same_photo(pair: Pair, own: Reel, theirs: Reel) -> Iterator[Overlap]:
    found = Locator(own.at(0), theirs).best_for(pair.leads[0])
    if found and found.comparison.is_same and (framing := _framing(pair, found)):
        # Either may be the one with a logo.
        if not (comparison := found.comparison).is_copy and (back := _reverse(found, own)):
            comparison = back.comparison
        is_cropped = not 0.9 < framing.share < 1 / 0.9
        if comparison.is_copy and _is_lit_alike(found) and (is_cropped or _is_unmoved(found)):
            yield Overlap(
                (0, 0),
                (0, 0),
                framing._replace(is_edited=framing.is_edited or comparison.is_marked),
            )


def _is_unmoved(found: Sighting) -> bool:
    """Aligning hides that a camera or its subject has swayed. A copy matches without that."""
    own, theirs, placement = found.query, found.source, found.placement
    aligner = Aligner(own, theirs, placement, PHOTO_PIXELS)
    pixel = scale_at(placement, own.extent / 2) / aligner.grid().density
    plain = plain_placements(placement, own.extent, theirs.extent, pixel)
    return any(compare(aligner, theirs, each).is_close for each in plain)


def _reverse(found: Sighting, own: Reel) -> Sighting | None:
    return sight(found.source, own, [found.query], 0, np.linalg.inv(found.placement))


def _stretches(pair: Pair, own: Reel, theirs: Reel) -> list[Stretch]:
    found: list[Stretch] = []
    shortest = min(_SHORTEST, 0.8 * (own.end - own.start), 0.8 * (theirs.end - theirs.start))
    misses = 0
    for lead in pair.leads:
        if misses >= _MOST_MISSES + len(found):
            break
        # Where nothing moves, or a movement repeats, a stretch fits at many offsets.
        if any(each.start <= lead.query_time <= each.end for each in found):
            continue
        misses += 1
        for anchor in _anchors(own, theirs, lead):
            stretch = follow(own, theirs, anchor, pair.landmarks)
            is_in_step = abs(stretch.speed - 1) <= _SAME_SPEED
            if is_in_step and stretch.length >= shortest and _is_telling(stretch, own):
                rivals = [
                    each
                    for each in found
                    if each.start < stretch.end - 0.5 and stretch.start < each.end - 0.5
                ]
                if all(stretch.length > each.length for each in rivals):
                    found = [*(each for each in found if each not in rivals), stretch]
                    misses -= 1
                if stretch.length > 0.9 * min(own.end - own.start, theirs.end - theirs.start):
                    break
    return found


def _anchors(own: Reel, theirs: Reel, lead: Lead) -> Iterator[Sighting]:
    """A whole copy is the likeliest, so the same time in both comes first."""
    still = own.at(lead.query_time)
    leads = [lead]
    if lead.start <= still.time <= lead.end or abs(own.end - theirs.end) < 0.5:
        reach = 1.5 * theirs.interval
        frames = theirs.between(still.time - reach, still.time + reach)
        found = Locator(still, theirs).among(frames, replace(lead, time=still.time))
        if found and found.comparison.is_same and not found.is_shifted:
            yield found
            leads = [] if found.is_this_frame else leads
    for each in leads:
        if (found := Locator(still, theirs).best_for(each)) and found.comparison.is_same:
            yield found


def _is_telling(stretch: Stretch, own: Reel) -> bool:
    """The first file must do nothing that the second does not, and a still scene be a true copy."""
    # A logo stays. What comes and goes is part of the scene, however plain its shape.
    covered = np.array([each.comparison.covered for each in stretch.sightings])
    if np.mean(covered > covered.min() + _PASSING_COVER) > 1 / 3 or not stretch.is_unbroken:
        return False
    checked = stretch.sightings[:: len(stretch.sightings) // 3 + 1]
    backs = [_reverse(each, own) for each in checked]
    if sum(bool(back and (back.comparison.doubt or 0) > 0.3) for back in backs) > len(backs) / 2:
        return False
    return stretch.has_motion or any(
        each and each.comparison.is_copy for each in (*checked, *backs)
    )


def _to_the_ends(start: float, end: float, reel: Reel) -> tuple[float, float]:
    """Converting a video to another frame rate, or container, can cost it a frame or two."""
    slack = max(0.1, 1.5 * reel.interval)
    return 0 if start <= reel.start + slack else start, reel.end if end >= reel.end - slack else end


def _framing(pair: Pair, found: Sighting) -> Framing | None:
    """None if each shows something that the other lacks, as two shots from a hand do."""
    own, theirs, placement = found.query, found.source, found.placement
    lost, gained = _surplus(own, theirs, placement), _surplus(theirs, own, np.linalg.inv(placement))
    if lost and gained:
        return None
    scale = scale_at(placement, own.extent / 2) * pair.size_ratio
    turn = max(_AXES, key=lambda each: placement[:2, :2].ravel() @ _AXES[each])
    is_edited = found.comparison.covered > 0 or found.comparison.is_marked or _is_graded(found)
    is_proved = bool(pair.first.path and pair.second.path)
    share = (1 - lost) / max(1 - gained, 1e-3)
    return Framing(turn, scale, max(share, 1e-3), gained > 0, lost > 0, is_edited, False, is_proved)


def _is_graded(found: Sighting) -> bool:
    own, theirs = _colours(found)
    return bool(np.abs(own - theirs).mean(axis=0).max() > _SAME_COLOUR)


def _is_lit_alike(found: Sighting) -> bool:
    """A copy's tones are a curve of the original's. In other light, they are not."""
    own, theirs = (each @ _LUMA for each in _colours(found))
    powers = np.vander(theirs / 255, 4)
    errors = powers @ np.linalg.lstsq(powers, own)[0] - own
    return bool(np.abs(errors).mean() <= 0.5 + _SAME_SHADING * own.std())


def _colours(found: Sighting) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) for each picture, at the same places, without their detail."""
    grid = Aligner(found.query, found.source, found.placement, 0).grid()
    theirs, inside = grid.sample(found.source, found.placement, in_colour=True)
    own = grid.sample(found.query, np.eye(3), in_colour=True)[0]
    is_clear = cv2.erode(inside, np.ones((3, 3), np.uint8), borderValue=[0]) > 0
    is_clear = is_clear if is_clear.any() else ~is_clear
    return cv2.blur(own, (4, 4))[is_clear], cv2.blur(theirs, (4, 4))[is_clear]


def _surplus(own: Still, theirs: Still, placement: np.ndarray) -> float:
    """The share of a picture that the other lacks, unless that is only bars of one tone."""
    grid = Grid(own, np.zeros(2), own.extent, min(own.side, 240))
    outside = 1 - cv2.dilate(grid.sample(theirs, placement)[1], np.ones((9, 9), np.uint8))
    tones = grid.sample(own, np.eye(3))[0][outside > 0]
    is_bars = not len(tones) or np.mean(np.abs(tones - np.median(tones)) < 4) > 0.95
    return 0.0 if is_bars else float(outside.mean())
