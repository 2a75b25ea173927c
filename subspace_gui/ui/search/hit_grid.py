"""The grid of hits, under the headings “The same footage” and “Alike”."""

from PySide6 import QtGui
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import QStyleOptionViewItem

from subspace_gui.api import Hit, Results
from subspace_gui.ui.widgets.theme import colour
from subspace_gui.ui.widgets.tile_grid import PADDING, State, TileGrid, TilePainter
from subspace_gui.ui.widgets.tile_models import ListedTiles, Thumbnails, Tile

_HEADING_HEIGHT = 26


class HitGrid(TileGrid):
    """A heading takes no row of the model: the tiles of the line under it are taller instead."""

    def __init__(self, model: ListedTiles, thumbnails: Thumbnails) -> None:
        super().__init__(model, thumbnails, "Hits")
        self._tiles = model
        self.headings: dict[int, str] = {}
        """By the row that each comes before."""
        self.setUniformItemSizes(False)
        self.setItemDelegate(_HitPainter(self, model, thumbnails))

    def show_results(self, results: Results | None) -> None:
        hits = results.hits if results else []
        self.headings = _headings(results) if results else {}
        self._tiles.show_tiles([Tile(hit.item, hit) for hit in hits])

    def cell_size(self, row: int) -> QSize:
        room = self.viewport().width() - 2
        size = self.tile_size(room)
        if self.headings:
            columns, place = room // size.width(), row - max(n for n in self.headings if n <= row)
            if place < columns:
                size += QSize(0, _HEADING_HEIGHT)
            if row + 1 in self.headings:
                # It fills its line, so that the next heading starts a new one.
                size.setWidth(size.width() * (columns - place % columns))
        return size

    def tile_in(self, cell: QRect) -> QRect:
        tile = QRect(cell.topLeft(), self.tile_size(self.viewport().width() - 2))
        tile.moveBottom(cell.bottom())
        return tile

    def similar_button(self, tile: QRect) -> QRect:
        return super().similar_button(self.tile_in(tile))

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        super().resizeEvent(event)
        self.setGridSize(QSize())


def _headings(results: Results) -> dict[int, str]:
    if not results.can_be_proved or results.options.ranking == "hamming":
        return {}
    names = [_section(hit) for hit in results.hits]
    return {names.index(name): f"{name} · {names.count(name)}" for name in names}


def _section(hit: Hit) -> str:
    return "THE SAME FOOTAGE" if hit.same else "PERHAPS THE SAME" if hit.match else "ALIKE"


class _HitPainter(TilePainter):
    _view: HitGrid

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return self._view.cell_size(index.row())

    def draw(self, painter: QPainter, rect: QRect, row: int, state: State) -> None:
        if heading := self._view.headings.get(row):
            tile = self._model.tile(row)
            painter.setFont(self.font(0.85, QFont.Weight.Bold))
            painter.setPen(colour("right" if tile and tile.hit and tile.hit.same else "muted"))
            line = QRect(rect.left() + PADDING, rect.top(), rect.width(), _HEADING_HEIGHT)
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, heading)
        super().draw(painter, self._view.tile_in(rect), row, state)
