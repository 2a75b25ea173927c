"""What the app remembers between runs, outside any library."""

from pathlib import Path

import platformdirs
from PySide6.QtCore import QSettings

_NAME = "Subspace"


def data_folder() -> Path:
    return platformdirs.user_data_path(_NAME, appauthor=False)


def default_library() -> Path:
    return data_folder() / "Library"


def log_file() -> Path:
    return platformdirs.user_log_path(_NAME, appauthor=False) / "subspace.log"


def preferences() -> QSettings:
    path = platformdirs.user_config_path(_NAME, appauthor=False) / "preferences.ini"
    return QSettings(str(path), QSettings.Format.IniFormat)
