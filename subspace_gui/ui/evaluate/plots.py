"""An evaluation as two plots: a measure against code length, and a precision curve."""

from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QEvent, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QComboBox, QWidget

from subspace_gui.api import ALL_TITLES, MEASURES, Cell, Evaluation
from subspace_gui.core.exports import export_format, write_file
from subspace_gui.ui.evaluate.tables import figure
from subspace_gui.ui.widgets.controls import choice
from subspace_gui.ui.widgets.layout import STRETCH, column, row
from subspace_gui.ui.widgets.plot import style_axes
from subspace_gui.ui.widgets.theme import colour

PLOT_FORMATS = ("svg", "png")

_CURVES = {"at_recalls": "Precision against recall", "at_depths": "Precision among the first N"}
# Legible on light and dark. Each method has a shape too, so that colour alone tells nothing.
_INKS = "#5b6cf0 #2aa5d8 #e8702a #d4a017 #d6457d #8a90a2 #2f9e62 #9966cc #17a398 #b07050".split()
_SHAPES = ("o", "s", "t1", "t", "d", "+", "p", "h", "star", "x")
_LEGEND_COLUMNS = 5


class ComparisonPlots(QWidget):
    cell_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._cells: list[Cell] = []
        self.measure, self.curve = choice(MEASURES, "map"), choice(_CURVES, "at_recalls")
        self.dimension, self.bits = QComboBox(), QComboBox()
        choices = self.measure, self.dimension, self.curve, self.bits
        for each, name in zip(
            choices, ("Measure", "Query dimension", "Curve", "Code length"), strict=True
        ):
            each.setAccessibleName(name)
            each.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            each.activated.connect(self.draw)
        self.canvas = pg.GraphicsLayoutWidget()
        self.canvas.setBackground(None)
        self.canvas.setAntialiasing(True)
        self.canvas.setAcceptDrops(False)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setAccessibleName("Plots. The table below has their figures.")
        self.canvas.ci.setContentsMargins(0, 4, 8, 0)
        self.canvas.ci.layout.setHorizontalSpacing(20)
        self.points: list[pg.ScatterPlotItem] = []
        self.setLayout(column(row(*choices[:2], STRETCH, *choices[2:]), self.canvas, gap=4))

    def show_outcome(self, outcome: Evaluation) -> None:
        self._cells = [cell for cell in outcome.cells if cell.values]
        for box, form, values in (
            (self.dimension, "{}-d queries", {cell.query_dim for cell in self._cells}),
            (self.bits, "{} bits", {cell.bits for cell in self._cells if cell.bits}),
        ):
            before = box.currentData()
            box.clear()
            for value in sorted(values):
                box.addItem(form.format(value), value)
            box.setCurrentIndex(max(0, box.findData(before)))
            box.setVisible(box.count() > 0)
        self.draw()

    def changeEvent(self, event: QEvent) -> None:
        # Drawing deletes widgets, and Qt is in the middle of restyling them all.
        if event.type() == QEvent.Type.StyleChange and self._cells:
            QTimer.singleShot(0, self, self.draw)

    def draw(self) -> None:
        self.canvas.clear()
        self.points = []
        measure, curve = self.measure.currentData(), self.curve.currentData()
        left, right = (self.canvas.addPlot(0, side, enableMenu=False) for side in range(2))
        legend = pg.LegendItem(colCount=_LEGEND_COLUMNS, labelTextColor=colour("text"), frame=False)
        legend.setFlag(legend.GraphicsItemFlag.ItemIgnoresTransformations, False)
        legend.setEnabled(False)  # Or it could be dragged out of its place.
        lengths = sorted({cell.bits for cell in self._cells if cell.bits}) or [1]
        by_title: dict[str, list[Cell]] = {}
        for cell in self._cells:
            if cell.query_dim == self.dimension.currentData():
                by_title.setdefault(cell.title, []).append(cell)
        for title, cells in by_title.items():
            self._draw_measure(left, cells, measure, lengths)
            legend.addItem(self._sample(cells[0]), title)
            for cell in cells:
                if cell.bits in (None, self.bits.currentData()):
                    self._draw_curve(right, cell, curve)
        self.canvas.addItem(legend, 1, 0, colspan=2)
        legend.setMaximumHeight(22 * -(-len(by_title) // _LEGEND_COLUMNS) + 8)
        at_length = f", at {self.bits.currentText()}" * bool(self.bits.count())
        by_depth = curve == "at_depths"
        for plot, x_name, y_name in (
            (left, f"Bits, with {self.dimension.currentText()}", MEASURES[measure]),
            (right, ("N" if by_depth else "Recall") + at_length, "Precision"),
        ):
            style_axes(plot, self.font())
            plot.setLabel("bottom", x_name, color=colour("muted").name())
            plot.setLabel("left", y_name, color=colour("muted").name())
            plot.getAxis("left").enableAutoSIPrefix(False)
        left.getAxis("bottom").setTicks([[(np.log2(bits), str(bits)) for bits in lengths]])
        if _is_cost(measure):
            powers = [(power, f"{10.0**power:,g}") for power in range(-4, 12)]
            left.getAxis("left").setTicks([powers])
            low, high = left.vb.childrenBounds()[1] or (0, 1)
            left.setYRange(np.floor(low), np.ceil(high))
        if by_depth:
            right.getAxis("bottom").setTicks([[(np.log10(n), str(n)) for n in (1, 10, 100, 1000)]])

    def _draw_measure(
        self, plot: pg.PlotItem, cells: list[Cell], measure: str, lengths: list[int]
    ) -> None:
        cells = [
            cell
            for cell in cells
            if cell.mean(measure) or (not _is_cost(measure) and measure in cell.values)
        ]
        # Exact search has no code length, so it is a level line.
        at = [(bits, cell) for cell in cells for bits in ([cell.bits] if cell.bits else lengths)]
        if at:
            means = np.array([cell.mean(measure) for _, cell in at])
            spreads = np.array([cell.spread(measure) or 0 for _, cell in at])
            bands = np.array([means, np.maximum(means - spreads, means / 10), means + spreads])
            tips = [
                f"{bits} bits: " * bool(c.bits) + figure(c, measure, with_spread=True)
                for bits, c in at
            ]
            x = np.log2([bits for bits, _ in at])
            self._series(
                plot, x, np.log10(bands) if _is_cost(measure) else bands, [c for _, c in at], tips
            )

    def _draw_curve(self, plot: pg.PlotItem, cell: Cell, curve: str) -> None:
        means, spreads = np.array(cell.mean(curve)), np.array(cell.spread(curve) or 0)
        at = cell.points(curve)
        tips = [f"{mean:.3f} at {point:g}" for point, mean in zip(at, means, strict=True)]
        bands = np.array([means, means - spreads, means + spreads])
        x = np.log10(at) if curve == "at_depths" else at
        self._series(plot, x, bands, [cell] * len(x), tips, size=6)

    def _series(
        self,
        plot: pg.PlotItem,
        x: np.ndarray,
        bands: np.ndarray,
        cells: list[Cell],
        tips: list[str],
        size: int = 9,
    ) -> None:
        """`bands` holds the means, and the edges of one standard deviation over seeds."""
        ink, shape = _look(cells[0])
        shade = QColor(ink)
        shade.setAlpha(40)
        low, high = (pg.PlotCurveItem(x, edge, pen=None) for edge in bands[1:])
        if len(x) > 1:
            plot.addItem(pg.FillBetweenItem(low, high, brush=shade))
        else:
            plot.addItem(
                pg.ErrorBarItem(
                    x=x, y=bands[0], top=bands[2] - bands[0], bottom=bands[0] - bands[1], pen=ink
                )
            )
        plot.plot(x, bands[0], pen=self._pen(cells[0]), antialias=True)

        def describe(x: float, y: float, data: int) -> str:
            return f"{cells[data].title}\n{tips[data]}\nClick for its queries"

        points = pg.ScatterPlotItem(
            x, bands[0], data=list(range(len(x))), symbol=shape, size=size, brush=ink, pen=None,
            hoverable=True, hoverSize=size + 5, tip=describe,
        )  # fmt: skip
        points.sigClicked.connect(lambda _, hit, *__: self.cell_chosen.emit(cells[hit[0].data()]))
        plot.addItem(points)
        self.points.append(points)

    def _pen(self, cell: Cell) -> object:
        style = Qt.PenStyle.DashLine if cell.as_printed or not cell.bits else Qt.PenStyle.SolidLine
        return pg.mkPen(_look(cell)[0], width=1.8 * self.devicePixelRatio(), style=style)

    def _sample(self, cell: Cell) -> pg.PlotDataItem:
        ink, shape = _look(cell)
        return pg.PlotDataItem(
            pen=self._pen(cell), symbol=shape, symbolBrush=ink, symbolPen=None, symbolSize=8
        )

    def export(self, path: Path) -> None:
        """As shown, in the format that the ending names."""
        source, buffer = self.canvas.ci.sceneBoundingRect(), QBuffer()
        size = source.size().toSize()
        if export_format(path, "Plots", PLOT_FORMATS) == "svg":
            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setSize(size)
            drawing.setViewBox(QRectF(0, 0, size.width(), size.height()))
            drawing.setResolution(self.logicalDpiX())
            self._paint(QPainter(drawing), source, 1)
        else:
            self._paint(QPainter(image := QImage(size * 2, QImage.Format.Format_RGB32)), source, 2)
            image.save(buffer, "PNG")  # type: ignore[call-overload]
        write_file(path, bytes(buffer.data().data()))

    def _paint(self, painter: QPainter, source: QRectF, scale: int) -> None:
        target = QRectF(0, 0, scale * source.width(), scale * source.height())
        # Otherwise each point is drawn as a small bitmap.
        for points in self.points:
            points.setExportMode(True, {"antialias": True, "resolutionScale": scale})
        with painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(target, colour("panel"))
            self.canvas.scene().render(painter, target, source)
        for points in self.points:
            points.setExportMode(False)


def _look(cell: Cell) -> tuple[str, str]:
    position = list(ALL_TITLES).index(cell.method) % len(_INKS)
    return _INKS[position], _SHAPES[position]


def _is_cost(measure: str) -> bool:
    """Costs differ by factors of a thousand, so their axis is logarithmic."""
    return measure.endswith(("bytes", "seconds", "ms"))
