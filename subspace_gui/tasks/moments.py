"""The last stage of a search: the finalists' own frames give the moment, and a finer score."""

from dataclasses import replace

import numpy as np

from subspace_gui.choices import SCENES
from subspace_gui.features.probes import Probe
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.records import Kind
from subspace_gui.subspace import Subspaces, similarities
from subspace_gui.tasks.excerpts import locate_excerpt
from subspace_gui.tasks.hits import Hit
from subspace_gui.tasks.ranges import merge_neighbours

# How many of the likeliest frames get the describer's slower test.
_TESTED_FRAMES = 600
# In seconds: how near a time must be to count as right, and the steps in which times are tried.
_NEAR_ENOUGH = 1.4
_TIME_STEP = 0.1
_WORTH_PLACING = 0.7


def locate(db: Database, space: Space, probe: Probe, finalists: list[Hit]) -> list[Hit]:
    done, footage, others = [], [], []
    for hit in finalists:
        if hit.item.kind in (Kind.FACE, Kind.ROWS):
            done.append(hit)
        elif hit.item.kind in (Kind.SEGMENT, Kind.CLIP) and probe.is_excerpt:
            footage.append(hit)
        else:
            others.append(hit)
    if footage:
        done += locate_excerpt(db, space, probe, footage)
    if others:
        done += _at_best_frame(db, space, probe, others)
    return [replace(hit, similarity=1.0) if hit.similarity > 1 else hit for hit in done]


def _at_best_frame(db: Database, space: Space, probe: Probe, hits: list[Hit]) -> list[Hit]:
    ids = [hit.item.id for hit in hits]
    frames = vectors.load_frames(db, ids, space.describer.n_features)
    if probe.is_excerpt:
        # A photo is an excerpt's source only if all of it shows that very picture. Squaring keeps
        # one that merely resembles the room around a filmed screen below the footage on it.
        likeness = [np.square(frames.vectors @ view.vectors.T).mean(axis=1) for view in probe.views]
        by_view = np.square(likeness).T
    else:
        lines = Subspaces(frames.vectors, np.ones(len(frames.vectors), int))
        by_view = similarities(lines, Subspaces.of([view.whole for view in probe.views]))
    scores = by_view.max(axis=1)
    if probe.is_retouched and probe.is_still:
        tested = np.argsort(-scores)[:_TESTED_FRAMES]
        as_copies = probe.describer.copy_scores(probe.pictures[0], frames.vectors[tested])
        scores[tested] = np.maximum(scores[tested], as_copies)
    starts = frames.item_starts
    best = starts + np.array([own.argmax() for own in np.split(scores, starts[1:])], int)

    # A set or a clip is shown by the piece that matched.
    changed = [n for n, hit in enumerate(hits) if hit.item.piece_id != frames.piece_ids[best[n]]]
    reloaded = items.items_at(db, frames.piece_ids[best[changed]])
    shown = dict(zip(changed, reloaded, strict=True))
    located = []
    for position, (hit, frame) in enumerate(zip(hits, best, strict=True)):
        item = shown.get(position, hit.item)
        # A face is better judged by a person's whole set than by its one nearest picture.
        by_frame = probe.is_still and (space.describer.index == SCENES or item.kind == Kind.TRACK)
        by_frame = by_frame or (probe.is_excerpt and item.kind == Kind.PHOTO)
        similarity = float(scores[frame]) if by_frame else hit.similarity
        time = None if np.isnan(frames.times[frame]) else float(frames.times[frame])
        if item.kind == Kind.SEGMENT and probe.is_still and similarity >= _WORTH_PLACING:
            own = frames.item_ids == item.id
            time = _likeliest_time(frames.times[own], scores[own], item.end or 0)
        view = int(by_view[frame].argmax())
        located.append(Hit(item, similarity, hit.start, hit.end, time, view=view))
    return merge_neighbours(db, space, located, frames, best)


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
