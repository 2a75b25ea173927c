"""Drawing pictures, and the badges on them."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath
from PySide6.QtWidgets import QStyle

from subspace_gui.ui.widgets.theme import colour, icon

SHADE = QColor(12, 13, 18, 190)


def draw_fitted(painter: QPainter, area: QRect, image: QImage) -> QRect:
    """Draw the whole image as large as it fits, and return where."""
    target = QRect(
        area.topLeft(), image.size().scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
    )
    target.moveCenter(area.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(target, image)
    return target


def clip_to_well(painter: QPainter, area: QRect) -> None:
    """Fill the rounded backdrop of a picture, and keep further drawing inside it."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    well = QPainterPath()
    well.addRoundedRect(QRectF(area), 6, 6)
    painter.fillPath(well, colour("well"))
    painter.setClipPath(well, Qt.ClipOperation.IntersectClip)


def draw_badge(painter: QPainter, area: QRect, corner: Qt.AlignmentFlag, text: str) -> None:
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width() * 3 // 5)
    size = QSize(metrics.horizontalAdvance(text) + 10, metrics.height() + 3)
    badge = QStyle.alignedRect(Qt.LayoutDirection.LeftToRight, corner, size, area)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(SHADE)
    painter.drawRoundedRect(badge, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, text)


def draw_round_icon(painter: QPainter, area: QRect, name: str, fill: QColor | str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill))
    painter.drawEllipse(area)
    icon(name, "#fff").paint(painter, area.adjusted(5, 5, -5, -5))
