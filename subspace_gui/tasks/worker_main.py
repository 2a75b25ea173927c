"""A worker process: it runs the calls that arrive on its input, and answers on its output."""

import os
import pickle
import queue
import signal
import threading
from contextlib import suppress
from typing import Any

from subspace_gui import pulse


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A library that prints must not garble the answers.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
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
    pulse.listener = answer
    outcome: tuple[Any, str | None]
    while True:
        try:
            function, arguments = pickle.loads(waiting.get())
            outcome = function(*arguments), None
        except MemoryError:
            outcome = None, "There is not enough memory to read it."
        except Exception as error:
            outcome = None, f"Reading it failed: {error!r}"
        answer(outcome)


if __name__ == "__main__":
    serve()
