"""Every figure of an evaluation, and the queries behind one figure, as tables."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from subspace_gui.api import MEASURES, Cell, Evaluation, ItemQuery, QueryOutcome, Shown
from subspace_gui.ui.jobs import Job
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import label, plain_tooltip, table
from subspace_gui.ui.widgets.layout import STRETCH, Dialog, column, row

_HEADINGS = ("Top-1", "mAP", "mAP@K", "P@N", "P, r ≤ 2", "Train, s", "Query, ms", "Index", "Hasher")
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_KEY = Qt.ItemDataRole.UserRole
_PICTURE = QSize(64, 64)


def figure(cell: Cell, measure: str, *, with_spread: bool = False) -> str:
    value, spread = cell.mean(measure), cell.spread(measure)
    if value is None:
        return "–"
    if measure.endswith("bytes"):
        power = min((len(str(round(value))) - 1) // 3, 3)
        return f"{value / 1000**power:.3g} {('B', 'kB', 'MB', 'GB')[power]}"
    digits = 2 if measure == "train_seconds" else 3
    return f"{value:.{digits}f}" + (
        f" ± {spread:.{digits}f}" if with_spread and spread is not None else ""
    )


class _Row(QTreeWidgetItem):
    cell: Cell

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        column = self.treeWidget().sortColumn()
        return self.data(column, _KEY) < other.data(column, _KEY)


class FiguresTable(QTreeWidget):
    cell_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Figures")
        self.setObjectName("figures")
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHeaderLabels(["Method", "Bits", "Query", *_HEADINGS])
        for position, title in enumerate(("Code length", "Query dimension", *MEASURES.values()), 1):
            self.headerItem().setToolTip(position, title)
            self.headerItem().setTextAlignment(position, _RIGHT)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSortIndicator(-1, Qt.SortOrder.DescendingOrder)
        self.setSortingEnabled(True)
        self.itemActivated.connect(lambda row: self.cell_chosen.emit(row.cell))

    def show_outcome(self, outcome: Evaluation) -> None:
        # Figures arrive one by one, and must not take the table back to its top.
        scrolled = self.verticalScrollBar().value()
        self.clear()
        for cell in outcome.cells:
            figures = [figure(cell, name, with_spread=name in ("top1", "map")) for name in MEASURES]
            row = _Row([cell.title, str(cell.bits or "–"), f"{cell.query_dim}-d", *figures])
            row.cell = cell
            keys = [cell.bits or 0, cell.query_dim, *(cell.mean(name) or 0 for name in MEASURES)]
            row.setData(0, _KEY, cell.title)
            for position, key in enumerate(keys, start=1):
                row.setData(position, _KEY, float(key))
                row.setTextAlignment(position, _RIGHT)
            if cell.error:
                row.setText(0, f"{cell.title}: {cell.error}")
                row.setToolTip(0, plain_tooltip(cell.error))
            elif cell.seed_count < outcome.plan.seeds:
                row.setText(0, f"{cell.title} ({cell.seed_count} of {outcome.plan.seeds} seeds)")
            self.addTopLevelItem(row)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)


class QueryList(Dialog):
    search_wanted = Signal(object)
    """With a `Query`."""

    def __init__(self, session: Session, outcome: Evaluation, cell: Cell, parent: QWidget) -> None:
        super().__init__(parent, "Queries")
        self.outcomes: list[QueryOutcome] = []
        self._total, self._can_search = len(cell.queries), outcome.array_file is None
        self._note = label("Loading…", "muted")
        self.table = table(
            "Queries, worst first", ["Query", "First hit", "Average precision", "Seed"]
        )
        self.table.setUniformRowHeights(False)
        self.table.setIconSize(_PICTURE)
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
        job = Job(
            lambda library: library.worst_queries(outcome, cell), self._show, self._note.setText
        )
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
            self.search_wanted.emit(ItemQuery(item))
            self.accept()


def _icon(shown: Shown) -> QIcon:
    picture = QPixmap()
    if not shown.thumbnail or not picture.loadFromData(shown.thumbnail):
        return QIcon()
    mode, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return QIcon(picture.scaled(_PICTURE * 2, mode, smooth))
