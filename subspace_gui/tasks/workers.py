"""Running one function over many files in worker processes. A crash or a hang costs one file."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from subspace_gui.errors import SubspaceError
from subspace_gui.tasks.worker_process import WorkerDied, WorkerProcess
from subspace_gui.threads import core_count

Job = TypeVar("Job")

SECONDS_OF_SILENCE = 60.0
"""A decoder that gives no frame or packet for this long is stuck, however long its file is."""

_HEARTBEAT = 0.1
# Small files take less time to read than a round trip, so a worker is given many at once.
_MOST_QUEUED = 32
_QUEUED_BYTES = 1_000_000


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a job that raised, hung or killed its worker."""

    reason: str
    is_the_files_fault: bool


class Step(NamedTuple):
    finished: list[tuple[Any, Any]]
    """Jobs, each with its result or a `Failure`."""
    bytes_under_way: float
    """How much of the unfinished jobs has been read."""


class _Worker(Generic[Job]):
    def __init__(self) -> None:
        self.process = WorkerProcess()
        self.jobs: deque[tuple[Job, int, Future[Any]]] = deque()

    def has_room(self, is_near_the_end: bool) -> bool:
        # Near the end, a queued job could wait behind a long one while another worker is free.
        is_light = sum(size for _, size, _ in self.jobs) < _QUEUED_BYTES
        return len(self.jobs) < (1 if is_near_the_end else _MOST_QUEUED if is_light else 2)

    @property
    def is_stuck(self) -> bool:
        return self.process.silent_seconds > SECONDS_OF_SILENCE + self.process.pulse.more_seconds


def run_in_workers(
    function: Callable[[Job], Any], jobs: Iterable[tuple[Job, int]]
) -> Generator[Step, None, None]:
    """Each job comes with its size in bytes. Yields often, even with nothing finished.

    Closing it kills the workers.
    """
    waiting = deque(jobs)
    workers: list[_Worker[Job]] = [_Worker() for _ in range(min(core_count(), len(waiting)))]
    finished: list[tuple[Job, Any]] = []
    last_yield = last_look = time.monotonic()
    try:
        while waiting or any(worker.jobs for worker in workers):
            while waiting and (worker := _with_room(workers, len(waiting))):
                job, size = waiting.popleft()
                worker.jobs.append((job, size, worker.process.submit(function, job)))
            halfway = [w.jobs[(len(w.jobs) - 1) // 2][2] for w in workers if w.jobs]
            wait(halfway, _HEARTBEAT, FIRST_COMPLETED)
            # Time for which this process was itself stopped or asleep is not the workers' fault.
            elapsed, last_look = min(time.monotonic() - last_look, 1), time.monotonic()
            for position, worker in enumerate(workers):
                worker.process.silent_seconds += elapsed * bool(worker.jobs)
                if not _collect(worker, finished):
                    waiting.extendleft((job, size) for job, size, _ in reversed(worker.jobs))
                    worker.process.shutdown()
                    workers[position] = _Worker()
            if time.monotonic() - last_yield >= _HEARTBEAT:
                read = (w.jobs[0][1] * (w.process.pulse.fraction or 0) for w in workers if w.jobs)
                yield Step(finished, sum(read))
                finished, last_yield = [], time.monotonic()
        yield Step(finished, 0)
    finally:
        for wait_for_it in (False, True):
            for worker in workers:
                worker.process.shutdown(wait_for_it)


def _with_room(workers: list[_Worker[Job]], jobs_left: int) -> _Worker[Job] | None:
    roomy = (worker for worker in workers if worker.has_room(jobs_left <= 4 * len(workers)))
    return min(roomy, key=lambda worker: len(worker.jobs), default=None)


def _collect(worker: _Worker[Job], finished: list[tuple[Job, Any]]) -> bool:
    """Returns whether the worker is still of use."""
    reason = None
    while worker.jobs and worker.jobs[0][2].done():
        job, _, future = worker.jobs[0]
        if isinstance(error := future.exception(), WorkerDied):
            reason = "The decoder crashed on it."
            break
        finished.append((job, _failure(job, error) if error else future.result()))
        worker.jobs.popleft()
    if not reason and worker.jobs and worker.is_stuck:
        reason = f"The decoder hung on it for {worker.process.silent_seconds:.0f} s."
    if reason and not worker.process.has_answered:
        raise SubspaceError("Subspace could not start the process that reads files.")
    if reason:
        finished.append((worker.jobs.popleft()[0], Failure(reason, is_the_files_fault=True)))
    return reason is None


def _failure(job: object, error: BaseException) -> Failure:
    if isinstance(error, MemoryError):
        return Failure("There is not enough memory to read it.", is_the_files_fault=True)
    if isinstance(error, SubspaceError):
        return Failure(str(error), is_the_files_fault=False)
    logging.getLogger(__name__).error("A worker met a bug on %s\n%s", job, error)
    reason = "A bug in Subspace kept it from being read. It is tried again at the next scan."
    return Failure(reason, is_the_files_fault=False)
