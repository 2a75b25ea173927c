"""The longest stall of the event loop during import and training. `scale` uses the rest.

Run: xvfb-run python -m tests.benchmarks.window
"""

import gc
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.tasks.importing import ImportRequest
from subspace_gui.ui.application import collect_on_this_thread, open_window, prepare
from tests.benchmarks.assets import require_data
from tests.ui.user import click


def run_until(is_done):
    """Returns the seconds that it took, and the longest gap between ticks of a 2-ms timer."""
    ticks, loop = [time.perf_counter()], QEventLoop()
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), is_done() and loop.quit()))
    timer.start()
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], np.diff(ticks).max()


def is_idle(session):
    return lambda: not (session.writer.jobs or session.searcher.jobs or session.browser.jobs)


def shown(library):
    window = open_window(library)
    window.show()
    run_until(is_idle(window.workspace.session))
    QApplication.processEvents()
    collect_on_this_thread(window)
    return window


def report(name, session):
    took, stall = run_until(is_idle(session))
    print(f"{name:38} {took:6.1f} s, longest stall {1000 * stall:3.0f} ms", flush=True)


def click_to_results(window, row):
    workspace = window.workspace
    workspace.tabs.setCurrentIndex(1)
    grid, page = workspace.library_page.grid, workspace.search_page
    run_until(lambda: grid.model().tile(row) and is_idle(workspace.session)())
    before, began = page.results, time.perf_counter()
    click(grid.viewport(), grid.visualRect(grid.model().index(row)).center())
    run_until(lambda: page.results is not before)
    page.repaint()
    return 1000 * (time.perf_counter() - began)


def browse(library):
    """Opening, clicking items, and scrolling from the top of the Library page to its bottom."""
    began = time.perf_counter()
    window = shown(library)
    opening = time.perf_counter() - began
    clicks = [click_to_results(window, row) for row in range(9)]
    window.workspace.tabs.setCurrentIndex(1)
    grid, process = window.workspace.library_page.grid, psutil.Process()
    bar, memory = grid.verticalScrollBar(), []
    # Wheel turns, and between them jumps with the handle.
    places = iter([bar.maximum() * (n // 10) // 60 + 108 * (n % 10) for n in range(610)])

    def scroll():
        if (place := next(places, None)) is not None:
            bar.setValue(place)
            grid.viewport().repaint()
            memory.append(private_megabytes(process))
        return place is None

    took, stall = run_until(scroll)
    print(
        f"  window: ready in {opening:.1f} s; click to painted results {np.median(clicks):.0f} ms; "
        f"scrolling {1000 * took / len(memory):.0f} ms a frame, at worst {1000 * stall:.0f}; "
        f"private memory {memory[0]:.0f} MB, then at most {max(memory):.0f} MB",
        flush=True,
    )
    window.close()


def private_megabytes(process):
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def main(work):
    data = require_data()
    imports = {
        "footage": ImportRequest([data / "footage"]),
        "yale-b": ImportRequest(
            [data / "yale-b"], "faces", True, "folders", describers={"faces": "builtin"}
        ),
        "eth-80": ImportRequest([data / "eth-80"], labels="folders"),
        "mnist.npz": ImportRequest([data / "mnist.npz"]),
    }
    for name, request in imports.items():
        window = shown(work / name)
        session = window.workspace.session
        session.add(request)
        report(f"Import and train {name}", session)
        if session.status.labels:
            session.train(TrainingSettings("fssh-ts"))
            report(f"Train FSSH on {name}", session)
        window.close()
        gc.collect()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        prepare(QApplication([]))
        browse(Path(sys.argv[1])) if sys.argv[1:] else main(Path(folder))
