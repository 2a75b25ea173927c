"""The longest stall of the event loop during import and training, and click-to-results time.

Run: xvfb-run python -m tests.benchmarks.window
"""

import gc
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.tasks.importing import ImportRequest
from subspace_gui.ui.application import collect_on_this_thread, open_window, prepare
from tests.benchmarks.assets import require_data
from tests.benchmarks.libraries import real_pictures, segment_library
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


def main(work):
    data = require_data()
    os.environ["XDG_CONFIG_HOME"] = str(work)
    prepare(QApplication([]))
    imports = {
        "footage": ImportRequest([data / "footage"]),
        "yale-b": ImportRequest([data / "yale-b"], "faces", True, "folders"),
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

    segment_library(work / "large", real_pictures(data), 100_000).close()
    window = shown(work / "large")
    window.workspace.session.train(TrainingSettings())
    report("Train 100,000 segments", window.workspace.session)
    times = [click_to_results(window, row) for row in range(12)]
    print(f"Click to painted results there: {np.median(times):.0f} ms, first {times[0]:.0f} ms")
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
