"""Laying a source over a query to a fraction of a pixel, and scoring how well it then fits.

Only detail is compared: the picture less its blur, divided by its local contrast. That is the same
under any grade. The method is Lucas and Kanade's, in its inverse compositional form.
"""

from functools import cached_property

import cv2
import numpy as np

from subspace_gui.matching.placement import footprint, scale_at
from subspace_gui.matching.reels import Still

# The energy of detail that is only rounding, in grey levels squared.
_ROUNDING = 0.03
# As sides of a square of the same area, in pixels.
_COARSEST, _FINEST_ALIGNED = 36, 200
_FEWEST_PIXELS = 12
_RIM = 2
# A step of less than this many pixels means that it has arrived.
_SETTLED = 0.04


def detail(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey, (5, 5), 0.8) - cv2.GaussianBlur(grey, (11, 11), 2.2)


def local_mean(values: np.ndarray) -> np.ndarray:
    return cv2.blur(values, (7, 7))


def pixels_to_units(picture: np.ndarray, extent: np.ndarray) -> np.ndarray:
    x, y = extent / picture.shape[1::-1]
    return np.array([[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]])


class Grid:
    """A rectangle of the query, at one resolution."""

    def __init__(self, query: Still, low: np.ndarray, high: np.ndarray, density: float) -> None:
        """`density` is in pixels for each unit."""
        self.query, self.low, self.high, self.density = query, low, high, density
        width, height = np.maximum(np.round((high - low) * density), _FEWEST_PIXELS).astype(int)
        self.size, (x, y) = (int(width), int(height)), (high - low) / (width, height)
        self._to_units = np.array([[x, 0, low[0] + x / 2], [0, y, low[1] + y / 2], [0, 0, 1]])
        self.detail = detail(self.sample(query, np.eye(3))[0])
        self.energy = local_mean(self.detail**2)

    def sample(
        self, still: Still, placement: np.ndarray, *, in_colour: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The still on this grid, and where it has pixels."""
        side = self.density / max(scale_at(placement, (self.low + self.high) / 2), 1e-3)
        picture = still.grey(side * 0.99)
        if in_colour:
            picture = cv2.resize(still.picture, picture.shape[::-1], interpolation=cv2.INTER_AREA)
        picture = picture.astype(np.float32)
        if (excess := max(picture.shape[:2]) / side) > 1.15:
            picture = cv2.GaussianBlur(picture, (3, 3), 0.45 * np.sqrt(min(excess, 2) ** 2 - 1))
        matrix = np.linalg.inv(pixels_to_units(picture, still.extent)) @ placement @ self._to_units
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpPerspective(picture, matrix, self.size, None, flags, cv2.BORDER_REPLICATE)
        ones = np.ones(picture.shape[:2], np.uint8)
        inside = cv2.warpPerspective(ones, matrix, self.size, None, cv2.WARP_INVERSE_MAP)
        # Near its edge, a source's detail is mixed with whatever surrounds it in the query.
        return warped, cv2.erode(inside, np.ones((2 * _RIM + 1,) * 2, np.uint8))

    def _laid(self, source: Still, placement: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The source's detail at a contrast of 1, and its local correlation with the query's."""
        grey, inside = self.sample(source, placement)
        theirs = detail(grey)
        contrast = cv2.sqrt(local_mean(theirs**2) + _ROUNDING)
        correlation = local_mean(theirs * self.detail) / (contrast * self._contrast)
        return theirs / contrast, np.maximum(correlation, 0) * inside

    def score(self, source: Still, placement: np.ndarray) -> float:
        """The information that the two share, in nats a pixel. What is covered costs none."""
        correlation = self._laid(source, placement)[1]
        return -cv2.mean(cv2.log(1.002 - np.minimum(correlation, 1) ** 2))[0] / 2

    def refine(self, source: Still, placement: np.ndarray, steps: int) -> np.ndarray:
        own, slopes, to_centred = self._template
        for _ in range(steps):
            theirs, correlation = self._laid(source, placement)
            # Parts that disagree, such as a caption or a person who has moved, get little say.
            weighted = slopes * correlation.ravel() ** 2
            normal = (weighted @ slopes.T).astype(float)
            damping = np.diag([1, 1, 1, 1, 1, 1, 8, 8]) * (3e-5 * normal.trace() + 1e-3)
            step = np.linalg.solve(normal + damping, weighted @ (theirs - own).ravel())
            step *= min(1.0, 0.1 / max(np.abs(step).max(), 1e-9))
            update = np.eye(3) + np.append(step, 0).reshape(3, 3)
            placement = placement @ np.linalg.solve(update @ to_centred, to_centred)
            if np.abs(step).max() * max(self.size) / 2 < _SETTLED:
                break
        return placement / placement[2, 2]

    @cached_property
    def _contrast(self) -> np.ndarray:
        return cv2.sqrt(self.energy + _ROUNDING)

    @cached_property
    def _template(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The query's detail; how each of a homography's eight numbers changes it; and the
        coordinates, from -1 to 1, that those numbers are in."""
        own, (width, height), half = self.detail / self._contrast, self.size, max(self.size) / 2
        to_centred = np.array([[1, 0, 0.5 - width / 2], [0, 1, 0.5 - height / 2], [0, 0, half]])
        x, y = np.meshgrid(
            *((np.arange(n, dtype=np.float32) + 0.5 - n / 2) / half for n in self.size)
        )
        dx, dy = (cv2.Sobel(own, -1, *order, ksize=1, scale=half / 2) for order in ((1, 0), (0, 1)))
        outwards = dx * x + dy * y
        slopes = np.array([dx * x, dx * y, dx, dy * x, dy * y, dy, -outwards * x, -outwards * y])
        return own, slopes.reshape(8, -1), to_centred / half @ np.linalg.inv(self._to_units)


class Aligner:
    """For the part of a query in which a source lies, from coarse to fine."""

    def __init__(
        self, query: Still, source: Still, placement: np.ndarray, finest: int, margin: float = 0.0
    ) -> None:
        """`finest` limits the resolution, as the side of a square of the same area.

        With a `margin`, a frame that covers more of the query than this one can score more.
        """
        self._query = query
        low, high = footprint(placement, query.extent, source.extent)
        high = np.maximum(high, low + 0.02)
        self._side, extra = np.sqrt(np.prod(high - low)), margin * (high - low)
        self._low = np.maximum(low - extra, 0)
        self._high = np.maximum(np.minimum(high + extra, query.extent), high)
        # Neither picture is compared more closely than the other can show.
        shown = source.side * scale_at(placement, (self._low + self._high) / 2)
        self._density = max(min(query.side, shown, finest / self._side), _COARSEST / self._side)
        self._grids: dict[float, Grid] = {}

    @property
    def share(self) -> float:
        """Of the query's area."""
        return float(np.prod((self._high - self._low) / self._query.extent))

    def suits(self, source: Still, placement: np.ndarray) -> bool:
        """Whether it is still for the right part, after the placement has been refined."""
        corners = footprint(placement, self._query.extent, source.extent)
        return bool(np.abs(np.subtract(corners, (self._low, self._high))).max() < 0.01 * self._side)

    def grid(self, pixels: float = np.inf) -> Grid:
        density = min(self._density, pixels / self._side)
        if density not in self._grids:
            self._grids[density] = Grid(self._query, self._low, self._high, density)
        return self._grids[density]

    def roughly(
        self, source: Still, starts: list[np.ndarray], steps: int = 1
    ) -> tuple[float, np.ndarray]:
        """A quick score and placement, from the best of several placements to start from."""
        coarse, finer = self.grid(_COARSEST), self.grid(2 * _COARSEST)
        start = starts[0]
        if len(starts) > 1 and np.ptp(starts, axis=0).max() > 0.005:
            start = max(starts, key=lambda each: finer.score(source, each))
        placement = finer.refine(source, coarse.refine(source, start, steps), steps)
        # At the coarsest, a caption or something that moves can pull a good placement away.
        scored = [(finer.score(source, each), each) for each in (start, placement)]
        return max(scored, key=lambda pair: pair[0])

    def closely(
        self, source: Still, placement: np.ndarray, steps: int = 4
    ) -> tuple[float, np.ndarray]:
        finest = self._density * self._side
        for pixels in (4 * _COARSEST, max(finest / 1.6, min(finest, _FINEST_ALIGNED))):
            placement = self.grid(pixels).refine(source, placement, steps)
        return self.grid().score(source, placement), placement
