"""The second half of a search: which hits are the same footage, and which others are.

The hits and the index of keypoints propose files, and the matcher looks at them one by one.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from subspace_gui.core.boxes import overlap
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.isolation import isolated_stream
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import KEYPOINT
from subspace_gui.core.threads import one_blas_thread
from subspace_gui.indexes.queries import ClipQuery, ItemQuery, PictureQuery, Query
from subspace_gui.library import items, keypoints
from subspace_gui.library.database import Database
from subspace_gui.library.items import Filter, Item
from subspace_gui.library.keypoint_index import KeypointIndex
from subspace_gui.library.keypoints import Moment
from subspace_gui.matching.leads import fit_lead, vote
from subspace_gui.matching.locating import Lead
from subspace_gui.matching.match import Certainty, Match
from subspace_gui.matching.matcher import PHOTO_SIDE, key_stills, matches_in
from subspace_gui.matching.placement import POOR_FIT, footprint
from subspace_gui.matching.reels import Footage, Still
from subspace_gui.matching.sources import stored_footage
from subspace_gui.media.pictures import crop, shrink
from subspace_gui.search.results import Hit, Results
from subspace_gui.search.searcher import Searcher

STAGE = "Comparing pixels"
_UNSURE_BITS = 4
_FITTED_PIECES, _FITTED_HITS = 90, 12
# So many keypoints hardly ever agree by chance.
_CLEAR = 7.0
# By whether their leads are clear. Takes from one camera all have clear leads.
_FAILURES, _FAILURES_AFTER_A_MATCH = {False: 5, True: 16}, {False: 0, True: 3}
_MOST_SOURCES = 4
# How much of a file may be decoded, in frames of half a megapixel. Each file gets less.
_EFFORT, _LEAST_EFFORT = 3000, 400


@dataclass(frozen=True)
class Verdicts(Progress):
    """A step that brings the results as they now stand."""

    results: Results | None = None


@dataclass(eq=False)
class _Candidate:
    item: Item
    leads: list[Lead]
    """The best first."""
    moments: list[Moment]
    area: np.ndarray
    """The box in the query that its best lead is about."""

    @property
    def is_clear(self) -> bool:
        return self.leads[0].score >= _CLEAR


def prove(searcher: Searcher, results: Results) -> Task[Results]:
    db, query = searcher.db, results.asked.query
    if not results.can_be_proved or results.is_checked:
        return results
    yield Progress(STAGE)
    try:
        asked = _footage_of(query)
    except UnreadableMedia:
        if isinstance(query, ItemQuery):
            return results
        raise
    with db.snapshot(), one_blas_thread():
        searcher.keypoints.refresh(db)
        waiting = _candidates(db, searcher.keypoints, asked.stills, results)
    found: dict[int, list[Match]] = {}
    tried: list[_Candidate] = []
    while candidate := _next(waiting, tried, found, results.options.top):
        effort = max(_EFFORT / (1 + len(tried)), _LEAST_EFFORT)
        tried.append(candidate)
        yield Progress(STAGE)
        for matches in _matches(db, asked, candidate, effort):
            found[candidate.item.file_id] = matches
            yield Verdicts(
                STAGE,
                len(tried),
                len(tried),
                results=_judged(searcher, results, found, is_final=False),
            )
    return _judged(searcher, results, found, is_final=True)


def _footage_of(query: Query) -> Footage:
    if isinstance(query, PictureQuery):
        picture = crop(query.whole_picture(PHOTO_SIDE * (2 if query.box else 1)), query.box)
        return Footage(stills=(Still(shrink(picture, PHOTO_SIDE)),))
    if isinstance(query, ClipQuery):
        footage = Footage(query.path.absolute(), span=query.span or (0, math.inf), box=query.box)
    else:
        assert isinstance(query, ItemQuery)
        footage = Footage(query.item.file, span=(query.item.start or 0, query.item.end or math.inf))
    return replace(footage, stills=key_stills(footage))


def _candidates(
    db: Database, index: KeypointIndex, stills: tuple[Still, ...], results: Results
) -> list[_Candidate]:
    votes = vote(index, [still.query_keypoints for still in stills], _UNSURE_BITS)
    voted = list(zip(*(column.tolist() for column in votes[:3]), strict=True))
    if (only := results.options.only) != Filter():
        allowed = set(items.piece_ids(db, results.asked.index.name, only).tolist())
        voted = [each for each in voted if each[1] in allowed]
    hits = results.hits[:_FITTED_HITS]
    sides: dict[tuple[int, int], set[bool]] = defaultdict(set)
    for number, piece_id, is_mirrored in voted[: _FITTED_PIECES + results.options.top]:
        sides[number, piece_id].add(is_mirrored)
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

    candidates = []
    for own_leads in by_file.values():
        own_leads.sort(key=lambda each: -each[0].score)
        lead, moment, still = own_leads[0]
        for item in items.items_at(db, [moment.piece_id]):
            leads, own_moments, _ = map(list, zip(*own_leads, strict=True))
            candidates.append(_Candidate(item, leads, own_moments, _area(still, lead, item)))
    return candidates


def _as_keypoints(hit: Hit) -> float:
    """What a hit's place among the alike is worth. A smooth picture has few keypoints to agree."""
    return max(POOR_FIT * (1 + 1 / hit.rank) * (hit.rank <= 2), _CLEAR * (hit.similarity > 0.95))


