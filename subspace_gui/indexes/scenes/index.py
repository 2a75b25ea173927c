"""The scenes index: segments of video, photos, sets of pictures, and the rows of arrays."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import Checkpoint
from subspace_gui.core.records import DescriberId, Kind, Piece, Reading
from subspace_gui.core.wording import BLANK
from subspace_gui.indexes.describer import Describer, Description, Variant
from subspace_gui.indexes.index import Index, Recipe
from subspace_gui.indexes.queries import ClipQuery, PictureQuery, Query, SetQuery
from subspace_gui.indexes.scenes.arrays import GivenVectors, read_array
from subspace_gui.indexes.scenes.dinov2 import FirstDinov2
from subspace_gui.indexes.scenes.segment_keypoints import photo_keypoints
from subspace_gui.indexes.scenes.segments import LONGEST_SEGMENT, CutFinder, Segmenter, segment_axes
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.media.frames import Frame
from subspace_gui.media.pictures import THUMBNAIL_SIDE, Photo, crop, shrink, thumbnail

# A part of a picture needs more of the original's detail than the whole does.
_SIDE_FOR_A_PART = 2048
# A header can understate a video's length, so the frames are thinned out as they come.
_MOST_FRAMES = 600


class Scenes(Index):
    name = SCENES
    is_in_every_picture = True
    has_footage = True

    def describer_for(self, stored: DescriberId) -> Describer:
        if stored.name == GivenVectors.name:
            return GivenVectors(stored.n_features)
        return FirstDinov2() if stored == FirstDinov2.id else super().describer_for(stored)

    def collector(self, recipe: Recipe) -> Segmenter:
        return Segmenter(recipe.describer, whole_clip=recipe.as_sets)

    def read_photo(self, path: Path, photo: Photo, recipe: Recipe) -> Reading:
        vector = recipe.describer.describe(small := shrink(photo.picture, THUMBNAIL_SIDE))
        piece = Piece(Kind.PHOTO, vector[None], thumbnail(small), keypoints=photo_keypoints(small))
        return Reading({recipe.describer.id: [piece] if vector.any() else []})

    def read_array(self, path: Path, recipe: Recipe) -> Reading:
        return read_array(path, recipe.describer_name)

    def describe(
        self, db: Database, query: Query, space: Space, checkpoint: Checkpoint
    ) -> Description:
        describer = self.describer_for(space.describer)
        if isinstance(query, SetQuery):
            photos = query.photos(THUMBNAIL_SIDE, checkpoint)
            return describe_pictures((photo.picture for _, photo in photos), describer)
        if isinstance(query, ClipQuery):
            side = 2 * THUMBNAIL_SIDE if query.box else THUMBNAIL_SIDE
            return describe_clip(query.frames(side, checkpoint), describer)
        assert isinstance(query, PictureQuery)
        picture = query.whole_picture(_SIDE_FOR_A_PART if query.box else THUMBNAIL_SIDE)
        return describe_pictures([crop(picture, query.box)], describer)


def describe_pictures(pictures: Iterable[np.ndarray], describer: Describer) -> Description:
    """One picture or a set."""
    vectors = [_describe_small(describer, picture) for picture in pictures]
    description = Description.of_vectors(
        describer, np.reshape(vectors, (-1, describer.id.n_features))
    )
    if len(vectors) > 1:
        return description
    return Description(describer, _variants(describer, description.variants[0].vectors, None))


def describe_clip(frames: Iterable[Frame], describer: Describer) -> Description:
    """An excerpt."""
    kept: list[tuple[np.ndarray, float]] = []
    start, end, least_gap = np.inf, 0.0, 0.0
    for frame in frames:
        start, end = min(start, frame.time), frame.time
        if kept and frame.time - start - kept[-1][1] < least_gap:
            continue
        if (vector := _describe_small(describer, frame.picture)).any():
            kept.append((vector, frame.time - start))
        if len(kept) > _MOST_FRAMES:
            kept, least_gap = kept[::2], 2 * (end - start) / _MOST_FRAMES
    if not kept:
        raise UnreadableMedia(BLANK)
    vectors, times = map(np.array, zip(*kept, strict=True))
    return Description(describer, _variants(describer, vectors, times), times, end - start)


def _describe_small(describer: Describer, picture: np.ndarray) -> np.ndarray:
    return describer.describe(shrink(picture, THUMBNAIL_SIDE))


def _variants(
    describer: Describer, vectors: np.ndarray, times: np.ndarray | None
) -> tuple[Variant, ...]:
    """The frames as they are, and mirrored if that makes a difference."""
    runs = [] if times is None else _runs(describer, vectors, times)
    return tuple(
        Variant(describer.set_axes(side), side, tuple(segment_axes(side[run]) for run in runs))
        for side in (vectors, describer.mirrored(vectors))
        if side is not None
    )


def _runs(describer: Describer, vectors: np.ndarray, times: np.ndarray) -> list[slice]:
    cuts, starts = CutFinder(describer), [0]
    for position, vector in enumerate(vectors):
        if cuts.is_cut_before(vector) or times[position] - times[starts[-1]] >= LONGEST_SEGMENT:
            starts.append(position)
    return [slice(*edges) for edges in pairwise([*starts, len(vectors)])]
