"""Of a few consecutive frames, the one that a picture shows, with the verdict on it."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from subspace_gui.matching.alignment import Aligner
from subspace_gui.matching.comparison import Comparison, compare, compare_frames
from subspace_gui.matching.placement import POOR_FIT, corners_of, fit_keypoints, is_mirrored, moved
from subspace_gui.matching.reels import Reel, Still

FRAME_PIXELS, PHOTO_PIXELS = 300, 640
"""How closely each is compared, as the side of a square of the same area."""

# How much further than the first frame another may reach, as a share of its width.
_MARGIN = 0.12
_PLAIN_BONUS = 1.5
# A frame stands in for others within these seconds, and this share of its contrast.
_LONGEST_STRIDE, _NEAR = 0.25, 0.15
_FINALISTS = 3
# Rough scores: one that unrelated pictures seldom reach, and one that only aligned ones do.
_HOPELESS, _CLOSE = 0.3, 1.0
_NEARLY_AS_GOOD = 0.93
# In seconds.
_OTHER_MOMENT = 0.4

_Tried = dict[int, tuple[float, np.ndarray]]
"""Frames' scores and placements, by their positions."""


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
        """Whether it nearly fills the query, but to one side, as another frame of a pan does."""
        corners = moved(corners_of(self.query.extent), self.placement)
        beyond = np.maximum(-corners, corners - self.source.extent).max()
        short = np.minimum(corners, self.source.extent - corners).max()
        is_near = _off_plain(self.query, self.source, self.placement) < 2 * _MARGIN
        return bool(is_near and min(beyond, short) * min(self.query.side, self.source.side) > 0.7)

    @property
    def is_this_frame(self) -> bool:
        return self.comparison.is_this_frame and not self.is_shifted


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
    rough[best] = aligner.roughly(frames[best], [placement], steps=3)
    least = _HOPELESS
    if rival and not rival.is_shifted:
        least = max(least, _NEARLY_AS_GOOD * aligner.roughly(rival.source, [rival.placement])[0])
    if rough[best][0] < least:
        return None

    source, score, placement = _very_frame(query, aligner, frames, rough, best)
    if rival:
        theirs = rival.source, aligner.grid().score(rival.source, rival.placement), rival.placement
        if _merit(aligner, source, score, placement) <= _merit(aligner, *theirs):
            return None
    if not aligner.suits(source, placement):
        aligner = Aligner(query, source, placement, pixels)
        score = aligner.grid().score(source, placement)
    if reel.is_video:
        other = _other_moment(reel, source, frames)
        comparison = compare_frames(aligner, source, placement, other, pixels)
    else:
        comparison = compare(aligner, source, placement)
    return Sighting(query, source, placement, comparison, score * aligner.share)


def _very_frame(
    query: Still, aligner: Aligner, frames: list[Still], rough: _Tried, best: int
) -> tuple[Still, float, np.ndarray]:
    """A camera's movement passes for a change of placement, so each frame is aligned by itself."""
    is_close, mirrored = rough[best][0] >= _CLOSE, is_mirrored(rough[best][1])
    close = {best: aligner.closely(frames[best], rough[best][1])}
    due = _finalists(query, frames, rough)
    while due := [
        n for n in dict.fromkeys([*due, best - 1, best + 1]) if n in rough and n not in close
    ]:
        for n in due:
            starts = [close[best][1], rough[n][1]]
            # Something large that moves fast can have dragged both of those away.
            fit = (
                None
                if is_close
                else fit_keypoints(query.query_keypoints, frames[n].keypoints, mirrored)
            )
            if fit and fit.score > POOR_FIT:
                starts.append(fit.placement)
            close[n] = aligner.closely(frames[n], aligner.roughly(frames[n], starts, steps=2)[1])
        best = max(close, key=lambda n: _merit(aligner, frames[n], *close[n]))
    return frames[best], *close[best]


def _merit(aligner: Aligner, source: Still, score: float, placement: np.ndarray) -> float:
    """In a smooth pan, frames differ only in placement. An uncropped query is the likeliest."""
    grid = aligner.grid()
    is_plain = _off_plain(grid.query, source, placement) * grid.density < 0.4
    return score * (_PLAIN_BONUS if is_plain else 1)


def _off_plain(query: Still, source: Still, placement: np.ndarray) -> float:
    """How far the source is from just filling the query, turned or not, in the source's units."""
    corners = moved(corners_of(query.extent), placement)
    return float(np.minimum(np.abs(corners), np.abs(corners - source.extent)).max())


def _finalists(query: Still, frames: list[Still], rough: _Tried) -> list[int]:
    """Those that score best, and the one that comes nearest to just filling the query."""
    best = sorted(rough, key=lambda n: -rough[n][0])[:_FINALISTS]
    if not 0.002 < _off_plain(query, frames[best[0]], rough[best[0]][1]) < 2 * _MARGIN:
        return best
    return [*best, min(rough, key=lambda n: _off_plain(query, frames[n], rough[n][1]))]


def _track(
    query: Still, aligner: Aligner, frames: list[Still], position: int, placement: np.ndarray
) -> _Tried:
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
    later, earlier = source.time + _OTHER_MOMENT, source.time - _OTHER_MOMENT
    is_at_hand = earlier >= frames[0].time and later > frames[-1].time
    other = reel.at(earlier if is_at_hand or later >= reel.end else later)
    return None if other is source else other
