"""Copies and overlapping parts across the library. Nothing is ever deleted."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from subspace_gui.choices import SCENES
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import describer_for
from subspace_gui.features.overlaps import Footage, find_overlaps, promising_offsets
from subspace_gui.features.segments import LONGEST_SEGMENT
from subspace_gui.library import items, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.library.spaces import Space
from subspace_gui.progress import Progress, Task
from subspace_gui.tasks.lookalikes import find_lookalikes
from subspace_gui.wording import time_range

_MOST_OFFSETS = 40
_FILES_IN_MEMORY = 64
_PAIRS_PER_STEP = 50

_Loaded = tuple[list[Footage], np.ndarray]
"""A file as it is, and mirrored if that makes a difference, and each frame's piece."""


@dataclass(frozen=True)
class Copy:
    """A photo, or a stretch of a video."""

    item: Item
    """A piece of it, for its thumbnail."""
    start: float | None
    end: float | None

    @property
    def path(self) -> Path:
        return self.item.file

    @property
    def is_whole(self) -> bool:
        if self.start is None or self.end is None or not self.item.duration:
            return True
        return self.end - self.start >= 0.9 * self.item.duration

    @property
    def is_offline(self) -> bool:
        """Checked now, because someone may delete the other copies on the strength of this one."""
        return not os.path.exists(self.path)

    @property
    def extent(self) -> str:
        what = "Photo"
        if self.start is not None and self.end is not None:
            what = time_range(self.start, self.end) + ", all of it" * self.is_whole
        return what + ", offline" * self.is_offline

    def as_record(self) -> dict[str, object]:
        start, end = (None if time is None else round(time, 3) for time in (self.start, self.end))
        flags = {"whole": self.is_whole, "offline": self.is_offline}
        return {"path": str(self.path), "start": start, "end": end, **flags}


@dataclass(frozen=True)
class _Part:
    file_id: int
    piece_id: int
    start: float = 0.0
    end: float = 0.0
    """Both 0 for a photo."""


def find_duplicates(db: Database) -> Task[list[list[Copy]]]:
    """Groups that show the same, the longest footage first."""
    links: list[tuple[_Part, _Part]] = []
    with db.snapshot():
        for space in spaces.filled_spaces(db, SCENES):
            links += yield from _links(db, space)
        groups = [_copies(db, parts) for parts in _group(links)]
    groups = [group for group in groups if len(group) > 1]
    return sorted(groups, key=lambda g: ((g[0].start or 0) - (g[0].end or 0), -len(g), g[0].path))


def _links(db: Database, space: Space) -> Task[list[tuple[_Part, _Part]]]:
    describer = describer_for(space.describer)
    lookalikes = yield from find_lookalikes(db, space, describer)
    seeds = defaultdict(list)
    for file_ids, piece_ids in zip(lookalikes.file_ids.tolist(), lookalikes.piece_ids, strict=True):
        seeds[tuple(file_ids)].append(piece_ids)

    @lru_cache(_FILES_IN_MEMORY)
    def load(file_id: int) -> _Loaded:
        frames, end = vectors.file_frames(db, file_id, space.id, space.describer.n_features)
        sides = frames.vectors, describer.mirrored(frames.vectors)
        return [
            Footage(each, frames.times, end) for each in sides if each is not None
        ], frames.piece_ids

    links: list[tuple[_Part, _Part]] = []
    # In blocks whose files all fit in memory at once.
    block = _FILES_IN_MEMORY // 2
    for done, file_ids in enumerate(sorted(seeds, key=lambda ids: (ids[0] // block, ids[1]))):
        if done % _PAIRS_PER_STEP == 0:
            yield Progress("Comparing files", done, len(seeds))
        links += _compare(file_ids, seeds[file_ids][:_MOST_OFFSETS], load, describer)
    return links


def _compare(
    file_ids: tuple[int, ...],
    seeds: list[np.ndarray],
    load: Callable[[int], _Loaded],
    describer: Describer,
) -> Iterator[tuple[_Part, _Part]]:
    ((first, *_), first_pieces), (sides, second_pieces) = map(load, file_ids)
    if np.isnan(first.times[0]):
        if max(first.vectors[0] @ side.vectors[0] for side in sides) >= describer.copy_cosine:
            yield _Part(file_ids[0], first_pieces[0]), _Part(file_ids[1], second_pieces[0])
        return

    offsets: list[list[float]] = [[], []]
    for own, theirs in seeds:
        rows, columns = (
            slice(*ids.searchsorted([id_, id_ + 1]))
            for ids, id_ in ((first_pieces, own), (second_pieces, theirs))
        )
        tables = np.array([first.vectors[rows] @ side.vectors[columns].T for side in sides])
        side, row, column = np.unravel_index(tables.argmax(), tables.shape)
        time = first.times[rows][row]
        offset = sides[0].times[columns][column] - time
        # Where little moves, the best pair of frames is a poor guide, and a whole copy is likely.
        for guess in (0.0, offset) if abs(offset) < 2 * LONGEST_SEGMENT else (offset,):
            offsets[side] += promising_offsets(first, sides[side], time, guess, describer)
    for footage, own_offsets in zip(sides, offsets, strict=False):
        for overlap in find_overlaps(first, footage, dict.fromkeys(own_offsets), describer):
            there = max(0, overlap.start + overlap.offset), overlap.end + overlap.offset
            yield (
                _part(file_ids[0], first, first_pieces, overlap.start, overlap.end),
                _part(file_ids[1], footage, second_pieces, *there),
            )


def _part(file_id: int, footage: Footage, piece_ids: np.ndarray, start: float, end: float) -> _Part:
    middle = np.abs(footage.times - (start + end) / 2).argmin()
    return _Part(file_id, int(piece_ids[middle]), start, end)


def _group(links: list[tuple[_Part, _Part]]) -> list[list[_Part]]:
    """Linked parts are one group, and parts of one file that nearly coincide are one part."""
    leader: dict[_Part, _Part] = {}

    def find(part: _Part) -> _Part:
        while (above := leader.setdefault(part, part)) != part:
            leader[part] = leader[above]
            part = above
        return part

    same: dict[_Part, _Part] = {}
    distinct: dict[int, list[_Part]] = defaultdict(list)
    parts = dict.fromkeys(part for link in links for part in link)
    for part in sorted(parts, key=lambda part: part.start - part.end):
        known = distinct[part.file_id]
        same[part] = next((longer for longer in known if _coincide(longer, part)), part)
        if same[part] is part:
            known.append(part)
    for first, second in links:
        leader[find(same[first])] = find(same[second])
    groups = defaultdict(list)
    for part in list(leader):
        groups[find(part)].append(part)
    return list(groups.values())


def _coincide(a: _Part, b: _Part) -> bool:
    shared = min(a.end, b.end) - max(a.start, b.start)
    return shared >= 0.7 * (max(a.end, b.end) - min(a.start, b.start))


def _copies(db: Database, parts: list[_Part]) -> list[Copy]:
    by_piece = {
        item.piece_id: item for item in items.items_at(db, [part.piece_id for part in parts])
    }
    copies = [
        Copy(item, *((part.start, part.end) if part.end else (None, None)))
        for part in parts
        if (item := by_piece.get(part.piece_id))
    ]
    return sorted(copies, key=lambda copy: (not copy.is_whole, copy.path, copy.start))
