"""Copies and overlapping parts across the library. Nothing is ever deleted."""

import os
from bisect import bisect, insort
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import Kind
from subspace_gui.core.wording import time_range
from subspace_gui.duplicates.overlaps import copied_photos, copied_stretches, find_lookalikes
from subspace_gui.indexes.index import describer_for
from subspace_gui.library import items, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.library.spaces import Space
from subspace_gui.matching.footage import Footage, sketch_footage
from subspace_gui.matching.stretches import Overlap

# Two parts of a file are one if they share this much of what either covers.
_SAME_PART = 0.7
_PARTS_PER_STEP = 10_000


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
        return self.item.offline or not os.path.exists(self.path)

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


def find_duplicates(db: Database) -> Task[list[list[Copy]]]:
    """Groups that show the same, the longest footage first."""
    groups: list[list[Copy]] = []
    with db.snapshot():
        for space in spaces.filled_spaces(db, SCENES):
            if items.kinds_in(db, space.id) != {Kind.ROWS}:
                groups += yield from _groups_in(db, space)
    for group in groups:
        group.sort(key=lambda copy: (not copy.is_whole, copy.path.parts, copy.start))
    groups = [group for group in groups if len(group) > 1]
    return sorted(
        groups, key=lambda g: ((g[0].start or 0) - (g[0].end or 0), -len(g), g[0].path.parts)
    )


def _groups_in(db: Database, space: Space) -> Task[list[list[Copy]]]:
    describer, n_features = describer_for(space.describer), space.describer.n_features
    stored = vectors.media_pieces(db, space.id, n_features)
    footage = yield from sketch_footage(stored, describer, space.item_count)
    is_photo, least = (footage.ends == footage.origins)[footage.piece_files], describer.copy_cosine
    pairs = yield from find_lookalikes(footage, np.flatnonzero(is_photo), least)
    overlaps = yield from copied_photos(
        footage, pairs, describer, lambda ids: vectors.piece_vectors(db, ids, n_features)[0]
    )
    pairs = yield from find_lookalikes(footage, np.flatnonzero(~is_photo), least)
    overlaps += yield from copied_stretches(footage, pairs, least)
    if not overlaps:
        return []
    parts, numbers = yield from _linked_parts(overlaps)
    groups = defaultdict(list)
    for begin in range(0, len(parts), _PARTS_PER_STEP):
        yield Progress("Listing copies", begin, len(parts))
        some = slice(begin, begin + _PARTS_PER_STEP)
        for number, copy in zip(
            numbers[some].tolist(), _copies(db, footage, parts[some]), strict=True
        ):
            if copy:
                groups[number].append(copy)
    return list(groups.values())


def _linked_parts(overlaps: list[Overlap]) -> Task[tuple[np.ndarray, np.ndarray]]:
    """The start and end on the clock of each distinct part, in order, and its group's number."""
    # Imported here because searching never needs SciPy, and it is slow to load.
    from scipy.sparse import coo_array, csgraph

    table = np.array(overlaps)
    parts = np.concatenate([table[:, :2], table[:, :2] + table[:, 2:3]])
    same = yield from _longer_alike(parts)
    distinct = np.flatnonzero(same == np.arange(len(parts)))
    distinct = distinct[np.argsort(parts[distinct, 0])]
    links = coo_array((np.ones(len(table)), tuple(same.reshape(2, -1))), (len(parts),) * 2)
    return parts[distinct], csgraph.connected_components(links, directed=False)[1][distinct]


def _longer_alike(parts: np.ndarray) -> Task[np.ndarray]:
    """For each part, the position of a longer one that nearly coincides with it, or its own."""
    order = np.argsort(parts[:, 0])
    is_apart = parts[order[1:], 0] > np.maximum.accumulate(parts[order[:-1], 1])
    clusters = np.empty(len(parts), int)
    clusters[order] = np.append(0, np.cumsum(is_apart))
    order = np.lexsort((parts[:, 0] - parts[:, 1], clusters))
    same, last_cluster = np.empty(len(parts), int), -1
    known: list[tuple[float, float, int]] = []
    rows = zip(order.tolist(), clusters[order].tolist(), *parts[order].T.tolist(), strict=True)
    for done, (position, cluster, start, end) in enumerate(rows):
        if done % _PARTS_PER_STEP == 0:
            yield Progress("Grouping copies", done, len(parts))
        known, last_cluster = known if cluster == last_cluster else [], cluster
        reach = (end - start) * (1 / _SAME_PART - 1)
        near = known[bisect(known, (start - reach,)) : bisect(known, (start + reach, np.inf))]
        alike = (
            other
            for low, high, other in near
            if min(end, high) - max(start, low) >= _SAME_PART * (max(end, high) - min(start, low))
        )
        same[position] = longer = next(alike, position)
        if longer == position:
            insort(known, (start, end, position))
    return same


def _copies(db: Database, footage: Footage, parts: np.ndarray) -> list[Copy | None]:
    """None for a piece that is in no item yet."""
    pieces = footage.pieces_at(parts.mean(axis=1))
    times = np.maximum(parts - footage.origins[footage.piece_files[pieces], None], 0)
    piece_ids = footage.piece_ids[pieces].tolist()
    by_piece = {item.piece_id: item for item in items.items_at(db, set(piece_ids))}
    return [
        Copy(item, *((start, end) if end else (None, None)))
        if (item := by_piece.get(id_))
        else None
        for id_, (start, end) in zip(piece_ids, times.tolist(), strict=True)
    ]
