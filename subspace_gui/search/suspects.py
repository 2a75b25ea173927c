"""Which files are worth the matcher's time, and in which order.

The index of keypoints proposes some, and the alike hits propose others.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from subspace_gui.core.boxes import overlap
from subspace_gui.core.records import KEYPOINT
from subspace_gui.indexes.queries import ItemQuery
from subspace_gui.library import items, keypoints
from subspace_gui.library.database import Database
from subspace_gui.library.items import Filter, Item
from subspace_gui.library.keypoint_index import KeypointIndex
from subspace_gui.library.keypoints import Moment
from subspace_gui.matching.leads import fit_lead, vote
from subspace_gui.matching.locating import Lead
from subspace_gui.matching.match import Match
from subspace_gui.matching.placement import POOR_FIT, footprint
from subspace_gui.matching.reels import Still
from subspace_gui.search.results import Hit, Results

_UNSURE_BITS = 4
_VOTED_PIECES, _FITTED_PIECES, _FITTED_HITS = 1000, 60, 12
# Every segment of a fixed camera gets votes, and must not crowd out the query's other source.
_FITTED_IN_A_FILE = 24
# So many keypoints hardly ever agree by chance.
_CLEAR = 7.0
# By whether their leads are clear. Takes from one camera all have clear leads.
_FAILURES, _FAILURES_AFTER_A_MATCH = {False: 5, True: 16}, {False: 0, True: 3}
_MOST_SOURCES = 4


@dataclass(eq=False)
class Suspect:
    item: Item
    leads: list[Lead]
    """The best first."""
    moments: list[Moment]
    area: np.ndarray
    """The box in the query that its best lead is about."""

    @property
    def is_clear(self) -> bool:
        return self.leads[0].score >= _CLEAR


def find_suspects(
    db: Database, index: KeypointIndex, stills: tuple[Still, ...], results: Results
) -> list[Suspect]:
    sides = _voted(db, index, stills, results)
    hits = results.hits[:_FITTED_HITS]
    for hit in hits:
        sides[len(stills) // 2, hit.item.piece_id] = {False, True}
    moments = keypoints.moments(db, {piece_id for _, piece_id in sides})
    stored = keypoints.load(db, moments)

    by_file: dict[int, list[tuple[Lead, Moment, Still]]] = defaultdict(list)
    likeness = {hit.item.piece_id: _as_keypoints(hit) for hit in hits}
    for (number, piece_id), own in sides.items():
        if moment := moments.get(piece_id):
            still = stills[number]
            records = stored.get(piece_id, np.empty(0, KEYPOINT))
            lead = fit_lead(still.query_keypoints, still.time, moment, records, own)
            if lead.score < POOR_FIT:
                lead = replace(lead, placement=None, score=0)
            if score := max(lead.score, likeness.get(piece_id, 0)):
                by_file[moment.file_id].append((replace(lead, score=score), moment, still))
    if isinstance(query := results.asked.query, ItemQuery):
        by_file.pop(query.item.file_id, None)

    suspects = []
    for own_leads in by_file.values():
        own_leads.sort(key=lambda each: -each[0].score)
        lead, moment, still = own_leads[0]
        for item in items.items_at(db, [moment.piece_id]):
            leads, own_moments, _ = map(list, zip(*own_leads, strict=True))
            suspects.append(Suspect(item, leads, own_moments, _area(still, lead, item)))
    return suspects


def _voted(
    db: Database, index: KeypointIndex, stills: tuple[Still, ...], results: Results
) -> dict[tuple[int, int], set[bool]]:
    """By a still's position and a piece's id: whether to try it mirrored, or not, or both."""
    votes = vote(index, [still.query_keypoints for still in stills], _UNSURE_BITS)
    chosen = np.arange(len(votes.counts))
    if (only := results.options.only) != Filter():
        allowed = items.piece_ids(db, results.asked.index.name, only)
        chosen = chosen[np.isin(votes.piece_ids, allowed)]
    numbers, piece_ids, mirrored = (column[chosen[:_VOTED_PIECES]].tolist() for column in votes[:3])
    moments, in_file = keypoints.moments(db, set(piece_ids)), Counter[int]()
    sides: dict[tuple[int, int], set[bool]] = defaultdict(set)
    for number, piece_id, is_mirrored in zip(numbers, piece_ids, mirrored, strict=True):
        if len(sides) >= _FITTED_PIECES + 10 * len(stills):
            break
        if (moment := moments.get(piece_id)) and in_file[moment.file_id] < _FITTED_IN_A_FILE:
            in_file[moment.file_id] += 1
            sides[number, piece_id].add(is_mirrored)
    return sides


def _as_keypoints(hit: Hit) -> float:
    """What a hit's place among the alike is worth. A smooth picture has few keypoints to agree."""
    return max(POOR_FIT * (1 + 1 / hit.rank) * (hit.rank <= 2), _CLEAR * (hit.similarity > 0.95))


def _area(still: Still, lead: Lead, item: Item) -> np.ndarray:
    if lead.placement is None or not item.facts:
        return np.array([0, 0, *still.extent])
    extent = np.divide(item.facts.size, max(item.facts.size))
    low, high = footprint(lead.placement, still.extent, extent)
    return np.append(low, high - low)


def next_suspect(
    waiting: list[Suspect], tried: list[Suspect], found: dict[int, list[Match]], top: int
) -> Suspect | None:
    """It gives up on the clear leads, and on the weak ones, when enough of each have failed."""
    sure = {id_ for id_, own in found.items() if own[0].is_sure}
    first = next((n for n, each in enumerate(tried) if each.item.file_id in sure), 0)
    failed = [each for each in tried if each.item.file_id not in sure]
    failures = Counter(each.is_clear for each in tried[first:] if each in failed)
    allowed = _FAILURES_AFTER_A_MATCH if sure else _FAILURES
    waiting[:] = [each for each in waiting if failures[each.is_clear] < allowed[each.is_clear]]
    if not waiting or len(sure) >= max(top, _MOST_SOURCES):
        return None

    def priority(suspect: Suspect) -> float:
        """Many lookalikes of one part of the query must not keep the source of another waiting."""
        rivals = (
            sum(overlap(suspect.area, other.area) > 0.7 for other in (tried[0], *failed))
            if tried
            else 0
        )
        return float(suspect.leads[0].score / (1 + rivals))

    waiting.remove(best := max(waiting, key=priority))
    return best
