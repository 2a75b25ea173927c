"""One worker process, as a `concurrent.futures` executor.

The standard pool and loky's cannot say which call broke them or that one is stuck, and Pebble's
imports the caller's script again. All three leave a helper process behind. loky and Pebble also
take at least twice as long as this to start, and to pass small jobs.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any

from subspace_gui.choices import WORKER_ARGUMENT
from subspace_gui.folders import bundle_folder
from subspace_gui.pulse import Pulse

# There is a worker for each core, so their libraries must not start threads of their own.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
# glibc would hand every decoded frame's memory back to the system, and fault it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_SECONDS_TO_DIE = 0.5


class WorkerDied(Exception):
    pass


class WorkerProcess(Executor):
    def __init__(self) -> None:
        environment = os.environ | _ONE_THREAD | _KEEP_MEMORY
        if bundle_folder():
            command = [sys.executable, WORKER_ARGUMENT]
        else:
            command = [sys.executable, "-P", "-m", "subspace_gui.tasks.worker_main"]
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._pending: deque[Future[Any]] = deque()
        self._is_dead, self._lock = False, threading.Lock()
        self.pulse = Pulse(None, 0)
        """The running call's latest."""
        self.silent_seconds = 0.0
        """For the owner to count up. Any sign of life sets it back."""
        self.has_answered = False
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        with self._lock:
            if self._is_dead:
                future.set_exception(WorkerDied())
                return future
            self._pending.append(future)
        with suppress(OSError):  # The listener is about to find that it has died.
            # Wrapped twice, so that the thread that takes it never has to import anything.
            pickle.dump(pickle.dumps((function, arguments)), self._requests)
            self._requests.flush()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """A worker owns nothing that needs tidying, and an orderly exit takes as long as a file."""
        self._process.kill()
        with suppress(OSError):
            self._requests.close()
        # One that is stuck on a dead network drive cannot be waited for.
        if wait:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_DIE)
                self._listener.join()

    def _listen(self) -> None:
        with self._answers, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                message = pickle.load(self._answers)
                self.silent_seconds, self.has_answered = 0.0, True
                if isinstance(message, Pulse):
                    fraction = self.pulse.fraction if message.fraction is None else message.fraction
                    self.pulse = Pulse(fraction, message.more_seconds)
                    continue
                self.pulse, (result, error) = Pulse(None, 0), message
                future = self._pending.popleft()
                if error:
                    future.set_exception(error)
                else:
                    future.set_result(result)
        with self._lock:
            self._is_dead = True
        for future in self._pending:
            future.set_exception(WorkerDied())
