"""Comparing two videos frame by frame along an offset, for many pairs of them at once.

A comparison starts with a few frames around its lead, and is widened for as long as it holds.
Nearly all lookalikes are alike for a few frames only, and those frames do not move alike.
"""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from subspace_gui.core.progress import Task
from subspace_gui.core.rows import dots, group_means, groups_of, rows_in, starts_of
from subspace_gui.core.threads import in_parallel
from subspace_gui.matching.footage import Footage

STAGE = "Comparing videos"
FRAMES_AT_ONCE = 4000

_FIRST_REACH = 3
# In seconds.
_SHORTEST = 2.5
_SAME_LENGTH = 0.05
# A mismatch shorter than this is a cut that the two samplings saw on different sides.
_LONGEST_SLIP = 2.2
# Two takes from a fixed camera look alike frame by frame; only in a copy does it all move alike.
_CLEAR_AGREEMENT = 0.85
_FAIR_AGREEMENT = 0.5
_FRAMES_TO_TELL = 6


class Overlap(NamedTuple):
    start: float
    end: float
    """On the clock, in the first file. The second shows the same `offset` seconds later."""
    offset: float
    merit: float

    @property
    def middles(self) -> tuple[float, float]:
        return (middle := (self.start + self.end) / 2), middle + self.offset

    def holds(self, first: float, second: float) -> bool:
        return self.start <= first <= self.end and self.start <= second - self.offset <= self.end

    def meets(self, other: Self) -> bool:
        """Whether the two share a stretch of both files."""
        return all(
            max(self.start + own, other.start + theirs) < min(self.end + own, other.end + theirs)
            for own, theirs in ((0, 0), (self.offset, other.offset))
        )


class Leads(NamedTuple):
    """Each is a frame that another file may show `offset` seconds later on the clock."""

    rows: np.ndarray
    files: np.ndarray
    """(n, 2): the frame's, and the other."""
    offsets: np.ndarray
    is_mirrored: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Leads"]) -> "Leads":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: np.ndarray | slice) -> "Leads":
        return Leads(*(column[chosen] for column in self))


def follow(footage: Footage, leads: Leads, copy_cosine: float) -> Task[list[Overlap]]:
    found: list[Overlap] = []
    reach = _FIRST_REACH
    while count := len(leads.rows):
        step = FRAMES_AT_ONCE // reach + 1
        batches = [leads.where(slice(begin, begin + step)) for begin in range(0, count, step)]
        work = partial(_compare, footage, 1 - copy_cosine, reach)
        overlaps, unfinished, spans = zip(
            *(yield from in_parallel(work, batches, STAGE)), strict=True
        )
        found += chain(*overlaps)
        leads, reach = _one_for_each_run(Leads.joined(unfinished), np.vstack(spans)), 4 * reach
    return found


def _one_for_each_run(leads: Leads, spans: np.ndarray) -> Leads:
    """Leads whose runs have met at one offset would go on to find the same."""
    keys = np.vstack([leads.offsets.round(2), leads.is_mirrored, leads.files.T])
    order = np.lexsort((spans[:, 0], *keys))
    is_new = np.diff(keys[:, order]).any(axis=0) | (spans[order[1:], 0] >= spans[order[:-1], 1])
    return leads.where(order[np.append(True, is_new)[: len(order)]])


