"""The Library page: every item, the folders that they come from, and training."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QListWidget, QListWidgetItem, QWidget

from subspace_gui.api import Filter, IndexRequest, media_type
from subspace_gui.core.wording import count_of, printable
from subspace_gui.ui.jobs import Job, LatestJob
from subspace_gui.ui.library import removing
from subspace_gui.ui.library.training_panel import TrainingPanel
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, button, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel, EmptyState, label, plain_tooltip
from subspace_gui.ui.widgets.filter_bar import FilterBar, IndexSwitch
from subspace_gui.ui.widgets.layout import GAP, STRETCH, Card, column, holder, row, stack
from subspace_gui.ui.widgets.theme import icon
from subspace_gui.ui.widgets.tile_grid import TileGrid
from subspace_gui.ui.widgets.tile_models import ItemModel, Thumbnails


class FolderList(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: list = []
        self.list = QListWidget()
        self.list.setAccessibleName("Folders")
        self.list.setIconSize(QSize(18, 18))
        self.list.setMinimumHeight(30)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rescan = action(self, "Look for changes", "arrows-clockwise", self._rescan)
        self.remove = action(self, "Remove from the library", "trash", self._confirm_removal)
        self.locate = action(self, "Point at its new place…", "map-pin", self._pick_new_place)
        self.list.addActions([self.locate, self.remove])
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.currentRowChanged.connect(self._enable_commands)
        self._counts = ElidedLabel("muted")
        self.remove_missing = button(
            "Remove missing…", lambda: removing.remove_missing(self, session)
        )
        buttons = map(tool_button, (self.rescan, self.locate, self.remove))
        heading = row(label("FOLDERS", "heading"), STRETCH, *buttons, gap=0)
        self.fill(heading, self.list, row(self._counts, self.remove_missing))
        self._enable_commands()
        session.changed.connect(self._show_roots)
        self._show_roots()

    def _show_roots(self) -> None:
        status = self._session.status
        offline = f", {status.offline:,} offline" if status.offline else ""
        self.remove_missing.setVisible(bool(status.offline))
        self._counts.setText(count_of(status.files, "file") + offline)
        if (
            shown := [(root, root in status.offline_roots) for root in status.roots]
        ) != self._shown:
            self._shown = shown
            self.list.clear()
            for root, is_offline in shown:
                glyph = "link-break" if is_offline else "file" if media_type(root) else "folder"
                name = printable(root.name or root) + " (offline)" * is_offline
                entry = QListWidgetItem(icon(glyph, "muted"), name, self.list)
                entry.setToolTip(plain_tooltip(printable(root)))

    def _enable_commands(self) -> None:
        for command in (self.remove, self.locate):
            command.setEnabled(self.list.currentRow() >= 0)

    def _pick_new_place(self) -> None:
        root, _ = self._shown[self.list.currentRow()]
        title = f"Where is “{printable(root.name)}” now?"
        if media_type(root):
            place, _ = QFileDialog.getOpenFileName(self, title)
        else:
            place = QFileDialog.getExistingDirectory(self, title)
        if place:
            self._session.relocate(root, Path(place))

    def _rescan(self) -> None:
        # The face models are downloaded only from a button that gives their size.
        self._session.add(IndexRequest(may_download=not self._session.status.waiting))

    def _confirm_removal(self) -> None:
        root, _ = self._shown[self.list.currentRow()]
        removing.remove_path(self, self._session, root)


class LibraryPage(QWidget):
    media_wanted = Signal()

    def __init__(self, session: Session, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session = session
        self._listing = LatestJob(session.browser)
        self.items = ItemModel(session.browser, self)
        self.grid = TileGrid(self.items, thumbnails, "Items")
        self.grid.clicked.connect(self.grid.find_similar.trigger)
        self.remove_file = action(
            self.grid, "Remove from the library…", "trash", self._remove_file, "Del"
        )
        self.remove_folder = action(
            self.grid, "Remove its folder from the library…", "folder-minus", self._remove_folder
        )
        self.filters, self.empty = FilterBar(session), EmptyState()
        self.filters.setMaximumWidth(500)
        self.setFocusProxy(self.grid)
        self.count = label(style="strong")
        self.folders, self.training = FolderList(session), TrainingPanel(session)

        self._stack = stack(self.empty, self.grid)
        hint = ElidedLabel("muted")
        hint.setText("Click one to search with it")
        main = Card()
        main.fill(row(IndexSwitch(session), self.count, hint, self.filters), self._stack)
        side = holder(column(self.folders, self.training))
        side.setFixedWidth(300)
        self.setLayout(row(main, side, margin=GAP))

        self.filters.changed.connect(self.list_items)
        session.changed.connect(self.list_items)
        session.ended.connect(self.list_items)
        self.list_items()

    def list_items(self) -> None:
        index, only = self._session.index, self.filters.filter
        self._listing.submit(Job(lambda library: library.item_ids(index, only), self._show_items))

    def _remove_file(self) -> None:
        if tile := self.grid.current_tile:
            removing.remove_item(self, self._session, tile.item)

    def _remove_folder(self) -> None:
        if tile := self.grid.current_tile:
            removing.remove_path(self, self._session, tile.item.file.parent)

    def _show_items(self, ids: np.ndarray) -> None:
        self.items.show_ids(ids)
        self.count.setText(count_of(len(ids), "item"))
        self._stack.setCurrentWidget(self.grid if len(ids) else self.empty)
        if self.filters.filter != Filter():
            self.empty.say("No item passes the filters", step=("Clear them", self.filters.clear))
        elif self._session.is_busy:
            self.empty.say("Reading your media", "Items appear here as they are ready.")
        else:
            step = "Add media…", self.media_wanted.emit
            self.empty.say("No items yet", "Drop videos, photos or folders here.", step)
