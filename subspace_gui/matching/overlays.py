"""Finding what hides part of a source: a bar, an inset, the rest of a split screen, or a sticker.

What tells these from a person who was not there before is their plain shape.
"""

from collections.abc import Iterator

import cv2
import numpy as np

# In levels, once the grade is allowed for.
_OTHER_COLOUR = 12
_MOST_PANELS = 4
_SMALLEST = 0.015
_STICKER_SIZES = 0.003, 0.1
_RIM = 3


def find_overlays(
    own: np.ndarray, theirs: np.ndarray, kept: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of panels and of stickers.

    `own` and `theirs` are small and aligned, and `kept` is where their detail agrees.
    """
    graded, tolerance = _graded(own, theirs, kept * inside)
    differs = (np.abs(graded - own).mean(axis=2) > tolerance) & (kept < 0.8)
    own_edges, their_edges = (
        cv2.morphologyEx(each, cv2.MORPH_GRADIENT, np.ones((3, 3))).sum(axis=2)
        for each in (own, graded)
    )

    def is_laid_on(shape: np.ndarray) -> bool:
        """An overlay's outline is in the query. That of what has left is in the source."""
        outline = (cv2.morphologyEx(shape, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0) & inside
        return bool(1.3 * own_edges[outline].sum() > their_edges[outline].sum())

    def joined(shapes: Iterator[np.ndarray]) -> np.ndarray:
        return sum(filter(is_laid_on, shapes), np.zeros(inside.shape, np.uint8)) > 0

    panels = joined(_panels(differs, kept, inside))
    return panels, joined(_stickers(differs & inside & ~panels))


def _stickers(differs: np.ndarray) -> Iterator[np.ndarray]:
    """Small, solid and round or square."""
    solid = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        area, hull = cv2.contourArea(outline), cv2.convexHull(outline)
        is_plain = (
            area >= 0.85 * cv2.contourArea(hull) and area >= 0.06 * cv2.arcLength(hull, True) ** 2
        )
        if is_plain and _STICKER_SIZES[0] <= area / differs.size <= _STICKER_SIZES[1]:
            yield cv2.fillConvexPoly(np.zeros_like(solid), hull, [1])


def _panels(differs: np.ndarray, kept: np.ndarray, inside: np.ndarray) -> Iterator[np.ndarray]:
    """Rectangles that differ right up to their edges, and no further."""
    hidden = np.zeros(inside.shape, bool)
    merit = np.where(differs, 1, -0.5 - 2 * kept) * inside + 1e-3
    for _ in range(_MOST_PANELS):
        solid = cv2.erode((merit > 0.5).view(np.uint8), np.ones((_RIM, _RIM), np.uint8))
        if solid.mean() < _SMALLEST / 2:
            break
        rows, columns = _best_rectangle(merit)
        panel = np.zeros(inside.shape, np.uint8)
        panel[rows, columns] = 1
        if panel.mean() < _SMALLEST:
            break
        merit[rows, columns] = -1e-3
        kernel = np.ones((2 * _RIM + 1,) * 2, np.uint8)
        outer = (cv2.dilate(panel, kernel) > cv2.dilate(panel, kernel[:3, :3])) & inside & ~hidden
        inner = (cv2.erode(panel, kernel) < panel) & inside & ~hidden
        # Any small patch of difference comes close to being a rectangle.
        least = 0.55 if panel.mean() > _STICKER_SIZES[1] else 0.75
        if outer.any() and inner.any() and differs[inner].mean() - differs[outer].mean() > least:
            hidden[rows, columns] = True
            yield panel


def _graded(own: np.ndarray, theirs: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, float]:
    """`theirs` in the colours of `own`, and from how many levels on a difference is real."""
    colours = theirs.reshape(-1, 3) / 128 - 1
    squares = colours * colours
    terms = np.column_stack(
        [np.ones(len(colours), np.float32), colours, squares, squares * colours]
    )
    wanted, trust = own.reshape(-1, 3), kept.ravel() + 1e-4
    for _ in range(2):
        weighted = terms.T * trust
        normal = weighted @ terms + 1e-4 * trust.sum() * np.diag([0, 0, 0, 0, 1, 1, 1, 1, 1, 1])
        grade = np.linalg.solve(normal + 1e-6 * np.eye(len(normal)), weighted @ wanted)
        graded = np.clip(terms @ grade.astype(np.float32), 0, 255)
        errors = np.abs(graded - wanted).sum(axis=1) / 3
        # Flat areas have no detail to agree in, but their colours are the most exact.
        trust = (kept.ravel() + np.float32(0.3) * (errors < _OTHER_COLOUR / 2)) / (
            1 + (errors / 10) ** 2
        )
    usual = trust @ errors / max(trust.sum(), 1e-6)
    return graded.reshape(own.shape), float(_OTHER_COLOUR / 2 + 2 * usual)


def _best_rectangle(merit: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns whose sum is greatest (Kadane's method, for all spans at once)."""
    if merit.shape[0] > merit.shape[1]:
        return _best_rectangle(merit.T)[::-1]
    table = cv2.integral(np.ascontiguousarray(merit.T, np.float32), sdepth=cv2.CV_32F)
    tops, bottoms = np.triu_indices(table.shape[1], 1)
    running = table.take(bottoms, axis=1) - table.take(tops, axis=1)
    gains, lowest = np.empty_like(running), running[0].copy()
    for column, sums in enumerate(running):
        np.subtract(sums, np.minimum(lowest, sums, out=lowest), out=gains[column])
    right, span = divmod(int(gains.argmax()), gains.shape[1])
    return slice(tops[span], bottoms[span]), slice(int(running[: right + 1, span].argmin()), right)
