"""The selected hit: it plays from the moment, and its code is set against the query's."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from subspace_gui.api import Certainty, Comparison, Hit
from subspace_gui.core.wording import time_range, timecode
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel, label
from subspace_gui.ui.widgets.layout import STRETCH, Card, column, row
from subspace_gui.ui.widgets.player import Player
from subspace_gui.ui.widgets.theme import colour
from subspace_gui.ui.widgets.tile_grid import TileGrid
from subspace_gui.ui.widgets.tile_models import Thumbnails, file_facts, item_detail

_SHORTEST_PREVIEW = 3.0
_LONGEST_PREVIEW = 20.0
_CERTAINTIES = {
    Certainty.PROVED: "The same: proved on the file's own pixels",
    Certainty.LIKELY: "Likely the same, by its stored picture",
    Certainty.POSSIBLE: "The same scene. Only the file could prove it",
}


class CodeStrips(QWidget):
    """The two codes as bar codes, and a third strip where they differ."""

    def __init__(self) -> None:
        super().__init__()
        self.comparison: Comparison | None = None
        self.setFixedHeight(3 * self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        comparison = self.comparison
        if comparison is None or comparison.query_bits is None or comparison.hit_bits is None:
            return
        differing = comparison.query_bits != comparison.hit_bits
        strips = (
            ("Query code", comparison.query_bits, "muted"),
            ("Hit code", comparison.hit_bits, "muted"),
            (f"{differing.sum()} differ", differing, "wrong"),
        )
        left, height = self.fontMetrics().horizontalAdvance("Query code") + 10, self.height() / 3
        width = (self.width() - left) / len(differing)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(colour("muted"))
            for line, (name, bits, colour_name) in enumerate(strips):
                top = line * height
                painter.drawText(QRectF(0, top, left, height), Qt.AlignmentFlag.AlignVCenter, name)
                strip = QRectF(left, top + 2, self.width() - left, height - 4)
                painter.fillRect(strip, colour("hover"))
                ink = colour(colour_name)
                edges = np.flatnonzero(np.diff(bits.astype(int), prepend=0, append=0))
                for begin, end in edges.reshape(-1, 2).tolist():
                    run = QRectF(left + begin * width, top + 2, (end - begin) * width, height - 4)
                    painter.fillRect(run, ink)


class PreviewPane(Card):
    marked = Signal(object)
    """With True for right, False for wrong, or None for neither."""

    def __init__(self, thumbnails: Thumbnails, grid: TileGrid, side_by_side: QAction) -> None:
        super().__init__()
        self.player = Player(thumbnails)
        self.name, self._detail = ElidedLabel("strong"), ElidedLabel("muted")
        self.verdict = ElidedLabel()
        self.facts = ElidedLabel("muted"), ElidedLabel("muted")
        self.codes, self.angles = CodeStrips(), ElidedLabel("muted")
        self.right = action(grid, "Mark as right", "thumbs-up", lambda: self._mark(True), "Y")
        self.wrong = action(grid, "Mark as wrong", "thumbs-down", lambda: self._mark(False), "N")
        grid.addActions(self.player.keys)
        self.right.setCheckable(True)
        self.wrong.setCheckable(True)
        for_the_file = grid.find_similar, grid.open_file, grid.show_file
        self._commands = [self.right, self.wrong, side_by_side, *for_the_file]
        self.fill(
            row(label("PREVIEW", "heading"), STRETCH, *map(tool_button, self._commands), gap=0),
            self.player,
            column(self.name, self.verdict, self._detail, *self.facts, gap=2),
            column(self.codes, self.angles, gap=2),
        )
        self.setMinimumWidth(300)
        self.describe(None)

    def describe(self, hit: Hit | None) -> None:
        for command in self._commands:
            command.setEnabled(hit is not None)
        self.show_comparison(None)
        self.name.setText(hit.item.name if hit else "")
        self.verdict.setText(_verdict(hit) if hit else "")
        self.verdict.setVisible(bool(hit and hit.match))
        self._detail.setText(_detail(hit) if hit else "")
        for line, text in zip(self.facts, file_facts(hit.item) if hit else ("", ""), strict=True):
            line.setText(text)
        if hit is None:
            self.player.clear("The selected hit plays here")

    def play(self, hit: Hit) -> None:
        self.player.show_item(hit.item, hit.time or 0, hit.box)
        if hit.time is not None and hit.end is not None:
            self.player.play(hit.time, preview_end(hit), then_return=True)

    def show_on_timeline(self, hit: Hit, hits: list[Hit]) -> None:
        """All those that are in its file."""
        best = max(other.similarity for other in hits) or 1
        self.player.timeline.hits = [
            (other.start, other.end, 1 if other.same else (other.similarity / best) ** 4)
            for other in hits
            if other.item.file == hit.item.file and other.start is not None and other.end
        ]

    def show_mark(self, mark: bool | None) -> None:
        self.right.setChecked(mark is True)
        self.wrong.setChecked(mark is False)

    def show_comparison(self, comparison: Comparison | None) -> None:
        self.codes.comparison = comparison
        self.codes.update()
        angles = [f"{angle:.0f}°" for angle in comparison.angles] if comparison else []
        heading = "Principal angle" + "s" * (len(angles) > 1)
        self.angles.setText(f"{heading}  {' '.join(angles)}" if angles else "")

    def _mark(self, is_right: bool) -> None:
        mark = is_right if (self.right if is_right else self.wrong).isChecked() else None
        self.show_mark(mark)
        self.marked.emit(mark)


def preview_end(hit: Hit) -> float:
    start = hit.time or 0
    return start + min(max((hit.end or 0) - start, _SHORTEST_PREVIEW), _LONGEST_PREVIEW)


def _detail(hit: Hit) -> str:
    where = item_detail(hit.item)
    if hit.time is not None and hit.start is not None and hit.end is not None:
        at = hit.timecode or timecode(hit.time, tenths=True)
        where = f"At {at}, in {time_range(hit.start, hit.end)}"
        if hit.frame is not None and hit.end - hit.start < 1:
            where = f"At {at}, frame {hit.frame:,}"
    return " · ".join([*["Offline"] * hit.item.offline, where, *hit.labels])


def _verdict(hit: Hit) -> str:
    if not (match := hit.match):
        return ""
    how = [_CERTAINTIES[match.certainty], *(["mirrored"] if match.is_mirrored else [])]
    if abs(match.speed - 1) > 0.02:
        how.append(f"at {match.speed:.2f}× speed")
    return ", ".join(how)
