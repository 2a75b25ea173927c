"""Files to and from the rest of the desktop: drops, the clipboard, other apps and dialogs."""

import sys
from pathlib import Path

import numpy as np
from PySide6.QtCore import QMimeData, QProcess, QUrl
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QFileDialog, QWidget

from subspace_gui import api
from subspace_gui.api import PictureQuery, Query

_PATTERNS = " ".join(
    f"*{suffix}" for suffix in (*api.VIDEO_SUFFIXES, *api.PICTURE_SUFFIXES, ".npz", ".npy")
)
MEDIA_FILTER = f"Videos, pictures and arrays ({_PATTERNS})"


def open_file(path: Path) -> None:
    # The path comes from a library, which may be someone else's and must not start a program.
    if api.media_type(path) and path.is_file():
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


def local_paths(data: QMimeData) -> list[Path]:
    """Links to the web are left out: nothing is ever fetched."""
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def addable(paths: list[Path]) -> list[Path]:
    return [path for path in paths if api.content_type(path) or path.is_dir()]


def query_of(data: QMimeData) -> Query | None:
    if paths := local_paths(data):
        return api.query_for(paths)
    if data.hasImage() and not (image := QImage(data.imageData())).isNull():
        return PictureQuery(to_picture(image))
    return None


def to_picture(image: QImage) -> np.ndarray:
    """Transparent parts get the backdrop that they get in files."""
    packed = image.convertToFormat(QImage.Format.Format_RGBA8888)
    rgba = np.frombuffer(packed.constBits(), np.uint8).reshape(packed.height(), -1, 4)
    return api.on_backdrop(np.ascontiguousarray(rgba[..., [2, 1, 0, 3]]))
