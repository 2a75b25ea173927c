"""Which keypoints a segment or a photo keeps."""

from collections.abc import Sequence

import cv2
import numpy as np

from subspace_gui.indexes.scenes.keypoints import find_keypoints
from subspace_gui.media.frames import Frame

_FOR_A_PHOTO = 160
# For a segment's middle frame, and for all its others for each second. An hour takes about 6 MB.
_FOR_THE_MIDDLE, _FOR_EACH_SECOND = 130, 18
_FEWEST_FOR_THE_OTHERS = 60
_SHORTEST_GAP = 0.7
# In grey levels, once noise has been averaged out.
_CHANGE = 5
_LEAST_CHANGED_SHARE = 0.004


def photo_keypoints(picture: np.ndarray) -> np.ndarray:
    return find_keypoints(picture, _FOR_A_PHOTO).records()


def segment_keypoints(frames: Sequence[Frame], start: float, end: float) -> np.ndarray:
    """Those of the middle frame, and of the others only where they show something else.

    So a fixed camera's background is stored once, and the rest goes to what tells moments apart.
    """
    middle = frames[len(frames) // 2]
    chosen, changes = [middle], []
    for frame in frames:
        if min(abs(frame.time - other.time) for other in chosen) >= _SHORTEST_GAP:
            nearest = min(chosen, key=lambda other: abs(frame.time - other.time))
            change = _changed(frame.picture, middle.picture) & _changed(
                frame.picture, nearest.picture
            )
            if change.mean() > _LEAST_CHANGED_SHARE:
                chosen.append(frame)
                changes.append(change)
    shared = max(_FOR_EACH_SECOND * (end - start), _FEWEST_FOR_THE_OTHERS)
    counts = [
        _FOR_THE_MIDDLE if changes else _FOR_A_PHOTO,
        *(shared / len(changes) for _ in changes),
    ]
    records = []
    for frame, count, where in zip(chosen, counts, [None, *changes], strict=True):
        moment = min(max((frame.time - start) / max(end - start, 1e-3), 0), 1)
        records.append(find_keypoints(frame.picture, int(count), where=where).records(moment))
    return np.concatenate(records)


def _changed(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A coarse mask."""
    small = (
        cv2.resize(cv2.blur(each[..., 1], (4, 4)), (64, 48), interpolation=cv2.INTER_LINEAR)
        for each in (picture, other)
    )
    return cv2.dilate((cv2.absdiff(*small) > _CHANGE).view(np.uint8), np.ones((3, 3))) > 0
