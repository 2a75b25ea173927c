"""How good one query's hits are, as plots that are called precision only when they are."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt

from subspace_gui.api import Curve, Precision
from subspace_gui.core.choices import EXACT_NEIGHBOURS
from subspace_gui.ui.widgets.chart import Chart, Series
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel, label
from subspace_gui.ui.widgets.layout import Card, row
from subspace_gui.ui.widgets.plot import Legend, Plot
from subspace_gui.ui.widgets.plot_export import PlotExport

_HISTOGRAM_BARS = 64
_MOST_MARKERS = 12
_CODES_INK, _SIMILARITY_INK, _RIGHT_INK, _OTHERS_INK = "#e8702a", "#5b6cf0", "#2f9e62", "#8a90a2"
_SHARES = (0, "0"), (0.5, "0.5"), (1, "1")
_INVITATION = "To see precision, mark a few hits:\nY for right, N for wrong."


class PrecisionPlots(Card):
    def __init__(self) -> None:
        super().__init__()
        self.precision: Precision | None = None
        self.heading, self.judged_by = label(style="heading"), ElidedLabel("muted")
        self.at_k, self.recall = Plot("The first k hits"), Plot("Precision against recall")
        self.histogram, self.legend = Plot("Items by Hamming distance"), Legend()
        self.invitation = label(_INVITATION, "muted", wrap=True)
        self.invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.export = action(self, "Export a plot…", "image", self._export)
        plots = row(self.at_k, self.recall, self.invitation, self.histogram, gap=16)
        for position in range(plots.count()):
            plots.setStretch(position, 1)
        self.fill(row(self.heading, self.judged_by, tool_button(self.export)), plots, self.legend)
        self.show_precision(None)

    def show_precision(self, precision: Precision | None) -> None:
        """None empties the plots, so that they never speak of an earlier query."""
        self.precision = precision
        self.export.setEnabled(bool(precision and precision.by_similarity))
        if precision is None:
            self.judged_by.setText("measuring…")
            for plot in self._plots:
                plot.show_chart(Chart(x_ticks=[], y_ticks=[]), " ")
            return
        is_judged, has_codes = precision.judged_by is not None, precision.by_codes is not None
        if is_judged:
            heading, detail = "PRECISION", f"judged by {precision.judged_by}"
            caption = "Precision among the first k hits"
        elif has_codes:
            heading, caption = "AGREEMENT WITH EXACT SEARCH", "Share of its first k hits found"
            detail = "tells how good the codes are, not whether a hit is right"
        else:
            heading, detail, caption = "PRECISION", "not known yet", ""
        self.heading.setText(heading)
        self.judged_by.setText(detail)
        self.at_k.show_chart(_at_k_chart(precision), caption)
        self.recall.show_chart(_recall_chart(precision), "Precision against recall")
        self.histogram.show_chart(_histogram(precision), "Items by Hamming distance")
        self.at_k.setVisible(is_judged or has_codes)
        self.recall.setVisible(is_judged)
        self.invitation.setVisible(not is_judged)
        self.histogram.setVisible(has_codes)
        self.legend.show_series([*self.at_k.chart.series, *self.histogram.chart.series])

    @property
    def _plots(self) -> tuple[Plot, ...]:
        return self.at_k, self.recall, self.histogram

    def _export(self) -> None:
        shown = [plot for plot in self._plots if not plot.isHidden()]
        PlotExport({plot.caption.text(): plot.chart for plot in shown}, self)


def _curves(precision: Precision) -> list[tuple[Curve, Series]]:
    """Each curve that was measured, and a series that has its look but no points yet."""
    none, dashed = np.empty(0), Qt.PenStyle.DashLine
    name = "Exact search" if precision.is_exact else "Re-ranked"
    # The dashes come last, so that both show where they coincide.
    pairs = (
        (precision.by_similarity, Series(name, none, none, _SIMILARITY_INK, marker="o")),
        (precision.by_codes, Series("Hamming alone", none, none, _CODES_INK, dashed, "t1")),
    )
    return [(curve, look) for curve, look in pairs if curve]


def _through(look: Series, x: np.ndarray, y: np.ndarray) -> Series:
    return replace(look, x=x, y=y, marker=look.marker if len(x) <= _MOST_MARKERS else None)


def _at_k_chart(precision: Precision) -> Chart:
    series = [
        _through(look, np.arange(1, len(curve.at_k) + 1), curve.at_k)
        for curve, look in _curves(precision)
    ]
    depth = max((len(each.x) for each in series), default=1)
    ticks = sorted({1, *np.linspace(0, depth, 6).round().astype(int).tolist()} - {0})
    measure = "Precision" if precision.judged_by else "Share of exact hits found"
    x_ticks = [(k, str(k)) for k in ticks]
    return Chart(series, "The first k hits", measure, x_ticks, _SHARES, (1, max(depth, 2)), (0, 1))


def _recall_chart(precision: Precision) -> Chart:
    series = [_through(look, curve.recall, curve.at_recall) for curve, look in _curves(precision)]
    # A few dozen hits can recall only a sliver of a large class.
    reach = max((each.x.max(initial=0) for each in series), default=0)
    x_range, x_ticks = ((0, reach), None) if 0 < reach < 0.1 else ((0, 1), _SHARES)
    return Chart(series, "Recall", "Precision", x_ticks, _SHARES, x_range, (0, 1))


def _histogram(precision: Precision) -> Chart:
    if precision.by_codes is None:
        return Chart()
    n_bits = len(precision.right_distances) - 1
    starts = np.arange(0, n_bits + 1, -(-n_bits // _HISTOGRAM_BARS))
    chosen = "Right items" if precision.judged_by else f"Exact search's first {EXACT_NEIGHBOURS}"
    series: list[Series] = []
    for name, counts, ink in (
        (chosen, precision.right_distances, _RIGHT_INK),
        ("Other items", precision.other_distances, _OTHERS_INK),
    ):
        # Each group is scaled to its own peak; otherwise the few right items would vanish.
        heights = np.add.reduceat(counts, starts)
        edges, heights = np.append(starts, n_bits + 1), heights / max(heights.max(), 1)
        series.append(Series(name, edges, heights, ink, is_histogram=True, is_filled=not series))
    ticks = [(bits, str(bits)) for bits in sorted({n_bits * part // 4 for part in range(5)})]
    y_label = "Items, scaled to peak"
    return Chart(series, "Hamming distance", y_label, ticks, [], (0, n_bits + 1), (0, 1))
