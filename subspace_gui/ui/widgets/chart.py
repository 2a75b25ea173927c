"""What a plot shows, and drawing that with its legend: in the window or on a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QTransform

Ticks = Sequence[tuple[float, str]]

_LINE_WIDTH = 1.7
# Long enough to show a pattern of dashes on both sides of the marker.
_SAMPLE_LENGTH = 38
_SAMPLE_GAP, _ENTRY_GAP = 5, 14


@dataclass(frozen=True)
class Series:
    """One line. Its ink, dashes and marker together tell it from the others."""

    name: str
    x: np.ndarray
    y: np.ndarray
    ink: str
    """A colour that is legible on light and dark, such as "#5b6cf0"."""
    dashes: Qt.PenStyle = Qt.PenStyle.SolidLine
    marker: str | None = None
    """One of pyqtgraph's symbols."""
    marker_size: int = 6
    is_hollow: bool = False
    band: tuple[np.ndarray, np.ndarray] | None = None
    """The lower and upper edges of a shaded area around it."""
    is_histogram: bool = False
    """Then `x` holds the edges of the bars."""
    is_filled: bool = False
    tips: Sequence[str] = ()
    """One for each point."""
    on_click: Callable[[int], object] | None = None
    """Gets the number of the point."""


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series] = ()
    x_label: str = ""
    y_label: str = ""
    x_ticks: Ticks | None = None
    y_ticks: Ticks | None = None
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Look:
    """What differs between the window's themes and paper."""

    text: QColor
    axis: QColor
    font: QFont = field(default_factory=QFont)
    pixel_ratio: float = 1.0
    """pyqtgraph counts a pen's width in the pixels of the device that it draws on."""


def draw_chart(axes: pg.PlotItem, chart: Chart, look: Look) -> list[pg.ScatterPlotItem]:
    """Replaces what `axes` showed. Returns the markers of each series that has any."""
    axes.clear()
    axes.hideButtons()
    axes.setMouseEnabled(False, False)
    for side, text, ticks in (
        ("bottom", chart.x_label, chart.x_ticks),
        ("left", chart.y_label, chart.y_ticks),
    ):
        axis = axes.getAxis(side)
        axis.enableAutoSIPrefix(False)
        axis.setPen(pg.mkPen(look.axis, width=look.pixel_ratio))
        axis.setTextPen(look.text)
        axis.setStyle(tickFont=look.font, maxTickLevel=0, tickLength=3, hideOverlappingLabels=False)
        axis.setTicks(None if ticks is None else [list(ticks)])
        axis.label.setFont(look.font)
        axis.setLabel(text, color=look.text.name())
        axis.showLabel(bool(text))
    markers = [points for each in chart.series if (points := _draw_series(axes, each, look))]
    axes.enableAutoRange()
    if chart.x_range:
        axes.setXRange(*chart.x_range, padding=0.02)
    if chart.y_range:
        axes.setYRange(*chart.y_range, padding=0.03)
    return markers


def _draw_series(axes: pg.PlotItem, series: Series, look: Look) -> pg.ScatterPlotItem | None:
    x, y, shade = series.x, series.y, _shade(series)
    pen = _pen(series, look.pixel_ratio)
    pen.setCosmetic(True)
    if series.is_histogram:
        axes.plot(x, y, stepMode="center", pen=pen, fillLevel=0, brush=shade)
        return None
    if series.band and len(x) > 1:
        edges = (pg.PlotCurveItem(x, edge, pen=None) for edge in series.band)
        axes.addItem(pg.FillBetweenItem(*edges, brush=shade))
    elif series.band:
        low, high = series.band
        whisker = pg.mkPen(series.ink, width=look.pixel_ratio)
        axes.addItem(pg.ErrorBarItem(x=x, y=y, top=high - y, bottom=y - low, pen=whisker))
    axes.plot(x, y, pen=pen, antialias=True)
    if not series.marker or not len(x):
        return None
    outline = pg.mkPen(series.ink, width=look.pixel_ratio) if series.is_hollow else None
    points = pg.ScatterPlotItem(
        x, y, data=list(range(len(x))), symbol=series.marker, size=series.marker_size,
        brush=None if series.is_hollow else series.ink, pen=outline,
        hoverable=bool(series.tips), hoverSize=series.marker_size + 5,
        tip=lambda x, y, data: series.tips[data],
    )  # fmt: skip
    if on_click := series.on_click:
        points.sigClicked.connect(lambda _, hit, *__: on_click(hit[0].data()))
    axes.addItem(points)
    return points


