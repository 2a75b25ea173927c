"""What was dropped or pasted."""

from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage

from subspace_gui.media.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES, media_type
from subspace_gui.tasks.subjects import Subject
from subspace_gui.ui.images import to_picture

_PATTERNS = " ".join(
    f"*{suffix}" for suffix in (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES, ".npz", ".npy")
)
MEDIA_FILTER = f"Videos, pictures and arrays ({_PATTERNS})"


def local_paths(data: QMimeData) -> list[Path]:
    """Links to the web are left out: nothing is ever fetched."""
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def addable(paths: list[Path]) -> list[Path]:
    return [path for path in paths if media_type(path) or path.is_dir()]


def subject_of(data: QMimeData) -> Subject | None:
    if paths := local_paths(data):
        return Subject(tuple(paths))
    if data.hasImage() and not (image := QImage(data.imageData())).isNull():
        return Subject(picture=to_picture(image))
    return None
