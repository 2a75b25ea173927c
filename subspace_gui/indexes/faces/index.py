"""The faces index: faces in photos, tracks in videos, and sets of one person's pictures."""

import os
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from subspace_gui.core import boxes
from subspace_gui.core.boxes import Box
from subspace_gui.core.choices import FACES
from subspace_gui.core.errors import SubspaceError, UnreadableMedia
from subspace_gui.core.progress import Checkpoint
from subspace_gui.core.records import Kind, Reading
from subspace_gui.core.wording import BLANK
from subspace_gui.indexes.describer import Describer, Description
from subspace_gui.indexes.faces.crops import LARGEST_CROP, Origin, framing_of, share_of_crops
from subspace_gui.indexes.faces.describer import (
    Face,
    FaceDescriber,
    face_describer_for,
    face_pieces,
    faces_in_photo,
    find_faces,
)
from subspace_gui.indexes.faces.model_card import CARD_FILE
from subspace_gui.indexes.faces.network import FolderNetwork
from subspace_gui.indexes.faces.owners import named_faces
from subspace_gui.indexes.faces.tracks import Tracker
from subspace_gui.indexes.index import Index, Recipe, describer_for, describer_named
from subspace_gui.indexes.queries import (
    ClipQuery,
    FacesQuery,
    ItemQuery,
    PictureQuery,
    Query,
    SetQuery,
)
from subspace_gui.indexes.registry import describer_names
from subspace_gui.library import forgotten, namings, pieces, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.spaces import Space
from subspace_gui.media.face_names import read_face_names
from subspace_gui.media.files import MediaType, content_type, find_sidecars, media_type
from subspace_gui.media.photos import read_photo, sample_photos
from subspace_gui.media.pictures import Photo, crop
from subspace_gui.media.regions import Canvas
from subspace_gui.models.networks import FOLDER_VARIABLE

_NO_FACE = "No face was found in it."
# So that a long track does not drown the other faces that were picked.
_FRAMES_PER_PICK = 3
_SIDE_FOR_A_BOX = 4000


