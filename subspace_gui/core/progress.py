"""Long work is a generator that yields `Progress` and returns its result.

Whoever drives it may stop at any `yield` by closing it; that is how work is cancelled.
"""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

Result = TypeVar("Result")
_INTERVAL = 0.25


@dataclass(frozen=True)
class Progress:
    """Where a task is. `total` is 0 while unknown; training stages also report their `loss`."""

    stage: str
    done: int = 0
    total: int = 0
    loss: float | None = None
    share: float | None = None
    """How much of the work is done, where steps differ too much in size for `done` to say."""

    @property
    def text(self) -> str:
        return f"{self.stage}, {self.done:,} of {self.total:,}" if self.total else f"{self.stage}…"

    @property
    def fraction(self) -> float:
        if self.share is not None:
            return self.share
        return self.done / self.total if self.total else 0.0


Task: TypeAlias = Generator[Progress, None, Result]


def finish(task: Task[Result], on_progress: Callable[[Progress], object] | None = None) -> Result:
    """Run a task to its end. An exception from `on_progress` cancels it."""
    with closing(task):
        while True:
            try:
                progress = next(task)
            except StopIteration as end:
                return end.value
            if on_progress:
                on_progress(progress)


Checkpoint: TypeAlias = Callable[[], object]
"""Called often by work that is no generator. It may raise, to cancel that work."""


class Heartbeat(NamedTuple):
    fraction: float
    """How much of the file has been read, or 0 if that is not known."""
    more_seconds: float
    """How much longer than usual the next step may take."""


heartbeat_listener: Callable[[Heartbeat], object] | None = None
"""Only a worker process has one."""
_last_sent = 0.0
_fraction = 0.0


def heartbeat(fraction: float = 0.0, *, more_seconds: float = 0.0) -> None:
    """Show that reading a file has not hung. It is cheap enough to call for every packet."""
    global _last_sent, _fraction
    _fraction = fraction or _fraction
    if heartbeat_listener and (more_seconds >= 1 or time.monotonic() - _last_sent > _INTERVAL):
        heartbeat_listener(Heartbeat(_fraction, more_seconds))
        _last_sent, _fraction = time.monotonic(), 0.0
