"""Running decoders in worker processes, so that a crash or a hang costs an error and no more.

Indexing gives its workers many files, in `indexing.workers`. Queries and previews borrow one worker
for one call, with `isolated`, or for a series of calls, with `Remote`.
"""

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from subspace_gui.core import progress
from subspace_gui.core.errors import SubspaceError, UnreadableMedia
from subspace_gui.core.processes import NO_MEMORY, WorkerProcess
from subspace_gui.core.progress import Checkpoint

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Held = TypeVar("Held")

_SECONDS_BETWEEN_CHECKS = 0.1
# Starting a worker takes longer than reading most queries, so a few are kept.
_MOST_IDLE = 3


_idle: deque[WorkerProcess] = deque()
_checkpoint: ContextVar[Checkpoint] = ContextVar("checkpoint", default=lambda: None)
_held: Any = None
"""In a worker: the object that a `Remote` stands for."""


@contextmanager
def cancelled_by(checkpoint: Checkpoint) -> Iterator[None]:
    """While this thread waits for a worker, it calls `checkpoint`, which may raise to give up."""
    token = _checkpoint.set(checkpoint)
    try:
        yield
    finally:
        _checkpoint.reset(token)


def isolated(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Makes a module's function run in a worker process, unless it is called in one."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if progress.heartbeat_listener:
            return function(*arguments, **options)
        worker = _borrow()
        try:
            return _ask(worker, _call, (call, _anywhere(arguments), options))
        finally:
            _give_back(worker)

    return call


class Remote(Generic[Held]):
    """An object that lives in a worker process until it is closed. For one thread at a time."""

    def __init__(self, make: Callable[..., Held], *arguments: Any) -> None:
        self._worker = _borrow()
        try:
            _ask(self._worker, _hold, (make, _anywhere(arguments)))
        except BaseException:
            _give_back(self._worker)
            raise

    @property
    def is_lost(self) -> bool:
        """Whether its worker crashed, hung or was given up on."""
        return self._worker.is_dead

    def call(self, method: Callable[Concatenate[Held, ...], Result], *arguments: Any) -> Result:
        return _ask(self._worker, _call_held, (method, arguments))

    def close(self) -> None:
        if not self.is_lost:
            with suppress(SubspaceError):
                _ask(self._worker, _let_go, None)
        _give_back(self._worker)


def isolated_stream(
    generate: Callable[..., Iterator[Result]], *arguments: Any
) -> Generator[Result, None, None]:
    """What a generator gives in a worker process. It must not give None."""
    with closing(Remote(generate, *arguments)) as remote:
        while (each := remote.call(next, None)) is not None:
            yield each


def start_ahead(module: str, count: int = 1) -> None:
    """Have `count` workers load `module` now, so that the first calls need not wait for that."""
    for _ in range(count - len(_idle)):
        worker = WorkerProcess(threading.Event())
        worker.send(_load, module)
        _idle.append(worker)


@atexit.register
def stop_idle_workers() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    # Two processes must not talk to one worker.
    os.register_at_fork(after_in_child=_idle.clear)


def _borrow() -> WorkerProcess:
    with suppress(IndexError):
        while (worker := _idle.pop()).is_dead:
            worker.stop()
        return worker
    return WorkerProcess(threading.Event())


def _give_back(worker: WorkerProcess) -> None:
    if worker.is_dead or len(_idle) >= _MOST_IDLE:
        worker.stop()
    else:
        _idle.append(worker)


def _ask(worker: WorkerProcess, function: Callable, job: Any) -> Any:
    worker.send(function, job)
    try:
        result, error = _answer(worker)
        while isinstance(result, _Loaded):
            result, error = _answer(worker)
    except BaseException:
        worker.stop()
        raise
    if error:
        raise UnreadableMedia(NO_MEMORY) if isinstance(error, MemoryError) else error
    return result


def _answer(worker: WorkerProcess) -> tuple[Any, BaseException | None]:
    while not worker.answers:
        began = time.monotonic()
        if not worker.wake.wait(_SECONDS_BETWEEN_CHECKS):
            _checkpoint.get()()
        worker.wake.clear()
        # Time for which this process was itself stopped or asleep is not the worker's fault.
        if (fault := worker.fault(min(time.monotonic() - began, 1))) and not worker.answers:
            raise UnreadableMedia(fault)
    return worker.answers.popleft()


def _anywhere(arguments: tuple) -> tuple:
    """A worker may have been started in another working directory."""
    return tuple(each.absolute() if isinstance(each, Path) else each for each in arguments)


class _Loaded:
    """The answer to `start_ahead`, for which nobody waits."""


def _load(module: str) -> _Loaded:
    import_module(module)
    return _Loaded()


def _call(job: tuple[Callable, tuple, dict]) -> Any:
    function, arguments, options = job
    return function(*arguments, **options)


def _hold(job: tuple[Callable, tuple]) -> None:
    global _held
    _held = job[0](*job[1])


def _call_held(job: tuple[Callable, tuple]) -> Any:
    return job[0](_held, *job[1])


def _let_go(_: None) -> None:
    global _held
    held, _held = _held, None
    held.close()
