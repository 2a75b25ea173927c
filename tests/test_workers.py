import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from subspace_gui import pulse
from subspace_gui.tasks import workers
from subspace_gui.tasks.workers import Crash, run_in_workers


def fragile(number):
    if number == 3:
        os.abort()
    print("chatter")
    return 1 / (number - 5)


def slow(kind):
    if kind == "stopped":
        os.kill(os.getpid(), signal.SIGSTOP)
    for step in range(20):
        time.sleep(1000 if kind == "hung" else 0.15 * (kind == "long"))
        pulse.beat(step / 20)
    return kind


def results_of(function, jobs):
    steps = run_in_workers(function, [(job, 100) for job in jobs])
    return dict(pair for step in steps for pair in step.finished)


def test_a_crash_or_an_exception_costs_one_job():
    results = results_of(fragile, range(60))
    assert [n for n, result in sorted(results.items()) if isinstance(result, Crash)] == [3, 5]
    assert (len(results), results[7]) == (60, 0.5)


def test_a_hang_costs_one_job_but_a_long_one_that_gets_on_is_let_through(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_OF_SILENCE", 2)
    results = results_of(slow, ["hung", "long", "stopped", "quick"])
    assert (results["long"], results["quick"]) == ("long", "quick")
    assert "hung" in results["hung"].reason and "hung" in results["stopped"].reason
    assert not psutil.Process().children()


def test_a_cancelled_import_resumes_and_leaves_no_process(library, clips):
    def cancel(step):
        if step.stage == "Reading":
            assert psutil.Process().children()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.index(clips, on_progress=cancel)
    assert not psutil.Process().children()
    library.index(train=False)
    assert library.status().items["scenes"] == 12


def test_workers_do_not_outlive_a_killed_parent():
    program = (
        "from tests.test_workers import *\n"
        "for _ in run_in_workers(slow, [('hung', 1)]): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        (worker,) = psutil.Process(parent.pid).children()
        parent.kill()
    deadline = time.monotonic() + 30
    with contextlib.suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
