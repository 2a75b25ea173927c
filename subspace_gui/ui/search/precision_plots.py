"""One query's precision, as three plots."""

import numpy as np
from PySide6.QtCore import Qt

from subspace_gui.api import Precision
from subspace_gui.ui.widgets.controls import ElidedLabel, label
from subspace_gui.ui.widgets.layout import Card, row
from subspace_gui.ui.widgets.plot import Plot
from subspace_gui.ui.widgets.theme import colour

_HISTOGRAM_BARS = 64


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
