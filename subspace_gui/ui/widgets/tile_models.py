"""What the tiles of a grid show: a short list or any number of items, and their thumbnails."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QStringListModel,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QImage

from subspace_gui.api import Hit, Item, Library
from subspace_gui.core.records import Kind
from subspace_gui.core.times import from_timestamp
from subspace_gui.core.wording import byte_size, count_of, format_of, printable, time_range
from subspace_gui.ui.jobs import Job, Worker
from subspace_gui.ui.widgets.controls import plain_tooltip

_PAGE = 128
_KEPT_PAGES = 16
_KEPT_THUMBNAILS = 600


def item_detail(item: Item) -> str:
    if item.kind == Kind.PICTURE_SET:
        return f"Set of {count_of(item.frame_count, 'picture')}"
    if item.start is not None and item.end is not None:
        return time_range(item.start, item.end)
    return count_of(item.frame_count, "row") if item.kind == Kind.ROWS else item.kind.capitalize()


def file_facts(item: Item) -> tuple[str, str]:
    """Two lines: the date and size of its file, and the format. A set or an array has none."""
    if not (facts := item.facts) or item.kind == Kind.PICTURE_SET:
        return "", ""
    size = byte_size(item.bytes)
    if facts.taken_at is not None:
        size = f"Taken {from_timestamp(facts.taken_at).isoformat(' ', 'minutes')} · {size}"
    # The player shows the timecode.
    return size, " · ".join(format_of(replace(facts, timecode=None)))


@dataclass(frozen=True)
class Tile:
    item: Item
    hit: Hit | None = None
    mark: bool | None = None

    @cached_property
    def matched_frame(self) -> QImage | None:
        return QImage.fromData(self.hit.match.thumbnail) if self.hit and self.hit.match else None

    @property
    def detail(self) -> str:
        if self.hit is None:
            return item_detail(self.item)
        hamming = "" if self.hit.hamming is None else f" · Hamming {self.hit.hamming}"
        if certainty := self.hit.certainty:
            return f"{certainty.capitalize()}{hamming}"
        return f"Similarity {self.hit.similarity:.2f}{hamming}"

    @property
    def description(self) -> str:
        lines = [
            printable(self.item.path),
            self.detail,
            *file_facts(self.item),
            ", ".join(self.item.labels),
        ]
        return "\n".join(filter(None, [*lines, "Offline" * self.item.offline]))


class TileModel(QStringListModel):
    """The strings are empty. Qt asks for the row count once a row when it lays a grid out, and
    this base class answers without a call into Python."""

    def tile(self, row: int) -> Tile | None:
        raise NotImplementedError

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = 0) -> Any:
        roles = Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleTextRole
        if role in roles and (tile := self.tile(index.row())):
            return plain_tooltip(tile.description) if role == roles[0] else tile.description
        return None

    def _repaint(self) -> None:
        self.dataChanged.emit(self.index(0), self.index(self.rowCount() - 1))


class ListedTiles(TileModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._tiles: list[Tile] = []

    def show_tiles(self, tiles: list[Tile]) -> None:
        self._tiles = tiles
        self.setStringList([""] * len(tiles))

    def show_marks(self, marks: dict[int, bool]) -> None:
        self._tiles = [replace(tile, mark=marks.get(tile.item.id)) for tile in self._tiles]
        self._repaint()

    def tile(self, row: int) -> Tile | None:
        return self._tiles[row] if 0 <= row < len(self._tiles) else None


class ItemModel(TileModel):
    """Holds every id, and the details of the few pages that were last in view."""

    def __init__(self, worker: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self._worker = worker
        self._ids = np.empty(0, int)
        self._pages: OrderedDict[int, dict[int, Item]] = OrderedDict()
        self._fresh: set[int] = set()
        self._is_loading = False

    def show_ids(self, ids: np.ndarray) -> None:
        """The scroll position is kept, so items can stream in while the user looks."""
        self._ids, self._fresh = ids, set()
        if (surplus := self.rowCount() - len(ids)) > 0:
            self.removeRows(len(ids), surplus)
        else:
            self.insertRows(self.rowCount(), -surplus)
        self._repaint()

    def tile(self, row: int) -> Tile | None:
        """None until its page has loaded."""
        if not 0 <= row < len(self._ids):
            return None
        page = row // _PAGE
        if page not in self._fresh and not self._is_loading:
            self._load(page)
        item = self._pages.get(page, {}).get(int(self._ids[row]))
        return Tile(item) if item else None

    def _load(self, page: int) -> None:
        def keep(loaded: list[Item]) -> None:
            self._is_loading = False
            self._pages[page] = {item.id: item for item in loaded}
            self._pages.move_to_end(page)
            if len(self._pages) > _KEPT_PAGES:
                self._fresh.discard(self._pages.popitem(last=False)[0])
            self._repaint()

        self._is_loading = True
        self._fresh.add(page)
        ids = self._ids[page * _PAGE : (page + 1) * _PAGE]
        self._worker.submit(Job(lambda library: library.items(ids), keep))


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

        def load(library: Library) -> dict[int, QImage]:
            return {id_: QImage.fromData(library.thumbnail(id_) or b"") for id_ in wanted}

        if not self._is_loading:
            self._is_loading = True
            self._worker.submit(Job(load, self._keep))

    def _keep(self, images: dict[int, QImage]) -> None:
        self._is_loading = False
        self._images.update(images)
        while len(self._images) > _KEPT_THUMBNAILS:
            self._images.popitem(last=False)
        self.loaded.emit()
