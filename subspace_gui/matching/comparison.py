"""The verdict on two aligned pictures.

Each bit of the source's detail is kept in the query, covered by an overlay, or changed. Editing
keeps and covers. Only another exposure, another take or another document changes.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from subspace_gui.core.boxes import Box
from subspace_gui.matching.alignment import Aligner, Grid, detail, local_mean
from subspace_gui.matching.overlays import find_overlays
from subspace_gui.matching.placement import scale_at
from subspace_gui.matching.reels import Still

# The energy of detail that compression alone can make or take, in grey levels squared.
_NOISE = 0.15
# A local difference is a share of both pictures' energy there: 0 if equal, and 1 if unrelated.
_CHANGED = 0.3
_SLIGHTLY_CHANGED, _LEAST_CHANGE = 0.05, 0.003
# Glare and vignettes change contrast locally, by up to this factor.
_GAIN = 1.5
# A watermark leaves at least this share of the contrast behind it.
_THROUGH = 0.4
_TONES = 6
_PANEL_PIXELS = 96
_MOST_CHANGED, _MOST_DOUBT = 0.015, 0.25
_KEPT_BESIDE_AN_OVERLAY, _NEARLY_ALL = 0.6, 0.96
# In pixels of detail, and as a share of the area.
_BESIDE_A_HOLE, _SMALL_HOLE = 3000, 0.03
# The share of each side in which a logo may be.
_MARGIN = 0.2
# In pixels. A changed letter takes more than the second, and ringing around text takes fewer.
_FEWEST_MOVING, _STRAY_PIXELS = 300, 40


@dataclass(frozen=True)
class Comparison:
    """Shares are of the source's detail that is in view, unless stated.

    The limits below lie between what edited copies and other takes gave, on the half of the
    footage that `benchmarks.proof --tuning` uses.
    """

    detail: float
    """How much of it there is, in pixels."""
    kept: float
    changed: float
    usual: float
    """The median local difference."""
    slightly_changed: float
    """Pixels that differ more than the two pictures' general quality explains."""
    added: float
    """The share of the area in which the query has detail of its own, such as text."""
    added_pixels: float
    added_inside: float
    """Pixels of that which lie away from the edges, where logos and dates are not put."""
    covered: float
    """The share of the area that lies behind panels: bars, insets or the rest of a split screen."""
    holes: float
    """The part of that which is not a strip along one side."""
    covered_inside: float
    """The part of it that lies away from the edges."""
    overlap: float
    """The share of the query that the source fills, or of the source that is in it, if greater.
    It is small between two views of one place."""
    doubt: float | None
    """Where the source moves, how far the query is from this frame: 1 is as far as another moment
    is. None if nothing moves."""
    is_blank: bool
    """Whether neither has anything to compare."""
    region: Box

    @property
    def is_same(self) -> bool:
        """The same footage, however it was edited."""
        # In a small picture, a person passes for a panel, and what is left is only the background.
        is_enough = self.detail >= _BESIDE_A_HOLE or self.holes < _SMALL_HOLE
        is_enough = is_enough and self.is_same_scene and self.kept >= 0.88 and self.covered <= 0.75
        # Heavy compression can come near either limit, but seldom near both.
        changed, doubt = self.changed / _MOST_CHANGED, (self.doubt or 0) / _MOST_DOUBT
        return is_enough and max(changed, doubt) <= 1 and changed + doubt <= 1.5

    @property
    def moves_alike(self) -> bool:
        return (self.doubt or 0) <= _MOST_DOUBT

    @property
    def is_this_frame(self) -> bool:
        """No other moment could fit better."""
        return (
            self.is_same
            and self.doubt is not None
            and self.doubt <= 0.07
            and self.kept >= _NEARLY_ALL
        )

    @property
    def is_close(self) -> bool:
        """Overall, it differs no more than scaling and compressing can make it."""
        return self.is_same and self.kept >= 0.93 and self.usual <= 0.07

    @property
    def is_copy(self) -> bool:
        """The same exposure, with nothing done to it but for a mark near its edge."""
        stray = self.slightly_changed + (self.added_inside if self.is_marked else self.added_pixels)
        return self.is_close and not self.covered and self.added <= 0.04 and stray <= _STRAY_PIXELS

    @property
    def is_marked(self) -> bool:
        """Whether the query has a logo, a date or a caption of its own."""
        return self.added > 0.002

    @property
    def is_same_scene(self) -> bool:
        """Another moment of the source may well be the same."""
        return (
            self.detail * self.kept * min(self.overlap, 1) ** 2 >= 300
            and self.kept >= 0.3
            and self.overlap >= 0.33
        )