def _area(still: Still, lead: Lead, item: Item) -> np.ndarray:
    if lead.placement is None or not item.facts:
        return np.array([0, 0, *still.extent])
    extent = np.divide(item.facts.size, max(item.facts.size))
    low, high = footprint(lead.placement, still.extent, extent)
    return np.append(low, high - low)


def _next(
    waiting: list[_Candidate], tried: list[_Candidate], found: dict[int, list[Match]], top: int
) -> _Candidate | None:
    """It gives up on the clear leads, and on the weak ones, when enough of each have failed."""
    sure = {id_ for id_, own in found.items() if own[0].is_sure}
    first = next((n for n, each in enumerate(tried) if each.item.file_id in sure), 0)
    failed = [each for each in tried if each.item.file_id not in sure]
    failures = Counter(each.is_clear for each in tried[first:] if each in failed)
    allowed = _FAILURES_AFTER_A_MATCH if sure else _FAILURES
    waiting[:] = [each for each in waiting if failures[each.is_clear] < allowed[each.is_clear]]
    if not waiting or len(sure) >= max(top, _MOST_SOURCES):
        return None

    def priority(candidate: _Candidate) -> float:
        """Many lookalikes of one part of the query must not keep the source of another waiting."""
        rivals = (
            sum(overlap(candidate.area, other.area) > 0.7 for other in (tried[0], *failed))
            if tried
            else 0
        )
        return float(candidate.leads[0].score / (1 + rivals))

    waiting.remove(best := max(waiting, key=priority))
    return best


def _matches(
    db: Database, asked: Footage, candidate: _Candidate, effort: float
) -> Iterator[list[Match]]:
    item = candidate.item
    # Another memory card's file may have the path of one that is offline.
    sources = [] if item.offline else [lambda: Footage(item.file)]
    for source in (*sources, lambda: stored_footage(db, set(candidate.moments), item.duration)):
        stream = isolated_stream(matches_in, asked, source(), candidate.leads, effort)
        with suppress(UnreadableMedia), closing(stream):
            yield from stream
            return


def _judged(
    searcher: Searcher, results: Results, found: dict[int, list[Match]], *, is_final: bool
) -> Results:
    """The same footage first, and then the hits that it does not stand for."""
    alike, same = list(results.hits), []
    ranked = [(match, file_id) for file_id, own in found.items() for match in own]
    with searcher.db.snapshot():
        for match, file_id in sorted(ranked, key=lambda each: each[0].merit, reverse=True):
            near = [hit for hit in alike if hit.item.file_id == file_id and _overlaps(hit, match)]
            alike = [hit for hit in alike if hit not in near]
            if hit := searcher.hit_at(results.asked, file_id, match.time):
                same.append(_with_match(hit, match, near))
    hits = same + [replace(hit, same=False) if is_final else hit for hit in alike]
    if results.options.ranking == "hamming":
        hits.sort(key=lambda hit: hit.hamming or 0)
    hits = [replace(hit, rank=n) for n, hit in enumerate(hits[: results.options.top], start=1)]
    return replace(results, hits=hits, is_checked=is_final, alike=results.hits)


def _overlaps(hit: Hit, match: Match) -> bool:
    return hit.start is None or (hit.start <= match.end and match.start < (hit.end or 0))


def _with_match(hit: Hit, match: Match, near: list[Hit]) -> Hit:
    """`near` are the alike hits that it takes the place of, the best first."""
    if near:
        merged = {id_ for each in near for id_ in (each.item.id, *each.merged)} - {hit.item.id}
        distances = [each.hamming for each in (hit, *near) if each.hamming is not None]
        similarity = max(each.similarity for each in (hit, *near))
        hit = replace(
            hit, merged=tuple(merged), hamming=min(distances, default=None), similarity=similarity
        )
    hit = replace(hit, match=match, same=match.is_sure or None)
    if hit.item.duration is None:
        return hit
    if match.certainty != Certainty.PROVED and not near:
        return replace(hit, start=min(hit.start or 0, match.start), time=match.time)
    # A library has vectors of more moments than it has pictures of.
    timed = match if match.certainty == Certainty.PROVED else near[0]
    return replace(hit, start=timed.start, end=timed.end, time=timed.time)
