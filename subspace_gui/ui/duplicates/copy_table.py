"""A group's copies, with what one needs to know to choose between them."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from subspace_gui.api import Copy, ItemQuery
from subspace_gui.core.wording import byte_size, printable, timecode
from subspace_gui.ui.widgets import desktop
from subspace_gui.ui.widgets.commands import action
from subspace_gui.ui.widgets.controls import plain_tooltip
from subspace_gui.ui.widgets.theme import icon

_HEADINGS = "File", "What it is", "Part", "Size", "Resolution", "Codec", "Length", "Sound"


class CopyTable(QTreeWidget):
    search_wanted = Signal(object)
    """With a `Query`."""

    def __init__(self) -> None:
        super().__init__()
        self.copies: list[Copy] = []
        self.setObjectName("figures")
        self.setAccessibleName("Copies")
        self.setHeaderLabels(_HEADINGS)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.commands = (
            action(self, "Find similar", "magnifying-glass", self._similar, "Return"),
            action(self, "Open in its own app", "arrow-square-out", self._open),
            action(self, "Show in folder", "folder-open", self._reveal),
        )
        self.doubleClicked.connect(self._reveal)

    @property
    def current_copy(self) -> Copy | None:
        return self.copies[row] if (row := self.currentIndex().row()) >= 0 else None

    def show_copies(self, copies: list[Copy]) -> None:
        self.clear()
        self.copies = copies
        for copy in copies:
            row = QTreeWidgetItem(self, _cells(copy))
            row.setToolTip(0, plain_tooltip(printable(copy.path)))
            if copy.is_keeper:
                row.setIcon(1, icon("star-fill", "right"))
            elif copy.is_redundant:
                row.setIcon(1, icon("copy", "muted"))
                row.setToolTip(
                    1, "The suggested one holds all of this picture, at least as sharply"
                )
        self.setCurrentIndex(self.model().index(1, 0))

    def _similar(self) -> None:
        if copy := self.current_copy:
            self.search_wanted.emit(ItemQuery(copy.item))

    def _open(self) -> None:
        if (copy := self.current_copy) and not copy.is_offline:
            desktop.open_file(copy.path)

    def _reveal(self) -> None:
        if copy := self.current_copy:
            desktop.show_in_folder(copy.path)


def place_of(copy: Copy) -> str:
    return printable(f"{copy.path.parent.name}/{copy.path.name}")


def _cells(copy: Copy) -> list[str]:
    cells = [place_of(copy), copy.relation, copy.extent, byte_size(copy.item.bytes)]
    if facts := copy.item.facts:
        cells += [f"{facts.width}×{facts.height}", facts.codec or ""]
        if facts.duration is not None:
            cells += [
                timecode(facts.duration),
                {True: "Yes", False: "No", None: ""}[facts.has_sound],
            ]
    return cells
