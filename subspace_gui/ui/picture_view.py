"""A picture on which a box can be dragged."""

from PySide6.QtCore import QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from subspace_gui.ui.theme import colour
from subspace_gui.ui.tile_painter import clip_to_well, draw_fitted

_SMALLEST_DRAG = 12


class PictureView(QWidget):
    box_dragged = Signal(object)
    """With left, top, width and height, as fractions of the picture."""

    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None
        self._box: tuple[float, ...] | None = None
        self._message = ""
        self._can_drag = False
        self._target = QRect()
        self._drag_start: QPoint | None = None
        self.setMinimumSize(160, 90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(280, 158)

    def show_image(
        self, image: QImage | None, box: tuple[float, ...] | None = None, *, can_drag: bool = False
    ) -> None:
        self.image, self._can_drag, self._message = image, can_drag, ""
        if self._drag_start is None:
            self._box = box
        self.setCursor(Qt.CursorShape.CrossCursor if can_drag else Qt.CursorShape.ArrowCursor)
        self.setToolTip("Drag a box to search with that part" if can_drag else "")
        self.update()

    def say(self, message: str) -> None:
        self.show_image(None)
        self._message = message

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            clip_to_well(painter, self.rect())
            if self.image is None or self.image.isNull():
                painter.setPen(colour("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(16, 8, -16, -8), flags, self._message)
                return
            self._target = area = draw_fitted(painter, self.rect(), self.image)
            if self._box and self._box[2] * self._box[3] < 1:
                scale = (area.width(), area.height()) * 2
                box = QRectF(*(part * size for part, size in zip(self._box, scale, strict=True)))
                box.translate(area.topLeft())
                outside = QPainterPath()
                outside.addRect(QRectF(area))
                outside.addRect(box)
                painter.fillPath(outside, QColor(0, 0, 0, 110))
                painter.setPen(QPen(QColor("white"), 1.5))
                painter.drawRect(box)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._can_drag and event.button() == Qt.MouseButton.LeftButton:
            self._drag_start = event.position().toPoint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if box := self._dragged_box(event):
            self._box = box
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        box = self._dragged_box(event)
        self._drag_start = None
        if box:
            self.box_dragged.emit(box)

    def _dragged_box(self, event: QMouseEvent) -> tuple[float, ...] | None:
        if self._drag_start is None:
            return None
        area = self._target
        box = QRect(self._drag_start, event.position().toPoint()).normalized() & area
        if min(box.width(), box.height()) < _SMALLEST_DRAG:
            return None
        box.translate(-area.topLeft())
        width, height = area.width(), area.height()
        return box.x() / width, box.y() / height, box.width() / width, box.height() / height
