"""Drawing one tile: a thumbnail with badges, a name and a line of detail."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from subspace_gui.ui.images import Thumbnails
from subspace_gui.ui.theme import colour, icon
from subspace_gui.ui.tile_models import Tile, TileModel, item_name
from subspace_gui.wording import timecode

PADDING = 6
_INSET = 5
_SHADE = QColor(12, 13, 18, 190)
_Align = Qt.AlignmentFlag


def caption_height(view: QListView) -> int:
    return 2 * view.fontMetrics().height() + 6


def picture_rect(tile: QRect, view: QListView) -> QRect:
    return tile.adjusted(PADDING, PADDING, -PADDING, -PADDING - caption_height(view))


def similar_button_rect(tile: QRect, view: QListView) -> QRect:
    picture = picture_rect(tile, view)
    return QRect(picture.right() - _INSET - 25, picture.top() + _INSET, 26, 26)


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


class TilePainter(QStyledItemDelegate):
    def __init__(self, view: QListView, model: TileModel, thumbnails: Thumbnails) -> None:
        super().__init__(view)
        self._view, self._model, self._thumbnails = view, model, thumbnails

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return self._view.gridSize()

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        tile = self._model.tile(index.row())
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        is_hovered = bool(option.state & QStyle.StateFlag.State_MouseOver)
        area = picture_rect(option.rect, self._view)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if is_selected or is_hovered:
            painter.setPen(QPen(colour("accent"), 1.5) if is_selected else Qt.PenStyle.NoPen)
            painter.setBrush(colour("tint" if is_selected else "hover"))
            painter.drawRoundedRect(option.rect.adjusted(1, 1, -1, -1), 9, 9)
        if tile:
            self._draw_caption(painter, area, tile)
        clip_to_well(painter, area)
        if tile:
            self._draw_picture(painter, area, tile)
            if is_hovered:
                button = similar_button_rect(option.rect, self._view)
                draw_round_icon(painter, button, "magnifying-glass-bold", _SHADE)
        painter.restore()

    def _draw_caption(self, painter: QPainter, area: QRect, tile: Tile) -> None:
        line = QRect(
            area.left() + 1, area.bottom() + 5, area.width(), caption_height(self._view) // 2 - 2
        )
        self.draw_lines(painter, line, item_name(tile.item), tile.detail, QFont.Weight.DemiBold)

    def draw_lines(
        self, painter: QPainter, line: QRect, title: str, detail: str, title_weight: QFont.Weight
    ) -> None:
        """The title in `line`, and the detail under it."""
        for text, colour_name, font in (
            (title, "text", self.font(1, title_weight)),
            (detail, "muted", self.font(0.9, QFont.Weight.Normal)),
        ):
            painter.setFont(font)
            painter.setPen(colour(colour_name))
            metrics = painter.fontMetrics()
            short = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, line.width())
            painter.drawText(line, _Align.AlignVCenter, short)
            line = line.translated(0, line.height())

    def badge_font(self) -> QFont:
        return self.font(0.85, QFont.Weight.DemiBold)

    def _draw_picture(self, painter: QPainter, area: QRect, tile: Tile) -> None:
        image = self._thumbnails.get(tile.item.piece_id)
        if image is not None and not image.isNull():
            draw_fitted(painter, area, image)
        elif image is not None:
            icon("table", "muted").paint(
                painter, QRect(area.center(), QSize(32, 32)).translated(-16, -16)
            )
        painter.setFont(self.badge_font())
        hit = tile.hit
        badges = {
            _Align.AlignTop | _Align.AlignLeft: str(hit.rank) if hit else "",
            _Align.AlignBottom | _Align.AlignLeft: ", ".join(tile.item.labels),
            _Align.AlignBottom | _Align.AlignRight: (
                timecode(hit.time) if hit and hit.time is not None else ""
            ),
            _Align.AlignTop | _Align.AlignHCenter: "Offline" * tile.item.offline,
        }
        for corner, text in badges.items():
            if text:
                draw_badge(painter, area.adjusted(_INSET, _INSET, -_INSET, -_INSET), corner, text)
        if tile.mark is not None:
            name, fill = ("check-bold", "#15803d") if tile.mark else ("x-bold", "#c2410c")
            corner_rect = QRect(area.right() - _INSET - 23, area.top() + _INSET + 2, 22, 22)
            draw_round_icon(painter, corner_rect, name, fill)

    def font(self, scale: float, weight: QFont.Weight) -> QFont:
        font = QFont(self._view.font())
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setWeight(weight)
        return font


def draw_badge(painter: QPainter, area: QRect, corner: Qt.AlignmentFlag, text: str) -> None:
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width() * 3 // 5)
    size = QSize(metrics.horizontalAdvance(text) + 10, metrics.height() + 3)
    badge = QStyle.alignedRect(Qt.LayoutDirection.LeftToRight, corner, size, area)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_SHADE)
    painter.drawRoundedRect(badge, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(badge, _Align.AlignCenter, text)


def draw_round_icon(painter: QPainter, area: QRect, name: str, fill: QColor | str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill))
    painter.drawEllipse(area)
    icon(name, "#fff").paint(painter, area.adjusted(5, 5, -5, -5))
