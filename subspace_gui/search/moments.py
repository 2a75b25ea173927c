"""The last stage of a search: the finalists' own frames give the moment, and a finer score.

Neighbouring segments then join into one hit, so that a long video does not flood the results.
"""

from dataclasses import replace

import numpy as np

from subspace_gui.core.records import Kind
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.indexes.describer import Description
from subspace_gui.indexes.index import index_named
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.library.vectors import Frames
from subspace_gui.search.results import Hit

# A segment with a frame this like the best one shows the same picture.
_UNCHANGED_COSINE = 0.97
# Within a shot, a neighbour that scores this share of the best belongs to its range.
_NEARLY_AS_GOOD = 0.85


def locate(db: Database, space: Space, description: Description, finalists: list[Hit]) -> list[Hit]:
    done = [hit for hit in finalists if hit.item.kind in (Kind.FACE, Kind.ROWS)]
    if others := [hit for hit in finalists if hit.item.kind not in (Kind.FACE, Kind.ROWS)]:
        done += _at_best_frame(db, space, description, others)
    return [replace(hit, similarity=1.0) if hit.similarity > 1 else hit for hit in done]


def _at_best_frame(
    db: Database, space: Space, description: Description, hits: list[Hit]
) -> list[Hit]:
    ids = [hit.item.id for hit in hits]
    frames = vectors.load_frames(db, ids, space.describer.n_features)
    lines = Subspaces(frames.vectors, np.ones(len(frames.vectors), int))
    whole = Subspaces.of([variant.axes for variant in description.variants])
    scores = similarities(lines, whole).max(axis=1)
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
        similarity = float(scores[frame]) if by_frame else hit.similarity
        time = None if np.isnan(frames.times[frame]) else float(frames.times[frame])
        located.append(Hit(item, similarity, hit.start, hit.end, time))
    leads = dict(zip(ids, _leads_into(description, frames.vectors[best]), strict=True))
    merged = _merge_neighbours(db, space, located, frames, best)
    return [_from_its_start(hit, leads[hit.item.id], description.duration) for hit in merged]


def _leads_into(description: Description, matched: np.ndarray) -> list[float]:
    """How many seconds into an excerpt it is most like each of these frames."""
    if description.times is None:
        return [0.0] * len(matched)
    likeness = np.max([variant.vectors @ matched.T for variant in description.variants], axis=0)
    return description.times[likeness.argmax(axis=0)].tolist()


def _from_its_start(hit: Hit, lead: float, duration: float) -> Hit:
    """An excerpt's hit is at the time when it would begin."""
    if not duration or hit.time is None or hit.start is None or hit.end is None:
        return hit
    time = max(0.0, hit.time - lead)
    end = min(time + duration, hit.item.duration or np.inf)
    return replace(hit, time=time, start=min(hit.start, time), end=max(hit.end, end))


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
