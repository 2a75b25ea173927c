"""Saving one plot as PDF, SVG or PNG, at a size in millimetres, on white and with its legend."""

import re
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPageSize, QPainter, QPdfWriter, QPixmap
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.exports import export_format, write_file
from subspace_gui.ui.widgets.chart import (
    Chart,
    Look,
    draw_chart,
    legend_places,
    paint_legend,
    paint_series,
)
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import choice, label, number
from subspace_gui.ui.widgets.desktop import choose_save_path
from subspace_gui.ui.widgets.layout import STRETCH, Dialog, column, row

PLOT_FORMATS = ("pdf", "svg", "png")

# A plot is laid out in units of 1/96 inch, so its text is 8 points high at any size of page.
_UNITS_PER_INCH, _MILLIMETRES_PER_INCH = 96, 25.4
_TEXT_SIZE = 11
_PNG_DOTS_PER_INCH = 300
_MARGIN = 4
_LOWEST_PLOT = 80
_USUAL_SIZE = 120, 80
_PREVIEW = QSize(540, 360)


def export_plot(path: Path, chart: Chart, width_mm: float, height_mm: float) -> None:
    """In the format that the file's ending names."""
    chosen, buffer = export_format(path, "Plots", PLOT_FORMATS), QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    size = _in_units(width_mm, height_mm)
    # Qt rescales the axes' text on any device whose resolution is not the screen's.
    resolution = round(QApplication.primaryScreen().logicalDotsPerInchX())
    scale = resolution / _UNITS_PER_INCH
    if chosen == "png":
        image = _as_image(chart, size, _PNG_DOTS_PER_INCH / _UNITS_PER_INCH)
        dots_per_metre = round(1000 * _PNG_DOTS_PER_INCH / _MILLIMETRES_PER_INCH)
        image.setDotsPerMeterX(dots_per_metre)
        image.setDotsPerMeterY(dots_per_metre)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    elif chosen == "svg":
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        drawing.setResolution(resolution)
        drawing.setSize((size * scale).toSize())
        drawing.setViewBox(QRectF(0, 0, scale * size.width(), scale * size.height()))
        drawing.setTitle(chart.y_label)
        _paint(QPainter(drawing), chart, size, scale)
    else:
        document = QPdfWriter(buffer)
        document.setResolution(resolution)
        exactly = QPageSize.SizeMatchPolicy.ExactMatch
        page = QPageSize(QSizeF(width_mm, height_mm), QPageSize.Unit.Millimeter, "", exactly)
        document.setPageSize(page)
        document.setPageMargins(QMarginsF())
        _paint(QPainter(document), chart, size, scale)
    content = bytes(buffer.data().data())
    if chosen == "svg":
        # The reader may not have our font, and would otherwise fall back on one with serifs.
        content = re.sub(rb'( font-family="[^"]*)"', rb'\1, sans-serif"', content)
    write_file(path, content)


def _in_units(width_mm: float, height_mm: float) -> QSizeF:
    return QSizeF(width_mm, height_mm) * (_UNITS_PER_INCH / _MILLIMETRES_PER_INCH)


def _as_image(chart: Chart, size: QSizeF, scale: float) -> QImage:
    image = QImage((size * scale).toSize(), QImage.Format.Format_RGB32)
    image.fill(QColor("white"))
    _paint(QPainter(image), chart, size, scale)
    return image


def _paint(painter: QPainter, chart: Chart, size: QSizeF, scale: float) -> None:
    """`scale` is the number of the device's pixels in one unit of `size`."""
    font = QApplication.font()
    font.setPixelSize(_TEXT_SIZE)
    # Hinting fits letters to the screen's pixels, which spaces them unevenly at any other scale.
    font.setHintingPreference(font.HintingPreference.PreferNoHinting)
    look = Look(QColor("black"), QColor("black"), font, scale)
    with painter:
        places = legend_places(chart.series, font, legend_width := size.width() - 2 * _MARGIN)
        height = size.height() - _MARGIN - (places[-1].bottom() if places else 0)
        if height < _LOWEST_PLOT or any(place.width() > size.width() for place in places):
            raise SubspaceError("The plot and its legend do not fit. Choose a larger size.")
        canvas = pg.PlotWidget(background=None, enableMenu=False)
        canvas.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        canvas.setFixedSize(int(size.width()), int(height))
        axes = canvas.getPlotItem()
        axes.setContentsMargins(_MARGIN, 2 * _MARGIN, 3 * _MARGIN, _MARGIN)
        draw_chart(axes, chart, look)
        canvas.show()
        # An axis learns how wide its numbers are only by drawing them.
        for _ in range(2):
            canvas.grab()
            axes.layout.activate()
        # Only the axes are taken from pyqtgraph.
        axes.vb.disableAutoRange()
        axes.clear()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        painter.fillRect(QRectF(0, 0, size.width(), size.height()), QColor("white"))
        area = QRectF(canvas.rect())
        canvas.scene().render(painter, area, area)
        for series in chart.series:
            paint_series(painter, series, axes.vb.childGroup.sceneTransform())
        canvas.hide()
        canvas.deleteLater()
        painter.translate(_MARGIN, height)
        paint_legend(painter, chart.series, look, legend_width)


class PlotExport(Dialog):
    """Choosing one of `charts`, by its title, and a size, with a preview."""

    def __init__(self, charts: dict[str, Chart], parent: QWidget) -> None:
        super().__init__(parent, "Export a plot")
        self._charts = charts
        self.which = choice({title: title for title in charts}, None)
        self.which.setAccessibleName("Plot")
        self.width_mm, self.height_mm = sizes = number(40, 500), number(30, 500)
        for box, name, value in zip(sizes, ("Width", "Height"), _USUAL_SIZE, strict=True):
            box.setAccessibleName(name)
            box.setSuffix(" mm")
            box.setValue(value)
            box.valueChanged.connect(self._show_preview)
        self.which.currentIndexChanged.connect(self._show_preview)
        self.preview = QLabel()
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(_PREVIEW)
        self.problem = label(style="warning", wrap=True)
        self.save = button("Save…", self._save, primary=True)
        self.setLayout(
            column(
                row(self.which, STRETCH, self.width_mm, label("×"), self.height_mm),
                self.preview,
                self.problem,
                row(label("PDF, SVG, or PNG at 300 dpi", "muted"), STRETCH,
                    button("Cancel", self.reject), self.save),
                margin=16,
                gap=12,
            )
        )  # fmt: skip
        self._show_preview()
        self.open()

    @property
    def _chosen(self) -> tuple[Chart, int, int]:
        return self._charts[self.which.currentData()], self.width_mm.value(), self.height_mm.value()

    def _show_preview(self) -> None:
        chart, *millimetres = self._chosen
        size, ratio = _in_units(*millimetres), self.devicePixelRatio()
        fit = min(_PREVIEW.width() / size.width(), _PREVIEW.height() / size.height())
        try:
            picture, problem = QPixmap.fromImage(_as_image(chart, size, fit * ratio)), ""
        except SubspaceError as error:
            picture, problem = QPixmap(), str(error)
        picture.setDevicePixelRatio(ratio)
        self.preview.setPixmap(picture)
        self.save.setEnabled(not problem)
        self._say(problem)

    def _say(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))

    def _save(self) -> None:
        if path := choose_save_path(self, "Export the plot", "plot", PLOT_FORMATS):
            try:
                export_plot(path, *self._chosen)
            except SubspaceError as error:
                self._say(str(error))
            else:
                self.accept()
