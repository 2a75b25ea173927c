import contextlib
import os
import shutil
import signal
import stat
import subprocess
import sys
import time

import psutil
import pytest

from subspace_gui import SubspaceError
from subspace_gui.core import processes
from subspace_gui.core.isolation import stop_idle_workers
from subspace_gui.core.progress import heartbeat
from subspace_gui.indexing import store
from subspace_gui.indexing.workers import Failure, run_in_workers


@pytest.fixture(autouse=True)
def no_worker_is_kept_from_a_query():
    stop_idle_workers()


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
        heartbeat(step / 20)
    return kind


def results_of(function, jobs):
    steps = run_in_workers(function, [(job, 100) for job in jobs])
    return dict(pair for step in steps for pair in step.finished)


def test_a_crash_or_a_bug_costs_one_job_and_a_bug_is_logged_with_its_traceback(caplog):
    results = results_of(fragile, range(60))
    failed = {n: each for n, each in results.items() if isinstance(each, Failure)}
    assert {n: each.is_the_files_fault for n, each in failed.items()} == {3: True, 5: False}
    assert (len(results), results[7]) == (60, 0.5)
    assert "return 1 / (number - 5)" in caplog.text and "ZeroDivisionError" in caplog.text
    caplog.clear()


def buggy(job):
    raise KeyError("a slip")


def test_a_file_that_met_a_bug_is_read_at_the_next_scan(library, photos, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(store, "read_job", buggy)
        problems = library.index(photos, train=False).problems
    assert ["bug in Subspace" in problem.reason for problem in problems] == [True] * 4
    assert "0.png" in caplog.text
    caplog.clear()
    report = library.index(train=False)
    assert (report.files_read, report.problems) == (4, [])


def test_a_worker_that_cannot_start_blames_no_file(library, photos, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", shutil.which("false"))
        with pytest.raises(SubspaceError, match="could not start"):
            library.index(photos)
    assert library.index(train=False).files_read == 4


def standard_streams_are_pipes(_):
    return [stat.S_ISFIFO(os.fstat(descriptor).st_mode) for descriptor in (0, 1)]


def test_a_worker_does_not_wait_on_standard_input():
    """On Windows, that would hang its first import of NumPy."""
    assert results_of(standard_streams_are_pipes, [0]) == {0: [False, False]}


def test_a_hang_costs_one_job_but_a_long_one_that_gets_on_is_let_through(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_OF_SILENCE", 2)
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
        "from tests.indexing.test_workers import *\n"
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
