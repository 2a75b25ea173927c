"""Decoding for a preview, on a thread of its own, with the decoder that indexed the file."""

import logging
import math
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QImage

from subspace_gui.errors import UnreadableMedia
from subspace_gui.media.files import MediaType, media_type, walk
from subspace_gui.media.pictures import read_photo
from subspace_gui.media.video import Video
from subspace_gui.ui.images import to_image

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
        self._waiting: Shown | None = None
        self._video: Video | None = None
        self._is_closed = False
        self._changed = threading.Condition()
        self._frame_waiting.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._run, name="subspace-playback", daemon=True)
        self._thread.start()

    def cue(self, cue: Cue | None) -> None:
        with self._changed:
            self._cue = cue
            self._changed.notify()

    def close(self) -> None:
        self._is_closed = True
        self.cue(None)
        self._thread.join()

    def _deliver(self) -> None:
        with self._changed:
            shown, self._waiting = self._waiting, None
        if shown and shown.cue is self._cue:
            self.shown.emit(shown)

    def _send(self, shown: Shown) -> None:
        with self._changed:
            self._waiting = shown
        self._frame_waiting.emit()

    def _is_replaced(self, cue: Cue | None, within: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._cue is not cue or self._is_closed, within)

    def _run(self) -> None:
        cue = None
        while self._is_replaced(cue, None) and not self._is_closed:
            if (cue := self._cue) is None:
                continue
            try:
                if media_type(cue.path) == MediaType.VIDEO:
                    self._play(cue)
                else:
                    self._show_picture(cue)
            except UnreadableMedia as error:
                self._close_video()
                self._send(Shown(cue, cue.path, problem=str(error)))
            except Exception as error:
                self._send(Shown(cue, cue.path, problem=repr(error)))
                logging.getLogger(__name__).exception("Playback met a bug")
        self._close_video()

    def _show_picture(self, cue: Cue) -> None:
        self._close_video()
        inside = (cue.path / file.relative for file in walk(cue.path))
        path = next((path for path in inside if media_type(path) == MediaType.PICTURE), cue.path)
        self._send(Shown(cue, path, to_image(read_photo(path, cue.side).picture)))

    def _play(self, cue: Cue) -> None:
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
            if not goes_on or self._is_replaced(
                cue, max(0, origin + video.time - time.monotonic())
            ):
                return

    def _close_video(self) -> None:
        if self._video:
            self._video.close()
            self._video = None
