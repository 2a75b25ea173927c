import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QColor, QImage

from subspace_gui.ui.evaluate.tables import QueryList
from subspace_gui.ui.widgets import plot_export
from subspace_gui.ui.workspace import EVALUATE_TAB
from tests.ui import user


def run(qtbot, window, bits="8, 16"):
    window.workspace.tabs.setCurrentIndex(EVALUATE_TAB)
    user.settle(qtbot, window)
    page = window.workspace.evaluate_page
    page.form.bits.setText(bits)
    page.form.methods["hss-ksmm"].setChecked(False)
    user.click(page.run)
    user.settle(qtbot, window)
    return page


def test_a_click_on_a_point_opens_its_queries_worst_first(qtbot, window):
    page = run(qtbot, window)
    assert page.table.topLevelItemCount() == len(page.outcome.cells) > 0
    points, canvas = page.plots.by_length.markers[0], page.plots.by_length.canvas
    canvas.repaint()
    user.click(canvas.viewport(), canvas.mapFromScene(points.mapToScene(points.points()[0].pos())))
    user.settle(qtbot, window)
    outcomes = page.findChild(QueryList).outcomes
    scores = [each.average_precision for each in outcomes]
    assert scores == sorted(scores) and all(each.query.thumbnail for each in outcomes)
    assert all(each.query.item.file != each.first_hit.item.file for each in outcomes)


def test_every_measure_is_drawn_and_runs_are_there_after_a_restart(qtbot, start, window):
    page = run(qtbot, window)
    for position in range(page.plots.measure.count()):
        page.plots.measure.setCurrentIndex(position)
        page.plots.draw()
        assert page.plots.by_length.chart.series
    window.close()
    workspace = start(window.workspace.session.folder).workspace
    workspace.tabs.setCurrentIndex(EVALUATE_TAB)
    qtbot.waitUntil(lambda: workspace.evaluate_page.outcome is not None)
    loaded = workspace.evaluate_page
    assert [c.as_record() for c in loaded.outcome.cells] == [
        c.as_record() for c in page.outcome.cells
    ]
    assert loaded.form.plan == page.outcome.plan


@pytest.mark.parametrize(("bits", "message"), [("8", ""), ("8, x", "whole numbers")])
def test_an_array_dropped_on_the_page_is_evaluated(qtbot, start, tmp_path, rng, bits, message):
    np.savez(tmp_path / "a.npz", x=rng.normal(size=(60, 9)), y=np.arange(60) % 3)
    (window := start()).workspace.tabs.setCurrentIndex(EVALUATE_TAB)
    assert user.drop(window, user.file_data([tmp_path / "a.npz"]))[0] == "Drop to evaluate on it"
    page = run(qtbot, window, bits)
    assert message in window.workspace.banner.text.text()
    assert (page.outcome is None) == bool(message)


def test_one_plot_is_exported_at_a_chosen_size_on_white(qtbot, window, tmp_path, monkeypatch):
    form = window.workspace.evaluate_page.form
    for box in (form.variant, form.ranking):
        box.setCurrentIndex(box.findData("both"))
    page = run(qtbot, window, "8")
    series = page.plots.by_rank.chart.series
    assert len({(each.ink, each.dashes, each.marker) for each in series}) == len(series) == 9
    for ending in plot_export.PLOT_FORMATS:
        page.export_plot.trigger()
        dialog = page.findChildren(plot_export.PlotExport)[-1]
        dialog.which.setCurrentIndex(1)
        dialog.height_mm.setValue(30)
        assert "do not fit" in dialog.problem.text() and not dialog.save.isEnabled()
        dialog.width_mm.setValue(127)
        dialog.height_mm.setValue(254)
        path = tmp_path / f"a.{ending}"
        monkeypatch.setattr(plot_export, "choose_save_path", lambda *_, path=path: path)
        user.click(dialog.save)
    image = QImage(str(tmp_path / "a.png"))
    assert (image.width(), image.height(), image.pixelColor(0, 0)) == (1500, 3000, QColor("white"))
    drawing = ElementTree.parse(tmp_path / "a.svg").getroot()
    text = "".join(drawing.itertext())
    assert all(each.name in text for each in series) and "Recall" in text and "Bits" not in text
    assert float(drawing.get("width").removesuffix("mm")) == pytest.approx(127, abs=0.3)
    assert re.search(rb"/MediaBox \[0 0 360\S* 720", (tmp_path / "a.pdf").read_bytes())


def test_figures_appear_while_the_run_goes_on_and_stay_if_it_is_stopped(qtbot, window):
    window.workspace.tabs.setCurrentIndex(EVALUATE_TAB)
    page = window.workspace.evaluate_page
    page.form.seeds.setValue(100)
    user.click(page.run)
    qtbot.waitUntil(lambda: page.table.topLevelItemCount() > 0, timeout=user.PATIENCE)
    assert page.summary.text().startswith("So far")
    assert "of 100 seeds" in page.table.topLevelItem(0).text(0)
    user.click(page.cancel)
    user.settle(qtbot, window)
    assert page.summary.text().startswith("Unfinished") and page.plots.by_length.chart.series
    assert not page.again.isEnabled()
