"""Cutting a video's frames into segments: parts of one shot, a few seconds long."""

from collections import deque
from dataclasses import replace

import numpy as np

from subspace_gui.core.records import Kind, Piece
from subspace_gui.core.subspace import fit_subspace
from subspace_gui.indexes.describer import Describer
from subspace_gui.indexes.scenes.segment_keypoints import segment_keypoints
from subspace_gui.media.frames import Frame
from subspace_gui.media.pictures import THUMBNAIL_SIDE, compact_thumbnail, shrink

LONGEST_SEGMENT = 8.0

# A direction this weak holds about 2% of a segment's energy. Its frames are kept anyway.
_WEAKEST_DIRECTION = 0.15
# A frame this like the last one kept is not stored, unless that leaves a long gap.
_REPEAT_COSINE = 0.9995
_LONGEST_REPEAT = 2.0


def segment_axes(vectors: np.ndarray) -> np.ndarray:
    return fit_subspace(vectors, weakest=_WEAKEST_DIRECTION)


class CutFinder:
    """Takes a video's vectors in order.

    A cut is a large change, or a modest one in a shot that had been much steadier.
    """

    def __init__(self, describer: Describer) -> None:
        self._large = 1 - describer.cut_cosine
        self._last: np.ndarray | None = None
        self._recent_changes: deque[float] = deque(maxlen=3)

    def is_cut_before(self, vector: np.ndarray) -> bool:
        last, self._last = self._last, vector
        if last is None:
            return False
        change = 1 - float(vector @ last)
        usual = max(self._recent_changes, default=np.inf)
        if change > self._large or change > max(self._large / 4, 5 * usual):
            self._recent_changes.clear()
            return True
        self._recent_changes.append(change)
        return False


class Segmenter:
    """Takes frames in order, and keeps the pictures of the unfinished segment only."""

    def __init__(self, describer: Describer, *, whole_clip: bool) -> None:
        self._describer = describer
        self._whole_clip = whole_clip
        self._cuts = CutFinder(describer)
        self._pieces: list[Piece] = []
        self._frames: list[Frame] = []
        self._vectors: list[np.ndarray] = []
        self._shot = 0

    def add(self, frame: Frame) -> None:
        frame = replace(frame, picture=shrink(frame.picture, THUMBNAIL_SIDE))
        vector = self._describer.describe(frame.picture)
        is_cut = self._cuts.is_cut_before(vector)
        if self._frames and (is_cut or frame.time - self._frames[0].time >= LONGEST_SEGMENT):
            self._close(frame.time)
            self._shot += is_cut
        if vector.any() and not self._is_repeat(frame.time, vector):
            self._frames.append(frame)
            self._vectors.append(vector)

    def finish(self, end: float) -> list[Piece]:
        if self._frames:
            self._close(end)
        return self._pieces

    def _is_repeat(self, time: float, vector: np.ndarray) -> bool:
        if not self._frames or self._whole_clip or time - self._frames[-1].time > _LONGEST_REPEAT:
            return False
        return bool(vector @ self._vectors[-1] > _REPEAT_COSINE)

    def _close(self, end: float) -> None:
        vectors = np.array(self._vectors)
        self._pieces.append(
            Piece(
                Kind.CLIP if self._whole_clip else Kind.SEGMENT,
                vectors,
                compact_thumbnail(self._frames[len(self._frames) // 2].picture),
                axes=None if self._whole_clip else segment_axes(vectors),
                times=np.array([frame.time for frame in self._frames]),
                start=self._frames[0].time,
                end=end,
                shot=self._shot,
                keypoints=segment_keypoints(self._frames, self._frames[0].time, end),
            )
        )
        self._frames, self._vectors = [], []
