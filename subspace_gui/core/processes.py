"""Starting a worker process, and knowing whether it has crashed or hung. `worker` is its inside."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any

from subspace_gui.core.choices import WORKER_ARGUMENT
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.folders import bundle_folder
from subspace_gui.core.progress import Heartbeat

SECONDS_OF_SILENCE = 60.0
"""A decoder that gives no frame or packet for this long is stuck, however long its file is."""
NO_MEMORY = "There is not enough memory to read it."

# There is a worker for each core, so their libraries must not start threads of their own.
_THREAD_VARIABLES = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]
_ONE_THREAD = dict.fromkeys([*_THREAD_VARIABLES, "OPENCV_FOR_THREADS_NUM"], "1")
# glibc would hand every decoded frame's memory back to the system, and fault it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_SECONDS_TO_DIE = 0.5


class WorkerProcess:
    """It answers calls in order, and sets `wake` when it has answers or has died."""

    def __init__(self, wake: threading.Event) -> None:
        environment = os.environ | _ONE_THREAD | _KEEP_MEMORY
        command = [sys.executable, WORKER_ARGUMENT]
        if not bundle_folder():
            command = [sys.executable, "-P", "-m", "subspace_gui.core.worker"]
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        self.process: Any = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, creationflags=flags
        )
        self.wake, self.heartbeat = wake, Heartbeat(0, 0)
        self.answers: deque[tuple[Any, BaseException | None]] = deque()
        self._silent_seconds, self._has_started, self.is_dead = 0.0, False, False
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, function: Callable, job: Any) -> None:
        with suppress(OSError, ValueError):  # The listener is about to find that it has died.
            # Wrapped twice, so that the thread that takes it never has to import anything.
            pickle.dump(pickle.dumps((function, job)), self.process.stdin)
            self.process.stdin.flush()

    def fault(self, waited: float) -> str | None:
        """Why it is of no more use, if it is not, after waiting for it that many more seconds."""
        self._silent_seconds += waited
        patience = SECONDS_OF_SILENCE + self.heartbeat.more_seconds
        if not self.is_dead and self._silent_seconds <= patience:
            return None
        if not self._has_started:
            raise SubspaceError("Subspace could not start the process that reads files.")
        what = "crashed on it" if self.is_dead else f"hung on it for {self._silent_seconds:.0f} s"
        return f"The decoder {what}."

    def is_worth_waking_for(self) -> bool:
        return True

    def stop(self) -> None:
        """A worker owns nothing that needs tidying, and an orderly exit takes as long as a file."""
        self.is_dead = True
        self.process.kill()
        # One that is stuck on a dead network drive cannot be waited for.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_SECONDS_TO_DIE)
        with suppress(OSError):
            self.process.stdin.close()

    def _listen(self) -> None:
        with self.process.stdout, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                message = pickle.load(self.process.stdout)
                self._silent_seconds, self._has_started = 0.0, True
                if isinstance(message, Heartbeat):
                    fraction = message.fraction or self.heartbeat.fraction
                    self.heartbeat = message._replace(fraction=fraction)
                    continue
                self.heartbeat = Heartbeat(0, 0)
                self.answers.append(message)
                if self.is_worth_waking_for():
                    self.wake.set()
        self.is_dead = True
        self.wake.set()
