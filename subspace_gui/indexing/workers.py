"""Running one function over many files in worker processes. A crash or a hang costs one file.

The standard pool and loky's cannot say which call broke them or that one is stuck, and Pebble's
imports the caller's script again. Both libraries also took about twice as long as this, or more,
to start and to pass small jobs.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.processes import NO_MEMORY, WorkerProcess
from subspace_gui.core.threads import core_count

_SECONDS_PER_STEP = 0.1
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


class _Worker(WorkerProcess):
    """A process and its jobs, which it answers in order. It sets `wake` when it needs attention."""

    def __init__(self, wake: threading.Event) -> None:
        self.jobs: deque[tuple[Any, int]] = deque()
        super().__init__(wake)

    def has_room(self, is_near_the_end: bool) -> bool:
        # Near the end, a queued job could wait behind a long one while another worker is free.
        is_light = sum(size for _, size in self.jobs) < _QUEUED_BYTES
        return len(self.jobs) < (1 if is_near_the_end else _MOST_QUEUED if is_light else 2)

    def submit(self, function: Callable, job: Any, size: int) -> None:
        self.jobs.append((job, size))
        self.send(function, job)

    def is_worth_waking_for(self) -> bool:
        return 2 * len(self.answers) >= len(self.jobs)

    def collect(self, finished: list[tuple[Any, Any]], elapsed: float) -> bool:
        """Add its answers to `finished`. Returns whether it is still of use."""
        fault = self.fault(elapsed if self.jobs else 0)
        while self.answers:
            (job, _), (result, error) = self.jobs.popleft(), self.answers.popleft()
            finished.append((job, _failure(job, error) if error else result))
        if fault and self.jobs:
            finished.append((self.jobs.popleft()[0], Failure(fault, is_the_files_fault=True)))
        return not fault


def run_in_workers(
    function: Callable, jobs: Iterable[tuple[Any, int]]
) -> Generator[Step, None, None]:
    """Each job comes with its size in bytes. Yields often, and closing it kills the workers."""
    waiting, wake = deque(jobs), threading.Event()
    workers = [_Worker(wake) for _ in range(min(core_count(), len(waiting)))]
    finished: list[tuple[Any, Any]] = []
    last_yield = last_look = time.monotonic()
    try:
        while waiting or any(worker.jobs for worker in workers):
            while waiting and (
                roomy := [w for w in workers if w.has_room(len(waiting) <= 4 * len(workers))]
            ):
                min(roomy, key=lambda each: len(each.jobs)).submit(function, *waiting.popleft())
            wake.wait(_SECONDS_PER_STEP)
            wake.clear()
            # Time for which this process was itself stopped or asleep is not the workers' fault.
            elapsed, last_look = min(time.monotonic() - last_look, 1), time.monotonic()
            for position, worker in enumerate(workers):
                if not worker.collect(finished, elapsed):
                    waiting.extendleft(reversed(worker.jobs))
                    worker.stop()
                    workers[position] = _Worker(wake)
            if time.monotonic() - last_yield >= _SECONDS_PER_STEP:
                read = (each.jobs[0][1] * each.heartbeat.fraction for each in workers if each.jobs)
                yield Step(finished, sum(read))
                finished, last_yield = [], time.monotonic()
        yield Step(finished, 0)
    finally:
        for worker in workers:
            worker.process.kill()
        for worker in workers:
            worker.stop()


def _failure(job: object, error: BaseException) -> Failure:
    if isinstance(error, MemoryError):
        return Failure(NO_MEMORY, is_the_files_fault=True)
    if isinstance(error, SubspaceError):
        return Failure(str(error), is_the_files_fault=False)
    logging.getLogger(__name__).error("A worker met a bug on %s\n%s", job, error)
    reason = "A bug in Subspace kept it from being read. It is tried again at the next scan."
    return Failure(reason, is_the_files_fault=False)
