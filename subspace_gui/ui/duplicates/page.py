"""The Duplicates page: groups of copies, to look through. It has no way to delete anything."""

from typing import Any

from PySide6.QtCore import QModelIndex, QObject, QPersistentModelIndex, QStringListModel, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListView, QWidget

from subspace_gui import api
from subspace_gui.api import Copy, ItemQuery, Library
from subspace_gui.core.exports import TABLE_FORMATS
from subspace_gui.core.progress import Progress
from subspace_gui.core.wording import byte_size, count_of, printable, timecode
from subspace_gui.ui.duplicates.copy_table import CopyTable, place_of
from subspace_gui.ui.jobs import Job, LatestJob
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel, EmptyState, label
from subspace_gui.ui.widgets.desktop import choose_save_path
from subspace_gui.ui.widgets.layout import GAP, STRETCH, Card, column, holder, row, stack
from subspace_gui.ui.widgets.side_by_side import Side, SideBySide
from subspace_gui.ui.widgets.tile_models import Thumbnails


class _GroupList(QStringListModel):
    """A row is worded only when it is shown. The base class counts rows as in `TileModel`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.groups: list[list[Copy]] = []

    def show_groups(self, groups: list[list[Copy]]) -> None:
        self.setStringList([])
        self.groups = groups
        self.insertRows(0, len(groups))

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = 0) -> Any:
        return _summary(self.groups[index.row()]) if role == Qt.ItemDataRole.DisplayRole else None


class DuplicatesPage(QWidget):
    search_wanted = Signal(object)
    """With a `Query`."""

    def __init__(self, session: Session, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session = session
        self._finding = LatestJob(session.analyst)
        self._is_stale = True
        self._groups = _GroupList(self)
        self.list, self.count = QListView(), label(style="strong")
        self.list.setObjectName("groups")
        self.list.setModel(self._groups)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setAccessibleName("Groups of copies")
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table, self.saving = CopyTable(), ElidedLabel("strong")
        self.total = label(style="muted", wrap=True)
        self.export = action(self, "Export the list…", "export", self._export, "Ctrl+E")
        self.pair, self.empty = SideBySide(thumbnails), EmptyState()

        side, above, below = Card(), Card(), Card()
        heading = row(self.count, STRETCH, tool_button(self.export))
        side.fill(
            column(heading, self.total, gap=0),
            self.list,
            label("Subspace never deletes your files.", "muted"),
        )
        side.setFixedWidth(280)
        above.fill(self.pair)
        below.fill(row(self.saving, *map(tool_button, self.table.commands), gap=0), self.table)
        below.setFixedHeight(236)
        self._found = holder(row(side, column(above, below), margin=GAP))
        self._stack = stack(self.empty, self._found)
        self.setLayout(column(self._stack))
        self.setFocusProxy(self.list)

        self.list.selectionModel().currentChanged.connect(self._show_group)
        self.table.selectionModel().currentChanged.connect(self._show_pair)
        self.table.search_wanted.connect(self.search_wanted)
        self.pair.search_wanted.connect(self.search_wanted)
        session.ended.connect(self._go_stale)

    @property
    def groups(self) -> list[list[Copy]]:
        return self._groups.groups

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._find()

    def _go_stale(self) -> None:
        self._is_stale = True
        if self.isVisible():
            self._find()

    def _find(self) -> None:
        def cancel() -> None:
            job.cancel()
            self._say("Cancelled", "", again)

        def show_progress(steps: list[Progress]) -> None:
            if not job.is_cancelled:
                self.empty.detail.setText(steps[-1].text)

        self._is_stale = False
        again = "Look again", self._find
        self._say("Looking for copies", "", ("Cancel", cancel))
        job = Job(
            Library.duplicates,
            done=self._show_groups,
            failed=lambda reason: self._say("The search for copies failed", reason, again),
            progress=show_progress,
        )
        self._finding.submit(job)

    def _say(self, heading: str, detail: str, step: tuple | None = None) -> None:
        self.empty.say(heading, detail, step)
        self._stack.setCurrentWidget(self.empty)

    def _show_groups(self, groups: list[list[Copy]]) -> None:
        self._groups.show_groups(groups)
        if not groups:
            self._say("No duplicates", "No two videos or photos indexed for scenes show the same.")
            return
        self._stack.setCurrentWidget(self._found)
        self.count.setText(f"{count_of(len(groups), 'group')} of copies")
        self.total.setText(_saving(*groups))
        self.list.setCurrentIndex(self._groups.index(0))

    def _show_group(self, index: QModelIndex) -> None:
        if index.isValid():
            group = self.groups[index.row()]
            self.table.show_copies(group)
            self.saving.setText(_saving(group))

    def _show_pair(self) -> None:
        if (chosen := self.table.currentIndex().row()) >= 0:
            group = self.table.copies
            self.pair.show_sides(_side(group[0]), _side(group[chosen or 1]))

    def _export(self) -> None:
        if self.groups and (
            path := choose_save_path(self, "Export the list", "duplicates", TABLE_FORMATS)
        ):
            with self._session.showing_errors():
                api.export_duplicates(path, self.groups)


def _saving(*groups: list[Copy]) -> str:
    size = api.freeable_bytes(*groups)
    return (
        f"{byte_size(size)} could be freed"
        if size
        else "Each may hold something that the others lack"
    )


def _summary(group: list[Copy]) -> str:
    first = group[0]
    what = f"{len(group)} copies of a photo"
    if first.start is not None and first.end is not None:
        shared = "copies," if all(copy.is_whole for copy in group) else "videos share"
        what = f"{len(group)} {shared} {timecode(first.length)}"
    return f"{printable(first.path.name)}\n{what}"


def _side(copy: Copy) -> Side:
    return Side(f"{place_of(copy)} · {copy.extent}", ItemQuery(copy.item), copy.start, copy.end)
