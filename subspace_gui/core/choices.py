"""The names that users choose between. Light enough for `--help` to import."""

from collections.abc import Collection
from importlib import import_module
from typing import Any

from subspace_gui.core.errors import SubspaceError

SCENES = "scenes"
FACES = "faces"
SAMPLING = ("quick", "auto", "thorough")
RANKINGS = ("refined", "hamming", "exact")
DEFAULT_TOP = 10
EXACT_NEIGHBOURS = 10
"""Without labels, this many of exact search's first hits count as right."""
FOLDER_LABELS = "folders"
WORKER_ARGUMENT = "--as-worker"
"""Makes the installed program, which has no Python to start, into a worker process."""


def check_choice(what: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise SubspaceError(f"{what} must be one of {', '.join(choices)}, not {value!r}.")


def load(reference: str, package: str) -> Any:
    """What "module:name" refers to. A registry holds these, so that listing it loads no NumPy."""
    module, name = reference.split(":")
    return getattr(import_module(module, package), name)


MATCHER = "subspace_gui.matching.matcher"
"""The module that a worker needs for a search, which it can load ahead of time."""
