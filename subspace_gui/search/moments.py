"""The last stage of a search: the finalists' own frames give the moment, and a finer score.

Neighbouring segments then join into one hit, so that a long video does not flood the results.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from subspace_gui.core.records import Kind
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.indexes.describer import Description
from subspace_gui.indexes.index import index_named
from subspace_gui.indexes.scenes.segments import LONGEST_SEGMENT
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.library.vectors import Frames
from subspace_gui.matching.excerpts import align_excerpt
from subspace_gui.matching.layouts import copy_scores
from subspace_gui.search.results import Hit

# How many of the likeliest frames get the describer's slower test.
_TESTED_FRAMES = 600
# In seconds: how near a time must be to count as right, and the steps in which times are tried.
_NEAR_ENOUGH = 1.4
_TIME_STEP = 0.1
_WORTH_PLACING = 0.7
# A segment with a frame this like the best one shows the same picture.
_UNCHANGED_COSINE = 0.97
# Within a shot, a neighbour that scores this share of the best belongs to its range.
_NEARLY_AS_GOOD = 0.85
# Puts all files on one time axis, far enough apart not to touch.
_FILE_SPACING = 1e7
# Places that touch, and fit this nearly as well, are one stretch of unchanging picture.
_AS_GOOD = 0.005


def locate(db: Database, space: Space, description: Description, finalists: list[Hit]) -> list[Hit]:
    done, footage, others = [], [], []
    for hit in finalists:
        if hit.item.kind in (Kind.FACE, Kind.ROWS):
            done.append(hit)
        elif hit.item.kind in (Kind.SEGMENT, Kind.CLIP) and description.is_excerpt:
            footage.append(hit)
        else:
            others.append(hit)
    if footage:
        done += locate_excerpt(db, space, description, footage)
    if others:
        done += _at_best_frame(db, space, description, others)
    return [replace(hit, similarity=1.0) if hit.similarity > 1 else hit for hit in done]


def _at_best_frame(
    db: Database, space: Space, description: Description, hits: list[Hit]
) -> list[Hit]:
    ids = [hit.item.id for hit in hits]
    frames = vectors.load_frames(db, ids, space.describer.n_features)
    if description.is_excerpt:
        # A photo is an excerpt's source only if all of it shows that very picture. Squaring keeps
        # one that merely resembles the room around a filmed screen below the footage on it.
        likeness = [
            np.square(frames.vectors @ variant.vectors.T).mean(axis=1)
            for variant in description.variants
        ]
        by_variant = np.square(likeness).T
    else:
        lines = Subspaces(frames.vectors, np.ones(len(frames.vectors), int))
        by_variant = similarities(
            lines, Subspaces.of([variant.axes for variant in description.variants])
        )
    scores = by_variant.max(axis=1)
    if description.is_retouched and description.is_still:
        tested = np.argsort(-scores)[:_TESTED_FRAMES]
        as_copies = copy_scores(
            description.describer, description.pictures[0], frames.vectors[tested]
        )
        scores[tested] = np.maximum(scores[tested], as_copies)
    starts = frames.item_starts
    best = starts + np.array([own.argmax() for own in np.split(scores, starts[1:])], int)

    # A set or a clip is shown by the piece that matched.
    changed = [n for n, hit in enumerate(hits) if hit.item.piece_id != frames.piece_ids[best[n]]]
    reloaded = items.items_at(db, frames.piece_ids[best[changed]])
    shown = dict(zip(changed, reloaded, strict=True))
    located, index = [], index_named(space.describer.index)
    for position, (hit, frame) in enumerate(zip(hits, best, strict=True)):
        item = shown.get(position, hit.item)
        by_frame = description.is_still and index.is_scored_by_frame(item.kind)
        by_frame = by_frame or (description.is_excerpt and item.kind == Kind.PHOTO)
        similarity = float(scores[frame]) if by_frame else hit.similarity
        time = None if np.isnan(frames.times[frame]) else float(frames.times[frame])
        if item.kind == Kind.SEGMENT and description.is_still and similarity >= _WORTH_PLACING:
            own = frames.item_ids == item.id
            time = _likeliest_time(frames.times[own], scores[own], item.end or 0)
        variant = int(by_variant[frame].argmax())
        located.append(Hit(item, similarity, hit.start, hit.end, time, variant=variant))
    return _merge_neighbours(db, space, located, frames, best)


def _likeliest_time(times: np.ndarray, scores: np.ndarray, end: float) -> float:
    """The best frame's time, moved towards any other moments that match about as well.

    In a shot that hardly changes, noise picks the best frame, and the middle is the safer answer.
    """
    misfit = 1 - np.minimum(scores, 1)
    likelihood = np.exp((misfit.min() - misfit) / (0.5 * misfit.min() + 1e-4))
    moments = np.arange(times[0], max(end, times[-1] + 1e-3), _TIME_STEP)
    weights = likelihood[np.abs(moments[:, None] - times).argmin(axis=1)]
    choices = np.append(times[scores.argmax()], moments)
    covered = (np.abs(choices[:, None] - moments) <= _NEAR_ENOUGH) @ weights
    safe = choices[covered >= 0.97 * covered.max()]
    return float(safe[np.abs(safe - choices[0]).argmin()])


def _merge_neighbours(
    db: Database, space: Space, hits: list[Hit], frames: Frames, best_frames: np.ndarray
) -> list[Hit]:
    """Best first, each hit takes in the segments around it that show the same.

    `best_frames` holds the row of `frames` at which each hit matched.
    """
    unclaimed = {hit.item.id: hit for hit in hits}
    claimed: set[int] = set()
    merged = []
    for position in sorted(range(len(hits)), key=lambda n: -hits[n].similarity):
        hit = hits[position]
        if unclaimed.pop(hit.item.id, None) is None:
            continue
        claimed.add(hit.item.id)
        if hit.item.kind == Kind.SEGMENT:
            picture = frames.vectors[best_frames[position]]
            for backwards in (True, False):
                hit = _extend(db, space, hit, picture, backwards, unclaimed, claimed)
        merged.append(hit)
    return merged


def _extend(
    db: Database,
    space: Space,
    hit: Hit,
    picture: np.ndarray,
    backwards: bool,
    unclaimed: dict[int, Hit],
    claimed: set[int],
) -> Hit:
    start, end = hit.start or 0.0, hit.end or 0.0
    taken: list[int] = []
    edge, is_in_range, last_score = start if backwards else end, True, hit.similarity
    for segment in vectors.segments_beside(
        db, hit.item.piece_id, space.describer.n_features, backwards
    ):
        near, far = (segment.end, segment.start) if backwards else (segment.start, segment.end)
        if near != edge or segment.item_id in claimed:
            break
        rival = unclaimed.get(segment.item_id)
        score = rival.similarity if rival and segment.shot == hit.item.shot else None
        is_alike = score is not None and score >= _NEARLY_AS_GOOD * hit.similarity
        if is_in_range and (is_alike or (segment.vectors @ picture).max() >= _UNCHANGED_COSINE):
            start, end = min(start, far), max(end, far)
        elif score is not None and score <= last_score:
            # The rest of the shot, on the way down from this hit, is no find of its own.
            is_in_range = False
        else:
            break
        edge, last_score = far, last_score if score is None else score
        unclaimed.pop(segment.item_id, None)
        claimed.add(segment.item_id)
        taken.append(segment.item_id)
    return replace(hit, start=start, end=end, merged=(*hit.merged, *taken))


def locate_excerpt(
    db: Database, space: Space, description: Description, finalists: list[Hit]
) -> list[Hit]:
    """One hit for each place where the excerpt fits, spanning the excerpt's length."""
    nearby = items.neighbours(
        db, (h.item.id for h in finalists), description.duration + LONGEST_SEGMENT
    )
    file_ids, item_ids, ends = (np.array(column) for column in zip(*nearby, strict=True))
    frames = vectors.load_frames(db, item_ids, space.describer.n_features)
    firsts = frames.item_starts
    counts = np.diff(firsts, append=len(frames.times))
    origins = np.repeat(np.unique(file_ids, return_inverse=True)[1], counts) * _FILE_SPACING
    clock, covered_until = frames.times + origins, np.repeat(ends, counts) + origins

    fit, best_variants, leads = align_excerpt(description, frames.vectors, clock, covered_until)

    frames_of = dict(zip(item_ids.tolist(), zip(firsts, counts, strict=True), strict=True))
    placed = []
    for hit in finalists:
        first, count = frames_of[hit.item.id]
        vote = first + int(fit[first : first + count].argmax())
        variant, offset = int(best_variants[vote]), float(frames.times[vote] - leads[vote])
        time = max(0.0, offset)
        if hit.item.kind == Kind.CLIP:
            placed.append(replace(hit, time=max(time, hit.start or 0), variant=variant))
        else:
            end = min(offset + description.duration, hit.item.duration or np.inf)
            placed.append(Hit(hit.item, float(fit[vote]), time, end, time, variant=variant))
    return _merge_places(placed)


