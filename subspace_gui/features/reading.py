"""Reading one file: a pure function from a path and a recipe to pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui import pulse
from subspace_gui.choices import FACES, SCENES
from subspace_gui.errors import UnreadableMedia
from subspace_gui.features.arrays import describe_rows, describer_for_rows
from subspace_gui.features.cascade import has_crop_shape
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import describer_named
from subspace_gui.features.face_describer import FaceDescriber
from subspace_gui.features.photo_faces import face_pieces, faces_in_photo
from subspace_gui.features.segments import Segmenter
from subspace_gui.features.tracks import Tracker
from subspace_gui.media.arrays import as_picture, read_dataset
from subspace_gui.media.files import MediaType, find_sidecars, media_type
from subspace_gui.media.keyframes import LONGEST_GAP
from subspace_gui.media.pictures import THUMBNAIL_SIDE, Photo, read_photo, shrink, thumbnail
from subspace_gui.media.sampling import dense_gap, sample, sample_evenly
from subspace_gui.media.video import Video
from subspace_gui.media.xmp import read_regions
from subspace_gui.records import Kind, Piece, Reading

BLANK = "It is blank, so there is nothing to recognise it by."
_LARGEST_LABELLED_CROP = 512


@dataclass(frozen=True)
class Recipe:
    """How to read a file for one index. A file is read again when its recipe changes."""

    index: str
    describer_name: str | None
    as_sets: bool = False
    labelled: bool = False
    sampling: str = "auto"

    @property
    def describer(self) -> Describer:
        return describer_named(self.index, self.describer_name)

    @property
    def expects_crops(self) -> bool:
        return self.index == FACES and (self.as_sets or self.labelled)

    def key(self, type_: MediaType | None) -> str:
        """Only what makes a difference to this type of file."""
        describer = self.describer.id
        flags = ["sets"] * self.as_sets + ["crops"] * self.expects_crops
        flags += [self.sampling] * (type_ == MediaType.VIDEO)
        return " ".join([describer.name, str(describer.version), *flags])


def working_side(describer: Describer, type_: MediaType) -> int:
    """How large pictures must be to serve the describer."""
    if not isinstance(describer, FaceDescriber):
        return THUMBNAIL_SIDE
    return describer.frame_side if type_ == MediaType.VIDEO else describer.photo_side


def read_file(
    path: Path, recipes: list[Recipe], threads: int = 1, named_boxes: Sequence[np.ndarray] = ()
) -> Reading:
    """One decode serves all `recipes`. A file that cannot be used comes back with its problem.

    `named_boxes` are where the user has named faces in a photo.
    """
    try:
        match media_type(path):
            case MediaType.VIDEO:
                return _read_video(path, recipes, threads)
            case MediaType.ARRAY:
                return _read_array(path, recipes)
            case _:
                return _read_picture(path, recipes, named_boxes)
    except UnreadableMedia as error:
        return Reading(problem=str(error))


def _read_video(path: Path, recipes: list[Recipe], threads: int) -> Reading:
    collectors = {
        recipe.describer.id: Tracker(recipe.describer)
        if isinstance(recipe.describer, FaceDescriber)
        else Segmenter(recipe.describer, whole_clip=recipe.as_sets)
        for recipe in recipes
    }
    side = max(working_side(recipe.describer, MediaType.VIDEO) for recipe in recipes)
    mode = recipes[0].sampling
    # A face cannot be followed from one keyframe to the next.
    if mode == "auto" and any(recipe.index == FACES for recipe in recipes):
        mode = "thorough"
    with Video(path, threads) as video:
        gap = dense_gap(video.declared_duration)
        is_short_set = gap < LONGEST_GAP and recipes[0].as_sets and mode != "quick"
        frames = (
            sample_evenly(video, side, gap) if is_short_set else sample(video, side, mode, threads)
        )
        for frame in frames:
            pulse.beat(min(frame.time / (video.declared_duration or np.inf), 1))
            for collector in collectors.values():
                collector.add(frame)
        duration = video.time + video.frame_interval
        pieces = {id_: collector.finish(duration) for id_, collector in collectors.items()}
        problem = video.damage() or _blank(Reading(pieces))
    return Reading(pieces, problem, video.width, video.height, duration)


def _read_picture(path: Path, recipes: list[Recipe], named_boxes: Sequence[np.ndarray]) -> Reading:
    photo = read_photo(path, max(working_side(r.describer, MediaType.PICTURE) for r in recipes))
    reading = Reading(width=photo.width, height=photo.height, taken_at=photo.taken_at)
    for recipe in recipes:
        if isinstance(describer := recipe.describer, FaceDescriber):
            try:
                regions = read_regions(photo.xmp, find_sidecars(path))
            except UnreadableMedia as error:
                regions, reading.problem = [], str(error)
            faces = faces_in_photo(path, photo, describer, may_be_crop=_may_be_crop(photo, recipe))
            pieces = face_pieces(photo, faces, describer, regions, named_boxes)
        else:
            small = shrink(photo.picture, THUMBNAIL_SIDE)
            vector = recipe.describer.describe(small)
            pieces = [Piece(Kind.PHOTO, vector[None], thumbnail(small))] if vector.any() else []
        for position, piece in enumerate(pieces):
            piece.prominent = position == 0
            if recipe.as_sets and piece.prominent:
                piece.kind = Kind.PICTURE_SET
            else:
                piece.axes = piece.vectors
        reading.pieces[recipe.describer.id] = pieces
    reading.problem = _blank(reading) or reading.problem
    return reading


def _may_be_crop(photo: Photo, recipe: Recipe) -> bool:
    """Holiday folders have names too, and their landscapes must not become faces."""
    is_small = max(photo.width, photo.height) <= _LARGEST_LABELLED_CROP
    return recipe.expects_crops and has_crop_shape(photo.picture) and (is_small or recipe.as_sets)


def _blank(reading: Reading) -> str | None:
    no_scenes = any(id_.index == SCENES and not found for id_, found in reading.pieces.items())
    return BLANK if no_scenes else None


def _read_array(path: Path, recipes: list[Recipe]) -> Reading:
    recipe = next((recipe for recipe in recipes if recipe.index == SCENES), None)
    if recipe is None:
        return Reading()
    dataset = read_dataset(path)
    rows = dataset.rows
    describer = describer_for_rows(rows, recipe.describer_name)
    vectors = describe_rows(rows, describer)
    usable = np.count_nonzero(vectors, axis=1) > 0
    pieces = [
        Piece(
            Kind.ROWS,
            vectors[members],
            thumbnail(as_picture(rows[members[0]])) if rows.ndim > 2 else None,
            axes=describer.set_axes(vectors[members]),
            row=int(members[0]),
            labels=labels,
        )
        for members, labels in dataset.items(usable)
    ]
    blank = np.flatnonzero(~usable)
    problem = f"{len(blank)} blank rows were left out, from row {blank[0]}." if len(blank) else None
    return Reading({describer.id: pieces}, problem)
