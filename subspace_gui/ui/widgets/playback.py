"""Getting a preview's frames from a worker process at the right moments, on a thread of its own."""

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

from subspace_gui.api import Preview, View
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.isolation import Remote, cancelled_by

# While one frame is shown for longer than this, the position still moves on.
_LONGEST_TICK = 0.25
# The picture follows the sound's clock once they are this far apart.
_LONGEST_DRIFT = 0.015
# Backwards, a decoder that falls further behind than this plays slowly instead of leaping.
_LONGEST_LAG = 0.2
# How long the next file waits for the last one's worker. Starting another takes a while too.
_LONGEST_WAIT = 0.5


@dataclass(frozen=True, eq=False)
class Cue:
    path: Path
    side: int
    time: float = 0.0
    speed: float = 0.0
    """0 shows the one frame, and a negative speed plays backwards. Only 1 has sound."""
    until: float = math.inf
    steps: int = 0
    """Show the frame that is this many after the one at `time`."""


@dataclass(frozen=True)
class Shown:
    cue: Cue
    view: View | None = None
    image: QImage | None = None
    time: float = 0.0
    is_playing: bool = False
    problem: str = ""


class _Unwanted(Exception):
    """The file that a worker is busy with is no longer to be shown."""


class Playback(QObject):
    """Only the latest cue counts, and only its latest frame is delivered."""

    shown = Signal(object)
    _frame_waiting = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.volume = 0.0
        self._cue: Cue | None = None
        self._wanted_path: Path | None = None
        self._cued_at = 0.0
        self._open: tuple[Path, Remote[Preview]] | None = None
        self._waiting: deque[Shown] = deque(maxlen=1)
        self._replaced = threading.Event()
        self._executor = ThreadPoolExecutor(1, "subspace-playback")
        self._is_closed = False
        self._frame_waiting.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def cue(self, cue: Cue | None) -> None:
        self._replaced.set()
        self._cue, self._replaced = cue, threading.Event()
        if cue and not self._is_closed:
            if cue.path != self._wanted_path:
                self._wanted_path, self._cued_at = cue.path, time.monotonic()
            self._executor.submit(self._run, cue, self._replaced)

    def close(self) -> None:
        self._is_closed = True
        self.cue(None)
        self._executor.shutdown()
        self._close_file()

    def _deliver(self) -> None:
        if self._waiting and (shown := self._waiting.pop()).cue is self._cue:
            self.shown.emit(shown)

    def _send(self, shown: Shown) -> None:
        self._waiting.append(shown)
        self._frame_waiting.emit()

    def _run(self, cue: Cue, replaced: threading.Event) -> None:
        def give_up_if_unwanted() -> None:
            is_slow = time.monotonic() > self._cued_at + _LONGEST_WAIT
            if self._is_closed or (self._wanted_path != cue.path and is_slow):
                raise _Unwanted

        try:
            if replaced.is_set():
                return
            if self._open and self._open[0] != cue.path:
                self._close_file()
            with cancelled_by(give_up_if_unwanted):
                self._open = self._open or (cue.path, Remote(Preview, cue.path))
                self._play(self._open[1], cue, replaced)
        except Exception as error:
            self._close_file()
            self._send(Shown(cue, problem=str(error) or "It cannot be shown."))
            if not isinstance(error, SubspaceError | _Unwanted):
                logging.getLogger(__name__).exception("Playback met a bug")

    def _play(self, preview: Remote[Preview], cue: Cue, replaced: threading.Event) -> None:
        view = preview.call(Preview.view, cue.time, cue.side, cue.steps)
        position, speed = view.time if cue.steps else cue.time, cue.speed
        if not self._show(cue, view, position):
            return
        if speed == 1:
            preview.call(Preview.start_sound, position, self.volume)
        # The moment at which the file's time 0 would have been shown.
        origin = time.monotonic() - position / speed
        while True:
            now = (time.monotonic() - origin) * speed
            # A decoder that cannot keep up leaves frames out, so that the sound need not wait.
            if speed > 0:
                position = max(now, min(view.next_time, position + _LONGEST_TICK * speed))
            else:
                due = min(position, view.time) - 1 / (view.facts.frame_rate or 1)
                position = max(0, min(due, max(now, due + _LONGEST_LAG * speed)))
                origin = max(origin, time.monotonic() - position / speed - _LONGEST_LAG)
            view = preview.call(Preview.view, position, cue.side, 0, self.volume)
            heard = math.inf if view.sound_time is None else time.monotonic() - view.sound_time
            origin = heard if _LONGEST_DRIFT < abs(heard - origin) < math.inf else origin
            if replaced.wait(origin + position / speed - time.monotonic()):
                break
            if not self._show(cue, view, position):
                break
        preview.call(Preview.stop_sound)

    def _show(self, cue: Cue, view: View, position: float) -> bool:
        """Returns whether playing goes on."""
        if cue.speed < 0:
            goes_on = position > 0 and view.time <= position + _LONGEST_DRIFT
        else:
            is_over = view.next_time == math.inf and position + _LONGEST_TICK >= view.duration
            goes_on = cue.speed > 0 and position < cue.until and not is_over
        # Where a frame lasts long, as in a screen recording, the position is not drawn back to it.
        is_near = abs(position - view.time) < _LONGEST_TICK or position > view.duration
        shown_time = view.time if is_near else position
        self._send(Shown(cue, view, to_image(view.picture), shown_time, goes_on))
        return goes_on

    def _close_file(self) -> None:
        if self._open:
            (_, preview), self._open = self._open, None
            preview.close()


def to_image(picture: np.ndarray) -> QImage:
    picture = np.ascontiguousarray(picture)
    height, width = picture.shape[:2]
    borrowed = QImage(picture.data, width, height, 3 * width, QImage.Format.Format_BGR888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)
