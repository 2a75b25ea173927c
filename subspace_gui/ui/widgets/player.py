"""Shows a picture or plays a video, silently, and lets any part of it become a query."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6 import QtGui
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPen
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
)
from subspace_gui.core.boxes import Box
from subspace_gui.core.wording import timecode
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel
from subspace_gui.ui.widgets.layout import column, holder, row
from subspace_gui.ui.widgets.picture_view import PictureView
from subspace_gui.ui.widgets.playback import Cue, Playback, Shown, to_image
from subspace_gui.ui.widgets.theme import colour, icon
from subspace_gui.ui.widgets.tile_models import Thumbnails

_MARGIN = 6
_KEY_STEPS = {Qt.Key.Key_Left: -0.5, Qt.Key.Key_Right: 0.5}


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
        self.is_playing = False
        self._playback = Playback(self)
        self._playback.shown.connect(self._show_frame)
        thumbnails.loaded.connect(self._show_stand_in)

        self.view, self.timeline, self._clock = PictureView(), Timeline(), ElidedLabel("muted")
        self.view.box_dragged.connect(self._search_box)
        self.view.face_picked.connect(
            lambda box, adds: self.face_picked.emit(replace(self._shown_picture(), box=box), adds)
        )
        self.timeline.scrubbed.connect(self.seek)
        self.toggle = action(self, "Play or pause", "play-fill", self._toggle, "Space")
        self.mark_in = action(self, "Mark in", "arrow-line-left", lambda: self._mark(0), "I")
        self.mark_out = action(self, "Mark out", "arrow-line-right", lambda: self._mark(1), "O")
        self.search = action(self, "Search", "magnifying-glass", self._search_here, "Return")
        marks = map(tool_button, (self.mark_in, self.mark_out))
        search = tool_button(self.search, with_text=True)
        buttons = row(tool_button(self.toggle), self._clock, *marks, search, gap=2)
        self.controls = holder(column(self.timeline, buttons, gap=0))
        self.setLayout(column(self.view, self.controls, gap=4))
        self.setAccessibleName("Player")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.clear("")

    def close_file(self) -> None:
        self._playback.close()

    def clear(self, message: str) -> None:
        self._path = self._stand_in = None
        self.pause()
        self.view.say(message)
        self.controls.hide()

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

    def show_item(self, item: Item, time: float, box: Box | None) -> None:
        """`box` is where its face is at that time."""
        self.clear("Vectors have no picture" if item.row is not None else "")
        self._stand_in = item.piece_id
        self._show_stand_in()
        # Another memory card's file may have the path of one that is offline.
        if item.row is None and not (item.offline and item.file.exists()):
            self._open(item.file, time, box, item.duration or 0)

    def play(self, start: float, until: float = math.inf, *, then_return: bool = False) -> None:
        if self._path and api.media_type(self._path) == MediaType.VIDEO:
            self._cue(start, until)
            self._return_to = start if then_return else None

    def pause(self) -> None:
        self._playback.cue(None)
        self._set_playing(False)

    def seek(self, time: float) -> None:
        self._cue(time, None)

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
        self.controls.setVisible(api.media_type(path) == MediaType.VIDEO)
        self.controls.setEnabled(True)
        self._clock.setText("")
        self.seek(time)

    def _cue(self, time: float, until: float | None) -> None:
        if self._path:
            self._return_to = None
            side = round(max(self.view.width(), self.view.height()) * self.devicePixelRatio())
            self._playback.cue(Cue(self._path, max(side, 480), time, until))
            self._set_playing(until is not None)

    def _show_stand_in(self) -> None:
        image = None if self._stand_in is None else self._thumbnails.get(self._stand_in)
        if image is not None and not image.isNull():
            self.view.show_image(image)

    def _show_frame(self, shown: Shown) -> None:
        self._set_playing(shown.is_playing)
        if shown.problem:
            self.controls.setEnabled(False)
            if self._stand_in is None:
                self.view.say("No preview")
            return
        self._path = shown.path
        if shown.image:
            self._stand_in = None
            self.view.show_image(shown.image, self.box_at(shown.time), can_drag=True)
        timeline = self.timeline
        timeline.duration = max(timeline.duration or shown.duration, shown.time)
        timeline.position = shown.time
        timeline.update()
        self._clock.setText(timecode(shown.time, tenths=True))
        if not shown.is_playing and self._return_to is not None:
            self.seek(self._return_to)
        elif not shown.is_playing:
            self.stood_still.emit(self._shown_picture())

    def _set_playing(self, is_playing: bool) -> None:
        if is_playing != self.is_playing:
            self.is_playing = is_playing
            self.toggle.setIcon(icon("pause-fill" if is_playing else "play-fill"))

    def _toggle(self) -> None:
        timeline = self.timeline
        if self.is_playing:
            self.pause()
            self.stood_still.emit(self._shown_picture())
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
        is_video = api.media_type(self._path) == MediaType.VIDEO
        return PictureQuery(self._path, self.timeline.position if is_video else None)

    def _search_here(self) -> None:
        if self._path and self.controls.isVisible():
            self.pause()
            span = self.timeline.span
            self.search_wanted.emit(ClipQuery(self._path, span) if span else self._shown_picture())

    def _search_box(self, box: tuple[float, ...]) -> None:
        self.pause()
        self.search_wanted.emit(replace(self._shown_picture(), box=box))


class Timeline(QWidget):
    """A video's length as a bar to scrub, with its hits and the in and out marks."""

    scrubbed = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.duration = 0.0
        self.position = 0.0
        self.span: tuple[float, float] | None = None
        self.hits: list[tuple[float, float, float]] = []
        """The start, end and strength (0 to 1) of each."""
        self.setFixedHeight(22)
        self.setAccessibleName("Position in the video")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            if self.span:
                painter.setBrush(colour("tint"))
                painter.setPen(QPen(colour("accent"), 1))
                painter.drawRoundedRect(self._bar(*self.span, 18), 3, 3)
                painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("edge"))
            painter.drawRoundedRect(self._bar(0, self.duration, 3), 1.5, 1.5)
            painter.setBrush(colour("accent"))
            for start, end, strength in self.hits:
                painter.setOpacity(0.25 + 0.75 * strength)
                painter.drawRoundedRect(self._bar(start, end, 5 + 7 * strength), 2, 2)
            painter.setOpacity(1)
            painter.setPen(QPen(colour("accent" if self.hasFocus() else "panel"), 1.5))
            painter.setBrush(colour("text"))
            painter.drawEllipse(QPointF(self._x(self.position), self.height() / 2), 5, 5)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        self._scrub((event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN) * self.duration)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        if step := _KEY_STEPS.get(Qt.Key(event.key())):
            self._scrub(self.position + step)
        else:
            super().keyPressEvent(event)

    def _scrub(self, time: float) -> None:
        self.position = min(max(time, 0), self.duration)
        self.update()
        self.scrubbed.emit(self.position)

    def _x(self, time: float) -> float:
        share = min(1, time / self.duration) if self.duration else 0
        return _MARGIN + share * (self.width() - 2 * _MARGIN)

    def _bar(self, start: float, end: float, height: float) -> QRectF:
        width = max(3, self._x(end) - self._x(start))
        return QRectF(self._x(start), (self.height() - height) / 2, width, height)
