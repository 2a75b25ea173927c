"""A worker process: it runs the calls that arrive on its input, and answers on its output."""

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from contextlib import suppress
from typing import Any

from subspace_gui.core import progress
from subspace_gui.core.errors import SubspaceError, UnreadableMedia
from subspace_gui.core.progress import heartbeat


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _detach_standard_streams()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    answering = threading.Lock()

    def listen() -> None:
        # The input ends when the parent does, however it goes.
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                waiting.put(pickle.load(requests))
        os._exit(0)

    def answer(message: Any) -> None:
        with answering:
            try:
                pickle.dump(message, answers, pickle.HIGHEST_PROTOCOL)
                answers.flush()
            except OSError:
                os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    progress.heartbeat_listener = answer
    outcome: tuple[Any, BaseException | None]
    while True:
        try:
            function, job = pickle.loads(waiting.get())
            # Unpickling has imported what the call needs, so the worker is known to be sound.
            heartbeat()
            outcome = function(job), None
        except MemoryError:
            outcome = None, MemoryError()
        except SubspaceError as error:
            plain = UnreadableMedia if isinstance(error, UnreadableMedia) else SubspaceError
            outcome = None, plain(str(error))
        except Exception:
            # Pickling drops a traceback, and not every exception can be pickled.
            outcome = None, RuntimeError(traceback.format_exc())
        answer(outcome)


def _detach_standard_streams() -> None:
    """Point standard input and output at the null device, away from the parent's pipes.

    A library that prints must not garble the answers. And on Windows, loading NumPy or SciPy
    inspects standard input, which hangs while a thread is waiting to read from the same pipe.
    """
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        if sys.platform == "win32":
            import ctypes
            import msvcrt

            # `dup2` tells Windows itself only in a console program. -10 is input, and -11 output.
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
            ctypes.windll.kernel32.SetStdHandle(-10 - descriptor, handle)


if __name__ == "__main__":
    serve()
