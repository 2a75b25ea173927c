"""Running tasks off the GUI thread. Each worker has one thread and its own connection."""

import ctypes
import inspect
import logging
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from subspace_gui.errors import SubspaceError
from subspace_gui.library.database import plain_errors
from subspace_gui.library.opening import connect
from subspace_gui.progress import Progress, finish
from subspace_gui.tasks.search import Searcher

_PROGRESS_INTERVAL = 0.1
_SQL_STEPS_BETWEEN_CHECKS = 20_000


class Cancelled(Exception):
    """Unwinds a job that is no longer wanted."""


def _ignore(*_: object) -> None:
    pass


@dataclass(eq=False)
class Job:
    """It ends exactly once: `done`, `failed` or `cancelled` is called, on the GUI thread."""

    work: Callable[[Searcher], Any]
    """Returns the result, or a task that does."""
    done: Callable[[Any], object] = _ignore
    failed: Callable[[str], object] = _ignore
    cancelled: Callable[[], object] = _ignore
    progress: Callable[[list[Progress]], object] = _ignore
    """Gets every step, in batches, about ten times a second."""
    is_cancelled: bool = False

    def cancel(self) -> None:
        self.is_cancelled = True


class Worker(QObject):
    """Runs jobs in the order in which they are submitted."""

    _delivery = Signal(object)

    def __init__(self, folder: Path, parent: QObject, *, interrupts_sql: bool = False) -> None:
        super().__init__(parent)
        self._folder = folder
        self._interrupts_sql = interrupts_sql
        self._executor = ThreadPoolExecutor(1, "subspace-worker")
        self._searcher: Searcher | None = None
        self._running: Job | None = None
        self._is_closed = False
        self.jobs: list[Job] = []
        """Those that have not ended."""
        self._delivery.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(self, job: Job) -> Job:
        if not self._is_closed:
            self.jobs.append(job)
            self._executor.submit(self._run, job)
        return job

    def cancel_all(self) -> None:
        for job in self.jobs:
            job.cancel()

    def checkpoint(self) -> None:
        """For the running job to call: raises if it has been cancelled."""
        if self._running and self._running.is_cancelled:
            raise Cancelled

    def close(self) -> None:
        """Cancel everything and wait. No callback is called afterwards."""
        if not self._is_closed:
            self._is_closed = True
            self.cancel_all()
            self._executor.submit(self._disconnect)
            self._executor.shutdown()

    def _run(self, job: Job) -> None:
        self._running = job
        ending: Callable[[], object]
        try:
            self.checkpoint()
            with plain_errors(self._folder):
                result = job.work(self._connected())
                if inspect.isgenerator(result):
                    result = self._drive(job, result)
            ending = partial(job.done, result)
        except SubspaceError as error:
            ending = partial(job.failed, str(error))
        except Exception as error:
            ending = partial(_report_bug, job, error)
        self._running = None
        self._delivery.emit(partial(self._end, job, ending))

    def _connected(self) -> Searcher:
        if self._searcher is None:
            self._searcher = Searcher(connect(self._folder))
            if self._interrupts_sql:
                self._searcher.db.set_progress_handler(
                    lambda: bool(self._running and self._running.is_cancelled),
                    _SQL_STEPS_BETWEEN_CHECKS,
                )
        return self._searcher

    def _disconnect(self) -> None:
        if self._searcher:
            self._searcher.db.close()

    def _drive(self, job: Job, task: Any) -> Any:
        steps: list[Progress] = []
        last_sent, last_stage = 0.0, ""

        def report(step: Progress) -> None:
            nonlocal steps, last_sent, last_stage
            self.checkpoint()
            steps.append(step)
            is_milestone = step.stage != last_stage or step.done == step.total > 0
            if is_milestone or time.monotonic() - last_sent >= _PROGRESS_INTERVAL:
                self._delivery.emit(partial(job.progress, steps))
                steps, last_sent, last_stage = [], time.monotonic(), step.stage

        try:
            return finish(task, report)
        finally:
            _return_freed_memory()

    def _deliver(self, call: Callable[[], object]) -> None:
        if not self._is_closed:
            call()

    def _end(self, job: Job, ending: Callable[[], object]) -> None:
        self.jobs.remove(job)
        (job.cancelled if job.is_cancelled else ending)()


class LatestJob:
    """A place for one job at a time. A new one cancels the last, whose result is dropped."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._job: Job | None = None

    @property
    def is_pending(self) -> bool:
        return self._job in self._worker.jobs

    def submit(self, job: Job) -> None:
        self.cancel()
        self._job = self._worker.submit(job)

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()


def _return_freed_memory() -> None:
    """glibc would keep what a long task has freed, which can be gigabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _report_bug(job: Job, error: Exception) -> None:
    job.failed("Something unexpected went wrong.")
    logging.getLogger(__name__).error("A job met a bug", exc_info=error)
