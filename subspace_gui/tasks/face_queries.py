"""The faces in what the user points at."""

from dataclasses import replace

import numpy as np

from subspace_gui import boxes
from subspace_gui.choices import FACES
from subspace_gui.errors import UnreadableMedia
from subspace_gui.features.cascade import has_crop_shape
from subspace_gui.features.describers import face_describer_for
from subspace_gui.features.face_describer import Face, FaceDescriber
from subspace_gui.features.face_finder import find_faces
from subspace_gui.features.photo_faces import faces_in_photo
from subspace_gui.features.probes import Probe
from subspace_gui.features.reading import BLANK
from subspace_gui.features.tracks import Tracker
from subspace_gui.library import pieces, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.media.pictures import read_photo
from subspace_gui.tasks.subjects import Checkpoint, Subject

_NO_FACE = "No face was found in it."
# So that a long track does not drown the other faces that were picked.
_FRAMES_PER_PICK = 3
_SIDE_FOR_A_BOX = 4000


def face_boxes(db: Database, subject: Subject) -> list[tuple[float, ...]]:
    """Where the faces are in a picture or frame, most prominent first."""
    for space in spaces.filled_spaces(db, FACES):
        found = _faces_in_still(subject, face_describer_for(space.describer), may_be_crop=False)
        return [tuple(face.box.tolist()) for face in found]
    return []


def probe_faces(db: Database, subject: Subject, space: Space, checkpoint: Checkpoint) -> Probe:
    """A picture stands for its most prominent face, and a video for its most prominent track."""
    describer = face_describer_for(space.describer)
    found = [_look(db, face, space, checkpoint) for face in subject.faces or (subject,)]
    frames = [own for own, _ in found]
    if len(frames) > 1:
        frames = [own[:: -(-len(own) // _FRAMES_PER_PICK)] for own in frames]
    probe = Probe.of_vectors(describer, np.concatenate(frames))
    return replace(probe, portraits=tuple(portrait for _, portrait in found))


def _look(
    db: Database, subject: Subject, space: Space, checkpoint: Checkpoint
) -> tuple[np.ndarray, bytes]:
    """One person's vectors, and a thumbnail."""
    describer = face_describer_for(space.describer)
    if item := subject.item:
        ids = [item.id] * (item.space_id == space.id)
        if not len(stored := vectors.load_frames(db, ids, space.describer.n_features).vectors):
            raise UnreadableMedia("One of the faces has been removed, or read again.")
        return stored, pieces.thumbnail(db, item.piece_id) or b""
    if subject.is_excerpt:
        tracker = Tracker(describer)
        for frame in subject.frames(describer.frame_side, checkpoint):
            tracker.add(frame)
        for track in tracker.finish(np.inf):
            if track.prominent:
                return track.vectors, track.thumbnail or b""
        raise UnreadableMedia(_NO_FACE)
    if subject.is_set:
        faces = []
        for path, photo in subject.photos(describer.photo_side, checkpoint):
            may_be_crop = has_crop_shape(photo.picture)
            faces += faces_in_photo(path, photo, describer, may_be_crop=may_be_crop)[:1]
    elif subject.box:
        faces = _face_in_box(subject, describer)
    else:
        faces = _faces_in_still(subject, describer, may_be_crop=True)[:1]
    if not faces:
        raise UnreadableMedia(_NO_FACE if subject.is_set else BLANK)
    return np.array([describer.query_vector(face) for face in faces]), faces[0].thumbnail()


def _faces_in_still(subject: Subject, describer: FaceDescriber, may_be_crop: bool) -> list[Face]:
    if subject.picture is not None or subject.is_video:
        return find_faces(subject.still(describer.photo_side), describer, may_be_crop=may_be_crop)
    photo = read_photo(subject.paths[0], describer.photo_side)
    return faces_in_photo(subject.paths[0], photo, describer, may_be_crop=may_be_crop)


def _face_in_box(subject: Subject, describer: FaceDescriber) -> list[Face]:
    """The face that was clicked, or else the main one inside the box, or else the box itself."""
    box, faces = np.array(subject.box), _faces_in_still(subject, describer, may_be_crop=False)
    if (position := boxes.same_face(box, np.array([face.box for face in faces]))) is not None:
        return [faces[position]]
    picture = subject.still(_SIDE_FOR_A_BOX)
    inside = find_faces(subject.part_of(picture), describer)
    return inside[:1] or list(filter(None, [describer.face_in(picture, box)]))
