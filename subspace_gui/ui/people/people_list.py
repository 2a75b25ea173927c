"""The list of people and groups, each with a portrait."""

from typing import Any

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPainterPath
from PySide6.QtWidgets import QListView

from subspace_gui.api import Person
from subspace_gui.core.wording import count_of
from subspace_gui.ui.jobs import Worker
from subspace_gui.ui.widgets.painting import draw_fitted
from subspace_gui.ui.widgets.theme import colour
from subspace_gui.ui.widgets.tile_grid import ROW_HEIGHT, State, TilePainter
from subspace_gui.ui.widgets.tile_models import ItemModel, Thumbnails


class Loners(Person):
    """All the faces that are in no group, as one row. They are not one person."""


def person_title(person: Person) -> str:
    return "Other faces" if isinstance(person, Loners) else person.name or "Unnamed"


def person_detail(person: Person) -> str:
    return count_of(len(person.face_ids), "face") + " · hidden" * person.hidden


def listed(everyone: list[Person], name_part: str, with_hidden: bool) -> list[Person]:
    if name_part:
        return [p for p in everyone if name_part.casefold() in (p.name or "").casefold()]
    people, loners = [], []
    for person in everyone:
        if person.label_id is None and len(person.face_ids) == 1:
            loners.append(person.face_ids)
        elif with_hidden or not person.hidden:
            people.append(person)
    return [*people, Loners(np.concatenate(loners))] if loners else people


class _Covers(ItemModel):
    people: list[Person]

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.AccessibleTextRole and index.row() < len(self.people):
            return f"{person_title(person := self.people[index.row()])}, {person_detail(person)}"
        return None


class PeopleList(QListView):
    def __init__(self, worker: Worker, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._covers = _Covers(worker, self)
        self.people: list[Person] = []
        self.setAccessibleName("People")
        self.show_people([])
        self.setModel(self._covers)
        self.setItemDelegate(_RowPainter(self, self._covers, thumbnails))
        self.setUniformItemSizes(True)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        thumbnails.loaded.connect(self.viewport().update)

    @property
    def selected(self) -> list[Person]:
        rows = sorted(index.row() for index in self.selectedIndexes())
        return [self.people[row] for row in rows if row < len(self.people)]

    def show_people(self, people: list[Person]) -> None:
        self.people = self._covers.people = people
        self._covers.show_ids(np.array([person.face_ids[0] for person in people], int))

    def select(self, *rows: int) -> None:
        model, flag = self.selectionModel(), self.selectionModel().SelectionFlag
        model.setCurrentIndex(self._covers.index(rows[0]), flag.ClearAndSelect)
        for row in rows[1:]:
            model.select(self._covers.index(row), flag.Select)

    def step(self, rows: int) -> None:
        if 0 <= (row := self.currentIndex().row() + rows) < len(self.people):
            self.select(row)


class _RowPainter(TilePainter):
    _model: _Covers

    def draw(self, painter: QPainter, rect: QRect, row: int, state: State) -> None:
        person, area = self._model.people[row], rect
        is_selected = bool(state & State.State_Selected)
        if is_selected or state & State.State_MouseOver:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("tint" if is_selected else "hover"))
            painter.drawRoundedRect(area.adjusted(0, 1, -2, -1), 8, 8)
        portrait = QRect(area.left() + 6, area.top() + 5, ROW_HEIGHT - 10, ROW_HEIGHT - 10)
        line = QRect(portrait.right() + 12, area.top() + 8, area.width() - ROW_HEIGHT - 16, 19)
        title_weight = QFont.Weight.DemiBold if person.name else QFont.Weight.Normal
        self.draw_lines(painter, line, person_title(person), person_detail(person), title_weight)
        circle = QPainterPath()
        circle.addEllipse(QRectF(portrait))
        painter.fillPath(circle, colour("well"))
        painter.setClipPath(circle, Qt.ClipOperation.IntersectClip)
        tile = self._model.tile(row)
        if tile and (image := self._thumbnails.get(tile.item.piece_id)):
            draw_fitted(painter, portrait, image)
