"""Plots in the theme's colours: one query's precision, and the training loss."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QFont, QPen
from PySide6.QtWidgets import QWidget

from subspace_gui.tasks.precision import Precision
from subspace_gui.ui.theme import colour
from subspace_gui.ui.widgets import Card, ElidedLabel, column, label, row

_HISTOGRAM_BARS = 64


def style_axes(axes: pg.PlotItem, font: QFont) -> None:
    axes.hideButtons()
    axes.setMouseEnabled(False, False)
    font.setPointSizeF(0.8 * font.pointSizeF())
    for side in ("left", "bottom"):
        axis = axes.getAxis(side)
        axis.setPen(colour("edge"))
        axis.setTextPen(colour("muted"))
        axis.setStyle(tickFont=font, maxTickLevel=0, tickLength=3, hideOverlappingLabels=False)


class Plot(QWidget):
    """A captioned plot that draws itself again when the theme changes."""

    def __init__(self, caption: str = "") -> None:
        super().__init__()
        self.caption = ElidedLabel("muted")
        self.caption.setText(caption)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._canvas = pg.PlotWidget(background=None, enableMenu=False)
        self._canvas.setAntialiasing(True)
        self._canvas.setAcceptDrops(False)
        self._canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._canvas.setAccessibleName(caption)
        self._canvas.setMinimumSize(120, 80)
        self.axes = self._canvas.getPlotItem()
        self.axes.setContentsMargins(0, 6, 10, 0)
        self._draw: Callable[[Plot], object] = lambda _: None
        self.setLayout(column(self._canvas, self.caption, gap=0))
        self.draw(self._draw)

    def draw(self, draw: Callable[["Plot"], object]) -> None:
        self._draw = draw
        self.axes.clear()
        style_axes(self.axes, self.font())
        draw(self)

    def pen(self, ink: QColor, width: float) -> QPen:
        # pyqtgraph counts a pen's width in device pixels.
        return pg.mkPen(ink, width=width * self.devicePixelRatio())

    def line(self, x: np.ndarray, y: np.ndarray, *, with_points: bool = False) -> None:
        accent = colour("accent")
        points = {"symbol": "o", "symbolSize": 5, "symbolBrush": accent, "symbolPen": None}
        self.axes.plot(
            x, y, pen=self.pen(accent, 2), antialias=True, **points if with_points else {}
        )

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.layout():
            self.draw(self._draw)


class PrecisionPlots(Card):
    def __init__(self) -> None:
        super().__init__()
        self.precision: Precision | None = None
        self.judged_by = ElidedLabel("muted")
        self._at_k = Plot("Precision among the first k hits")
        self._recall = Plot("Precision against recall")
        self._histogram = Plot("Items by Hamming distance")
        for plot in (self._at_k, self._recall):
            plot.axes.setYRange(0, 1.04, padding=0)
            plot.axes.getAxis("left").setTicks([[(0, "0"), (0.5, "0.5"), (1, "1")]])
        self._recall.axes.getAxis("bottom").setTickDensity(0.8)
        self._histogram.axes.getAxis("left").setTicks([[]])
        self._legend = label()
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self.fill(
            row(label("PRECISION", "heading"), self.judged_by, self._legend),
            row(self._at_k, self._recall, self._histogram, gap=16),
        )

    def show_precision(self, precision: Precision | None) -> None:
        self.precision = precision
        self.judged_by.setText(f"judged by {precision.judged_by}" if precision else "")
        for plot, draw in (
            (self._at_k, self._draw_at_k),
            (self._recall, self._draw_recall),
            (self._histogram, self._draw_histogram),
        ):
            plot.draw(draw)

    def _draw_at_k(self, plot: Plot) -> None:
        if self.precision is not None:
            values = self.precision.at_k
            plot.line(np.arange(1, len(values) + 1), values, with_points=len(values) <= 20)
            plot.axes.setXRange(1, max(len(values), 2), padding=0.02)
            ticks = sorted({1, *np.linspace(0, len(values), 6).round().astype(int).tolist()} - {0})
            plot.axes.getAxis("bottom").setTicks([[(k, str(k)) for k in ticks]])

    def _draw_recall(self, plot: Plot) -> None:
        if self.precision is not None:
            recall = self.precision.recall
            plot.line(recall, self.precision.at_recall, with_points=len(recall) <= 20)
            # A few dozen hits can recall only a sliver of a large class.
            reach = recall.max(initial=0)
            plot.axes.setXRange(0, reach if 0 < reach < 0.1 else 1, padding=0.02)

    def _draw_histogram(self, plot: Plot) -> None:
        precision = self.precision
        has_codes = precision is not None and len(precision.right_distances) > 0
        plot.caption.setText("Items by Hamming distance" if has_codes else "No codes until trained")
        swatches = (
            f"<span style='color:{colour('accent').name()}'>■</span> right &nbsp; "
            f"<span style='color:{colour('muted').name()}'>□</span> others"
        )
        self._legend.setText(swatches if has_codes else "")
        if precision is None or not has_codes:
            return
        n_bits = len(precision.right_distances) - 1
        edges = np.arange(0, n_bits + 1, -(-n_bits // _HISTOGRAM_BARS))
        fill = colour("accent")
        fill.setAlpha(150)
        for counts, pen, brush in (
            (precision.other_distances, colour("muted"), None),
            (precision.right_distances, colour("accent"), fill),
        ):
            # Each group is scaled to its own peak; otherwise the few right items would vanish.
            heights = np.add.reduceat(counts, edges)
            plot.axes.plot(
                np.append(edges, n_bits + 1),
                heights / max(heights.max(), 1),
                stepMode="center",
                pen=plot.pen(pen, 1),
                fillLevel=0,
                brush=brush,
            )
        plot.axes.setRange(xRange=(0, n_bits + 1), yRange=(0, 1.04), padding=0)
        ticks = sorted({n_bits * quarter // 4 for quarter in range(5)})
        plot.axes.getAxis("bottom").setTicks([[(bits, str(bits)) for bits in ticks]])
