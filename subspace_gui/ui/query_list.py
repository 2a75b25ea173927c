"""The queries behind one figure, worst first, each beside its first hit."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from subspace_gui.evaluation.results import Cell, Evaluation
from subspace_gui.tasks.subjects import Subject
from subspace_gui.tasks.worst_queries import QueryOutcome, Shown, worst_queries
from subspace_gui.ui.jobs import Job
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets import STRETCH, button, column, label, row

_PICTURE = QSize(64, 64)


class QueryList(QDialog):
    search_wanted = Signal(object)
    """With a `Subject`."""

    def __init__(self, session: Session, outcome: Evaluation, cell: Cell, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Queries")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.outcomes: list[QueryOutcome] = []
        self._total, self._can_search = len(cell.queries), outcome.array_file is None
        self.table, self._note = QTreeWidget(), label("Loading…", "muted")
        self.table.setAccessibleName("Queries, worst first")
        self.table.setRootIsDecorated(False)
        self.table.setIconSize(_PICTURE)
        self.table.setHeaderLabels(["Query", "First hit", "Average precision", "Seed"])
        header = self.table.header()
        header.setStretchLastSection(False)
        for position in range(4):
            mode = QHeaderView.ResizeMode
            header.setSectionResizeMode(
                position, mode.Stretch if position < 2 else mode.ResizeToContents
            )
        self.table.itemActivated.connect(self._search)
        bits = f", {cell.bits} bits" * bool(cell.bits)
        title = label(f"{cell.title}{bits}, {cell.query_dim}-d queries", "title")
        close = row(STRETCH, button("Close", self.reject))
        self.setLayout(column(title, self._note, self.table, close, margin=16, gap=10))
        self.resize(820, 600)
        job = Job(lambda s: worst_queries(s.db, outcome, cell), self._show, self._note.setText)
        self.finished.connect(lambda: job.cancel())
        session.sorter.submit(job)
        self.open()

    def _show(self, outcomes: list[QueryOutcome]) -> None:
        self.outcomes = outcomes
        hint = " Double-click a picture to search with it." * self._can_search
        self._note.setText(f"The worst {len(outcomes):,} of {self._total:,}.{hint}")
        for each in outcomes:
            entry = QTreeWidgetItem(
                self.table, ["", "", f"{each.average_precision:.3f}", str(each.seed)]
            )
            for position, shown in enumerate((each.query, each.first_hit)):
                entry.setText(
                    position, "\n".join(filter(None, [", ".join(shown.labels), shown.name]))
                )
                entry.setIcon(position, _icon(shown))

    def _search(self, entry: QTreeWidgetItem, position: int) -> None:
        outcome = self.outcomes[self.table.indexOfTopLevelItem(entry)]
        if item := (outcome.first_hit if position == 1 else outcome.query).item:
            self.search_wanted.emit(Subject(item=item))
            self.accept()


def _icon(shown: Shown) -> QIcon:
    picture = QPixmap()
    if not shown.thumbnail or not picture.loadFromData(shown.thumbnail):
        return QIcon()
    mode, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return QIcon(picture.scaled(_PICTURE * 2, mode, smooth))
