"""What the user points at, and getting its pictures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from subspace_gui.errors import SubspaceError, UnreadableMedia
from subspace_gui.library.items import Item
from subspace_gui.media.files import MediaType, media_type, walk
from subspace_gui.media.pictures import Photo, crop, read_photo
from subspace_gui.media.sampling import dense_gap, sample_evenly
from subspace_gui.media.video import Frame, Video

Checkpoint = Callable[[], object]
"""Called between frames and pictures. It may raise, to give up on a long query."""

_MOST_EXCERPT_FRAMES = 300


@dataclass(frozen=True, eq=False)
class Subject:
    """What to search with: files, a picture in memory, an item of the library, or several faces."""

    paths: tuple[Path, ...] = ()
    """One picture, video, `.npy` or folder. Several pictures or folders make one set."""
    picture: np.ndarray | None = None
    item: Item | None = None
    span: tuple[float, float] | None = None
    """Only this part of a video, in seconds."""
    time: float | None = None
    """Only this frame of a video."""
    box: tuple[float, ...] | None = None
    """Only this part of a picture or frame: left, top, width and height, as fractions."""
    faces: tuple["Subject", ...] = ()
    """Faces that were picked one by one. Together they make one subspace."""

    def __post_init__(self) -> None:
        if self.span and not 0 <= self.span[0] < self.span[1]:
            raise SubspaceError(f"A span must start before it ends, unlike {self.span}.")
        if self.box and not (min(self.box) >= 0 and max(self.box) <= 1 and min(self.box[2:]) > 0):
            raise SubspaceError(f"A box is given as fractions from 0 to 1, not as {self.box}.")

    @property
    def is_set(self) -> bool:
        return len(self.paths) > 1 or any(path.is_dir() for path in self.paths)

    @property
    def is_array(self) -> bool:
        return not self.is_set and any(path.suffix.lower() == ".npy" for path in self.paths)

    @property
    def is_video(self) -> bool:
        return not self.is_set and any(media_type(path) == MediaType.VIDEO for path in self.paths)

    @property
    def is_excerpt(self) -> bool:
        return self.is_video and self.time is None

    def part_of(self, picture: np.ndarray) -> np.ndarray:
        return crop(picture, np.array(self.box)) if self.box else picture

    def still(self, side: int) -> np.ndarray:
        """Its one picture or frame, whole."""
        if self.picture is not None:
            return self.picture
        if not self.is_video:
            return read_photo(self.paths[0], side).picture
        with self._video_at(self.time or 0, side) as (_, frame):
            return frame.picture

    def frames(self, side: int, checkpoint: Checkpoint) -> Iterator[Frame]:
        """An excerpt's, cut to its box."""
        start, end = self.span or (0, np.inf)
        with self._video_at(start, side) as (video, _):
            length = min(video.duration(), end) - start
            gap = max(dense_gap(length), length / _MOST_EXCERPT_FRAMES)
            frames = sample_evenly(video, side, gap)
            for frame in takewhile(lambda frame: not checkpoint() and frame.time <= end, frames):
                yield Frame(frame.time, self.part_of(frame.picture))

    def photos(self, side: int, checkpoint: Checkpoint) -> Iterator[tuple[Path, Photo]]:
        """A set's."""
        count = 0
        for path in (top / file.relative for top in self.paths for file in walk(top)):
            checkpoint()
            if media_type(path) == MediaType.PICTURE:
                # The rest of the set still says what it shows.
                with suppress(UnreadableMedia):
                    photo = read_photo(path, side)
                    count += 1
                    yield path, photo
        if not count:
            raise UnreadableMedia(
                "A folder or several files make a set of pictures, but there is none."
            )

    @contextmanager
    def _video_at(self, time: float, side: int) -> Iterator[tuple[Video, Frame]]:
        with Video(self.paths[0]) as video:
            if not video.seek(time) or not (frame := video.frame(side)):
                raise UnreadableMedia(f"It has no frame at {time:g} s.")
            yield video, frame
