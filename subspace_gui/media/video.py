"""Decoding a video with OpenCV, frame by frame, with honest times."""

import ctypes
import io
import os
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.media import containers
from subspace_gui.media.files import check_readable
from subspace_gui.media.pictures import shrink

_USUAL_RATE = 25.0
# Decoding on is cheaper than seeking for about this long.
_SEEK_DISTANCE = 2.0
_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
_LONGEST_DAMAGE = 500
_opening = threading.Lock()


@dataclass(frozen=True)
class Frame:
    time: float
    picture: np.ndarray
    is_rough: bool = False
    """Decoded without some frames that it borrows from, so motion may be a little smeared."""


class Video:
    """An open video, positioned on its first frame."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        """`threads` is the number that decode; 0 means one for each core."""
        self.path = path
        self._threads = threads
        self.first_damage: float | None = None
        """When the first frame came that could not be read."""
        self._open()
        self.declared_duration = max(0, self._get(cv2.CAP_PROP_FRAME_COUNT)) * self.frame_interval
        """What the file claims; 0 if it claims nothing. It can be wrong."""
        numerator, denominator = self._get(cv2.CAP_PROP_SAR_NUM), self._get(cv2.CAP_PROP_SAR_DEN)
        self._pixel_aspect = numerator / denominator if numerator > 0 < denominator else 1.0
        self._quarter_turns = round(self._get(cv2.CAP_PROP_ORIENTATION_META) / 90) % 4
        width, height = self._get(cv2.CAP_PROP_FRAME_WIDTH), self._get(cv2.CAP_PROP_FRAME_HEIGHT)
        self.stored_size = round(width), round(height)
        shown = round(width * self._pixel_aspect), round(height)
        self.width, self.height = shown[::-1] if self._quarter_turns % 2 else shown
        self.codec = (int(self._get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
        self.has_cover_first = self._stream is not None

    def _open(self) -> None:
        # Seeking can open the file again, and by then it may have been renamed or unplugged.
        check_readable(self.path)
        self._stream = containers.open_without_cover(self.path)
        self._capture = open_capture(self._stream or self.path, threads=self._threads)
        # Turning the picture is much cheaper after it has been shrunk.
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        if grab(self._capture) is None:
            self.close()
            raise UnreadableMedia(
                containers.why_unplayable(self.path) or "It holds no video that can be decoded."
            )
        rate = self._get(cv2.CAP_PROP_FPS)
        self.frame_interval = 1 / (rate if 0 < rate <= 1000 else _USUAL_RATE)
        self.time = max(0.0, self._reported_time())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._capture.release()
        if self._stream:
            self._stream.close()

    def advance(self) -> bool:
        """Decode the next frame. False at the end."""
        if (failures := grab(self._capture)) is None:
            return False
        if failures and self.first_damage is None:
            self.first_damage = self.time
        reported = self._reported_time()
        # The last frames of AVI and MPEG-PS files report time 0.
        self.time = reported if reported > self.time else self.time + self.frame_interval
        return True

    def frame(self, max_side: int) -> Frame | None:
        """The current frame, upright and with square pixels. None if it cannot be converted."""
        converted, picture = self._capture.retrieve()
        return Frame(self.time, self.as_shown(picture, max_side)) if converted else None

    def as_shown(self, stored: np.ndarray, max_side: int) -> np.ndarray:
        small = shrink(stored, max_side, self._pixel_aspect)
        return np.ascontiguousarray(np.rot90(small, -self._quarter_turns))

    def seek(self, time: float) -> bool:
        """Go to the frame shown at `time`. False if the video ends before."""
        if not self.time - self.frame_interval / 2 <= time <= self.time + _SEEK_DISTANCE:
            self._jump_before(time)
        while self.time < time - self.frame_interval / 2:
            if not self.advance():
                return False
        return True

    def _jump_before(self, time: float) -> None:
        # OpenCV seeks by frame number, so it overshoots where the frame rate varies.
        for lead in (0, 1, 4, 16, 64):
            if time - lead <= 0:
                break
            self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (time - lead))
            if self._capture.grab() and 0 < self._reported_time() <= time + self.frame_interval:
                self.time = self._reported_time()
                return
        self.close()
        self._open()

    def duration(self) -> float:
        """What the file claims or, if it claims nothing, the time of its last packet."""
        if self.declared_duration:
            return self.declared_duration
        packets, last = open_capture(self.path, undecoded=True), 0.0
        while grab(packets) is not None:
            last = max(last, packets.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        packets.release()
        return last + self.frame_interval

    def damage(self) -> str | None:
        """After reading to the end: what was wrong with the file, if anything."""
        # Ending before the declared duration proves nothing: a healthy trimmed MP4 does too.
        if containers.is_cut_short(self.path):
            return f"It breaks off after {self.time:.0f} s. The rest of the file is missing."
        if self.first_damage is not None:
            return f"It is damaged near {self.first_damage:.0f} s. The rest was read."
        return None

    def _get(self, property_: int) -> float:
        return self._capture.get(property_)

    def _reported_time(self) -> float:
        return self._get(cv2.CAP_PROP_POS_MSEC) / 1000


def _set_variable(name: str, value: str) -> None:
    os.environ[name] = value
    if sys.platform == "win32":
        # OpenCV's FFmpeg is built on another C runtime, which has its own copy of the environment.
        ctypes.cdll.msvcrt._putenv(f"{name}={value}".encode())


_set_variable(_OPTIONS, "")
# Problems are reported once per file, by name, instead of as decoder chatter on standard error.
_set_variable("OPENCV_FFMPEG_LOGLEVEL", os.environ.get("OPENCV_FFMPEG_LOGLEVEL", "-8"))
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_capture(
    source: Path | io.BufferedIOBase,
    *,
    threads: int = 1,
    undecoded: bool = False,
    decoder: str = "",
    references_only: bool = False,
) -> cv2.VideoCapture:
    """A stream must be kept alive until the capture is released.

    `undecoded` gives packets instead of pictures. `decoder` names the one that FFmpeg is to use.
    `references_only` skips the frames that no other frame depends on.
    """
    options = [f"video_codec;{decoder}"] * bool(decoder) + ["avdiscard;nonref"] * references_only
    parameters = [cv2.CAP_PROP_N_THREADS, threads] + [cv2.CAP_PROP_FORMAT, -1] * undecoded
    # As bytes, so that names in any encoding work; absolute, so that none looks like a URL.
    opened: Any = os.fsencode(source.absolute()) if isinstance(source, Path) else source
    with _opening:
        _set_variable(_OPTIONS, "|".join(options))
        return cv2.VideoCapture(opened, cv2.CAP_FFMPEG, parameters)


def grab(capture: cv2.VideoCapture) -> int | None:
    """Go on to the next good frame. Returns how many bad ones came first, or None at the end.

    OpenCV reports a damaged packet just as it does the end, but can read on after it.
    """
    heartbeat()
    return next((failures for failures in range(_LONGEST_DAMAGE) if capture.grab()), None)
