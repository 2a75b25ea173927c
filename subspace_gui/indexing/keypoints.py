"""Giving keypoints to the pieces of a library that was made before there were any.

Their items, codes and marks stay as they are.
"""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import Progress, Task, heartbeat
from subspace_gui.core.records import KEYPOINT
from subspace_gui.indexes.scenes.segment_keypoints import photo_keypoints, segment_keypoints
from subspace_gui.indexing.workers import Failure, run_in_workers
from subspace_gui.library import files, keypoints, pieces
from subspace_gui.library.database import Database
from subspace_gui.library.keypoints import Moment
from subspace_gui.media.frames import ROUNDING, Frame
from subspace_gui.media.opening import open_frames
from subspace_gui.media.pictures import THUMBNAIL_SIDE

_FILES_AT_ONCE = 2000


@dataclass(frozen=True)
class _Job:
    moments: list[Moment]
    thumbnails: list[bytes | None]
    video: Path | None
    """If it can be read. A photo's thumbnail is as good as the photo."""
    is_stand_in: bool


def add_missing_keypoints(db: Database) -> Task[None]:
    """The caller must be the sole writer."""
    due, done = keypoints.due_files(db), 0
    for begin in range(0, len(due), _FILES_AT_ONCE):
        jobs = []
        for file in files.with_ids(db, due[begin : begin + _FILES_AT_ONCE]):
            moments = keypoints.moments_in(db, file.id, SCENES)
            images = [pieces.thumbnail(db, each.piece_id) for each in moments]
            is_video = any(each.end for each in moments)
            video = file.path if is_video and not file.offline else None
            job = _Job(moments, images, video, is_stand_in=is_video and bool(file.offline))
            jobs.append((job, file.size if video else 0))
        with closing(run_in_workers(_find, jobs)) as steps:
            for finished, _ in steps:
                with db.transaction():
                    for job, found in finished:
                        for moment in job.moments:
                            none = np.empty(0, KEYPOINT)
                            records = none if isinstance(found, Failure) else found[moment.piece_id]
                            keypoints.settle(
                                db, moment.piece_id, records, is_stand_in=job.is_stand_in
                            )
                done += len(finished)
                yield Progress("Adding keypoints", done, len(due))


def _find(job: _Job) -> dict[int, np.ndarray]:
    found = {}
    with suppress(UnreadableMedia):
        found = _from_video(job.video, job.moments) if job.video else {}
    for moment, image in zip(job.moments, job.thumbnails, strict=True):
        if moment.piece_id not in found:
            heartbeat()
            picture = cv2.imdecode(np.frombuffer(image or b"\0", np.uint8), cv2.IMREAD_COLOR)
            if picture is None:
                records = np.empty(0, KEYPOINT)
            elif moment.end:
                frames = [Frame(moment.pictured, picture)]
                records = segment_keypoints(frames, moment.start, moment.end)
            else:
                records = photo_keypoints(picture)
            found[moment.piece_id] = records
    return found


def _from_video(path: Path, moments: list[Moment]) -> dict[int, np.ndarray]:
    # Imported here because it loads FFmpeg.
    from subspace_gui.media.sampling import sample

    if (reader := open_frames(path, 1)) is None:
        return {}
    found = {}
    with reader:
        frames = sample(reader, THUMBNAIL_SIDE, "auto")
        frame = next(frames, None)
        for moment in moments:
            own = []
            while frame and frame.time < moment.end - ROUNDING:
                own += [frame] if frame.time >= moment.start - ROUNDING else []
                frame = next(frames, None)
            if own:
                found[moment.piece_id] = segment_keypoints(own, moment.start, moment.end)
    return found
