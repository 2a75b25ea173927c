"""Find where a clip, a screenshot or a face appears in your videos and photos."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from subspace_gui.core.errors import SubspaceError

if TYPE_CHECKING:
    from subspace_gui.api import Filter, Library, evaluate, export_evaluation
    from subspace_gui.hashing.estimators import FSSH, HSSKSMM, HSSSMM

__all__ = [
    "FSSH", "HSSKSMM", "HSSSMM", "Filter", "Library", "SubspaceError", "evaluate",
    "export_evaluation",
]  # fmt: skip
__version__ = "0.2.0"

# Without this, onnxruntime stores a device id and uploads events. It looks only as it loads, and
# every way of starting the program, worker processes included, passes here first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `--help` and worker processes start without it.
    if name in ("FSSH", "HSSKSMM", "HSSSMM"):
        from subspace_gui.hashing import estimators

        return getattr(estimators, name)
    if name in __all__:
        return getattr(import_module("subspace_gui.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
