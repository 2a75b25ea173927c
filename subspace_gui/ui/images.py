"""Between Qt's images and arrays, and thumbnails loaded off the GUI thread."""

from collections import OrderedDict

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QPainter

from subspace_gui.library import pieces
from subspace_gui.tasks.search import Searcher
from subspace_gui.ui.jobs import Job, Worker

_KEPT_THUMBNAILS = 600


def to_image(picture: np.ndarray) -> QImage:
    picture = np.ascontiguousarray(picture)
    height, width = picture.shape[:2]
    borrowed = QImage(picture.data, width, height, 3 * width, QImage.Format.Format_BGR888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)


def to_picture(image: QImage) -> np.ndarray:
    """Transparent parts turn white, as they do in files."""
    page = QImage(image.size(), QImage.Format.Format_RGB32)
    page.fill(QColor("white"))
    with QPainter(page) as painter:
        painter.drawImage(page.rect(), image)
    packed = page.convertToFormat(QImage.Format.Format_BGR888)
    rows = np.frombuffer(packed.constBits(), np.uint8).reshape(packed.height(), -1)
    return rows[:, : 3 * packed.width()].reshape(packed.height(), -1, 3).copy()


class Thumbnails(QObject):
    loaded = Signal()

    def __init__(self, worker: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self._worker = worker
        self._images: OrderedDict[int, QImage] = OrderedDict()
        self._wanted: set[int] = set()
        self._is_loading = False

    def get(self, piece_id: int) -> QImage | None:
        """None until `loaded`. The image is null if the piece has no thumbnail."""
        if piece_id in self._images:
            self._images.move_to_end(piece_id)
            return self._images[piece_id]
        if not self._wanted:
            QTimer.singleShot(0, self, self._load_wanted)
        self._wanted.add(piece_id)
        return None

    def _load_wanted(self) -> None:
        # What is still in view is asked for again after `loaded`; what has scrolled past is not.
        wanted, self._wanted = self._wanted, set()

        def load(searcher: Searcher) -> dict[int, QImage]:
            return {
                id_: QImage.fromData(pieces.thumbnail(searcher.db, id_) or b"") for id_ in wanted
            }

        if not self._is_loading:
            self._is_loading = True
            self._worker.submit(Job(load, self._keep))

    def _keep(self, images: dict[int, QImage]) -> None:
        self._is_loading = False
        self._images.update(images)
        while len(self._images) > _KEPT_THUMBNAILS:
            self._images.popitem(last=False)
        self.loaded.emit()
