"""What the window's player asks of a file. It lives in a worker process, with the sound device."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from subspace_gui.core.records import Facts
from subspace_gui.media.files import MediaType, content_type, walk
from subspace_gui.media.frames import ROUNDING, Frame
from subspace_gui.media.opening import open_frames
from subspace_gui.media.photos import read_photo

if TYPE_CHECKING:
    from subspace_gui.media.sound import Sound

# Frames can be decoded only forwards, so going backwards keeps this many for the next steps.
_FRAMES_KEPT = 30


@dataclass(frozen=True)
class View:
    path: Path
    """The one that was asked for or, if that is a folder, its first picture."""
    picture: np.ndarray
    facts: Facts
    duration: float = 0.0
    """0 for a single picture."""
    time: float = 0.0
    """When its frame begins to be shown."""
    next_time: float = math.inf
    timecode: str | None = None
    sound_time: float | None = None
    """What is being heard at this moment."""


class Preview:
    def __init__(self, path: Path) -> None:
        inside = (path / file.relative for file in walk(path)) if path.is_dir() else ()
        self._path = next((p for p in inside if content_type(p) == MediaType.PICTURE), path)
        self._reader = open_frames(self._path)
        self._duration = self._reader.duration() if self._reader else 0.0
        self._kept: list[tuple[Frame, float]] = []
        """Each with the time of the frame after it."""
        self._side = 0
        self._sound: Sound | None = None

    def close(self) -> None:
        self.stop_sound()
        if self._reader:
            self._reader.close()

    def view(self, time: float, side: int, steps: int = 0, volume: float = 0.0) -> View:
        """The frame at `time`, or one that is `steps` frames after it, or before it."""
        if not (reader := self._reader):
            photo = read_photo(self._path, side)
            return View(self._path, photo.picture, photo.facts)
        frame, next_time = self._frame_at(time, side)
        for _ in range(abs(steps)):
            if steps < 0:
                frame, next_time = self._frame_at(frame.time - 2 * ROUNDING, side)
            elif next_time < math.inf:
                frame, next_time = self._frame_at(next_time, side)
        facts, sound_time = reader.facts, None
        timecode = reader.timecode(frame.time) if facts.timecode else None
        if self._sound:
            self._sound.volume, sound_time = volume, self._sound.time()
        shown = frame.time, next_time, timecode, sound_time
        return View(self._path, frame.picture, facts, self._duration, *shown)

    def _frame_at(self, time: float, side: int) -> tuple[Frame, float]:
        reader = self._reader
        assert reader
        for frame, next_time in self._kept:
            if frame.time <= time + ROUNDING < next_time and self._side == side:
                return frame, next_time
        behind = (self._kept[0][0].time if self._kept else -math.inf) - time
        span = _FRAMES_KEPT * reader.frame_interval
        reader.seek(time - span if 0 < behind < span / 4 else time)
        self._kept, self._side = [(reader.frame(side), reader.next_time)], side
        while reader.next_time <= time + ROUNDING and reader.advance():
            self._kept.append((reader.frame(side), reader.next_time))
        return self._kept[-1]

    def start_sound(self, time: float, volume: float) -> None:
        if self._reader and self._reader.facts.has_sound:
            # Imported here because it loads FFmpeg and the sound library.
            from subspace_gui.media.sound import Sound

            self._sound = Sound(self._path, time, volume)

    def stop_sound(self) -> None:
        if self._sound:
            self._sound.close()
            self._sound = None
