"""A plot and a legend in the theme's colours."""

from collections.abc import Sequence
from dataclasses import replace

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from subspace_gui.ui.widgets.chart import (
    Chart,
    Look,
    Series,
    draw_chart,
    legend_places,
    paint_legend,
)
from subspace_gui.ui.widgets.controls import ElidedLabel
from subspace_gui.ui.widgets.layout import column
from subspace_gui.ui.widgets.theme import colour


def _look(widget: QWidget, text_size: float) -> Look:
    font = widget.font()
    font.setPointSizeF(text_size * font.pointSizeF())
    return Look(colour("muted"), colour("edge"), font, widget.devicePixelRatio())


class Plot(QWidget):
    """It draws itself again when the theme changes."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.chart = Chart()
        self.markers: list[pg.ScatterPlotItem] = []
        self.caption = ElidedLabel("muted")
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.canvas = pg.PlotWidget(background=None, enableMenu=False)
        self.canvas.setAntialiasing(True)
        self.canvas.setAcceptDrops(False)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setAccessibleName(name)
        self.canvas.setMinimumSize(120, 80)
        self.canvas.getPlotItem().setContentsMargins(0, 6, 10, 0)
        self.setLayout(column(self.canvas, self.caption, gap=0))
        self.show_chart(self.chart)

    def show_chart(self, chart: Chart, caption: str = "") -> None:
        """A caption takes the place of the axes' labels, where there is little room."""
        self.chart = chart
        self.caption.setText(caption)
        self.caption.setVisible(bool(caption))
        self._draw()

    def _draw(self) -> None:
        chart = self.chart
        if self.caption.text():
            chart = replace(chart, x_label="", y_label="")
        self.markers = draw_chart(self.canvas.getPlotItem(), chart, _look(self, 0.85))

    def changeEvent(self, event: QEvent) -> None:
        # Qt is in the middle of restyling every widget.
        if event.type() == QEvent.Type.StyleChange:
            QTimer.singleShot(0, self, self._draw)


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.series: Sequence[Series] = ()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_series(self, series: Sequence[Series]) -> None:
        self.series = series
        self.setAccessibleName("Legend: " + "; ".join(each.name for each in series))
        self._fit()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        places = legend_places(self.series, _look(self, 0.9).font, self.width())
        self.setFixedHeight(round(places[-1].bottom()) if places else 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_legend(painter, self.series, _look(self, 0.9), self.width())
