"""Finding panels that hide part of a source: a bar, an inset, or the rest of a split screen.

What tells a panel from a person who was not there before is that its edges are straight.
"""

import cv2
import numpy as np

# In levels, once the grade is allowed for.
_OTHER_COLOUR = 12
_MOST_PANELS = 4
_SMALLEST = 0.015
_RIM = 3


def find_panels(
    own: np.ndarray, theirs: np.ndarray, kept: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """A mask. `own` and `theirs` are small and aligned, and `kept` is where their detail agrees."""
    hidden = np.zeros(inside.shape, bool)
    differs = _other_colour(own, theirs, kept * inside) & (kept < 0.8)
    merit = np.where(differs, 1, -0.5 - 2 * kept) * inside + 1e-3
    for _ in range(_MOST_PANELS):
        if np.count_nonzero(merit > 0.5) < _SMALLEST * merit.size:
            break
        rows, columns = _best_rectangle(merit)
        panel = np.zeros(inside.shape, np.uint8)
        panel[rows, columns] = 1
        if panel.mean() < _SMALLEST:
            break
        merit[rows, columns] = -1e-3
        kernel = np.ones((2 * _RIM + 1,) * 2, np.uint8)
        outer = (cv2.dilate(panel, kernel) > cv2.dilate(panel, None)) & inside & ~hidden
        inner = (cv2.erode(panel, kernel) < panel) & inside & ~hidden
        if outer.any() and inner.any() and differs[inner].mean() - differs[outer].mean() > 0.55:
            hidden[rows, columns] = True
    return hidden


def _other_colour(own: np.ndarray, theirs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    colours = theirs.reshape(-1, 3) / 128 - 1
    terms = np.column_stack([np.ones(len(colours), np.float32), colours, colours**2, colours**3])
    wanted, trust = own.reshape(-1, 3), kept.ravel() + 1e-4
    for _ in range(2):
        weighted = terms.T * trust
        normal = weighted @ terms + 1e-4 * trust.sum() * np.diag([0, 0, 0, 0, 1, 1, 1, 1, 1, 1])
        grade = np.linalg.solve(normal + 1e-6 * np.eye(len(normal)), weighted @ wanted)
        errors = np.abs(np.clip(terms @ grade, 0, 255) - wanted) @ np.full(3, 1 / 3)
        # Flat areas have no detail to agree in, but their colours are the most exact.
        trust = (kept.ravel() + 0.3 * (errors < _OTHER_COLOUR / 2)) / (1 + (errors / 10) ** 2)
    usual = trust @ errors / max(trust.sum(), 1e-6)
    return errors.reshape(kept.shape) > _OTHER_COLOUR / 2 + 2 * usual


def _best_rectangle(merit: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns whose sum is greatest (Kadane's method, for all spans of rows at once)."""
    if merit.shape[0] > merit.shape[1]:
        return _best_rectangle(merit.T)[::-1]
    table = cv2.integral(np.ascontiguousarray(merit, np.float32), sdepth=cv2.CV_32F)
    tops, bottoms = np.triu_indices(len(table), 1)
    running = table[bottoms] - table[tops]
    gains = running - np.minimum.accumulate(running, axis=1)
    span, right = divmod(int(gains.argmax()), gains.shape[1])
    return slice(tops[span], bottoms[span]), slice(int(running[span, : right + 1].argmin()), right)
