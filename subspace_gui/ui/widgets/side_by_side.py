"""Two players that start together, to check by eye that they show the same."""

from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from subspace_gui.api import Query
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import ElidedLabel
from subspace_gui.ui.widgets.layout import STRETCH, Dialog, column, row
from subspace_gui.ui.widgets.player import Player
from subspace_gui.ui.widgets.tile_models import Thumbnails


@dataclass(frozen=True)
class Side:
    caption: str
    query: Query
    start: float | None = None
    """None for a picture, or for a frame that is to stand still."""
    end: float | None = None


class SideBySide(QWidget):
    search_wanted = Signal(object)
    """With a `Query`."""

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._sides: tuple[Side, ...] = ()
        self.players = Player(thumbnails), Player(thumbnails)
        self._captions = ElidedLabel("strong"), ElidedLabel("strong")
        self._replay = button("Play both from the match", self.play, "play")
        halves = [column(*half) for half in zip(self._captions, self.players, strict=True)]
        self.setLayout(column(row(*halves, gap=16), row(STRETCH, self._replay, STRETCH)))
        for player in self.players:
            player.search_wanted.connect(self.search_wanted)

    def show_sides(self, left: Side, right: Side) -> None:
        self._sides = left, right
        for side, player, caption in zip(self._sides, self.players, self._captions, strict=True):
            caption.setText(side.caption)
            player.show_query(side.query)
            if side.start is not None and side.end is not None:
                player.timeline.hits = [(side.start, side.end, 1.0)]
        self._replay.setVisible(any(side.start is not None for side in self._sides))
        self.play()

    def play(self) -> None:
        """Only the right one is heard, since the two together would echo."""
        for side, player in zip(self._sides, self.players, strict=True):
            if side.start is not None and side.end is not None:
                is_left = player is self.players[0]
                player.play(side.start, side.end, then_return=True, silently=is_left)

    def close_files(self) -> None:
        for player in self.players:
            player.close_file()


class SideBySideDialog(Dialog):
    def __init__(self, thumbnails: Thumbnails, left: Side, right: Side, parent: QWidget) -> None:
        super().__init__(parent, "Side by side")
        self.pair = SideBySide(thumbnails)
        self.setLayout(column(self.pair, margin=16))
        width = round(0.9 * parent.window().width())
        self.resize(width, width * 9 // 32 + 150)
        self.finished.connect(self.pair.close_files)
        self.pair.search_wanted.connect(self.accept)
        self.open()
        self.pair.show_sides(left, right)
