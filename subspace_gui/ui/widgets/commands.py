"""Commands, and the buttons that give them."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox, QPushButton, QToolButton, QWidget

from subspace_gui.ui.widgets.theme import icon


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
    made.setDefault(primary)
    made.setObjectName("primary" if primary else "")
    if icon_name:
        made.setIcon(icon(icon_name, "on_accent" if primary else "text"))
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
