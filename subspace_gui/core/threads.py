"""Using as many threads as pay."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import TypeVar

from threadpoolctl import threadpool_limits

from subspace_gui.core.progress import Progress, Task

Batch = TypeVar("Batch")
Part = TypeVar("Part")

CORES_VARIABLE = "SUBSPACE_CORES"

_FEWEST_ROWS_FOR_BLAS_THREADS = 1500
# Beyond this, threads mostly wait for the interpreter.
_MOST_THREADS = 8

_blas_limit, _blas_limit_lock, _blas_limit_holders = ExitStack(), threading.Lock(), 0


def core_count() -> int:
    chosen = os.environ.get(CORES_VARIABLE, "")
    return int(chosen) if chosen.isdecimal() and int(chosen) else available_cores()


@cache
def available_cores() -> int:
    """Within any affinity mask and container quota."""
    import loky

    return loky.cpu_count()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until no task needs it.

    threadpoolctl obeys only the thread that set a limit, so the helper sets and lifts them all.
    """
    global _blas_limit_holders
    with _blas_limit_lock:
        if not _blas_limit_holders:
            _blas_limit.enter_context(_helper().submit(threadpool_limits, 1, "blas").result())
        _blas_limit_holders += 1
    try:
        yield
    finally:
        with _blas_limit_lock:
            _blas_limit_holders -= 1
            if not _blas_limit_holders:
                _helper().submit(_blas_limit.close).result()


def blas_threads_for(n_rows: int) -> AbstractContextManager:
    """BLAS's threads gain nothing on small matrices, and wait for each other on a busy computer."""
    return one_blas_thread() if n_rows < _FEWEST_ROWS_FOR_BLAS_THREADS else nullcontext()


def in_parallel(
    work: Callable[[Batch], Part], batches: Sequence[Batch], stage: str
) -> Task[list[Part]]:
    """NumPy work on each batch, with the results in order."""
    if len(batches) <= 1:
        yield Progress(stage)
        return [work(batch) for batch in batches]
    parts = []
    with one_blas_thread():
        pool = ThreadPoolExecutor(min(core_count(), _MOST_THREADS))
        try:
            for part in pool.map(work, batches):
                parts.append(part)
                yield Progress(stage, share=len(parts) / len(batches))
        finally:
            pool.shutdown(cancel_futures=True)
    return parts


def in_halves(work: Callable[[int, int], Part], count: int) -> list[Part]:
    """`work(begin, end)` for both halves of a range at once, where starting threads is too slow."""
    second = _helper().submit(work, count // 2, count)
    return [work(0, count // 2), second.result()]


@cache
def _helper() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)
