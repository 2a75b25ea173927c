"""Shows a picture or plays a video, and lets any part of it become a query."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6 import QtGui
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from subspace_gui import api
from subspace_gui.api import (
    ClipQuery,
    FacesQuery,
    Item,
    ItemQuery,
    MediaType,
    PictureQuery,
    Query,
    SetQuery,
    View,
)
from subspace_gui.core.boxes import Box
from subspace_gui.core.wording import timecode
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.controls import label
from subspace_gui.ui.widgets.layout import STRETCH, column, holder, row
from subspace_gui.ui.widgets.picture_view import PictureView
from subspace_gui.ui.widgets.playback import Cue, Playback, Shown, to_image
from subspace_gui.ui.widgets.theme import icon
from subspace_gui.ui.widgets.tile_models import Thumbnails
from subspace_gui.ui.widgets.timeline import Timeline
from subspace_gui.ui.widgets.volume import Volume

_FASTEST = 8


class Player(QWidget):
    search_wanted = Signal(object)
    """With a `Query`."""
    face_picked = Signal(object, bool)
    """With a `Query`, and whether it is to join the faces that were picked before."""
    stood_still = Signal(object)
    """With the `Query` for the picture or paused frame that is now shown."""

    def __init__(self, thumbnails: Thumbnails, *, picture_aspect: float | None = None) -> None:
        """With a `picture_aspect`, the picture's height follows its width."""
        super().__init__()
        self._thumbnails, self._picture_aspect = thumbnails, picture_aspect
        self._picture = np.empty(0)
        """What is shown if there is no file."""
        self._box: Box | None = None
        self._path: Path | None = None
        self._stand_in: int | None = None
        """The piece whose thumbnail is shown until, or unless, the file itself is."""
        self._box_time: float | None = None
        self._return_to: float | None = None
        self._has_frames = False
        """Whether the file is a video or has pages."""
        self._speed = 0.0
        self._steps_under_way = 0
        self._is_silenced = False
        self._playback = Playback(self)
        self._playback.shown.connect(self._show_frame)
        thumbnails.loaded.connect(self._show_stand_in)

        self.view, self.timeline, self._clock = PictureView(), Timeline(), label("", "muted")
        self.view.box_dragged.connect(self._search_box)
        self.view.face_picked.connect(
            lambda box, adds: self.face_picked.emit(replace(self._shown_picture(), box=box), adds)
        )
        self.timeline.scrubbed.connect(self.seek)
        self.toggle = action(self, "Play or pause", "play-fill", self._toggle, "Space")
        self.back = action(self, "Previous frame", "skip-back", lambda: self.step(-1), ",")
        self.forward = action(self, "Next frame", "skip-forward", lambda: self.step(1), ".")
        self.timeline.stepped.connect(self.step)
        self.volume = Volume(self)
        self.volume.changed.connect(self._apply_volume)
        self.keys = [
            action(self, "Play backwards", None, lambda: self.shuttle(-1), "J"),
            action(self, "Pause", None, self._stand_still, "K"),
            action(self, "Play forwards", None, lambda: self.shuttle(1), "L"),
            *(self.back, self.forward, self.volume.mute),
        ]
        """Commands whose keys another widget may take as well."""
        self.toggle.setToolTip("Play or pause (Space). J plays backwards, K pauses, L speeds up")
        self.mark_in = action(self, "Mark in", "arrow-line-left", lambda: self._mark(0), "I")
        self.mark_out = action(self, "Mark out", "arrow-line-right", lambda: self._mark(1), "O")
        self.search = action(self, "Search", "magnifying-glass", self._search_here, "Return")
        marks = map(tool_button, (self.mark_in, self.mark_out))
        search = tool_button(self.search, with_text=True)
        transport = map(tool_button, (self.back, self.toggle, self.forward))
        bar = row(self.timeline, self._clock, self.volume, gap=2)
        buttons = row(*transport, STRETCH, *marks, search, gap=0)
        self.controls = holder(column(bar, buttons, gap=0))
        self.setLayout(column(self.view, self.controls, gap=4))
        self.setAccessibleName("Player")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._apply_volume()
        self.clear("")

    @property
    def is_playing(self) -> bool:
        return self._speed != 0

    def close_file(self) -> None:
        self._playback.close()

    def clear(self, message: str) -> None:
        self._path = self._stand_in = None
        self.pause()
        self.view.say(message)
        self._set_has_frames(False)

    def show_query(self, query: Query) -> None:
        self.clear("")
        match query:
            case FacesQuery(faces):
                self.show_query(faces[-1])
            case ItemQuery(item):
                self.show_item(item, item.start or 0, item.box)
            case PictureQuery(np.ndarray() as picture, _, box):
                self._picture, self._box = picture, box
                self.view.show_image(to_image(picture), box, can_drag=True)
                self.stood_still.emit(self._shown_picture())
            case PictureQuery(Path() as path, time, box):
                self._open(path, time or 0, box)
            case ClipQuery(path, span, box):
                self._open(path, span[0] if span else 0, box, span=span)
            case SetQuery(members):
                self._open(members[0], 0, None)
            case _:
                self.view.say("Vectors have no picture")

    def show_thumbnail(self, item: Item) -> None:
        self.clear("Vectors have no picture" if item.row is not None else "")
        self._stand_in = item.piece_id
        self._show_stand_in()

    def show_item(self, item: Item, time: float, box: Box | None) -> None:
        """`box` is where its face is at that time."""
        self.show_thumbnail(item)
        # Another memory card's file may have the path of one that is offline.
        if item.row is None and not (item.offline and item.file.exists()):
            self._open(item.file, time, box, item.duration or 0)

    def play(
        self,
        start: float,
        until: float = math.inf,
        *,
        then_return: bool = False,
        silently: bool = False,
    ) -> None:
        if self._has_frames:
            self._cue(start, speed=1, until=until, silently=silently)
            self._return_to = start if then_return else None

    def pause(self) -> None:
        self._playback.cue(None)
        self._steps_under_way = 0
        self._set_speed(0)

    def seek(self, time: float) -> None:
        self._cue(time)

    def step(self, frames: int) -> None:
        # Presses that come faster than frames are decoded add up.
        self._cue(self.timeline.position, steps=self._steps_under_way + frames)

    def shuttle(self, direction: int) -> None:
        """Play that way, or if it already does, twice as fast."""
        if self._has_frames:
            speed = direction * min(max(2 * direction * self._speed, 1), _FASTEST)
            self._cue(self.timeline.position, speed=speed)

    def box_at(self, time: float) -> Box | None:
        """The box of what is shown, if it holds at this time."""
        is_then = self._path is None or abs(time - (self._box_time or 0)) < 0.3
        return self._box if is_then else None

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        if self._picture_aspect:
            self.view.setFixedHeight(round(self.width() / self._picture_aspect))

    def hideEvent(self, event: QtGui.QHideEvent) -> None:
        if self.is_playing:
            self.pause()

    def _open(
        self,
        path: Path,
        time: float,
        box: Box | None,
        duration: float = 0,
        span: tuple[float, float] | None = None,
    ) -> None:
        self._path, self._box, self._box_time = path, box, time
        timeline = self.timeline
        timeline.duration, timeline.position, timeline.hits = duration, time, []
        self._set_span(span)
        # A guess, until the file has been opened.
        self._set_has_frames(bool(duration or span) or api.media_type(path) == MediaType.VIDEO)
        self.controls.setEnabled(True)
        self._clock.setText("")
        self.seek(time)

    def _cue(
        self,
        time: float,
        *,
        speed: float = 0,
        until: float = math.inf,
        steps: int = 0,
        silently: bool = False,
    ) -> None:
        if self._path:
            self._return_to, self._steps_under_way, self._is_silenced = None, steps, silently
            self._apply_volume()
            side = round(max(self.view.width(), self.view.height()) * self.devicePixelRatio())
            self._playback.cue(Cue(self._path, max(side, 480), time, speed, until, steps))
            self._set_speed(speed)

    def _apply_volume(self) -> None:
        self._playback.volume = 0 if self._is_silenced else self.volume.level

    def _show_stand_in(self) -> None:
        image = None if self._stand_in is None else self._thumbnails.get(self._stand_in)
        if image is not None and not image.isNull():
            self.view.show_image(image)

    def _show_frame(self, shown: Shown) -> None:
        self._set_speed(shown.cue.speed if shown.is_playing else 0)
        self._steps_under_way = 0
        if not (view := shown.view) or not shown.image:
            self.controls.setEnabled(False)
            if self._stand_in is None:
                self.view.say(f"No preview. {shown.problem}")
            return
        self._path, self._stand_in = view.path, None
        self.view.show_image(shown.image, self.box_at(shown.time), can_drag=True)
        self._set_has_frames(view.duration > 0)
        self.volume.set_has_sound(bool(view.facts.has_sound))
        timeline = self.timeline
        timeline.duration = max(timeline.duration or view.duration, shown.time)
        timeline.position = shown.time
        timeline.update()
        self._show_clock(shown.time, view)
        if not shown.is_playing and self._return_to is not None:
            self.seek(self._return_to)
        elif not shown.is_playing:
            self.stood_still.emit(self._shown_picture())

    def _show_clock(self, time: float, view: View) -> None:
        # Hundredths tell one frame from the next.
        seconds, hundredths = divmod(round(100 * time), 100)
        elapsed = f"{timecode(seconds)}.{hundredths:02}"
        speed = "" if self._speed in (0, 1) else f"{self._speed:g}× ".replace("-", "−")
        self._clock.setText(speed + (view.timecode or elapsed))
        self._clock.setToolTip(f"The file's timecode, {elapsed} in" if view.timecode else "")
        # The bar would jitter if the clock's width followed its digits.
        widest = re.sub(r"\d", "0", self._clock.text())
        self._clock.setFixedWidth(self._clock.fontMetrics().horizontalAdvance(widest) + 6)

    def _set_has_frames(self, has_frames: bool) -> None:
        self._has_frames = has_frames
        self.controls.setVisible(has_frames)

    def _set_speed(self, speed: float) -> None:
        if bool(speed) != self.is_playing:
            self.toggle.setIcon(icon("pause-fill" if speed else "play-fill"))
        self._speed = speed

    def _stand_still(self) -> None:
        if self.is_playing:
            self.seek(self.timeline.position)

    def _toggle(self) -> None:
        timeline = self.timeline
        if self.is_playing:
            self._stand_still()
        else:
            self.play(timeline.position if timeline.position < timeline.duration - 0.2 else 0)

    def _mark(self, side: int) -> None:
        """Marking the same place again takes the marks away."""
        timeline = self.timeline
        span = list(timeline.span or (0, timeline.duration))
        is_repeat = timeline.span and span[side] == timeline.position
        span[side] = timeline.position
        if span[0] >= span[1]:
            span[1 - side] = (timeline.duration, 0)[side]
        self._set_span(None if is_repeat or span[0] >= span[1] else (span[0], span[1]))

    def _set_span(self, span: tuple[float, float] | None) -> None:
        self.timeline.span = span
        self.timeline.update()
        self.search.setIconText("Range" if span else "Frame")
        what = "the marked range" if span else "this frame"
        self.search.setToolTip(f"Search with {what} (Enter)")

    def _shown_picture(self) -> PictureQuery:
        if self._path is None:
            return PictureQuery(self._picture)
        return PictureQuery(self._path, self.timeline.position if self._has_frames else None)

    def _search_here(self) -> None:
        if self._path and self.controls.isVisible():
            self.pause()
            span = self.timeline.span
            self.search_wanted.emit(ClipQuery(self._path, span) if span else self._shown_picture())

    def _search_box(self, box: tuple[float, ...]) -> None:
        self.pause()
        self.search_wanted.emit(replace(self._shown_picture(), box=box))
