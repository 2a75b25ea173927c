"""Labels, fields and notices. Users' text is never taken for markup."""

import html
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QLabel,
    QSizePolicy,
    QSpinBox,
    QTreeWidget,
    QWidget,
)

from subspace_gui.core.wording import printable
from subspace_gui.ui.widgets.commands import action, button, tool_button
from subspace_gui.ui.widgets.layout import STRETCH, column, row


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """`style` is a name in style.qss."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setObjectName(style)
    made.setWordWrap(wrap)
    return made


def plain_tooltip(text: str) -> str:
    return f"<p style='white-space:pre'>{html.escape(text)}</p>" if text else ""


class ElidedLabel(QLabel):
    """One line that shortens itself to fit, with the whole text as its tooltip."""

    def __init__(self, style: str = "") -> None:
        super().__init__()
        self.setObjectName(style)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(plain_tooltip(text))

    def sizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def choice(options: dict[Any, str], default: object) -> QComboBox:
    """`options` holds the text for each value."""
    made = QComboBox()
    for value, text in options.items():
        made.addItem(text, value)
    made.setCurrentIndex(max(0, made.findData(default)))
    return made


def number(lowest: float, highest: float, *, is_whole: bool = True) -> Any:
    box: Any = QSpinBox() if is_whole else QDoubleSpinBox(decimals=3)
    box.setButtonSymbols(box.ButtonSymbols.NoButtons)
    box.setRange(lowest, highest)
    return box


def table(name: str, headings: list[str]) -> QTreeWidget:
    made = QTreeWidget()
    made.setRootIsDecorated(False)
    made.setUniformRowHeights(True)
    made.setAccessibleName(name)
    made.setHeaderLabels(headings)
    return made


class Banner(QFrame):
    """A message too long, or too important, for the activity bar. It stays until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(
            row(self.text, tool_button(action(self, "Dismiss", "x", self.hide)), margin=10)
        )
        self.hide()

    def say(self, message: str) -> None:
        self.text.setText(printable(message))
        self.show()


class EmptyState(QWidget):
    """A sentence where there is nothing to show, and the next step."""

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.detail = label(style="strong"), label(style="muted", wrap=True)
        self._next_step: Callable[[], object] = lambda: None
        self.button = button("", lambda: self._next_step())
        for text in (self.heading, self.detail):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        centred = row(STRETCH, self.button, STRETCH)
        self.setLayout(column(STRETCH, self.heading, self.detail, centred, STRETCH, margin=24))

    def say(
        self, heading: str, detail: str = "", step: tuple[str, Callable[[], object]] | None = None
    ) -> None:
        self.heading.setText(heading)
        self.detail.setText(detail)
        self.button.setVisible(step is not None)
        if step:
            self.button.setText(step[0])
            self._next_step = step[1]
