"""Following faces through a video: one track, and so one subspace, per appearance."""

from dataclasses import dataclass, field

import numpy as np

from subspace_gui.core.boxes import centre, prominence
from subspace_gui.core.records import Kind, Piece
from subspace_gui.core.subspace import fit_subspace
from subspace_gui.indexes.faces.describer import Face, FaceDescriber, find_faces
from subspace_gui.indexes.scenes.builtin import SceneBuiltin
from subspace_gui.indexes.scenes.segments import CutFinder
from subspace_gui.media.frames import LONGEST_GAP, Frame
from subspace_gui.media.pictures import THUMBNAIL_SIDE, shrink

_LONGEST_ABSENCE = 1.6
# A face is compared with this many of a track's last, since a hand may have covered one of them.
_RECENT = 4
# In sizes of the face.
_LONGEST_STEP = 1.5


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
        self.prominence += prominence(face.box)
        self.best = max(self.best, face, key=lambda seen: (seen.is_clear, prominence(seen.box)))

    def likeness(self, face: Face) -> float:
        return float(np.max(np.array(self.vectors[-_RECENT:]) @ face.vector))

    def distance(self, face: Face) -> float:
        last = self.boxes[-1]
        size = np.maximum(last[2:], face.box[2:])
        return float(np.linalg.norm((centre(face.box) - centre(last)) / size))


class Tracker:
    """Takes frames in order. A face continues the nearest track that looks like the same person."""

    def __init__(self, describer: FaceDescriber) -> None:
        self._describer = describer
        self._scenes = SceneBuiltin()
        self._cuts = CutFinder(self._scenes)
        self._live: list[_Track] = []
        self._ended: list[tuple[float, Piece]] = []

    def add(self, frame: Frame) -> None:
        scene = self._scenes.describe(shrink(frame.picture, THUMBNAIL_SIDE))
        is_cut = self._cuts.is_cut_before(scene)
        live, self._live = self._live, []
        for track in live:
            if is_cut or frame.time - track.times[-1] > _LONGEST_ABSENCE:
                self._end(track, frame.time)
            else:
                self._live.append(track)
        picture = shrink(frame.picture, self._describer.frame_side)
        faces = find_faces(picture, self._describer)
        continued = self._pair_up(faces)
        for position, face in enumerate(faces):
            if position not in continued:
                continued[position] = _Track(face)
                self._live.append(continued[position])
            continued[position].extend(frame.time, face)

    def _pair_up(self, faces: list[Face]) -> dict[int, _Track]:
        """The track that each face continues, by the face's position."""
        least = self._describer.track_cosine
        pairs = [
            (distance - 2 * (likeness - least) / (1 - least), position, number)
            for position, face in enumerate(faces)
            for number, track in enumerate(self._live)
            if (distance := track.distance(face)) <= _LONGEST_STEP
            and (likeness := track.likeness(face)) >= least
        ]
        numbers: dict[int, int] = {}
        for _, position, number in sorted(pairs):
            if position not in numbers and number not in numbers.values():
                numbers[position] = number
        return {position: self._live[number] for position, number in numbers.items()}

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
            is_clear=track.best.is_clear,
        )
        self._ended.append((track.prominence, piece))