def _merge_places(hits: list[Hit]) -> list[Hit]:
    """Best first, each hit takes in those that overlap it, or that go on showing the same."""
    by_file: dict[int, list[Hit]] = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: -hit.similarity):
        by_file[hit.item.file_id].append(hit)
    kept = []
    for rest in by_file.values():
        while rest:
            best = rest.pop(0)
            while rival := next((other for other in rest if _joins(best, other)), None):
                rest.remove(rival)
                best = replace(best, merged=(*best.merged, rival.item.id))
                if _is_same_picture(best, rival):
                    start = min(best.start or 0, rival.start or 0, rival.item.start or 0)
                    end = max(best.end or 0, rival.end or 0, rival.item.end or 0)
                    best = replace(best, start=start, end=end)
            kept.append(best)
    return kept


def _joins(best: Hit, other: Hit) -> bool:
    reach = 2 * LONGEST_SEGMENT if _is_same_picture(best, other) else 0
    return (other.start or 0) < (best.end or 0) + reach and (best.start or 0) - reach < (
        other.end or 0
    )


def _is_same_picture(best: Hit, other: Hit) -> bool:
    is_elsewhere = abs((other.time or 0) - (best.time or 0)) > 1
    is_as_good = other.similarity >= best.similarity - _AS_GOOD
    return is_elsewhere and is_as_good and other.item.shot == best.item.shot