def legend_places(series: Sequence[Series], font: QFont, width: float) -> list[QRectF]:
    """Where each entry goes, in centred rows that are at most `width` wide."""
    metrics = QFontMetricsF(font)
    height = metrics.height() + 3
    rows: list[list[float]] = []
    for each in series:
        own = _SAMPLE_LENGTH + _SAMPLE_GAP + metrics.horizontalAdvance(each.name) + _ENTRY_GAP
        if not rows or sum(rows[-1]) + own > width + _ENTRY_GAP:
            rows.append([])
        rows[-1].append(own)
    places = []
    for number, widths in enumerate(rows):
        left = max(0.0, (width + _ENTRY_GAP - sum(widths)) / 2)
        for own in widths:
            places.append(QRectF(left, number * height, own, height))
            left += own
    return places


def paint_legend(painter: QPainter, series: Sequence[Series], look: Look, width: float) -> None:
    """pyqtgraph's own legend draws too short a line for its dashes to be seen."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setFont(look.font)
    for each, place in zip(series, legend_places(series, look.font, width), strict=True):
        left, middle = place.left(), place.center().y()
        painter.setPen(_pen(each))
        if each.is_histogram:
            painter.setBrush(_shade(each))
            painter.drawRect(QRectF(left + _SAMPLE_LENGTH - 14, middle - 4, 14, 8))
        else:
            painter.drawLine(QLineF(left, middle, left + _SAMPLE_LENGTH, middle))
        if each.marker:
            _paint_marker(painter, each, QPointF(left + _SAMPLE_LENGTH / 2, middle), 8)
        painter.setPen(look.text)
        metrics = QFontMetricsF(look.font)
        baseline = middle + (metrics.ascent() - metrics.descent()) / 2
        painter.drawText(QPointF(left + _SAMPLE_LENGTH + _SAMPLE_GAP, baseline), each.name)


def paint_series(painter: QPainter, series: Series, to_page: QTransform) -> None:
    """As `draw_chart` shows it, but in the page's own units.

    pyqtgraph scales the painter to the data and asks for lines that ignore the scale. Many
    programs that read SVG do not follow that, and flood the page with ink.
    """

    def points(x: np.ndarray, y: np.ndarray) -> list[QPointF]:
        return [to_page.map(QPointF(*point)) for point in zip(x, y, strict=True)]

    if series.is_histogram:
        line = area = points(np.repeat(series.x, 2), np.pad(np.repeat(series.y, 2), 1))
    else:
        line, area = points(series.x, series.y), []
    if series.band:
        area = points(series.x, series.band[0]) + points(series.x, series.band[1])[::-1]
    # A band around a single point has no width, and shows as its outline.
    painter.setPen(QPen(QColor(series.ink), 1) if len(area) == 2 else Qt.PenStyle.NoPen)
    painter.setBrush(_shade(series))
    painter.drawPolygon(area)
    painter.setPen(_pen(series))
    painter.drawPolyline(line)
    for point in line if series.marker else []:
        _paint_marker(painter, series, point, series.marker_size)


def _paint_marker(painter: QPainter, series: Series, centre: QPointF, size: float) -> None:
    ink, placed = QColor(series.ink), QTransform.fromTranslate(centre.x(), centre.y())
    painter.setPen(QPen(ink, 1) if series.is_hollow else Qt.PenStyle.NoPen)
    painter.setBrush(Qt.BrushStyle.NoBrush if series.is_hollow else ink)
    painter.drawPath(placed.scale(size, size).map(Symbols[series.marker]))


def _shade(series: Series) -> QColor:
    """Of a band, or of a histogram's bars."""
    shade = QColor(series.ink)
    shade.setAlpha(40 if not series.is_histogram else 120 if series.is_filled else 0)
    return shade


def _pen(series: Series, scale: float = 1.0) -> QPen:
    width = 1.0 if series.is_histogram else _LINE_WIDTH
    # Qt's usual square ends would fill most of the gaps between dashes.
    return QPen(QColor(series.ink), scale * width, series.dashes, Qt.PenCapStyle.FlatCap)
