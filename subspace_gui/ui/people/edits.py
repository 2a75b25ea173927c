"""The user's decisions about people, as they are made from any page, and undoing them."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from subspace_gui.api import Library
from subspace_gui.core.wording import count_of
from subspace_gui.ui.jobs import Job
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import label
from subspace_gui.ui.widgets.layout import STRETCH, Dialog, column, row


class Edits(QObject):
    made = Signal(str)
    """With a sentence that says what changed."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._history: list[str] = []
        """The summary of each that can be undone. The sorter's `Library` holds the rest."""
        self.made.connect(session.refresh)

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def make(self, edit: Callable[[Library], None], summary: str) -> None:
        def done(_: None) -> None:
            self._history.append(summary)
            self.made.emit(summary)

        self._session.sorter.submit(Job(edit, done, self._fail))

    def undo(self) -> None:
        if self._history:
            summary = self._history.pop()
            self._session.sorter.submit(
                Job(Library.undo, lambda _: self.made.emit(f"Undone: {summary}"), self._fail)
            )

    def clear_history(self) -> None:
        """Undoing must not bring a forgotten name back."""
        self._history.clear()

    def ask_for_name(self, face_ids: Sequence[int], parent: QWidget) -> None:
        faces = count_of(len(face_ids), "face")

        def name() -> None:
            if text := dialog.name.text().strip():
                self.make(lambda library: library.name(face_ids, text), f"Named {faces} {text}.")

        dialog = NameDialog(self._session, f"Name {faces}", parent)
        dialog.accepted.connect(name)
        dialog.open()

    def _fail(self, reason: str) -> None:
        self._session.failed.emit(reason)
        self.made.emit("")


class NameField(QLineEdit):
    """Offers the names that the library has."""

    chosen = Signal()
    """Enter was pressed, or an offered name was picked. Both at once send it twice."""
    stepped = Signal(int)
    """With 1 for the Down key and -1 for Up, unless they are moving through the offered names."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setAccessibleName("Name")
        self.setAcceptDrops(False)
        self._session, self._names = session, QStringListModel(self)
        completer = QCompleter(self._names, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.setCompleter(completer)
        completer.activated.connect(self._choose)
        self.returnPressed.connect(self.chosen)
        session.changed.connect(self._offer_names)
        self._offer_names()

    def event(self, event: QEvent) -> bool:
        # With nothing typed to undo, the key is for the last decision.
        is_offer = event.type() == QEvent.Type.ShortcutOverride and not self.isModified()
        if (
            is_offer
            and isinstance(event, QKeyEvent)
            and event.matches(QKeySequence.StandardKey.Undo)
        ):
            return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # A shortcut would take these keys from the open list of names. An event does not.
        if event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Up):
            self.stepped.emit(1 if event.key() == Qt.Key.Key_Down else -1)
        else:
            super().keyPressEvent(event)

    def _choose(self, name: str) -> None:
        self.setText(name)
        self.chosen.emit()

    def _offer_names(self) -> None:
        # Setting the list anew would drop the user's place in it.
        if self._names.stringList() != self._session.status.labels:
            self._names.setStringList(self._session.status.labels)


class NameDialog(Dialog):
    def __init__(self, session: Session, title: str, parent: QWidget) -> None:
        super().__init__(parent, title)
        self.name = NameField(session)
        self.name.chosen.connect(self._accept_once)
        save = button("Name", self.accept, primary=True)
        buttons = row(STRETCH, button("Cancel", self.reject), save)
        self.setLayout(column(label(title, "title"), self.name, buttons, margin=22, gap=16))
        self.setMinimumWidth(360)
        self.name.setFocus()

    def _accept_once(self) -> None:
        if self.isVisible():
            self.accept()
