"""A grid of tiles that fills its width, with the commands that every tile has."""

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QListView

from subspace_gui.ui import desktop
from subspace_gui.ui.images import Thumbnails
from subspace_gui.ui.tile_models import Tile, TileModel
from subspace_gui.ui.tile_painter import PADDING, TilePainter, caption_height, similar_button_rect
from subspace_gui.ui.widgets import action

_NARROWEST_TILE = 188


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

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setGridSize(self.tile_size(self.viewport().width() - 2))
        super().resizeEvent(event)

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.verticalScrollBar().setSingleStep(36)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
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
        if tile := self.current_tile:
            desktop.open_file(tile.item.file)

    def _reveal(self) -> None:
        if tile := self.current_tile:
            desktop.show_in_folder(tile.item.file)
