"""The frames of a photo, a video or a file's stored pictures, decoded as they are asked for."""

import math
from bisect import bisect_right, insort
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from subspace_gui.core.boxes import Box
from subspace_gui.indexes.scenes.keypoints import Keypoints, find_keypoints
from subspace_gui.matching.placement import extent_of
from subspace_gui.media.frames import ROUNDING
from subspace_gui.media.opening import open_frames
from subspace_gui.media.photos import read_photo
from subspace_gui.media.pictures import crop, shrink

# A source that fills a third of a query this large is seen as closely as it was when indexed.
_KEYPOINT_SIDE, _KEYPOINT_COUNT = 800, 1200
_KEPT_BYTES = 120_000_000


@dataclass(eq=False)
class Still:
    """A frame or a photo, with what is worked out from it."""

    picture: np.ndarray
    time: float = 0.0
    until: float = math.inf
    """When the next frame is shown."""
    _greys: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def side(self) -> int:
        return max(self.picture.shape[:2])

    @cached_property
    def extent(self) -> np.ndarray:
        return extent_of(self.picture)

    @cached_property
    def keypoints(self) -> Keypoints:
        """At the scales that a library stores."""
        return find_keypoints(self.picture, _KEYPOINT_COUNT // 5)

    @cached_property
    def query_keypoints(self) -> Keypoints:
        """At finer scales too, since a source may be small in a query."""
        return find_keypoints(self.picture, _KEYPOINT_COUNT, _KEYPOINT_SIDE)

    def grey(self, side: float) -> np.ndarray:
        """Halved for as long as that leaves it at least `side` long."""
        halvings = max(0, int(math.log2(self.side / max(side, 8))))
        for step in range(len(self._greys), halvings + 1):
            if step:
                size = np.maximum(np.array(self._greys[step - 1].shape[::-1]) // 2, 1)
                # At exactly half, linear interpolation averages, and it also takes odd sizes.
                self._greys[step] = cv2.resize(self._greys[step - 1], tuple(size))
            else:
                self._greys[step] = cv2.cvtColor(self.picture, cv2.COLOR_BGR2GRAY)
        return self._greys[halvings]


@dataclass(frozen=True)
class Footage:
    """What a worker process needs to open a reel."""

    path: Path | None = None
    stills: tuple[Still, ...] = ()
    """Frames that are at hand. Without a path, they are all that there is."""
    stored: tuple[tuple[bytes, float, float], ...] = ()
    """Instead: the library's pictures of it, each with its time and the end of its segment."""
    span: tuple[float, float] = (0, math.inf)
    box: Box | None = None


class Reel:
    def __init__(self, footage: Footage, side: int, photo_side: int, threads: int = 0) -> None:
        self._footage, self._side = footage, side
        self._stills, self._ages = list(footage.stills), deque[Still]()
        for encoded, time, until in footage.stored:
            picture = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)
            self._stills += [] if picture is None else [Still(picture, time, until)]
        self._reader = open_frames(footage.path, threads) if footage.path else None
        if footage.path and not (self._reader or self._stills):
            self._stills = [Still(crop(read_photo(footage.path, photo_side).picture, footage.box))]
        self.start, self.end = footage.span
        self.interval, self.work = 0.0, 0.0
        """`work` counts what has been decoded, in frames of about half a megapixel."""
        if self._reader:
            self.start = max(self.start, self._reader.start)
            self.end = min(self.end, self._reader.duration())
            self.interval = self._reader.frame_interval

    @property
    def is_video(self) -> bool:
        """Whether it has every frame, and not just one or a few."""
        return self._reader is not None

    @property
    def is_stored(self) -> bool:
        return bool(self._footage.stored)

    def close(self) -> None:
        if self._reader:
            self._reader.close()

    def at(self, time: float) -> Still:
        """The frame that is shown then, or else the nearest."""
        if not (reader := self._reader):
            return min(self._stills, key=lambda still: abs(still.time - time))
        time = min(max(time, self.start), self.end - 2 * ROUNDING)
        if known := self._known(time):
            return known
        reader.seek(time)
        if (known := self._known(reader.time)) and known.time == reader.time:
            return known
        picture = reader.frame(self._side).picture
        if self._footage.box:
            picture = shrink(crop(picture, self._footage.box), self._side)
        self.work += 1 + reader.facts.width * reader.facts.height / 5e5
        insort(self._stills, still := Still(picture, reader.time, reader.next_time), key=_time)
        self._ages.append(still)
        if len(self._ages) * picture.nbytes > _KEPT_BYTES:
            self._stills.remove(self._ages.popleft())
        return still

    def between(self, start: float, end: float) -> list[Still]:
        """At least one."""
        if not self._reader:
            return [s for s in self._stills if start <= s.time <= end] or [
                self.at(start / 2 + end / 2)
            ]
        found = [self.at(start)]
        while found[-1].until <= min(end, self.end - 3 * ROUNDING):
            if (still := self.at(found[-1].until)).time <= found[-1].time:
                break
            found.append(still)
        return found

    def frame_number(self, time: float) -> int | None:
        return self._reader.frame_number(time) if self._reader else None

    def timecode(self, time: float) -> str | None:
        return self._reader.timecode(time) if self._reader else None

    def _known(self, time: float) -> Still | None:
        position = bisect_right(self._stills, time + ROUNDING, key=_time) - 1
        is_shown = position >= 0 and time + ROUNDING < self._stills[position].until
        return self._stills[position] if is_shown else None


def _time(still: Still) -> float:
    return still.time
