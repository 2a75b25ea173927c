"""BLAS's threads gain nothing on small matrices, and wait for each other on a busy computer."""

from contextlib import AbstractContextManager, nullcontext

from threadpoolctl import threadpool_limits

_FEWEST_ROWS = 1500


def threads_for(n_rows: int) -> AbstractContextManager:
    return threadpool_limits(1, "blas") if n_rows < _FEWEST_ROWS else nullcontext()
