"""Leads for the matcher: keypoints vote for pieces, and the best pieces are fitted to the query."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from subspace_gui.indexes.scenes.keypoints import Keypoints
from subspace_gui.library.keypoint_index import LIST_BITS, KeypointIndex, lists_of
from subspace_gui.library.keypoints import Moment
from subspace_gui.matching.locating import Lead
from subspace_gui.matching.placement import fit_keypoints

# In bits, of 64.
_RADIUS, _USUAL_DISTANCE = 19, 12
# Keypoints of one picture agree on its turn and scale. These are in stored steps.
_ANGLE_BIN, _SIZE_BIN = 32, 24
# A segment's edges are known only to within its sampling.
_SLACK = 1.0


class Votes(NamedTuple):
    """An entry for each piece that one of the pictures voted for, the most votes first."""

    pictures: np.ndarray
    piece_ids: np.ndarray
    is_mirrored: np.ndarray
    counts: np.ndarray


def vote(
    index: KeypointIndex, pictures: Sequence[Keypoints], unsure_bits: int, neighbours: int = 24
) -> Votes:
    """Each keypoint also looks in the lists that flipping its `unsure_bits` leads to."""
    sides = [side for each in pictures for side in (each, each.mirrored())]
    owners = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
    vectors = np.concatenate([side.vectors for side in sides])
    frames = np.concatenate([side.frames for side in sides])
    records = Keypoints(np.zeros(len(frames), complex), frames, vectors).records()
    lists = lists_of(records["code"])[:, None]
    for bit in np.argsort(np.abs(vectors[:, :LIST_BITS]))[:, :unsure_bits].T:
        lists = np.hstack([lists, lists ^ (1 << LIST_BITS - 1 - bit)[:, None]])
    near = index.search(records["code"], lists, neighbours, _RADIUS)

    weights = np.exp(-((near.distances / _USUAL_DISTANCE) ** 2))
    # A keypoint that matches in many places says less about each.
    weights /= np.sqrt(1 + np.bincount(near.asked, weights)[near.asked] / 2)
    turns = (near.angles - records["angle"][near.asked]) % 256
    growths = near.sizes - records["size"][near.asked] + 256
    pairs = near.piece_ids * len(sides) + owners[near.asked]
    # Each votes in four overlapping bins, so that no cluster is split by an edge.
    keys = [
        pairs << 8 | (turns + a) % 256 // _ANGLE_BIN << 5 | (growths + b) // _SIZE_BIN
        for a in (0, _ANGLE_BIN // 2)
        for b in (0, _SIZE_BIN // 2)
    ]
    distinct, pair_of = np.unique(pairs, return_inverse=True)
    counts = np.zeros(len(distinct))
    for each in keys:
        bins = np.unique(each, return_inverse=True)[1]
        np.maximum.at(counts, pair_of, np.bincount(bins, weights)[bins])
    order = np.argsort(-counts, kind="stable")
    piece_ids, side = np.divmod(distinct[order], len(sides))
    return Votes(side // 2, piece_ids, side % 2 > 0, counts[order])


def fit_lead(
    query: Keypoints, query_time: float, moment: Moment, records: np.ndarray, sides: Iterable[bool]
) -> Lead:
    """`records` are the piece's keypoints, and `sides` says whether to try it mirrored, or not."""
    stored = Keypoints.of_records(records)
    fits = filter(None, (fit_keypoints(query, stored, is_mirrored) for is_mirrored in sides))
    span = moment.start - _SLACK, moment.end + _SLACK / 2
    if not (fit := max(fits, key=lambda each: each.score, default=None)):
        return Lead(query_time, moment.pictured, *span)
    frames, frame_of, counts = np.unique(records["moment"], return_inverse=True, return_counts=True)
    # The first frame to be stored has the background too, which every moment matches.
    best = frames[(np.bincount(frame_of, fit.support) / (counts + 10)).argmax()]
    time = moment.start + (moment.end - moment.start) * int(best) / 255
    return Lead(query_time, time, *span, fit.placement, fit.score)
