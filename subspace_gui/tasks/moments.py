"""The last stage of a search: the finalists' own frames give the moment, and a finer score."""

from dataclasses import replace

import numpy as np

from subspace_gui.choices import SCENES
from subspace_gui.features.probes import Probe
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.records import Kind
from subspace_gui.tasks.excerpts import locate_excerpt
from subspace_gui.tasks.hits import Hit

_FOOTAGE = (Kind.SEGMENT, Kind.CLIP)
_OF_ONE_FRAME = (Kind.PHOTO, Kind.FACE)


def locate(db: Database, space: Space, probe: Probe, finalists: list[Hit]) -> list[Hit]:
    done, footage, others = [], [], []
    for hit in finalists:
        if hit.item.kind in (*_OF_ONE_FRAME, Kind.ROWS):
            done.append(hit)
        elif hit.item.kind in _FOOTAGE and probe.times is not None and not probe.is_still:
            footage.append(hit)
        else:
            others.append(hit)
    if footage:
        done += locate_excerpt(db, space, probe, footage)
    if others:
        done += _at_best_frame(db, space, probe, others)
    return [replace(hit, similarity=min(1.0, hit.similarity)) for hit in done]


def _at_best_frame(db: Database, space: Space, probe: Probe, hits: list[Hit]) -> list[Hit]:
    ids = [hit.item.id for hit in hits]
    frames = vectors.load_frames(db, ids, space.describer.n_features)
    scores = np.square(frames.vectors @ probe.whole.T).sum(axis=1)
    starts = np.flatnonzero(np.diff(frames.item_ids, prepend=-1))
    best = starts + np.array([own.argmax() for own in np.split(scores, starts[1:])], int)
    located = []
    for hit, item, frame in zip(
        hits, items.load_items(db, ids, frames.piece_ids[best]), best, strict=True
    ):
        # A face is better judged by a person's whole set than by its one nearest picture.
        by_frame = probe.is_still and (space.describer.index == SCENES or item.kind == Kind.TRACK)
        similarity = float(scores[frame]) if by_frame else hit.similarity
        time = None if np.isnan(frames.times[frame]) else float(frames.times[frame])
        located.append(replace(hit, item=item, similarity=similarity, time=time))
    return located