class Faces(Index):
    name = FACES
    reads_sidecars = has_strangers = True

    def describer(self, name: str | None) -> Describer:
        if name and os.path.isabs(name):
            return FolderNetwork(Path(name))
        return super().describer(name)

    def checked_describer_name(self, name: str) -> str:
        if name in (known := describer_names(self.name)):
            return name
        if not os.path.isdir(name):
            raise SubspaceError(f"The face describer {name} is not {', '.join(known)} or a folder.")
        return str(Path(name).resolve())

    def fallback_describer(self, recipe: Recipe, paths: list[Path]) -> str | None:
        pictures = [path for path in paths if media_type(path) == MediaType.PICTURE]
        if (origin := _origin(recipe)) is Origin.UNSORTED or 2 * len(pictures) <= len(paths):
            return None
        return (
            "builtin"
            if share_of_crops(sample_photos(pictures, LARGEST_CROP), origin) > 0.5
            else None
        )

    def why_waiting(self, cause: str) -> str:
        return (
            f"Its faces are waiting for the face models, {cause}. Try again when online, name a "
            f"folder that holds them in {FOLDER_VARIABLE}, or go on with basic matching "
            "(--face-features builtin), which is poor outside cropped face sets."
        )

    def flags(self, recipe: Recipe) -> list[str]:
        return super().flags(recipe) + ([] if _origin(recipe) is Origin.UNSORTED else ["crops"])

    def sampling(self, mode: str) -> str:
        # A face cannot be followed from one keyframe to the next.
        return "thorough" if mode == "auto" else mode

    def collector(self, recipe: Recipe) -> Tracker:
        return Tracker(cast(FaceDescriber, recipe.describer))

    def read_photo(self, path: Path, photo: Photo, recipe: Recipe) -> Reading:
        describer = cast(FaceDescriber, recipe.describer)
        faces = faces_in_photo(path, photo, describer, _origin(recipe))
        detected = np.array([face.box for face in faces])
        canvas = Canvas(photo.width, photo.height, photo.orientation, detected)
        names = read_face_names(path, photo.xmp, find_sidecars(path), canvas)
        found = face_pieces(photo, faces, describer, names.regions, recipe.named_boxes)
        return Reading({describer.id: found}, " ".join(names.problems) or None)

    def store(self, db: Database, file: KnownFile, reading: Reading) -> None:
        kept = {
            describer: forgotten.remaining_faces(db, file, found)
            for describer, found in reading.pieces.items()
            if describer.index == self.name
        }
        super().store(db, file, Reading(kept))
        for found in kept.values():
            namings.set_xmp_names(db, file.id, found)
        namings.attach(db, file.id)

    def labels_to_learn(self, db: Database, space: Space) -> dict[int, list[int]]:
        named = named_faces(db, space)
        has_two_people = len({own[0] for own in named.values()}) > 1
        return named if has_two_people else super().labels_to_learn(db, space)

    def describe(
        self, db: Database, query: Query, space: Space, checkpoint: Checkpoint
    ) -> Description:
        """A picture stands for its most prominent face, and a video for its main track."""
        picks = query.faces if isinstance(query, FacesQuery) else (query,)
        frames, portraits = zip(
            *(_look(db, pick, space, checkpoint) for pick in picks), strict=True
        )
        if len(frames) > 1:
            frames = tuple(own[:: -(-len(own) // _FRAMES_PER_PICK)] for own in frames)
        description = Description.of_vectors(describer_for(space.describer), np.concatenate(frames))
        return replace(description, portraits=portraits)

    def is_scored_by_frame(self, kind: Kind) -> bool:
        # A face is better judged by a person's whole set than by its one nearest picture.
        return kind == Kind.TRACK


def _origin(recipe: Recipe) -> Origin:
    if recipe.as_sets:
        return Origin.SET
    return Origin.LABELLED if recipe.labelled else Origin.UNSORTED


def take_models_from(folder: Path) -> str:
    """Use a folder that the user picked. Returns the face describer that it provides."""
    is_own_network = (folder / CARD_FILE).is_file()
    name = str(folder.resolve()) if is_own_network else "sface"
    for model in describer_named(FACES, name).models:
        if not is_own_network:
            model.copy_from(folder)
        # The detector is often kept with a face network, or beside it.
        elif home := next(filter(model.find_in, (folder, folder.parent)), None):
            model.copy_from(home)
    return name


def face_boxes(db: Database, query: PictureQuery) -> list[Box]:
    """Where the faces are in a picture or frame, most prominent first."""
    for space in spaces.filled_spaces(db, FACES):
        found = _faces_in(query, face_describer_for(space.describer), Origin.UNSORTED)
        return [tuple(face.box.tolist()) for face in found]
    return []


def _look(
    db: Database, query: Query, space: Space, checkpoint: Checkpoint
) -> tuple[np.ndarray, bytes]:
    """One person's vectors, and a thumbnail."""
    describer, faces, if_none = face_describer_for(space.describer), [], _NO_FACE
    match query:
        case ItemQuery(item):
            ids = [item.id] if item.space_id == space.id else []
            if not len(stored := vectors.load_frames(db, ids, space.describer.n_features).vectors):
                raise UnreadableMedia("One of the faces has been removed, or read again.")
            return stored, pieces.thumbnail(db, item.piece_id) or b""
        case ClipQuery():
            tracker = Tracker(describer)
            for frame in query.frames(describer.frame_side, checkpoint):
                tracker.add(frame)
            for track in tracker.finish(np.inf):
                if track.prominent:
                    return track.vectors, track.thumbnail or b""
        case SetQuery():
            for path, photo in query.photos(describer.photo_side, checkpoint):
                faces += faces_in_photo(path, photo, describer, Origin.SET)[:1]
        case PictureQuery(box=None):
            faces, if_none = _faces_in(query, describer, Origin.QUERY)[:1], BLANK
        case PictureQuery():
            faces, if_none = _face_in_box(query, describer), BLANK
    if not faces:
        raise UnreadableMedia(if_none)
    return np.array([describer.query_vector(face) for face in faces]), faces[0].thumbnail()


def _faces_in(query: PictureQuery, describer: FaceDescriber, origin: Origin) -> list[Face]:
    path = query.source
    if isinstance(path, Path) and not query.time and content_type(path) != MediaType.VIDEO:
        return faces_in_photo(path, read_photo(path, describer.photo_side), describer, origin)
    picture = query.whole_picture(describer.photo_side)
    return find_faces(picture, describer, framing_of(picture, origin))


def _face_in_box(query: PictureQuery, describer: FaceDescriber) -> list[Face]:
    """The face that was clicked, or else the main one inside the box, or else the box itself."""
    box, faces = np.array(query.box), _faces_in(query, describer, Origin.UNSORTED)
    if (position := boxes.same_face(box, np.array([face.box for face in faces]))) is not None:
        return [faces[position]]
    picture = query.whole_picture(_SIDE_FOR_A_BOX)
    inside = find_faces(crop(picture, box), describer)
    return inside[:1] or list(filter(None, [describer.face_in(picture, box)]))
