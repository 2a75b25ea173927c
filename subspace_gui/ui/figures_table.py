"""Every figure of an evaluation, as a table that sorts."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from subspace_gui.evaluation.results import MEASURES, Cell, Evaluation
from subspace_gui.ui.widgets import plain_tooltip

_HEADINGS = ("Top-1", "mAP", "mAP@K", "P@N", "P, r ≤ 2", "Train, s", "Query, ms", "Index", "Hasher")
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_KEY = Qt.ItemDataRole.UserRole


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
            self.addTopLevelItem(row)
