"""The names that users choose between. Light enough for `--help` to import."""

from subspace_gui.errors import SubspaceError

SCENES = "scenes"
FACES = "faces"
INDEXES = (SCENES, FACES)
BOTH = "both"
FIND = (*INDEXES, BOTH)
DESCRIBERS = {SCENES: ("builtin", "dinov2", "gradients"), FACES: ("sface", "builtin")}
"""The first of each is the default."""
ARRAY_FEATURES = (*DESCRIBERS[SCENES], "pixels")
SAMPLING = ("quick", "auto", "thorough")
RANKINGS = ("refined", "hamming", "exact")
DEFAULT_TOP = 10
WORKER_ARGUMENT = "--as-worker"
"""Makes the installed program, which has no Python to start, into a worker process."""
FOLDER_LABELS = "folders"


def check_choice(what: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise SubspaceError(f"{what} must be one of {', '.join(choices)}, not {value!r}.")
