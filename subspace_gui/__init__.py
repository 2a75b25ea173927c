"""Find where a clip, a screenshot or a face appears in your videos and photos."""

from typing import TYPE_CHECKING

from subspace_gui.errors import SubspaceError

if TYPE_CHECKING:
    from subspace_gui.api import Filter, Library, evaluate

__all__ = ["Filter", "Library", "SubspaceError", "evaluate"]
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `--help` and worker processes start without it.
    if name in __all__:
        from subspace_gui import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
