"""A plot in the theme's colours."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QFont, QPen
from PySide6.QtWidgets import QWidget

from subspace_gui.ui.widgets.controls import ElidedLabel
from subspace_gui.ui.widgets.layout import column
from subspace_gui.ui.widgets.theme import colour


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
