"""What the app remembers between runs, outside any library."""

from pathlib import Path

import platformdirs
from PySide6.QtCore import QSettings

from subspace_gui.folders import APP_NAME, data_folder


def default_library() -> Path:
    return data_folder() / "Library"


def log_file() -> Path:
    return platformdirs.user_log_path(APP_NAME, appauthor=False) / "subspace.log"


def preferences() -> QSettings:
    path = platformdirs.user_config_path(APP_NAME, appauthor=False) / "preferences.ini"
    return QSettings(str(path), QSettings.Format.IniFormat)
