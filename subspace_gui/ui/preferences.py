"""What the app remembers between runs, outside any library."""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QSplitter, QWidget

from subspace_gui.api import FOLDER_VARIABLE
from subspace_gui.core.folders import data_folder, preferences_file, private_file
from subspace_gui.core.threads import CORES_VARIABLE

_MOST_RECENT = 9
_VARIABLES = {"models": FOLDER_VARIABLE, "cores": CORES_VARIABLE}
_applied: set[str] = set()


def default_library() -> Path:
    return data_folder() / "Library"


def preferences() -> QSettings:
    # They list the user's libraries. Without a home to write to, they are just not kept.
    with suppress(OSError):
        private_file(preferences_file())
    return QSettings(str(preferences_file()), QSettings.Format.IniFormat)


def apply_preferences() -> None:
    """Through the environment, which worker processes inherit. The user's own variables win."""
    for name, variable in _VARIABLES.items():
        if name in _applied:
            _applied.remove(name)
            os.environ.pop(variable, None)
        if (value := str(preferences().value(name, ""))) and not os.environ.get(variable):
            _applied.add(name)
            os.environ[variable] = value


def recent_libraries() -> list[Path]:
    """Latest first."""
    return [Path(each) for each in json.loads(str(preferences().value("recent", "[]")))]


def note_library(folder: Path) -> None:
    recent = [folder, *(each for each in recent_libraries() if each != folder)][:_MOST_RECENT]
    preferences().setValue("recent", json.dumps(list(map(str, recent))))
    preferences().setValue("library", str(folder))


def remember_layout(page: QWidget) -> None:
    """Put its splitters where the user last dragged them, now and the next time."""
    for number, splitter in enumerate(page.findChildren(QSplitter)):
        if isinstance(state := preferences().value(key := f"splitter/{number}"), QByteArray):
            splitter.restoreState(state)
        splitter.splitterMoved.connect(partial(_save_splitter, splitter, key))


def _save_splitter(splitter: QSplitter, key: str, *_: int) -> None:
    preferences().setValue(key, splitter.saveState())
