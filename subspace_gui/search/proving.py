"""The second half of a search: which hits are the same footage, and which others are."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.isolation import isolated_stream
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.threads import one_blas_thread
from subspace_gui.indexes.queries import ClipQuery, ItemQuery, PictureQuery, Query
from subspace_gui.library.database import Database
from subspace_gui.matching.match import Certainty, Match
from subspace_gui.matching.matcher import PHOTO_SIDE, key_stills, matches_in
from subspace_gui.matching.reels import Footage, Still
from subspace_gui.matching.sources import stored_footage
from subspace_gui.media.pictures import crop, shrink
from subspace_gui.search.results import Hit, Results
from subspace_gui.search.searcher import Searcher
from subspace_gui.search.suspects import Suspect, find_suspects, next_suspect

STAGE = "Comparing pixels"
# How much of a file may be decoded, in frames of half a megapixel. Each file gets less.
_EFFORT, _LEAST_EFFORT = 3000, 400


@dataclass(frozen=True)
class Verdicts(Progress):
    """A step that brings the results as they now stand."""

    results: Results | None = None


def prove(searcher: Searcher, results: Results) -> Task[Results]:
    db, query = searcher.db, results.asked.query
    if not results.can_be_proved or results.is_checked:
        return results
    yield Progress(STAGE)
    try:
        asked = _footage_of(query)
    except UnreadableMedia:
        # An item can be searched with although its file has gone.
        if isinstance(query, ItemQuery):
            return replace(results, is_checked=True)
        raise
    with db.snapshot(), one_blas_thread():
        searcher.keypoints.refresh(db)
        waiting = find_suspects(db, searcher.keypoints, asked.stills, results)
    found: dict[int, list[Match]] = {}
    tried: list[Suspect] = []
    while suspect := next_suspect(waiting, tried, found, results.options.top):
        effort = max(_EFFORT / (1 + len(tried)), _LEAST_EFFORT)
        tried.append(suspect)
        yield Progress(STAGE)
        for matches in _matches(db, asked, suspect, effort):
            found[suspect.item.file_id] = matches
            so_far = _judged(searcher, results, found, is_final=False)
            yield Verdicts(STAGE, len(tried), len(tried), results=so_far)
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


def _matches(
    db: Database, asked: Footage, suspect: Suspect, effort: float
) -> Iterator[list[Match]]:
    item = suspect.item
    # Another memory card's file may have the path of one that is offline.
    sources = [] if item.offline else [lambda: Footage(item.file)]
    for source in (*sources, lambda: stored_footage(db, set(suspect.moments), item.duration)):
        stream = isolated_stream(matches_in, asked, source(), suspect.leads, effort)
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
