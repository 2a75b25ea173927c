"""Shows a picture or plays a video, silently, and lets any part of it become a query."""

import math
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from subspace_gui.library.items import Item
from subspace_gui.media.files import MediaType, media_type
from subspace_gui.tasks.subjects import Subject
from subspace_gui.ui.images import Thumbnails, to_image
from subspace_gui.ui.picture_view import Box, PictureView
from subspace_gui.ui.playback import Cue, Playback, Shown
from subspace_gui.ui.theme import icon
from subspace_gui.ui.timeline import Timeline
from subspace_gui.ui.widgets import ElidedLabel, action, column, holder, row, tool_button
from subspace_gui.wording import timecode


class Player(QWidget):
    search_wanted = Signal(object)
    """With a `Subject`."""
    face_picked = Signal(object, bool)
    """With a `Subject`, and whether it is to join the faces that were picked before."""
    stood_still = Signal(object)
    """With the `Subject` for the picture or paused frame that is now shown."""

    def __init__(self, thumbnails: Thumbnails, *, picture_aspect: float | None = None) -> None:
        """With a `picture_aspect`, the picture's height follows its width."""
        super().__init__()
        self._thumbnails, self._picture_aspect = thumbnails, picture_aspect
        self._subject = Subject()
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
            lambda box, adds: self.face_picked.emit(replace(self._frame_subject(), box=box), adds)
        )
        self.timeline.scrubbed.connect(self.seek)
        self.toggle = action(self, "Play or pause", "play-fill", self._toggle, "Space")
        self.mark_in = action(self, "Mark in", "arrow-line-left", lambda: self._mark(0), "I")
        self.mark_out = action(self, "Mark out", "arrow-line-right", lambda: self._mark(1), "O")
        self.search = action(self, "Search", "magnifying-glass", self._search_here, "Return")
        buttons = row(
            tool_button(self.toggle),
            self._clock,
            tool_button(self.mark_in),
            tool_button(self.mark_out),
            tool_button(self.search, with_text=True),
            gap=2,
        )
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

    def show_subject(self, subject: Subject) -> None:
        subject = subject.faces[-1] if subject.faces else subject
        if subject.item:
            self.show_item(subject.item, subject.item.start or 0, subject.item.box)
            return
        self.clear("")
        self._subject = subject
        if subject.picture is not None:
            self.view.show_image(to_image(subject.picture), subject.box, can_drag=True)
            self.stood_still.emit(self._frame_subject())
        elif subject.is_array:
            self.view.say("Vectors have no picture")
        else:
            self._open(subject.paths[0], subject.span[0] if subject.span else subject.time or 0)

    def show_item(self, item: Item, time: float, box: Box | None) -> None:
        """`box` is where its face is at that time."""
        self.clear("Vectors have no picture" if item.row is not None else "")
        self._subject = Subject(box=box)
        self._stand_in = item.piece_id
        self._show_stand_in()
        if item.row is None:
            self._open(item.file, time, item.duration or 0)

    def play(self, start: float, until: float = math.inf, *, then_return: bool = False) -> None:
        if self._path and media_type(self._path) == MediaType.VIDEO:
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
        return self._subject.box if is_then else None

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._picture_aspect:
            self.view.setFixedHeight(round(self.width() / self._picture_aspect))

    def hideEvent(self, event: QHideEvent) -> None:
        if self.is_playing:
            self.pause()

    def _open(self, path: Path, time: float, duration: float = 0) -> None:
        self._path, self._box_time = path, time
        timeline = self.timeline
        timeline.duration, timeline.position, timeline.hits = duration, time, []
        self._set_span(self._subject.span)
        self.controls.setVisible(media_type(path) == MediaType.VIDEO)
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
            self.stood_still.emit(self._frame_subject())

    def _set_playing(self, is_playing: bool) -> None:
        if is_playing != self.is_playing:
            self.is_playing = is_playing
            self.toggle.setIcon(icon("pause-fill" if is_playing else "play-fill"))

    def _toggle(self) -> None:
        timeline = self.timeline
        if self.is_playing:
            self.pause()
            self.stood_still.emit(self._frame_subject())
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

    def _frame_subject(self) -> Subject:
        if self._path is None:
            return self._subject
        is_video = media_type(self._path) == MediaType.VIDEO
        return Subject((self._path,), time=self.timeline.position if is_video else None)

    def _search_here(self) -> None:
        if self._path and self.controls.isVisible():
            self.pause()
            span = self.timeline.span
            self.search_wanted.emit(
                Subject((self._path,), span=span) if span else self._frame_subject()
            )

    def _search_box(self, box: tuple[float, ...]) -> None:
        self.pause()
        self.search_wanted.emit(replace(self._frame_subject(), box=box))
