"""How reading a file shows that it is getting on. Outside a worker process, nobody listens."""

import time
from collections.abc import Callable
from typing import NamedTuple

_INTERVAL = 0.25


class Pulse(NamedTuple):
    fraction: float | None
    """How much of the file has been read, if that is known."""
    more_seconds: float
    """How much longer than usual the next step may take."""


listener: Callable[[Pulse], object] | None = None
_last_sent = 0.0
_fraction: float | None = None


def beat(fraction: float | None = None, *, more_seconds: float = 0.0) -> None:
    """Cheap enough to call for every packet."""
    global _last_sent, _fraction
    _fraction = _fraction if fraction is None else fraction
    if listener and (more_seconds >= 1 or time.monotonic() - _last_sent > _INTERVAL):
        listener(Pulse(_fraction, more_seconds))
        _last_sent, _fraction = time.monotonic(), None
