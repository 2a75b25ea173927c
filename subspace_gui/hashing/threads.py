"""Using as many threads as pay."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

from threadpoolctl import threadpool_limits

Part = TypeVar("Part")

_FEWEST_ROWS = 1500


def threads_for(n_rows: int) -> AbstractContextManager:
    """BLAS's threads gain nothing on small matrices, and wait for each other on a busy computer."""
    return threadpool_limits(1, "blas") if n_rows < _FEWEST_ROWS else nullcontext()


def in_halves(work: Callable[[int, int], Part], count: int) -> list[Part]:
    """`work(begin, end)` for both halves of a range at once."""
    second = _helper().submit(work, count // 2, count)
    return [work(0, count // 2), second.result()]


@cache
def _helper() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)
