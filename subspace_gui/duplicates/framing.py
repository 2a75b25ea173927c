"""How the pictures of two copies relate: turned, scaled, cropped or edited."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from subspace_gui.core.boxes import combined_turn, reverse_turn
from subspace_gui.matching.alignment import Aligner, Grid
from subspace_gui.matching.comparison import compare
from subspace_gui.matching.placement import plain_placements, scale_at
from subspace_gui.matching.reels import Still
from subspace_gui.matching.sighting import PHOTO_PIXELS, Sighting

# In levels. Converting between colour matrices or palettes shifts colours by less.
_SAME_COLOUR = 7
# As a share of the picture's contrast.
_SAME_SHADING = 0.1
_LUMA = np.array([0.114, 0.587, 0.299])
# Heavy compression can pass for a mark in a frame or two.
_MARKED_SHARE = 0.15
# For each EXIF orientation, where its x and y axes point.
_AXES = {
    1: (1, 0, 0, 1), 2: (-1, 0, 0, 1), 3: (-1, 0, 0, -1), 4: (1, 0, 0, -1),
    5: (0, 1, 1, 0), 6: (0, -1, 1, 0), 7: (0, -1, -1, 0), 8: (0, 1, -1, 0),
}  # fmt: skip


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
    least_scale: float = 1.0
    """That of the smallest file through which the two are linked, themselves included."""

    @property
    def loses_something(self) -> bool:
        """Whether one of the two lacks something of the other's picture."""
        return self.shows_more or self.shows_less or self.is_edited

    def reversed(self) -> "Framing":
        return self._replace(
            turn=reverse_turn(self.turn),
            scale=1 / self.scale,
            share=1 / self.share,
            shows_more=self.shows_less,
            shows_less=self.shows_more,
            least_scale=self.least_scale / self.scale,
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
            min(self.least_scale, self.scale * other.least_scale),
        )


def framing_of(sightings: Sequence[Sighting], size_ratio: float, is_proved: bool) -> Framing | None:
    """None if each shows something that the other lacks, as two shots from a hand do.

    `size_ratio` is the source's longer side over the query's, in their files.
    """
    found = max(sightings, key=lambda each: each.score)
    own, theirs, placement = found.query, found.source, found.placement
    lost, gained = _surplus(own, theirs, placement), _surplus(theirs, own, np.linalg.inv(placement))
    if lost and gained:
        return None
    scale = scale_at(placement, own.extent / 2) * size_ratio
    turn = max(_AXES, key=lambda each: placement[:2, :2].ravel() @ _AXES[each])
    marked = [each.comparison.covered > 0 or each.comparison.is_marked for each in sightings]
    is_edited = bool(np.mean(marked) > _MARKED_SHARE) or _is_graded(found)
    share = max((1 - lost) / max(1 - gained, 1e-3), 1e-3)
    return Framing(
        turn, scale, share, gained > 0, lost > 0, is_edited, False, is_proved, min(scale, 1)
    )


def is_one_exposure(found: Sighting, framing: Framing) -> bool:
    """For photos whose detail agrees. A crop may have been straightened."""
    is_cropped = not 0.9 < framing.share < 1 / 0.9
    return _is_lit_alike(found) and (is_cropped or _is_unmoved(found))


def _is_unmoved(found: Sighting) -> bool:
    """Aligning hides that a camera or its subject has swayed. A copy matches without that."""
    own, theirs, placement = found.query, found.source, found.placement
    aligner = Aligner(own, theirs, placement, PHOTO_PIXELS)
    pixel = scale_at(placement, own.extent / 2) / aligner.grid().density
    plain = plain_placements(placement, own.extent, theirs.extent, pixel)
    return any(compare(aligner, theirs, each).is_close for each in plain)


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
