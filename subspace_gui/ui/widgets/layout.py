"""Arranging widgets: rows, columns, splitters, cards and dialogs."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QFrame,
    QLayout,
    QSplitter,
    QStackedWidget,
    QWidget,
)

GAP = 8
STRETCH = None
Part = QWidget | QLayout | None


def row(*parts: Part, margin: int = 0, gap: int = GAP) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, parts, margin, gap)


def column(*parts: Part, margin: int = 0, gap: int = GAP) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, margin, gap)


def _box(
    direction: QBoxLayout.Direction, parts: tuple[Part, ...], margin: int, gap: int
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def splitter(orientation: Qt.Orientation, *panes: tuple[QWidget, int, int]) -> QSplitter:
    """Each pane comes with its first size and its share of any extra room."""
    made = QSplitter(orientation, childrenCollapsible=False, handleWidth=GAP)
    for position, (pane, _, stretch) in enumerate(panes):
        made.addWidget(pane)
        made.setStretchFactor(position, stretch)
    made.setSizes([size for _, size, _ in panes])
    return made


def holder(layout: QLayout, style: str = "") -> QFrame:
    frame = QFrame()
    frame.setObjectName(style)
    frame.setLayout(layout)
    return frame


class Card(QFrame):
    def fill(self, *parts: Part) -> None:
        self.setObjectName("card")
        self.setLayout(column(*parts, margin=12))


def stack(*pages: QWidget) -> QStackedWidget:
    made = QStackedWidget()
    for page in pages:
        made.addWidget(page)
    return made


class Dialog(QDialog):
    """One that is deleted when it closes."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent, windowTitle=title)  # type: ignore[call-arg]
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
