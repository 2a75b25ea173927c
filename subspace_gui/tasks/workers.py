"""Running one function over many files in worker processes, so that a crash costs one file."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import loky

Job = TypeVar("Job")
Result = TypeVar("Result")

# One job runs while the next waits in the pipe, so that a worker never idles.
_JOBS_PER_WORKER = 2
_HEARTBEAT = 0.1
# There is a worker for each core, so their libraries must not start threads of their own.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
# glibc would hand every decoded frame's memory back to the system, and fault it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


@dataclass(frozen=True)
class Crash:
    """Stands in for the result of a job that killed its worker or raised."""

    reason: str


class _Worker(Generic[Job]):
    """A pool of one process. In a shared pool there is no telling which job broke it."""

    def __init__(self, function: Callable[[Job], Any]) -> None:
        self._function = function
        # Unlike the standard pool, loky's does not import the caller's script again.
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD | _KEEP_MEMORY
        )
        self.jobs: deque[tuple[Job, Future[Any]]] = deque()

    def submit(self, job: Job) -> None:
        try:
            future = self._pool.submit(self._function, job)
        except loky.BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        self.jobs.append((job, future))

    def stop(self) -> None:
        # A worker owns nothing that needs tidying, and an orderly exit takes as long as a file.
        self._pool.shutdown(kill_workers=True)


def core_count() -> int:
    return loky.cpu_count()


def run_in_workers(
    function: Callable[[Job], Result], jobs: Iterable[Job]
) -> Generator[list[tuple[Job, Result | Crash]], None, None]:
    """Yield the jobs that finished in the last moment, even if none. Closing kills the workers."""
    waiting = deque(jobs)
    workers = [_Worker(function) for _ in range(min(core_count(), len(waiting)))]
    finished: list[tuple[Job, Result | Crash]] = []
    last_yield = time.monotonic()
    try:
        while waiting or any(worker.jobs for worker in workers):
            # Near the end, a queued job could wait behind a long one while another worker is free.
            depth = _JOBS_PER_WORKER if len(waiting) > 4 * len(workers) else 1
            for worker in workers:
                while waiting and len(worker.jobs) < depth:
                    worker.submit(waiting.popleft())
            wait([w.jobs[0][1] for w in workers if w.jobs], _HEARTBEAT, FIRST_COMPLETED)
            for position, worker in enumerate(workers):
                while worker.jobs and worker.jobs[0][1].done():
                    job, future = worker.jobs.popleft()
                    error = future.exception()
                    if isinstance(error, loky.BrokenProcessPool):
                        finished.append((job, Crash("The decoder crashed on it.")))
                        waiting.extendleft(innocent for innocent, _ in worker.jobs)
                        worker.jobs.clear()
                        worker.stop()
                        workers[position] = _Worker(function)
                    elif error:
                        finished.append((job, Crash(f"Reading it failed: {error!r}")))
                    else:
                        finished.append((job, future.result()))
            if time.monotonic() - last_yield >= _HEARTBEAT:
                yield finished
                finished, last_yield = [], time.monotonic()
        yield finished
    finally:
        for worker in workers:
            worker.stop()


def _follow_parent(parent: int) -> None:
    """Leave Ctrl+C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # Elsewhere, the parent's id neither changes when it dies nor is always the caller's.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
