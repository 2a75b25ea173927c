"""Each feature in the window, from the user's action until its outcome is painted."""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtWidgets import QApplication, QMessageBox

from benchmarks.scale.interfaces import NAME_PART, NAMES, private_megabytes
from benchmarks.window import is_idle, run_until
from subspace_gui.evaluation.plan import Plan
from subspace_gui.evaluation.results import Evaluation
from subspace_gui.indexes.queries import query_for
from subspace_gui.indexing.update import IndexRequest
from subspace_gui.ui.application import collect_on_this_thread, open_window, prepare
from subspace_gui.ui.people import page as people_page
from subspace_gui.ui.workspace import EVALUATE_TAB, LIBRARY_TAB, PEOPLE_TAB
from tests.ui.user import click


def report(name, seconds, rest=""):
    memory = private_megabytes(psutil.Process())
    print(f"  window, {name}: {seconds:.3f} s, then {memory:.0f} MB{rest}", flush=True)


def act(window, name, action, is_done=None):
    """Without `is_done`, until the window has nothing left to do."""
    is_settled = is_idle(window.workspace.session)
    run_until(is_settled)
    began = time.perf_counter()
    action()
    _, stall = run_until(is_done or is_settled)
    window.repaint()
    took = time.perf_counter() - began
    if name:
        report(name, took, f"; longest stall {1000 * stall:.0f} ms")
    return took


def search(window, name, action):
    page = window.workspace.search_page
    run_until(is_idle(window.workspace.session))
    before = page.results
    return act(window, name, action, lambda: page.results is not before)


def click_items(window):
    grid, times = window.workspace.library_page.grid, []
    for row in range(9):
        window.workspace.tabs.setCurrentIndex(LIBRARY_TAB)
        run_until(partial(grid.model().tile, row))
        place = grid.visualRect(grid.model().index(row)).center()
        times.append(search(window, None, partial(click, grid.viewport(), place)))
    report("click an item", np.median(times))


def scroll(window):
    """Wheel turns from the top of the Library page to its bottom, and between them jumps."""
    window.workspace.tabs.setCurrentIndex(LIBRARY_TAB)
    run_until(is_idle(window.workspace.session))
    grid = window.workspace.library_page.grid
    bar, count = grid.verticalScrollBar(), 610
    places = iter([bar.maximum() * (n // 10) // 60 + 108 * (n % 10) for n in range(count)])

    def step():
        if (place := next(places, None)) is not None:
            bar.setValue(place)
            grid.viewport().repaint()
        return place is None

    took, stall = run_until(step)
    report("scroll, a frame", took / count, f"; longest stall {1000 * stall:.0f} ms")


def searching(window, folder, index):
    workspace, photo = window.workspace, folder.with_name("photo.jpg")
    page, session = workspace.search_page, workspace.session
    search(window, "query, not there", lambda: workspace.search(query_for([photo])))
    act(window, "add a photo", lambda: session.add(IndexRequest([photo], [index])))
    search(window, "query", lambda: workspace.search(query_for([photo])))
    search(window, "query, filtered", lambda: page.filters.name.setText(NAME_PART))
    search(window, None, page.filters.clear)
    ranking = page.query_pane.ranking
    search(window, "query, exact", lambda: ranking.setCurrentIndex(ranking.findData("exact")))
    search(window, None, lambda: ranking.setCurrentIndex(0))
    excerpt = query_for([folder.with_name("excerpt.mp4")])
    search(window, "query, excerpt", lambda: workspace.search(excerpt))
    workspace.tabs.setCurrentIndex(LIBRARY_TAB)
    act(window, "remove", lambda: session.remove(photo))


def people(window, folder):
    page = window.workspace.people_page
    act(window, "people", lambda: window.workspace.tabs.setCurrentIndex(PEOPLE_TAB))
    for row, name in enumerate(NAMES):
        act(window, "suggestions" * (row == 1), partial(page.list.select, row))
        page.pane.name.setText(name)
        act(window, "name", page.pane.rename)
    act(window, "learn names", lambda: click(page.learn))
    people_page.choose_save_path = lambda *_: folder.with_name("names.csv")
    act(window, "export names", page._export_table)
    page.pane.forget.trigger()
    forget = next(b for b in window.findChild(QMessageBox).buttons() if b.text() == "Forget")
    act(window, "forget", forget.click)


def main(folder, index):
    began = time.perf_counter()
    window = open_window(folder)
    window.show()
    collect_on_this_thread(window)
    workspace = window.workspace
    workspace.search(query_for([folder.with_name("photo.jpg")]))
    run_until(lambda: workspace.search_page.results)
    window.repaint()
    report("open and search", time.perf_counter() - began)
    workspace.tabs.setCurrentIndex(LIBRARY_TAB)
    click_items(window)
    scroll(window)
    searching(window, folder, index)
    act(window, "train", lambda: click(workspace.library_page.training.train))
    act(window, None, lambda: workspace.tabs.setCurrentIndex(EVALUATE_TAB))
    plan = Plan(("itq",), (64,), (1,))
    workspace.evaluate_page.form.show_plan(Evaluation(plan, [], 0, False, index=index))
    act(window, "evaluate", lambda: click(workspace.evaluate_page.run))
    if index == "faces":
        people(window, folder)
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as preferences:
        os.environ["XDG_CONFIG_HOME"] = preferences
        prepare(QApplication([]))
        main(Path(sys.argv[1]), sys.argv[2])
