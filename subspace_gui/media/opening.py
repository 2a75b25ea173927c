"""Opening any file that has frames, and getting those of a query from a worker process."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.isolation import isolated
from subspace_gui.core.records import Facts
from subspace_gui.media.files import MediaType, check_supported, content_type
from subspace_gui.media.frames import Frame, FrameReader, dense_gap, sample_evenly
from subspace_gui.media.photos import Pages, photo_facts, read_photo

_MOST_CLIP_FRAMES = 300


def open_frames(path: Path, threads: int = 0) -> FrameReader | None:
    """None for a single picture. `threads` is the number that decode; 0 means one for each core."""
    check_supported(path)
    if content_type(path) != MediaType.VIDEO:
        return Pages.open(path)
    # Imported here so that FFmpeg is loaded only by a process that decodes video.
    from subspace_gui.media.video import Video

    return Video(path, threads)


@isolated
def read_facts(path: Path) -> Facts:
    if (reader := open_frames(path)) is None:
        return photo_facts(path)
    with reader:
        return reader.facts


@isolated
def picture_at(path: Path, time: float, max_side: int) -> np.ndarray:
    """A photo, or the frame or page that is shown at `time`."""
    if (reader := open_frames(path)) is None:
        return read_photo(path, max_side).picture
    with reader:
        _go_to(reader, time)
        return reader.frame(max_side).picture


def clip_frames(path: Path, start: float, end: float, max_side: int) -> Iterator[Frame]:
    """Enough frames to search with."""
    if (reader := open_frames(path)) is None:
        raise UnreadableMedia("It is a single picture, so it has no span of time.")
    with reader:
        length = min(reader.duration(), end) - start
        _go_to(reader, start)
        gap = max(dense_gap(length), length / _MOST_CLIP_FRAMES)
        for frame in sample_evenly(reader, max_side, gap, start):
            if frame.time > end:
                return
            yield frame


def _go_to(reader: FrameReader, time: float) -> None:
    if not reader.seek(time):
        raise UnreadableMedia(f"It has no frame at {time:g} s.")
