"""Choosing which files to compare, having workers compare them, and keeping the verdicts."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.rows import batches_by_cost
from subspace_gui.duplicates.links import Links
from subspace_gui.duplicates.pairs import Overlap, Pair, shared_by
from subspace_gui.indexes.scenes.keypoints import Keypoints
from subspace_gui.indexes.scenes.segments import LONGEST_SEGMENT
from subspace_gui.indexing.workers import Failure, run_in_workers
from subspace_gui.library import files, keypoints, verdicts
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.keypoint_index import KeypointIndex
from subspace_gui.library.keypoints import Moment
from subspace_gui.library.verdicts import Entry
from subspace_gui.matching.following import Landmarks
from subspace_gui.matching.leads import fit_lead, vote
from subspace_gui.matching.locating import Lead
from subspace_gui.matching.reels import Footage
from subspace_gui.matching.sources import stored_footage

STAGE = "Comparing pixels"
_PIECES_AT_ONCE, _PIECES_IN_A_VOTE = 10_000, 250
_VOTERS = 96
# Many of a keypoint's nearest are in the other segments of its own file.
_NEIGHBOURS = 64
_CANDIDATES_FOR_A_PIECE, _SEGMENTS_OF_A_FILE = 12, 6
_FEWEST_VOTES = 0.8
# How many keypoints must agree: a share of them, within limits for photos and for videos. Two
# copies of a video may have been sampled at different moments.
_AGREEING_SHARE, _AGREEING = 0.1, ((2.5, 9.0), (2.5, 4.0))
_MOST_FAILURES = 3

Candidates = dict[int, dict[int, list[Lead]]]
"""By file, and by the file that it may be a copy of."""


def examine(db: Database, index: KeypointIndex) -> Task[Links]:
    """Compare each file that is new since the last time. Cancelling keeps what was finished."""
    with db.transaction():
        verdicts.drop_provisional(db)
    with db.snapshot():
        links = Links(verdicts.entries(db, SCENES), verdicts.load(db))
        due = [each for each in links.entries.values() if not each.is_examined]
        if due:
            index.refresh(db)
    costs = np.array([1 + (entry.duration or 0) / 5 for entry in due])
    for batch in batches_by_cost(costs, _PIECES_AT_ONCE):
        own = [entry for entry in due[batch] if not links.has_earlier_twin(entry)]
        candidates = yield from _propose(db, index, links, own, batch.start, len(due))
        yield from _judge(db, links, candidates)
        with db.transaction():
            verdicts.mark_examined(db, own)
    return links


def _propose(
    db: Database, index: KeypointIndex, links: Links, due: list[Entry], done: int, total: int
) -> Task[Candidates]:
    candidates: Candidates = defaultdict(lambda: defaultdict(list))
    moments = [each for entry in due for each in keypoints.moments_in(db, entry.file_id, SCENES)]
    for begin in range(0, len(moments), _PIECES_IN_A_VOTE):
        yield Progress("Looking for lookalikes", done + len(due) * begin // len(moments), total)
        for own, other, lead in _leads(db, index, moments[begin : begin + _PIECES_IN_A_VOTE]):
            if other.file_id in links.entries:
                candidates[own.file_id][other.file_id].append(lead)
    # Files that were known for one picture when they were read may be too plain for keypoints.
    for entry in due:
        if (first := links.first_of_picture[entry.picture_id]) != entry.file_id:
            middle = (entry.duration or 0) / 2
            candidates[entry.file_id][first].append(
                Lead(middle, middle, middle, middle, None, math.inf)
            )
    return candidates


def _leads(
    db: Database, index: KeypointIndex, moments: list[Moment]
) -> Iterator[tuple[Moment, Moment, Lead]]:
    stored = keypoints.load(db, (each.piece_id for each in moments))
    moments = [each for each in moments if each.piece_id in stored]
    if not moments:
        return
    records = [stored[each.piece_id] for each in moments]
    voters = [Keypoints.of_records(own[:: len(own) // _VOTERS + 1]) for own in records]
    votes = vote(index, voters, unsure_bits=0, neighbours=_NEIGHBOURS)
    chosen = np.flatnonzero(votes.counts >= _FEWEST_VOTES)
    chosen = chosen[np.argsort(votes.pictures[chosen], kind="stable")]
    others = keypoints.moments(db, np.unique(votes.piece_ids[chosen]))
    rows = zip(*(column[chosen].tolist() for column in votes), strict=True)
    for number, own_rows in groupby(rows, key=lambda row: row[0]):
        own, best = moments[number], defaultdict[int, list[tuple[Moment, bool, float]]](list)
        for _, piece_id, is_mirrored, count in own_rows:
            other = others.get(piece_id)
            if not other or other.file_id == own.file_id or bool(other.end) != bool(own.end):
                continue
            if other.file_id in best or len(best) < _CANDIDATES_FOR_A_PIECE:
                # Under a fixed camera, several segments of one file fit about as well.
                rivals = best[other.file_id]
                if not rivals or (len(rivals) < _SEGMENTS_OF_A_FILE and count > rivals[0][2] / 2):
                    rivals.append((other, is_mirrored, count))
        chosen_pieces = list(chain(*best.values()))
        if not chosen_pieces:
            continue
        whole = Keypoints.of_records(records[number])
        theirs = keypoints.load(db, (each[0].piece_id for each in chosen_pieces))
        for other, is_mirrored, _ in chosen_pieces:
            if other.piece_id in theirs:
                lead = fit_lead(whole, own.pictured, other, theirs[other.piece_id], [is_mirrored])
                fewest = min(len(whole), len(theirs[other.piece_id])) / (2 if own.end else 1)
                if lead.score >= np.clip(_AGREEING_SHARE * fewest, *_AGREEING[bool(own.end)]):
                    yield own, other, lead


def _judge(db: Database, links: Links, candidates: Candidates) -> Task[None]:
    """In rounds, because each copy that is proved makes other comparisons needless."""
    queues = {
        file_id: sorted(own, key=lambda other: -max(lead.score for lead in own[other]))
        for file_id, own in candidates.items()
    }
    width = 1
    while chosen := _next_round(links, queues, width):
        pairs = [
            _pair(db, links, first, second, candidates[first][second]) for first, second in chosen
        ]
        sized = [(pair, sum(links.entries[id_].size for id_ in pair.file_ids)) for pair in pairs]
        done = 0
        with closing(run_in_workers(shared_by, sized)) as steps:
            for finished, _ in steps:
                with db.transaction():
                    for pair, found in finished:
                        _keep(db, links, pair, found)
                yield Progress(STAGE, done := done + len(finished), len(pairs))
        width *= 3


def _keep(db: Database, links: Links, pair: Pair, found: list[Overlap] | Failure) -> None:
    overlaps = [] if isinstance(found, Failure) else found
    is_provisional = isinstance(found, Failure) or not pair.is_readable
    links.add(*pair.file_ids, overlaps)
    first, second = (links.entries[file_id] for file_id in pair.file_ids)
    verdicts.add(db, first, second, overlaps, is_provisional)


def _next_round(links: Links, queues: dict[int, list[int]], width: int) -> list[tuple[int, int]]:
    pairs: dict[frozenset[int], tuple[int, int]] = {}
    for file_id, queue in queues.items():
        # A long video may share a part with many others.
        allowed = _MOST_FAILURES + int(links.entries[file_id].duration or 0) // 60
        queue[:] = [other for other in queue if not links.is_settled(file_id, other)]
        room = min(width, allowed - links.failures[file_id])
        for other in queue[: max(room, 0)]:
            pairs.setdefault(frozenset(map(links.family_of, (file_id, other))), (file_id, other))
    return list(pairs.values())


def _pair(db: Database, links: Links, first: int, second: int, leads: list[Lead]) -> Pair:
    sides = {file.id: _side(db, file) for file in files.with_ids(db, [first, second])}
    leads, gone = sorted(leads, key=lambda lead: -lead.score), _Side(Footage(), 1, [])
    own, theirs = sides.get(first, gone), sides.get(second, gone)
    if own.footage.path and not theirs.footage.path:
        # Stored pictures can be found among frames, but not frames among stored pictures.
        first, second, own, theirs = second, first, theirs, own
        leads = [lead.reversed(LONGEST_SEGMENT) for lead in leads]
    return Pair(
        (first, second),
        own.footage,
        theirs.footage,
        theirs.pixels / own.pixels,
        leads,
        Landmarks(own.landmarks, theirs.landmarks),
        links.entries[first].fingerprint == links.entries[second].fingerprint,
    )


class _Side(NamedTuple):
    footage: Footage
    pixels: int
    """Along its longer side."""
    landmarks: list[float]


def _side(db: Database, file: KnownFile) -> _Side:
    moments = keypoints.moments_in(db, file.id, SCENES)
    if file.offline or not os.path.exists(file.path):
        footage = stored_footage(db, moments, file.duration)
    else:
        footage = Footage(file.path, span=(0, file.duration or math.inf))
    return _Side(footage, max(file.width or 1, file.height or 1), [m.pictured for m in moments])
