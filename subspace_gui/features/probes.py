"""A query as one describer sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from subspace_gui.errors import UnreadableMedia
from subspace_gui.features.describer import Describer, Retouch
from subspace_gui.features.reading import BLANK
from subspace_gui.features.segments import LONGEST_SEGMENT, CutFinder, segment_axes
from subspace_gui.media.pictures import THUMBNAIL_SIDE, shrink
from subspace_gui.media.video import Frame
from subspace_gui.subspace import unit_rows

QUERY_SIDE = 2 * THUMBNAIL_SIDE
"""A screen that fills a quarter of a query this large still has an indexed frame's detail."""

# A header can understate a video's length, so the frames are thinned out as they come.
_MOST_FRAMES = 600
# Enough of an excerpt's frames to tell which retouch suits it.
_TRIAL_FRAMES = 4


@dataclass(frozen=True)
class View:
    """The query as it is, or mirrored, or retouched."""

    whole: np.ndarray
    """Its axes as one subspace."""
    vectors: np.ndarray
    segments: tuple[np.ndarray, ...] = ()
    """An excerpt's segments' axes, which are compared with the library's segments."""
    retouch: Retouch | None = None


@dataclass(frozen=True)
class Probe:
    """An item's score is its best over the views."""

    describer: Describer
    views: tuple[View, ...]
    pictures: tuple[np.ndarray, ...] = ()
    """A still's or an excerpt's, to retouch."""
    times: np.ndarray | None = None
    """Only for an excerpt: seconds from its start."""
    duration: float = 0.0
    is_retouched: bool = False
    portraits: tuple[bytes, ...] = ()
    """Thumbnails of the faces that it was made from."""

    @classmethod
    def of_vectors(cls, describer: Describer, vectors: np.ndarray) -> Self:
        vectors = unit_rows(vectors[vectors.any(axis=1)])
        if not len(vectors):
            raise UnreadableMedia(BLANK)
        return cls(describer, (View(describer.set_axes(vectors), vectors),))

    @property
    def is_still(self) -> bool:
        return len(self.views[0].vectors) == 1

    @property
    def is_excerpt(self) -> bool:
        return self.times is not None and not self.is_still

    def with_every_retouch(self) -> "Probe":
        """To find out which retouch helps. Of an excerpt, it keeps only a few frames."""
        if not self.pictures:
            return self
        kept = np.unique(np.linspace(0, len(self.pictures) - 1, _TRIAL_FRAMES).astype(int))
        trial = replace(
            self,
            pictures=tuple(self.pictures[n] for n in kept),
            times=None if self.times is None else self.times[kept],
        )
        return trial.retouched([None, *self.describer.retouches(trial.pictures[len(kept) // 2])])

    def retouched(self, retouches: Sequence[Retouch | None]) -> "Probe":
        views: list[View] = []
        for retouch in retouches if self.pictures else ():
            pictures = map(retouch, self.pictures) if retouch else self.pictures
            vectors = np.array([_describe(self.describer, picture) for picture in pictures])
            if vectors.any(axis=1).all():
                views += _views(self.describer, vectors, self.times, retouch)
        return replace(self, views=tuple(views), is_retouched=True) if views else self


def probe_pictures(pictures: Iterable[np.ndarray], describer: Describer) -> Probe:
    """One picture or a set."""
    vectors = []
    for picture in pictures:
        vectors.append(_describe(describer, small := shrink(picture, QUERY_SIDE)))
    probe = Probe.of_vectors(describer, np.reshape(vectors, (-1, describer.id.n_features)))
    if len(vectors) > 1:
        return probe
    return Probe(describer, _views(describer, probe.views[0].vectors, None), (small,))


def probe_video(frames: Iterable[Frame], describer: Describer) -> Probe:
    """An excerpt."""
    kept: list[tuple[np.ndarray, np.ndarray, float]] = []
    start, end, least_gap = np.inf, 0.0, 0.0
    for frame in frames:
        start, end = min(start, frame.time), frame.time
        if kept and frame.time - start - kept[-1][2] < least_gap:
            continue
        if (vector := _describe(describer, frame.picture)).any():
            kept.append((frame.picture, vector, frame.time - start))
        if len(kept) > _MOST_FRAMES:
            kept, least_gap = kept[::2], 2 * (end - start) / _MOST_FRAMES
    if not kept:
        raise UnreadableMedia(BLANK)
    pictures, vectors, times = zip(*kept, strict=True)
    views = _views(describer, np.array(vectors), np.array(times))
    return Probe(describer, views, tuple(pictures), np.array(times), end - start)


def _describe(describer: Describer, picture: np.ndarray) -> np.ndarray:
    return describer.describe(shrink(picture, THUMBNAIL_SIDE))


def _views(
    describer: Describer,
    vectors: np.ndarray,
    times: np.ndarray | None,
    retouch: Retouch | None = None,
) -> tuple[View, ...]:
    """The frames as they are, and mirrored if that makes a difference."""
    runs = [] if times is None else _runs(describer, vectors, times)
    return tuple(
        View(
            describer.set_axes(side), side, tuple(segment_axes(side[run]) for run in runs), retouch
        )
        for side in (vectors, describer.mirrored(vectors))
        if side is not None
    )


def _runs(describer: Describer, vectors: np.ndarray, times: np.ndarray) -> list[slice]:
    cuts, starts = CutFinder(describer), [0]
    for position, vector in enumerate(vectors):
        if cuts.is_cut_before(vector) or times[position] - times[starts[-1]] >= LONGEST_SEGMENT:
            starts.append(position)
    return [slice(*edges) for edges in pairwise([*starts, len(vectors)])]