def compare(
    aligner: Aligner, source: Still, placement: np.ndarray, other: Still | None = None
) -> Comparison:
    """`other` is the source at another moment. It shows what moves."""
    grid = aligner.grid()
    colours, inside = grid.sample(source, placement, in_colour=True)
    layers = _layers(colours)
    weights = _fit_grade(grid, layers, inside)
    theirs = _blend(weights, layers)
    own, expected, residual = grid.energy, local_mean(theirs**2), _residual(grid, theirs)
    difference = residual / (own + expected + 2 * _NOISE)

    is_kept = (difference < _CHANGED / 2) & (expected > 4 * _NOISE) & (inside > 0)
    cover = _cover(aligner, source, placement, is_kept)
    is_open = (inside > 0) & ~cover.panels
    noise = _NOISE + _median(residual[is_open])
    amount = (
        (is_open & ~cover.stickers) * expected / (expected + 4 * noise) * (expected > 2 * _NOISE)
    )
    excess = np.maximum(residual - 3 * noise, 0) / (own + expected + 2 * _NOISE)
    # Grain shows where the source is flat. Elsewhere, it could not be told from a change.
    grain = _median(residual[is_open & (expected < _median(expected[is_open]) / 2)])
    is_there = residual - grain < _CHANGED * (own + expected + 2 * _NOISE)
    # An overlay adds its energy to the source's, and a change only moves that about.
    is_richer = _spread(own - expected > 0.6 * residual + 4 * noise, residual > 8 * noise)
    shows_through = is_richer & (local_mean(theirs * grid.detail) > _THROUGH * expected)
    is_changed = (excess > _CHANGED) & ~is_richer
    usual = _median(difference[amount > 0.5])
    # A source's edge shows in the query as a line, if there are bars beyond it.
    is_inner = cv2.erode(is_open.view(np.uint8), np.ones((13, 13), np.uint8), borderValue=[0]) > 0
    # Between two files that agree all but exactly, even one other digit stands out.
    worst = np.quantile(difference[amount > 0.5], 0.95) if (amount > 0.5).any() else 1
    allowed = min(_SLIGHTLY_CHANGED + 4 * usual, _LEAST_CHANGE + 8 * worst)
    is_off = (residual > 8 * noise + allowed * (own + expected)) & is_inner

    doubt = None
    if other is not None:
        motion = _motion(aligner, other, placement, weights, theirs)
        moves = (motion > 10 * noise + 4 * usual * expected) & is_open
        is_seen = moves & ~(is_richer & (own > 3 * (expected + motion)))
        if (count := np.count_nonzero(is_seen)) > _FEWEST_MOVING:
            at_stake = np.minimum(motion, 2 * expected + 10 * noise)[is_seen]
            doubt = float(np.minimum(residual[is_seen] / at_stake, 1).sum() / count)

    total, area = max(float(amount.sum()), 1e-6), max(int(is_open.sum()), 1)
    return Comparison(
        detail=total,
        kept=float(amount[is_there | shows_through].sum()) / total,
        changed=float(amount[is_changed].sum()) / total,
        usual=usual,
        slightly_changed=float(np.count_nonzero(is_off & ~is_richer)),
        added=int(np.count_nonzero(is_off & is_richer)) / area,
        added_pixels=float(np.count_nonzero(is_off & is_richer)),
        added_inside=float(np.count_nonzero(_inner(is_off & is_richer))),
        covered=cover.share,
        holes=cover.holes,
        covered_inside=cover.inside,
        overlap=_overlap(grid, source, placement, inside),
        doubt=doubt,
        is_blank=max(own.mean(), local_mean(layers[:3].mean(axis=0) ** 2).mean()) < 2 * _NOISE,
        region=cover.region,
    )


def compare_frames(
    aligner: Aligner, source: Still, placement: np.ndarray, other: Still | None, pixels: int
) -> Comparison:
    """It may be the source that has the overlay, as a proxy with its timecode burnt in does."""
    forwards = compare(aligner, source, placement, other)
    if forwards.is_same or forwards.kept < _KEPT_BESIDE_AN_OVERLAY or not forwards.moves_alike:
        return forwards
    query, inverse = aligner.grid().query, np.linalg.inv(placement)
    back = compare(Aligner(source, query, inverse, pixels), query, inverse)
    is_explained = back.is_same and back.kept >= _NEARLY_ALL and (back.is_marked or back.covered)
    return replace(back, doubt=forwards.doubt, region=forwards.region) if is_explained else forwards


def is_unchanged(grid: Grid, still: Still) -> bool:
    """Whether another frame of the grid's own video shows the same, but for noise."""
    theirs = detail(grid.sample(still, np.eye(3))[0])
    residual, energy = _residual(grid, theirs), grid.energy + local_mean(theirs**2)
    allowed = 8 * (_NOISE + _median(residual.ravel())) + _SLIGHTLY_CHANGED * energy
    is_alike = residual.mean() < _CHANGED / 10 * energy.mean() + _NOISE
    return bool(is_alike and np.count_nonzero(residual > allowed) <= _STRAY_PIXELS)


def _overlap(grid: Grid, source: Still, placement: np.ndarray, inside: np.ndarray) -> float:
    area = np.prod(grid.high - grid.low) * inside.mean()
    in_source = area * scale_at(placement, (grid.low + grid.high) / 2) ** 2
    return float(max(area / grid.query.extent.prod(), in_source / source.extent.prod()))


