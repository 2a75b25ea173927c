"""A query as one describer sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from subspace_gui.choices import FACES
from subspace_gui.errors import UnreadableMedia
from subspace_gui.features.describer import Describer
from subspace_gui.features.face_finder import find_faces
from subspace_gui.features.reading import BLANK
from subspace_gui.features.segments import Segmenter
from subspace_gui.features.tracks import Tracker
from subspace_gui.media.pictures import THUMBNAIL_SIDE, shrink
from subspace_gui.media.video import Frame
from subspace_gui.subspace import unit_rows


@dataclass(frozen=True)
class Probe:
    whole: np.ndarray
    """The axes of the query as one subspace."""
    vectors: np.ndarray
    """Its frames."""
    times: np.ndarray | None = None
    """Only for an excerpt of footage: seconds from its start."""
    duration: float = 0.0
    segments: tuple[np.ndarray, ...] = ()
    """An excerpt's segments' axes, which are compared with the library's segments."""

    @classmethod
    def of_vectors(cls, vectors: np.ndarray, describer: Describer) -> Self:
        vectors = unit_rows(vectors[vectors.any(axis=1)])
        if not len(vectors):
            raise UnreadableMedia(BLANK)
        return cls(describer.set_axes(vectors), vectors)

    @property
    def is_still(self) -> bool:
        return len(self.vectors) == 1


def probe_pictures(pictures: Iterable[np.ndarray], describer: Describer) -> Probe:
    """One picture or a set. For faces, each picture stands for its most prominent face."""
    vectors = []
    for picture in pictures:
        if describer.id.index == FACES:
            vectors += [
                face.vector for face in find_faces(picture, describer, may_be_crop=True)[:1]
            ]
        else:
            vectors.append(describer.describe(shrink(picture, THUMBNAIL_SIDE)))
    return Probe.of_vectors(np.reshape(vectors, (-1, describer.id.n_features)), describer)


def probe_video(frames: Iterable[Frame], start: float, describer: Describer) -> Probe:
    """An excerpt that begins at `start`. For faces, its most prominent track."""
    for_faces = describer.id.index == FACES
    collector = Tracker(describer) if for_faces else Segmenter(describer, whole_clip=False)
    end = start
    for frame in frames:
        collector.add(frame)
        end = frame.time
    pieces = [piece for piece in collector.finish(end) if piece.prominent]
    if not pieces:
        raise UnreadableMedia("No face was found in it." if for_faces else BLANK)
    vectors = np.concatenate([piece.vectors for piece in pieces])
    segments = tuple(piece.axes for piece in pieces if piece.axes is not None)
    if for_faces:
        return Probe(segments[0], vectors)
    times = np.concatenate([piece.times for piece in pieces if piece.times is not None])
    return Probe(describer.set_axes(vectors), vectors, times - start, end - start, segments)
