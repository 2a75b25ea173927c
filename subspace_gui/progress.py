"""Long work is a generator that yields `Progress` and returns its result.

Whoever drives it may stop at any `yield` by closing it; that is how work is cancelled.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

Result = TypeVar("Result")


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
