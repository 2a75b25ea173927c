"""Handing files to the system's own apps and dialogs."""

import sys
from pathlib import Path

from PySide6.QtCore import QProcess, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from subspace_gui.media.files import media_type


def open_file(path: Path) -> None:
    # The path comes from a library, which may be someone else's and must not start a program.
    if media_type(path) and path.is_file():
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


def show_in_folder(path: Path) -> None:
    if sys.platform == "win32":
        QProcess.startDetached("explorer", ["/select,", str(path)])
    elif sys.platform == "darwin":
        QProcess.startDetached("open", ["-R", str(path)])
    elif path.parent.is_dir():
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.parent)))


def choose_save_path(
    parent: QWidget, title: str, name: str, suffixes: tuple[str, ...]
) -> Path | None:
    """The dialog adds the chosen format's ending itself, so that it asks before overwriting."""
    filters = {f"{suffix.upper()} (*.{suffix})": suffix for suffix in suffixes}
    dialog = QFileDialog(parent, title, filter=";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(name)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path
