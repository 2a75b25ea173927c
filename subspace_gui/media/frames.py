"""What anything with frames offers, be it a video or the pages of a scan, and walking through it.

Nothing here loads FFmpeg, which only worker processes need.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from subspace_gui.core.records import Facts
from subspace_gui.core.times import timecode_after
from subspace_gui.media.pictures import agreement

ROUNDING = 2e-3
"""In seconds. A time that was stored or printed may be this much before its frame's."""
LONGEST_GAP = 0.5
"""Between the frames of a thorough reading."""
_FAST_CHANGE = 0.9
_FRAMES_OF_A_SHORT_CLIP = 24


@dataclass(frozen=True)
class Frame:
    time: float
    picture: np.ndarray


class FrameReader(ABC):
    """A cursor. It is on no frame until the first `seek`."""

    facts: Facts
    frame_interval: float
    start = 0.0
    """When its first frame is shown. A video's sound may begin earlier."""
    time = 0.0
    next_time = math.inf
    """When the next frame is shown. Infinite on the last."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def seek(self, time: float) -> bool:
        """Go to the frame that a player shows at `time`. After the end: to the last, and False."""

    @abstractmethod
    def frame(self, max_side: int) -> Frame:
        """The current frame as a player shows it, shrunk to at most `max_side`."""

    @abstractmethod
    def frame_number(self, time: float) -> int:
        """Of the frame that is shown at `time`, counted from 0."""

    def timecode(self, time: float) -> str:
        """Counted from the file's own start timecode, or from zero if it has none."""
        rate = self.facts.frame_rate or 1 / self.frame_interval
        n_frames = round((time - self.start) * rate)
        return timecode_after(self.facts.timecode or "00:00:00:00", n_frames, rate)

    def advance(self) -> bool:
        """Go to the next frame. False on the last."""
        return self.next_time < math.inf and self.seek(self.next_time)

    def duration(self) -> float:
        return self.facts.duration or 0.0

    @property
    def end(self) -> float:
        """After reading to the end: when the last frame stops being shown."""
        return self.duration()

    def damage(self) -> str | None:
        """After reading to the end: what was wrong with the file, if anything."""
        return None


def dense_gap(duration: float) -> float:
    """A gap that gives even a two-second clip enough frames for a subspace of its motion."""
    return min(LONGEST_GAP, duration / _FRAMES_OF_A_SHORT_CLIP) if duration > 0 else LONGEST_GAP


def sample_evenly(
    reader: FrameReader, max_side: int, gap: float = LONGEST_GAP, since: float = 0.0
) -> Iterator[Frame]:
    """Decode everything from `since` on, and give frames at most `gap` seconds apart.

    They come more often while the picture changes fast, and include the last.
    """
    due, previous, has_frame = -math.inf, None, reader.seek(since)
    while has_frame:
        if reader.next_time > due + ROUNDING:
            frame = reader.frame(max_side)
            is_fast = previous and agreement(previous.picture, frame.picture) < _FAST_CHANGE
            due, previous = frame.time + (min(gap, LONGEST_GAP / 3) if is_fast else gap), frame
            yield frame
        has_frame = reader.advance()
