"""Cutting a video's frames into segments: parts of one shot, a few seconds long."""

import numpy as np

from subspace_gui.features.describer import Describer
from subspace_gui.media.pictures import THUMBNAIL_SIDE, shrink, thumbnail
from subspace_gui.media.video import Frame
from subspace_gui.records import Kind, Piece
from subspace_gui.subspace import fit_subspace

LONGEST_SEGMENT = 8.0


class Segmenter:
    """Takes frames in order, and keeps the pictures of the unfinished segment only."""

    def __init__(self, describer: Describer, *, whole_clip: bool) -> None:
        self._describer = describer
        self._whole_clip = whole_clip
        self._pieces: list[Piece] = []
        self._frames: list[Frame] = []
        self._vectors: list[np.ndarray] = []
        self._shot = 0

    def add(self, frame: Frame) -> None:
        frame = Frame(frame.time, shrink(frame.picture, THUMBNAIL_SIDE))
        vector = self._describer.describe(frame.picture)
        if self._frames:
            is_cut = vector @ self._vectors[-1] < self._describer.cut_cosine
            if is_cut or frame.time - self._frames[0].time >= LONGEST_SEGMENT:
                self._close(frame.time)
                self._shot += int(is_cut)
        if vector.any():
            self._frames.append(frame)
            self._vectors.append(vector)

    def finish(self, end: float) -> list[Piece]:
        if self._frames:
            self._close(end)
        return self._pieces

    def _close(self, end: float) -> None:
        vectors = np.array(self._vectors)
        self._pieces.append(
            Piece(
                Kind.CLIP if self._whole_clip else Kind.SEGMENT,
                vectors,
                thumbnail(self._frames[len(vectors) // 2].picture),
                axes=None if self._whole_clip else fit_subspace(vectors),
                times=np.array([frame.time for frame in self._frames]),
                start=self._frames[0].time,
                end=end,
                shot=self._shot,
            )
        )
        self._frames, self._vectors = [], []
