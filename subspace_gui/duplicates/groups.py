"""Putting proved overlaps into groups, each with the copy that is best to keep."""

from bisect import bisect_right
from collections import defaultdict, deque
from contextlib import suppress
from typing import NamedTuple

from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import LibraryBusy
from subspace_gui.core.progress import Progress, Task
from subspace_gui.duplicates.copies import Copy, CopyKind
from subspace_gui.duplicates.examining import examine
from subspace_gui.duplicates.framing import Framing
from subspace_gui.duplicates.links import Links
from subspace_gui.indexing.keypoints import add_missing_keypoints
from subspace_gui.indexing.read import is_as_scanned
from subspace_gui.library import files, items, keypoints
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.library.keypoint_index import KeypointIndex

# In seconds. Parts of a file whose ends are this close are one part.
_SAME_EDGE = 0.3
# Resolutions within this ratio are equal.
_SAME_SCALE = 1.03
_SHARPER_THAN_A_LINK = 1.5


class _Part(NamedTuple):
    file_id: int
    span: tuple[float, float]


_Graph = dict[_Part, dict[_Part, Framing]]


def find_duplicates(db: Database, index: KeypointIndex) -> Task[list[list[Copy]]]:
    """Groups that show the same, the longest footage first. Each starts with its keeper."""
    if keypoints.due_files(db):
        # Whoever else is writing will add them.
        with suppress(LibraryBusy), db.sole_writer():
            yield from add_missing_keypoints(db)
    links = yield from examine(db, index)
    graph, groups = _graph(links), []
    waiting = set(graph)
    for part in graph:
        if part in waiting:
            yield Progress("Listing copies", len(graph) - len(waiting), len(graph))
            waiting -= (members := _reachable(graph, part)).keys()
            groups.append(_group(db, links, graph, members))
    groups = [group for group in groups if len(group) > 1]
    return sorted(groups, key=lambda g: (-g[0].length, -len(g), g[0].path.parts, g[0].start))


def _graph(links: Links) -> _Graph:
    graph: _Graph = defaultdict(dict)
    spans: dict[int, list[tuple[float, float]]] = defaultdict(list)

    def part(file_id: int, span: tuple[float, float]) -> _Part:
        """What one file of a family holds, the others hold at the same times."""
        if links.is_whole(file_id, span):
            return _Part(file_id, links.span_of(file_id))
        known = spans[links.family_of(file_id)]
        near = (
            each
            for each in known
            if max(abs(each[0] - span[0]), abs(each[1] - span[1])) <= _SAME_EDGE
        )
        if (same := next(near, None)) is None:
            known.append(same := span)
        return _Part(file_id, same)

    def join(first: _Part, second: _Part, framing: Framing) -> None:
        graph[first][second], graph[second][first] = framing, framing.reversed()

    overlaps = list(links.every_overlap())
    for first, second, each in overlaps:
        join(part(first, each.span), part(second, each.other_span), each.framing)
    for first, second, each in overlaps:
        if links.family_of(first) == links.family_of(second):
            for span in spans[links.family_of(first)]:
                join(_Part(first, span), _Part(second, span), each.framing)
    return graph


def _reachable(graph: _Graph, start: _Part) -> dict[_Part, Framing]:
    """Each part that is linked to `start`, with how it relates to that."""
    found: dict[_Part, Framing] = {}
    queue = deque([(start, Framing())])
    while queue:
        part, framing = queue.popleft()
        if found.setdefault(part, framing) is framing:
            # Identical files come last here, so that they are the first to be taken.
            for other, step in sorted(graph[part].items(), key=lambda each: each[1].is_identical):
                # A way through a cropped or edited version says less, so it is taken last.
                add = queue.append if step.loses_something else queue.appendleft
                if other not in found:
                    add((other, framing.then(step)))
    return found


def _group(db: Database, links: Links, graph: _Graph, members: dict[_Part, Framing]) -> list[Copy]:
    shown = {part: item for part in members if (item := _item_for(db, links, part))}
    if not shown:
        return []
    is_whole = {part: links.is_whole(*part) for part in shown}

    most = max(framing.scale * framing.share for framing in members.values())

    def worth(part: _Part) -> tuple:
        item, framing = shown[part], members[part]
        length = 0 if is_whole[part] else item.duration or 0
        # Rounded, so that sound and size decide between pictures that are all but equal.
        picture = round(framing.scale * framing.share / most / (_SAME_SCALE - 1))
        has_sound = bool(item.facts and item.facts.has_sound)
        is_there = item.file.exists() and not item.offline
        return is_there, length, picture, has_sound, item.bytes, -len(str(item.file))

    keeper = max(shown, key=worth)
    framings, copies = _reachable(graph, keeper), []
    for part, item in shown.items():
        framing, (start, end) = framings[part], part.span if item.duration else (None, None)
        is_part = not (is_whole[part] and is_whole[keeper])
        kind = None if part == keeper else _kind(framing, is_part)
        is_redundant = is_whole[part] and _adds_nothing(item, shown[keeper], framing)
        copies.append(Copy(item, start, end, is_whole[part], kind, framing.is_proved, is_redundant))
    return sorted(copies, key=lambda c: (not c.is_keeper, not c.is_whole, c.path.parts, c.start))


def _item_for(db: Database, links: Links, part: _Part) -> Item | None:
    """None if the file has changed or left the library, so that the verdict may be outdated."""
    for file in files.with_ids(db, [part.file_id]):
        with suppress(OSError):
            if not file.offline and not is_as_scanned(file):
                return None
    piece_id = links.entries[part.file_id].key
    if part.span[1] and (moments := keypoints.moments_in(db, part.file_id, SCENES)):
        position = bisect_right(moments, sum(part.span) / 2, key=lambda each: each.start)
        piece_id = moments[max(position - 1, 0)].piece_id
    return next(iter(items.items_at(db, [piece_id])), None)


def _kind(framing: Framing, is_part: bool) -> CopyKind:
    if is_part:
        return CopyKind.PART
    if framing.is_identical:
        return CopyKind.IDENTICAL
    if framing.shows_more or framing.shows_less:
        return CopyKind.CROPPED
    if framing.turn != 1:
        return CopyKind.TURNED
    return CopyKind.EDITED if framing.is_edited else CopyKind.CONVERTED


def _adds_nothing(item: Item, keeper: Item, framing: Framing) -> bool:
    """Whether the keeper is there, and is proved to hold all that this file shows, as sharply."""
    own_sound, kept_sound = (bool(each.facts and each.facts.has_sound) for each in (item, keeper))
    # A crop, a turn or a grade is somebody's work, even if the keeper has every pixel of it.
    is_held = not framing.loses_something and framing.turn == 1 and framing.scale <= _SAME_SCALE
    # Two different pictures can both match a thumbnail.
    is_held = is_held and framing.scale <= _SHARPER_THAN_A_LINK * framing.least_scale
    is_there = all(each.file.exists() and not each.offline for each in (item, keeper))
    # Two links to one file take the room of one, and deleting the wrong one loses both.
    is_apart = is_there and not item.file.samefile(keeper.file)
    return is_held and framing.is_proved and is_apart and kept_sound >= own_sound
