"""A picture on which faces can be clicked, and a box can be dragged."""

import numpy as np
from PySide6 import QtGui
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from subspace_gui.core.boxes import Box, same_face
from subspace_gui.ui.widgets.painting import clip_to_well, draw_fitted
from subspace_gui.ui.widgets.theme import colour

_PICKING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_SMALLEST_DRAG = 8
_ADDING_KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
# They show on any picture, in either theme.
_CHOSEN, _PROVED = QColor("#ffc933"), QColor("#4ade80")


class PictureView(QWidget):
    box_dragged = Signal(object)
    face_picked = Signal(object, bool)
    """With its box, and whether it is to join the faces that were picked before."""

    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.faces: list[Box] = []
        self.region: Box | None = None
        self._chosen: list[Box] = []
        self._box: Box | None = None
        self._hovered: Box | None = None
        self._message = ""
        self._can_drag = False
        self._target = QRect()
        self._drag_start: QPoint | None = None
        self.setMouseTracking(True)
        self.setAccessibleName("Picture")
        self.setAccessibleDescription("Left and Right choose a face, and Enter searches with it.")
        self.setMinimumSize(160, 90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(280, 158)

    def show_image(
        self, image: QImage | None, box: Box | None = None, *, can_drag: bool = False
    ) -> None:
        self.image, self._can_drag, self._message = image, can_drag, ""
        if self._drag_start is None:
            self._box = box
        self.show_faces([], [])

    def show_faces(self, faces: list[Box], chosen: list[Box]) -> None:
        """`chosen` are marked, whether or not they were detected."""
        found = {same_face(np.array(box), np.array(faces)) for box in chosen}
        self.faces = [box for n, box in enumerate(faces) if n not in found] + chosen
        self._chosen = chosen
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if self.faces else Qt.FocusPolicy.NoFocus)
        self._hover(None)

    def outline(self, region: Box | None) -> None:
        """Mark where a hit lies. It stays while a video plays."""
        self.region = region
        self.update()

    def say(self, message: str) -> None:
        self.show_image(None)
        self._message = message

    def rect_of(self, box: Box) -> QRectF:
        area = self._target
        scale = (area.width(), area.height()) * 2
        rect = QRectF(*(part * size for part, size in zip(box, scale, strict=True)))
        return rect.translated(area.topLeft())

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        with QPainter(self) as painter:
            clip_to_well(painter, self.rect())
            if self.image is None or self.image.isNull():
                painter.setPen(colour("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(16, 8, -16, -8), flags, self._message)
                return
            self._target = draw_fitted(painter, self.rect(), self.image)
            if self._box and self._box[2] * self._box[3] < 1 and self._box not in self._chosen:
                outside = QPainterPath()
                outside.addRect(QRectF(self._target))
                outside.addRect(self.rect_of(self._box))
                painter.fillPath(outside, QColor(0, 0, 0, 110))
                painter.setPen(QPen(QColor("white"), 1.5))
                painter.drawRect(self.rect_of(self._box))
            if self.region:
                for pen in (QPen(QColor(0, 0, 0, 140), 4), QPen(_PROVED, 2)):
                    painter.setPen(pen)
                    painter.drawRoundedRect(self.rect_of(self.region).adjusted(1, 1, -1, -1), 3, 3)
            for box in self.faces:
                is_chosen = box in self._chosen
                width = 2.5 if is_chosen or box == self._hovered else 1.2
                for ink, extra in (
                    (QColor(0, 0, 0, 120), 2),
                    (_CHOSEN if is_chosen else "white", 0),
                ):
                    painter.setPen(QPen(QColor(ink), width + extra))
                    painter.drawRoundedRect(self.rect_of(box), 3, 3)

    def focusInEvent(self, event: QtGui.QFocusEvent) -> None:
        self._hover(min(self.faces, default=None))

    def event(self, event: QEvent) -> bool:
        # Enter would otherwise go to the player around it.
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QtGui.QKeyEvent)
            and event.key() in _PICKING_KEYS
            and self._hovered
        ):
            event.accept()
        return super().event(event)

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        faces = sorted(self.faces)
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if faces and step:
            position = faces.index(self._hovered) + step if self._hovered in faces else 0
            self._hover(faces[position % len(faces)])
        elif self._hovered and event.key() in _PICKING_KEYS:
            self.face_picked.emit(self._hovered, bool(event.modifiers() & _ADDING_KEYS))
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        if self._can_drag and event.button() == Qt.MouseButton.LeftButton:
            self._drag_start = event.position().toPoint()

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        if box := self._dragged_box(event):
            self._box = box
        self._hover(None if box else self._face_under(event))

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent) -> None:
        box, was_pressed = self._dragged_box(event), self._drag_start is not None
        adds = bool(event.modifiers() & _ADDING_KEYS)
        self._drag_start = None
        if box and not (adds and self.faces):
            self.box_dragged.emit(box)
        elif was_pressed and (face := box or self._face_under(event)):
            self.face_picked.emit(face, adds)

    def _hover(self, face: Box | None) -> None:
        self._hovered, shape = face, Qt.CursorShape
        plain = shape.CrossCursor if self._can_drag else shape.ArrowCursor
        self.setCursor(shape.PointingHandCursor if face else plain)
        self.setToolTip(
            "Click to find this person. Ctrl+click adds the face to the query."
            if face
            else "Drag a box to search with that part" * self._can_drag
        )
        self.update()

    def _face_under(self, event: QtGui.QMouseEvent) -> Box | None:
        near = [
            b
            for b in self.faces
            if self.rect_of(b).adjusted(-3, -3, 3, 3).contains(event.position())
        ]
        return min(near, key=lambda box: box[2] * box[3], default=None)

    def _dragged_box(self, event: QtGui.QMouseEvent) -> Box | None:
        if self._drag_start is None:
            return None
        area = self._target
        box = QRect(self._drag_start, event.position().toPoint()).normalized() & area
        if min(box.width(), box.height()) < _SMALLEST_DRAG:
            return None
        box.translate(-area.topLeft())
        width, height = area.width(), area.height()
        return box.x() / width, box.y() / height, box.width() / width, box.height() / height
