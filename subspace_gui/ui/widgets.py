"""Small pieces that every page is built from. Users' text is never taken for markup."""

import html
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QLabel,
    QLayout,
    QMenu,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QWidget,
)

from subspace_gui.ui.theme import icon
from subspace_gui.wording import printable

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


def action(
    owner: QWidget,
    text: str,
    icon_name: str | None,
    slot: Callable[[], object],
    shortcut: str | QKeySequence.StandardKey | None = None,
) -> QAction:
    """A command whose shortcut works while `owner` or anything in it has the focus."""
    made = QAction(text, owner)
    made.triggered.connect(lambda: slot())
    if icon_name:
        made.setIcon(icon(icon_name))
    if shortcut:
        made.setShortcut(QKeySequence(shortcut))
        keys = made.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        made.setToolTip(f"{text} ({keys})")
        if not owner.inherits("QMainWindow"):
            made.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    owner.addAction(made)
    return made


def tool_button(command: QAction, *, with_text: bool = False) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(command)
    made.setIconSize(QSize(18, 18))
    if with_text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def menu_button(menu: QMenu, name: str) -> QToolButton:
    made = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    made.setIcon(icon("dots-three-outline-vertical-fill"))
    made.setAccessibleName(name)
    made.setMenu(menu)
    return made


def button(
    text: str, slot: Callable[[], object], icon_name: str | None = None, *, primary: bool = False
) -> QPushButton:
    made = QPushButton(f" {text}" if icon_name else text)
    made.clicked.connect(lambda: slot())
    made.setAutoDefault(False)
    made.setObjectName("primary" if primary else "")
    if icon_name:
        made.setIcon(icon(icon_name, "on_accent" if primary else "text"))
    return made


def choice(options: dict[Any, str], default: object) -> QComboBox:
    """`options` holds the text for each value."""
    made = QComboBox()
    for value, text in options.items():
        made.addItem(text, value)
    made.setCurrentIndex(max(0, made.findData(default)))
    return made


def confirm(parent: QWidget, title: str, text: str, verb: str, slot: Callable[[], object]) -> None:
    """Ask before something that cannot be undone. Cancel is the default."""
    question = QMessageBox(parent)
    question.setWindowTitle(title)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setText(text)
    question.addButton(verb, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: slot())
    question.setDefaultButton(question.addButton(QMessageBox.StandardButton.Cancel))
    question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    question.open()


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
