"""Faces as small squares, any number of which can be selected."""

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyleOptionViewItem

from subspace_gui.ui.images import Thumbnails
from subspace_gui.ui.jobs import Worker
from subspace_gui.ui.theme import colour
from subspace_gui.ui.tile_grid import TileGrid
from subspace_gui.ui.tile_models import ItemModel
from subspace_gui.ui.tile_painter import (
    TilePainter,
    clip_to_well,
    draw_badge,
    draw_fitted,
    draw_round_icon,
)
from subspace_gui.wording import timecode

_NARROWEST_FACE = 92


class FaceGrid(TileGrid):
    def __init__(self, worker: Worker, thumbnails: Thumbnails, name: str) -> None:
        self.faces = ItemModel(worker, thumbnails)
        super().__init__(self.faces, thumbnails, name)
        self.ids = np.empty(0, int)
        self.setItemDelegate(_FacePainter(self, self.faces, thumbnails))
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(True)

    @property
    def selected_ids(self) -> list[int]:
        selection = self.selectionModel().selection()
        runs = map(selection.at, range(selection.count()))
        rows = {row for run in runs for row in range(run.top(), run.bottom() + 1)}
        return self.ids[sorted(rows)].tolist()

    def show_faces(self, ids: np.ndarray) -> None:
        if np.array_equal(ids, self.ids):
            return
        is_same_list = np.isin(ids, self.ids).any()
        row = self.currentIndex().row() if self.hasFocus() and len(self.selected_ids) == 1 else -1
        self.selectionModel().clear()
        self.ids = ids
        self.faces.show_ids(ids)
        if not is_same_list:
            self.scrollToTop()
        elif row >= 0:
            # Judging faces one by one from the keyboard goes on with the next.
            self.setCurrentIndex(self.faces.index(min(row, len(ids) - 1)))

    def tile_size(self, room: int) -> QSize:
        side = room // max(1, room // _NARROWEST_FACE)
        return QSize(side, side)

    def similar_button(self, tile: QRect) -> QRect:
        return QRect()


class _FacePainter(TilePainter):
    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        tile, area = self._model.tile(index.row()), option.rect.adjusted(4, 4, -4, -4)
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        marked = QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus
        if is_selected or option.state & marked:
            painter.setPen(QPen(colour("accent" if is_selected else "edge"), 2))
            painter.drawRoundedRect(area.adjusted(-2, -2, 2, 2), 8, 8)
        clip_to_well(painter, area)
        if tile and (image := self._thumbnails.get(tile.item.piece_id)):
            draw_fitted(painter, area, image)
        if tile and tile.item.start is not None:
            corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
            painter.setFont(self.badge_font())
            draw_badge(painter, area.adjusted(3, 3, -3, -3), corner, timecode(tile.item.start))
        if is_selected:
            mark = QRect(area.left() + 3, area.top() + 3, 20, 20)
            draw_round_icon(painter, mark, "check-bold", "#4f5bd5")
        painter.restore()
