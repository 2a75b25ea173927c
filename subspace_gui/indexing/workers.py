"""Running one function over many files in worker processes. A crash or a hang costs one file.

The standard pool and loky's cannot say which call broke them or that one is stuck, and Pebble's
imports the caller's script again. Both libraries also took about twice as long as this, or more,
to start and to pass small jobs.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

from subspace_gui.core.choices import WORKER_ARGUMENT
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.folders import bundle_folder
from subspace_gui.core.progress import Heartbeat
from subspace_gui.core.threads import core_count

# There is a worker for each core, so their libraries must not start threads of their own.
_THREAD_VARIABLES = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]
_ONE_THREAD = dict.fromkeys([*_THREAD_VARIABLES, "OPENCV_FOR_THREADS_NUM"], "1")
# glibc would hand every decoded frame's memory back to the system, and fault it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_SECONDS_TO_DIE = 0.5

SECONDS_OF_SILENCE = 60.0
"""A decoder that gives no frame or packet for this long is stuck, however long its file is."""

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


class _Worker:
    """A process and its jobs, which it answers in order. It sets `wake` when it needs attention."""

    def __init__(self, wake: threading.Event) -> None:
        environment = os.environ | _ONE_THREAD | _KEEP_MEMORY
        command = [sys.executable, WORKER_ARGUMENT]
        if not bundle_folder():
            command = [sys.executable, "-P", "-m", "subspace_gui.indexing.worker"]
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        self.process: Any = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, creationflags=flags
        )
        self.jobs: deque[tuple[Any, int]] = deque()
        self.heartbeat = Heartbeat(0, 0)
        self._answers: deque[tuple[Any, BaseException | None]] = deque()
        self._silent_seconds, self._has_started, self._is_dead = 0.0, False, False
        threading.Thread(target=self._listen, args=(wake,), daemon=True).start()

    def has_room(self, is_near_the_end: bool) -> bool:
        # Near the end, a queued job could wait behind a long one while another worker is free.
        is_light = sum(size for _, size in self.jobs) < _QUEUED_BYTES
        return len(self.jobs) < (1 if is_near_the_end else _MOST_QUEUED if is_light else 2)

    def submit(self, function: Callable, job: Any, size: int) -> None:
        self.jobs.append((job, size))
        with suppress(OSError):  # The listener is about to find that it has died.
            # Wrapped twice, so that the thread that takes it never has to import anything.
            pickle.dump(pickle.dumps((function, job)), self.process.stdin)
            self.process.stdin.flush()

    def collect(self, finished: list[tuple[Any, Any]], elapsed: float) -> bool:
        """Add its answers to `finished`. Returns whether it is still of use."""
        self._silent_seconds += elapsed if self.jobs else 0
        is_dead, patience = self._is_dead, SECONDS_OF_SILENCE + self.heartbeat.more_seconds
        while self._answers:
            (job, _), (result, error) = self.jobs.popleft(), self._answers.popleft()
            finished.append((job, _failure(job, error) if error else result))
        if not is_dead and self._silent_seconds <= patience:
            return True
        if not self._has_started:
            raise SubspaceError("Subspace could not start the process that reads files.")
        what = "crashed on it" if is_dead else f"hung on it for {self._silent_seconds:.0f} s"
        if self.jobs:
            finished.append((self.jobs.popleft()[0], Failure(f"The decoder {what}.", True)))
        return False

    def stop(self) -> None:
        """A worker owns nothing that needs tidying, and an orderly exit takes as long as a file."""
        self.process.kill()
        # One that is stuck on a dead network drive cannot be waited for.
        with suppress(OSError, subprocess.TimeoutExpired), self.process.stdin:
            self.process.wait(_SECONDS_TO_DIE)

    def _listen(self, wake: threading.Event) -> None:
        with self.process.stdout, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                message = pickle.load(self.process.stdout)
                self._silent_seconds, self._has_started = 0.0, True
                if isinstance(message, Heartbeat):
                    fraction = message.fraction or self.heartbeat.fraction
                    self.heartbeat = message._replace(fraction=fraction)
                    continue
                self.heartbeat = Heartbeat(0, 0)
                self._answers.append(message)
                if 2 * len(self._answers) >= len(self.jobs):
                    wake.set()
        self._is_dead = True
        wake.set()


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
        return Failure("There is not enough memory to read it.", is_the_files_fault=True)
    if isinstance(error, SubspaceError):
        return Failure(str(error), is_the_files_fault=False)
    logging.getLogger(__name__).error("A worker met a bug on %s\n%s", job, error)
    reason = "A bug in Subspace kept it from being read. It is tried again at the next scan."
    return Failure(reason, is_the_files_fault=False)