def _compare(
    footage: Footage, noise: float, reach: int, leads: Leads
) -> tuple[list[Overlap], Leads, np.ndarray]:
    """The copies that end within `reach` frames of their leads; the leads that may go on; and
    where the runs of those start and end so far."""
    clock, shifts = footage.clock, np.outer(leads.offsets, [0, 1])
    low = (clock[footage.file_rows[leads.files]] - shifts).max(axis=1)
    high = (footage.ends[leads.files] - shifts).min(axis=1)
    first, beyond = np.searchsorted(clock, [low - 0.05, high])
    begin, stop = np.maximum(first, leads.rows - reach), np.minimum(beyond, leads.rows + reach + 1)

    def edges(lead: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The time from which each frame stands for the video."""
        halfway = (clock.take(rows - 1, mode="clip") + clock.take(rows, mode="clip")) / 2
        return np.select(
            [rows <= first[lead], rows >= beyond[lead]], [low[lead], high[lead]], halfway
        )

    counts = np.maximum(stop - begin, 0)
    lead, rows = groups_of(counts), rows_in(begin, counts)
    own = footage.mirror(footage.frames(rows), leads.is_mirrored[lead])
    theirs = footage.shown_at(leads.files[lead, 1], clock[rows] + leads.offsets[lead], own)
    alike = np.flatnonzero(dots(own, theirs) >= 1 - 6 * noise)

    # Runs of frames that look alike. Only the one at the lead itself is of interest.
    lead, rows = lead[alike], rows[alike]
    starts, ends = edges(lead, rows), edges(lead, rows + 1)
    is_break = (lead[1:] != lead[:-1]) | (starts[1:] - ends[:-1] > _LONGEST_SLIP)
    firsts = np.flatnonzero(np.append(True, is_break)[: len(alike)])
    counts = np.diff(firsts, append=len(alike))
    lead, starts, ends = lead[firsts], starts[firsts], ends[firsts + counts - 1]
    is_open = (begin > first)[lead] & (starts - edges(lead, begin[lead]) <= _LONGEST_SLIP)
    is_open |= (stop < beyond)[lead] & (edges(lead, stop[lead]) - ends <= _LONGEST_SLIP)
    lengths = (footage.ends[leads.files] - footage.origins[leads.files])[lead]
    is_long = ends - starts >= np.minimum(_SHORTEST, 0.8 * lengths.min(axis=1))
    # One frame says nothing of what happens next, so the files' lengths must speak for it.
    is_long &= (counts > 1) | (np.ptp(lengths, axis=1) < _SAME_LENGTH)
    moments = clock[leads.rows[lead]]
    runs = np.flatnonzero((starts - 0.05 <= moments) & (moments <= ends) & (is_long | is_open))

    members = alike[rows_in(firsts[runs], counts[runs])]
    misfit, may_be_copy, is_copy = _judge(own[members], theirs[members], counts[runs], noise)
    merits = (ends - starts)[runs] / (noise + misfit)
    table = np.column_stack([starts[runs], ends[runs], leads.offsets[lead[runs]], merits])
    overlaps = list(map(Overlap._make, table[is_copy & ~is_open[runs]].tolist()))
    goes_on = may_be_copy & is_open[runs]
    return overlaps, leads.where(lead[runs[goes_on]]), table[goes_on, :2]


def _judge(
    own: np.ndarray, theirs: np.ndarray, counts: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each run's mean misfit, whether more of it could prove a copy, and whether it is one."""
    runs = groups_of(counts)

    def mean(per_frame: np.ndarray) -> np.ndarray:
        return np.bincount(runs, per_frame) / counts

    misfit = 1 - mean(dots(own, theirs))
    steps = np.append(0, 1 - dots(own[1:], own[:-1]))[: len(own)]
    steps[starts_of(counts)] = 0
    is_between_frames = misfit <= mean(steps) * counts / np.maximum(counts - 1, 1) / 2
    own -= group_means(own, runs)[runs]
    theirs -= group_means(theirs, runs)[runs]
    motion = mean(dots(own, own) + dots(theirs, theirs))
    agreement = 2 * mean(dots(own, theirs)) / np.maximum(motion, 1e-9)
    is_same, is_fair = misfit <= noise / np.where(counts > 1, 4, 8), agreement >= _FAIR_AGREEMENT
    is_clear, is_telling = agreement >= _CLEAR_AGREEMENT, counts >= _FRAMES_TO_TELL
    # Motion agrees less, even in a copy, if it is faster than the sampling or as faint as noise.
    is_excused = is_fair & is_telling & (is_between_frames | (motion < noise / 4))
    # Two people can do the same exercise in step, but they differ in the same way in every frame.
    is_steadily_off = misfit - motion * (1 - agreement) / 2 > noise / 2
    moves_alike = (is_clear & is_telling) | ((is_clear | is_excused) & ~is_steadily_off)
    is_copy = np.where(motion < noise / 10, is_same, moves_alike)
    return misfit, is_copy | is_fair, is_copy
