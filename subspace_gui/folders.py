"""Where the app keeps what belongs to no library."""

import sys
from pathlib import Path

import platformdirs

APP_NAME = "Subspace"


def data_folder() -> Path:
    return platformdirs.user_data_path(APP_NAME, appauthor=False)


def bundle_folder() -> Path | None:
    """Where an installer has put the program's own files, if one has."""
    folder = getattr(sys, "_MEIPASS", None)
    return Path(folder) if folder else None
