"""Following faces through a video: one track, and so one subspace, per appearance."""

from dataclasses import dataclass, field

import numpy as np

from subspace_gui.features.describer import Describer
from subspace_gui.features.face_finder import Face, find_faces
from subspace_gui.features.scene_builtin import SceneBuiltin
from subspace_gui.features.segments import CutFinder
from subspace_gui.media.keyframes import LONGEST_GAP
from subspace_gui.media.pictures import THUMBNAIL_SIDE, shrink
from subspace_gui.media.video import Frame
from subspace_gui.records import Kind, Piece
from subspace_gui.subspace import fit_subspace

_LEAST_OVERLAP = 0.25
_LONGEST_ABSENCE = 1.1


@dataclass
class _Track:
    best: Face
    times: list[float] = field(default_factory=list)
    boxes: list[np.ndarray] = field(default_factory=list)
    vectors: list[np.ndarray] = field(default_factory=list)
    prominence: float = 0.0

    def extend(self, time: float, face: Face) -> None:
        self.times.append(time)
        self.boxes.append(face.box)
        self.vectors.append(face.vector)
        self.prominence += face.prominence
        self.best = max(self.best, face, key=lambda seen: seen.prominence)


class Tracker:
    """Takes frames in order. A face continues the track whose last box it overlaps most."""

    def __init__(self, describer: Describer) -> None:
        self._describer = describer
        self._scenes = SceneBuiltin()
        self._cuts = CutFinder(self._scenes)
        self._live: list[_Track] = []
        self._ended: list[tuple[float, Piece]] = []

    def add(self, frame: Frame) -> None:
        scene = self._scenes.describe(shrink(frame.picture, THUMBNAIL_SIDE))
        is_cut = self._cuts.is_cut_before(scene)
        waiting = []
        for track in self._live:
            if is_cut or frame.time - track.times[-1] > _LONGEST_ABSENCE:
                self._end(track, frame.time)
            else:
                waiting.append(track)
        self._live = list(waiting)
        for face in find_faces(frame.picture, self._describer, may_be_crop=False):
            overlaps = [_overlap(face.box, track.boxes[-1]) for track in waiting]
            if max(overlaps, default=0) >= _LEAST_OVERLAP:
                track = waiting.pop(int(np.argmax(overlaps)))
            else:
                self._live.append(track := _Track(face))
            track.extend(frame.time, face)

    def finish(self, end: float) -> list[Piece]:
        for track in self._live:
            self._end(track, end)
        if self._ended:
            max(self._ended, key=lambda ended: ended[0])[1].prominent = True
        return sorted((piece for _, piece in self._ended), key=lambda piece: piece.start or 0)

    def _end(self, track: _Track, latest: float) -> None:
        vectors = np.array(track.vectors)
        piece = Piece(
            Kind.TRACK,
            vectors,
            track.best.thumbnail(),
            axes=fit_subspace(vectors),
            times=np.array(track.times),
            start=track.times[0],
            end=min(latest, track.times[-1] + LONGEST_GAP),
            boxes=np.array(track.boxes),
            prominent=False,
        )
        self._ended.append((track.prominence, piece))


def _overlap(box_a: np.ndarray, box_b: np.ndarray) -> float:
    """Intersection over union."""
    low = np.maximum(box_a[:2], box_b[:2])
    high = np.minimum(box_a[:2] + box_a[2:], box_b[:2] + box_b[2:])
    shared = np.prod(np.maximum(high - low, 0))
    return float(shared / (np.prod(box_a[2:]) + np.prod(box_b[2:]) - shared))
