"""The bar under a video."""

from PySide6 import QtGui
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QWidget

from subspace_gui.ui.widgets.theme import colour

_MARGIN = 6
_KEY_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class Timeline(QWidget):
    """A video's length as a bar to scrub, with its hits and the in and out marks."""

    scrubbed = Signal(float)
    stepped = Signal(int)
    """With 1 for the next frame, or -1 for the one before."""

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
        if not (step := _KEY_STEPS.get(Qt.Key(event.key()))):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._scrub(self.position + step)
        else:
            self.stepped.emit(step)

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
