"""Decoding for a preview, on a thread of its own, with the decoder that indexed the file."""

import logging
import math
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QImage

from subspace_gui.api import MediaType, Video, media_type, read_photo, walk
from subspace_gui.core.errors import UnreadableMedia

# A decoder that falls further behind than this plays slowly instead of racing to catch up.
_LONGEST_LAG = 0.25


@dataclass(frozen=True, eq=False)
class Cue:
    path: Path
    side: int
    time: float = 0.0
    until: float | None = None
    """Play up to this time. None shows the one frame."""


@dataclass(frozen=True)
class Shown:
    cue: Cue
    path: Path
    """The cue's, or if that is a folder, its first picture."""
    image: QImage | None = None
    time: float = 0.0
    duration: float = 0.0
    is_playing: bool = False
    problem: str = ""


class Playback(QObject):
    """Only the latest cue counts, and only its latest frame is delivered."""

    shown = Signal(object)
    _frame_waiting = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._cue: Cue | None = None
        self._video: Video | None = None
        self._waiting: deque[Shown] = deque(maxlen=1)
        self._replaced = threading.Event()
        self._executor = ThreadPoolExecutor(1, "subspace-playback")
        self._is_closed = False
        self._frame_waiting.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def cue(self, cue: Cue | None) -> None:
        self._replaced.set()
        self._cue, self._replaced = cue, threading.Event()
        if cue and not self._is_closed:
            self._executor.submit(self._run, cue, self._replaced)

    def close(self) -> None:
        self._is_closed = True
        self.cue(None)
        self._executor.shutdown()
        self._close_video()

    def _deliver(self) -> None:
        if self._waiting and (shown := self._waiting.pop()).cue is self._cue:
            self.shown.emit(shown)

    def _send(self, shown: Shown) -> None:
        self._waiting.append(shown)
        self._frame_waiting.emit()

    def _run(self, cue: Cue, replaced: threading.Event) -> None:
        try:
            if replaced.is_set():
                return
            if media_type(cue.path) == MediaType.VIDEO:
                self._play(cue, replaced)
            else:
                self._show_picture(cue)
        except Exception as error:
            self._close_video()
            self._send(Shown(cue, cue.path, problem=str(error) or repr(error)))
            # A file can be renamed or unplugged at any moment while it plays.
            if not isinstance(error, UnreadableMedia | OSError):
                logging.getLogger(__name__).exception("Playback met a bug")

    def _show_picture(self, cue: Cue) -> None:
        self._close_video()
        inside = (cue.path / file.relative for file in walk(cue.path))
        path = next((path for path in inside if media_type(path) == MediaType.PICTURE), cue.path)
        self._send(Shown(cue, path, to_image(read_photo(path, cue.side).picture)))

    def _play(self, cue: Cue, replaced: threading.Event) -> None:
        if self._video is None or self._video.path != cue.path:
            self._close_video()
            self._video = Video(cue.path)
        video = self._video
        if not video.seek(cue.time):
            video.seek(video.time - video.frame_interval)
        origin = time.monotonic() - video.time
        while True:
            frame, now = video.frame(cue.side), video.time
            goes_on = now < (-math.inf if cue.until is None else cue.until) and video.advance()
            image = to_image(frame.picture) if frame else None
            self._send(Shown(cue, cue.path, image, now, video.declared_duration, goes_on))
            origin = max(origin, time.monotonic() - video.time - _LONGEST_LAG)
            if not goes_on or replaced.wait(origin + video.time - time.monotonic()):
                return

    def _close_video(self) -> None:
        if self._video:
            self._video.close()
            self._video = None


def to_image(picture: np.ndarray) -> QImage:
    picture = np.ascontiguousarray(picture)
    height, width = picture.shape[:2]
    borrowed = QImage(picture.data, width, height, 3 * width, QImage.Format.Format_BGR888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)
