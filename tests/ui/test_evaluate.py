from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QImage

from subspace_gui.ui.evaluate.tables import QueryList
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
    points, canvas = page.plots.points[0], page.plots.canvas
    canvas.repaint()
    user.click(canvas.viewport(), canvas.mapFromScene(points.mapToScene(points.points()[0].pos())))
    user.settle(qtbot, window)
    outcomes = page.findChild(QueryList).outcomes
    scores = [each.average_precision for each in outcomes]
    assert scores == sorted(scores) and all(each.query.thumbnail for each in outcomes)
    assert all(each.query.item.file != each.first_hit.item.file for each in outcomes)


def test_plots_are_exported_and_runs_are_there_after_a_restart(qtbot, start, window, tmp_path):
    page = run(qtbot, window)
    for position in range(page.plots.measure.count()):
        page.plots.measure.setCurrentIndex(position)
        page.plots.draw()
    page.plots.export(tmp_path / "a.svg")
    page.plots.export(tmp_path / "a.png")
    assert "FSSH two-step" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert QImage(str(tmp_path / "a.png")).width() > 1000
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