def _motion(
    aligner: Aligner, other: Still, placement: np.ndarray, weights: np.ndarray, theirs: np.ndarray
) -> np.ndarray:
    """The energy by which the source differs from itself at another moment."""
    # The camera's own movement tells nothing, since a shifted crop would look the same.
    placement = aligner.roughly(other, [placement], steps=6)[1]
    placement = aligner.closely(other, placement, steps=2)[1]
    colours, overlap = aligner.grid().sample(other, placement, in_colour=True)
    return local_mean((_blend(weights, _layers(colours)) - theirs) ** 2) * overlap


def _layers(colours: np.ndarray) -> np.ndarray:
    """The detail of the source's channels, tonal ranges and blurs. A graded or softened copy's
    detail is a weighted sum of these."""
    grey = cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY)
    low, high = np.percentile(grey[::4, ::4], (1, 99))
    knees = np.linspace(low, high, _TONES + 1, dtype=np.float32)[1:-1]
    layers = [detail(each) for each in (*cv2.split(colours), *(np.maximum(grey, k) for k in knees))]
    plain = detail(grey)
    return np.array(
        [*layers, *(cv2.GaussianBlur(plain, (0, 0), blur) - plain for blur in (1, 2.5))]
    )


def _fit_grade(grid: Grid, layers: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The layers' weights, from the places where the two pictures agree."""
    step = max(1, round(np.sqrt(inside.size) / 150))
    rows, wanted = layers[:, ::step, ::step].reshape(len(layers), -1), grid.detail[::step, ::step]
    theirs = layers[:3].mean(axis=0)
    energies = local_mean(theirs**2) + _NOISE, grid.energy + _NOISE
    correlation = np.maximum(local_mean(theirs * grid.detail), 0) / np.sqrt(
        energies[0] * energies[1]
    )
    trust = inside * correlation**4 / np.sqrt(energies[1] + 4)
    weighted = rows * trust[::step, ::step].ravel()
    normal = (weighted @ rows.T).astype(float)
    normal += np.eye(len(layers)) * (1e-5 * normal.trace() + 1e-6)
    return np.linalg.solve(normal, weighted @ wanted.ravel()).astype(np.float32)


def _blend(weights: np.ndarray, layers: np.ndarray) -> np.ndarray:
    return (weights @ layers.reshape(len(layers), -1)).reshape(layers.shape[1:])


def _residual(grid: Grid, theirs: np.ndarray) -> np.ndarray:
    """The energy of what is left of the query's detail without the source's."""
    shared, energy = local_mean(theirs * grid.detail), local_mean(theirs**2)
    gain = np.clip(shared / (energy + 1e-6), 1 / _GAIN, _GAIN)
    return np.maximum(grid.energy - 2 * gain * shared + gain**2 * energy, 0)


def _spread(seeds: np.ndarray, within: np.ndarray) -> np.ndarray:
    """An overlay's fringe belongs to it."""
    return cv2.dilate((seeds & within).view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def _median(values: np.ndarray) -> float:
    return float(np.median(values[:: len(values) // 5000 + 1])) if len(values) else 0.0


class _Cover(NamedTuple):
    """The masks include a fringe."""

    panels: np.ndarray
    stickers: np.ndarray
    share: float
    holes: float
    inside: float
    region: Box
    """The box in the query around what is not behind a panel."""


def _cover(aligner: Aligner, source: Still, placement: np.ndarray, is_kept: np.ndarray) -> _Cover:
    small = aligner.grid(_PANEL_PIXELS)
    own = small.sample(small.query, np.eye(3), in_colour=True)[0]
    theirs, inside = small.sample(source, placement, in_colour=True)
    kept = cv2.resize(is_kept.astype(np.float32), small.size, interpolation=cv2.INTER_AREA)
    panels, stickers = find_overlays(own, theirs, kept, inside > 0)
    # `inside` lacks a rim, in which a panel's edge is uncertain too.
    shown = cv2.dilate(
        cv2.erode(inside & ~panels, np.ones((3, 3)), borderValue=[0]), np.ones((7, 7))
    )
    left, top, width, height = cv2.boundingRect(shown & ~panels)
    scale = (small.high - small.low) / small.size / small.query.extent
    region = *(small.low / small.query.extent + scale * (left, top)), *(scale * (width, height))

    def enlarged(mask: np.ndarray) -> np.ndarray:
        with_fringe = cv2.dilate(mask.view(np.uint8), np.ones((5, 5), np.uint8))
        return cv2.resize(with_fringe, is_kept.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0

    hidden = panels | stickers
    # What the box around the rest leaves out lies along a side.
    holes = hidden[top : top + height, left : left + width].sum() / hidden.size
    share, inner = float(hidden.mean()), float(_inner(hidden).sum() / hidden.size)
    box = tuple(map(float, region))
    return _Cover(enlarged(panels), enlarged(stickers), share, float(holes), inner, box)


def _inner(mask: np.ndarray) -> np.ndarray:
    top, left = (round(_MARGIN * side) for side in mask.shape)
    return mask[top:-top, left:-left]
