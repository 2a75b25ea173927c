"""An evaluation as two plots: a measure against code length, and a precision curve."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from subspace_gui.api import ALL_TITLES, MEASURES, Cell, Evaluation
from subspace_gui.ui.evaluate.tables import figure
from subspace_gui.ui.widgets.chart import Chart, Series
from subspace_gui.ui.widgets.controls import choice, plain_tooltip
from subspace_gui.ui.widgets.layout import STRETCH, column, row
from subspace_gui.ui.widgets.plot import Legend, Plot

_CURVES = {"at_recalls": "Precision against recall", "at_depths": "Precision among the first N"}
# Legible on light and dark. Each method has a marker too, so that colour alone tells nothing.
_INKS = "#5b6cf0 #2aa5d8 #e8702a #d4a017 #d6457d #8a90a2 #2f9e62 #9966cc #17a398 #b07050".split()
_MARKERS = ("o", "s", "t1", "t", "d", "+", "p", "t2", "star", "x", "h", "t3")
# By whether a method is as printed, and whether its hits are re-ranked.
_DASHES = {
    (False, False): Qt.PenStyle.SolidLine,
    (True, False): Qt.PenStyle.DashLine,
    (False, True): Qt.PenStyle.DotLine,
    (True, True): Qt.PenStyle.DashDotLine,
}


class ComparisonPlots(QWidget):
    cell_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._cells: list[Cell] = []
        self._methods: list[str] = []
        self.measure, self.curve = choice(MEASURES, "map"), choice(_CURVES, "at_recalls")
        self.dimension, self.bits = QComboBox(), QComboBox()
        choices = self.measure, self.dimension, self.curve, self.bits
        for each, name in zip(
            choices, ("Measure", "Query dimension", "Curve", "Code length"), strict=True
        ):
            each.setAccessibleName(name)
            each.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            each.activated.connect(self.draw)
        self.by_length = Plot("The measure by code length. The table below has its figures.")
        self.by_rank, self.legend = Plot("The precision curve"), Legend()
        plots = row(self.by_length, self.by_rank, gap=16)
        self.setLayout(column(row(*choices[:2], STRETCH, *choices[2:]), plots, self.legend, gap=4))

    @property
    def charts(self) -> dict[str, Chart]:
        """As they are shown, by title."""
        return {
            f"{self.measure.currentText()} by code length": self.by_length.chart,
            self.curve.currentText(): self.by_rank.chart,
        }

    def show_outcome(self, outcome: Evaluation) -> None:
        self._cells = [cell for cell in outcome.cells if cell.values]
        self._methods = [*ALL_TITLES, *sorted(outcome.own_methods)]
        for box, form, values in (
            (self.dimension, "{}-d queries", {cell.query_dim for cell in self._cells}),
            (self.bits, "{} bits", {cell.bits for cell in self._cells if cell.bits}),
        ):
            # Figures arrive one by one, and must not disturb a list that is open.
            if sorted(values) != [box.itemData(n) for n in range(box.count())]:
                before = box.currentData()
                box.clear()
                for value in sorted(values):
                    box.addItem(form.format(value), value)
                box.setCurrentIndex(max(0, box.findData(before)))
            box.setVisible(box.count() > 0)
        self.draw()

    def draw(self) -> None:
        cells = [cell for cell in self._cells if cell.query_dim == self.dimension.currentData()]
        self.by_length.show_chart(self._measure_chart(cells, self.measure.currentData()))
        self.by_rank.show_chart(self._curve_chart(cells, self.curve.currentData()))
        drawn = *self.by_rank.chart.series, *self.by_length.chart.series
        by_name = {series.name: series for series in drawn}
        names = dict.fromkeys(cell.title for cell in cells if cell.title in by_name)
        self.legend.show_series([by_name[name] for name in names])

    def _measure_chart(self, cells: list[Cell], measure: str) -> Chart:
        # Costs differ by factors of a thousand, so their axis is logarithmic.
        is_cost = measure.endswith(("bytes", "seconds", "ms"))
        lengths = sorted({cell.bits for cell in self._cells if cell.bits}) or [1]
        lines: dict[str, list[tuple[int, Cell]]] = {}
        for cell in cells:
            if cell.mean(measure) or (not is_cost and measure in cell.values):
                # Exact search has no code length, so it is a level line.
                own = [cell.bits] if cell.bits else lengths
                lines.setdefault(cell.title, []).extend((bits, cell) for bits in own)
        series = []
        for at in lines.values():
            means = np.array([cell.mean(measure) for _, cell in at])
            spreads = np.array([cell.spread(measure) or 0 for _, cell in at])
            bands = np.array([means, np.maximum(means - spreads, means / 10), means + spreads])
            tips = [
                (f"{bits} bits: " if cell.bits else "") + figure(cell, measure, with_spread=True)
                for bits, cell in at
            ]
            x, bands = np.log2([bits for bits, _ in at]), np.log10(bands) if is_cost else bands
            series.append(self._series(x, bands, [cell for _, cell in at], tips, marker_size=9))
        chart = Chart(
            series,
            f"Bits, with {self.dimension.currentText()}",
            MEASURES[measure],
            x_ticks=[(np.log2(bits), str(bits)) for bits in lengths if self.bits.count()],
        )
        if not is_cost or not series:
            return chart
        heights = np.concatenate([each.y for each in series])
        powers = [(power, f"{10.0**power:,g}") for power in range(-4, 12)]
        low = np.floor(heights.min())
        return replace(chart, y_ticks=powers, y_range=(low, max(low + 1, np.ceil(heights.max()))))

    def _curve_chart(self, cells: list[Cell], curve: str) -> Chart:
        by_depth, series = curve == "at_depths", []
        for cell in cells:
            if cell.bits in (None, self.bits.currentData()):
                means, spreads = np.array(cell.mean(curve)), np.array(cell.spread(curve) or 0)
                at = cell.points(curve)
                tips = [f"{mean:.3f} at {point:g}" for point, mean in zip(at, means, strict=True)]
                bands = np.array([means, means - spreads, means + spreads])
                x = np.log10(at) if by_depth else at
                series.append(self._series(x, bands, [cell] * len(x), tips, marker_size=6))
        at_length = f", at {self.bits.currentText()}" if self.bits.count() else ""
        ticks = [(np.log10(n), str(n)) for n in (1, 10, 100, 1000)] if by_depth else None
        return Chart(series, ("N" if by_depth else "Recall") + at_length, "Precision", ticks)

    def _series(
        self, x: np.ndarray, bands: np.ndarray, cells: list[Cell], tips: list[str], marker_size: int
    ) -> Series:
        """`bands` holds the means, and the edges of one standard deviation over seeds."""
        first = cells[0]
        position = self._methods.index(first.method)
        return Series(
            first.title,
            x,
            bands[0],
            _INKS[position % len(_INKS)],
            _DASHES[first.as_printed, first.ranking == "refined"],
            _MARKERS[position % len(_MARKERS)],
            marker_size,
            is_hollow=first.as_printed,
            band=(bands[1], bands[2]),
            tips=[plain_tooltip(f"{first.title}\n{tip}\nClick for its queries") for tip in tips],
            on_click=lambda point: self.cell_chosen.emit(cells[point]),
        )
