"""A grid of tiles that fills its width, the commands that every tile has, and drawing one."""

from PySide6 import QtGui
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QFont, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from subspace_gui.ui.widgets import desktop
from subspace_gui.ui.widgets.commands import action
from subspace_gui.ui.widgets.painting import (
    SHADE,
    clip_to_well,
    draw_badge,
    draw_fitted,
    draw_round_icon,
)
from subspace_gui.ui.widgets.theme import colour, icon
from subspace_gui.ui.widgets.tile_models import Thumbnails, Tile, TileModel

_NARROWEST_TILE = 188
PADDING = 6
ROW_HEIGHT = 54
_INSET = 5
_Align = Qt.AlignmentFlag
State = QStyle.StateFlag


class TileGrid(QListView):
    similar_wanted = Signal(object)
    """With the `Item`."""

    def __init__(self, model: TileModel, thumbnails: Thumbnails, name: str) -> None:
        super().__init__()
        self._model = model
        self.setAccessibleName(name)
        self.setModel(model)
        self.setItemDelegate(TilePainter(self, model, thumbnails))
        # Unlike icon mode, a wrapping list keeps no rectangle for each of a million rows.
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        thumbnails.loaded.connect(self.viewport().update)

        self.find_similar = action(
            self, "Find similar", "magnifying-glass", self._similar, "Return"
        )
        self.open_file = action(self, "Open in its own app", "arrow-square-out", self._open)
        self.show_file = action(self, "Show in folder", "folder-open", self._reveal)
        self.doubleClicked.connect(self._similar)

    @property
    def current_tile(self) -> Tile | None:
        return self._model.tile(self.currentIndex().row())

    def tile_size(self, room: int) -> QSize:
        width = room // max(1, room // _NARROWEST_TILE)
        return QSize(width, (width - 2 * PADDING) * 9 // 16 + 2 * PADDING + caption_height(self))

    def similar_button(self, tile: QRect) -> QRect:
        return similar_button_rect(tile, self)

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        self.setGridSize(self.tile_size(self.viewport().width() - 2))
        super().resizeEvent(event)

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.verticalScrollBar().setSingleStep(36)

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        on_button = self.similar_button(self.visualRect(index)).contains(point)
        if index.isValid() and on_button and event.button() == Qt.MouseButton.LeftButton:
            self._similar()
        else:
            super().mouseReleaseEvent(event)

    def _similar(self) -> None:
        if tile := self.current_tile:
            self.similar_wanted.emit(tile.item)

    def _open(self) -> None:
        # Another memory card's file may have the path of one that is offline.
        if (tile := self.current_tile) and not tile.item.offline:
            desktop.open_file(tile.item.file)

    def _reveal(self) -> None:
        if tile := self.current_tile:
            desktop.show_in_folder(tile.item.file)


def caption_height(view: QListView) -> int:
    return 2 * view.fontMetrics().height() + 6


def picture_rect(tile: QRect, view: QListView) -> QRect:
    return tile.adjusted(PADDING, PADDING, -PADDING, -PADDING - caption_height(view))


def similar_button_rect(tile: QRect, view: QListView) -> QRect:
    picture = picture_rect(tile, view)
    return QRect(picture.right() - _INSET - 25, picture.top() + _INSET, 26, 26)


class TilePainter(QStyledItemDelegate):
    def __init__(self, view: QListView, model: TileModel, thumbnails: Thumbnails) -> None:
        super().__init__(view)
        self._view, self._model, self._thumbnails = view, model, thumbnails

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return self._view.gridSize() if self._view.isWrapping() else QSize(100, ROW_HEIGHT)

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.draw(painter, option.rect, index.row(), option.state)
        painter.restore()

    def draw(self, painter: QPainter, rect: QRect, row: int, state: State) -> None:
        tile, area = self._model.tile(row), picture_rect(rect, self._view)
        is_selected, is_hovered = state & State.State_Selected, state & State.State_MouseOver
        if is_selected or is_hovered:
            painter.setPen(QPen(colour("accent"), 1.5) if is_selected else Qt.PenStyle.NoPen)
            painter.setBrush(colour("tint" if is_selected else "hover"))
            painter.drawRoundedRect(rect.adjusted(1, 1, -1, -1), 9, 9)
        if tile:
            self._draw_caption(painter, area, tile)
        clip_to_well(painter, area)
        if tile:
            self._draw_picture(painter, area, tile)
            if is_hovered:
                button = similar_button_rect(rect, self._view)
                draw_round_icon(painter, button, "magnifying-glass-bold", SHADE)

    def _draw_caption(self, painter: QPainter, area: QRect, tile: Tile) -> None:
        line = QRect(
            area.left() + 1, area.bottom() + 5, area.width(), caption_height(self._view) // 2 - 2
        )
        self.draw_lines(painter, line, tile.item.name, tile.detail, QFont.Weight.DemiBold)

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
        image = tile.matched_frame or self._thumbnails.get(tile.item.piece_id)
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
            _Align.AlignBottom | _Align.AlignRight: hit.moment if hit else "",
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
