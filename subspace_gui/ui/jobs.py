"""Calling the library off the GUI thread. Each worker has one thread and its own `Library`."""

import ctypes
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

from subspace_gui.api import Library
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.progress import Progress

_PROGRESS_INTERVAL = 0.1


class Cancelled(Exception):
    """Unwinds a job that is no longer wanted."""


def _ignore(*_: object) -> None:
    pass


@dataclass(eq=False)
class Job:
    """It ends exactly once: `done`, `failed` or `cancelled` is called, on the GUI thread."""

    work: Callable[[Library], Any]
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
        self._library: Library | None = None
        self._steps: list[Progress] = []
        self._last_sent, self._last_stage = 0.0, ""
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

    def close(self) -> None:
        """Cancel everything and wait. No callback is called afterwards."""
        if not self._is_closed:
            self._is_closed = True
            self.cancel_all()
            self._executor.submit(self._disconnect)
            self._executor.shutdown()

    def _run(self, job: Job) -> None:
        self._running, self._steps, self._last_stage = job, [], ""
        ending: Callable[[], object] = job.cancelled
        try:
            if not job.is_cancelled:
                ending = partial(job.done, job.work(self._opened()))
        except SubspaceError as error:
            ending = partial(job.failed, str(error))
        except Exception as error:
            ending = partial(_report_bug, job, error)
        self._running = None
        if job.progress is not _ignore:
            _return_freed_memory()
        self._delivery.emit(partial(self._end, job, ending))

    def _opened(self) -> Library:
        if self._library is None:
            self._library = Library(self._folder, create=False, on_progress=self._report)
            if self._interrupts_sql:
                self._library.interrupt_when(
                    lambda: bool(self._running and self._running.is_cancelled)
                )
        return self._library

    def _report(self, step: Progress) -> None:
        if self._running is None or self._running.is_cancelled:
            raise Cancelled
        self._steps.append(step)
        is_milestone = step.stage != self._last_stage or step.done == step.total > 0
        if is_milestone or time.monotonic() - self._last_sent >= _PROGRESS_INTERVAL:
            self._delivery.emit(partial(self._running.progress, self._steps))
            self._steps, self._last_sent, self._last_stage = [], time.monotonic(), step.stage

    def _disconnect(self) -> None:
        if self._library:
            self._library.close()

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
