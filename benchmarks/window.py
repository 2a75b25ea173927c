"""The longest stall of the event loop during import and training.

Run: xvfb-run python -m benchmarks.window
"""

import gc
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.assets import require_data
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.indexing.update import IndexRequest
from subspace_gui.ui.application import collect_on_this_thread, open_window, prepare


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
    return lambda: not any(each.jobs for each in session.workers if each is not session.watcher)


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


def main(work):
    data = require_data()
    imports = {
        "footage": IndexRequest([data / "footage"]),
        "yale-b": IndexRequest(
            [data / "yale-b"], ["faces"], True, "folders", describers={"faces": "builtin"}
        ),
        "eth-80": IndexRequest([data / "eth-80"], labels="folders"),
        "mnist.npz": IndexRequest([data / "mnist.npz"]),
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
        main(Path(folder))
