"""The main window: drops and pastes, and which library is open."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QRect, Qt
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
)
from PySide6.QtWidgets import QApplication, QFileDialog, QMainWindow, QMenu, QWidget

from subspace_gui.errors import SubspaceError
from subspace_gui.library.opening import is_library
from subspace_gui.tasks.subjects import Subject
from subspace_gui.ui import drops
from subspace_gui.ui.menus import Menus
from subspace_gui.ui.preferences import default_library, note_library, preferences
from subspace_gui.ui.session import Session
from subspace_gui.ui.watcher import Watcher
from subspace_gui.ui.widgets import button, label
from subspace_gui.ui.workspace import Workspace
from subspace_gui.wording import printable


class MainWindow(QMainWindow):
    workspace: Workspace

    def __init__(self, library: Path, *, create: bool = True) -> None:
        """Raises `SubspaceError` if `library` neither is nor can become one."""
        super().__init__()
        session = Session(library, self, create=create)
        self.menus = Menus(self)
        self.drop_hint = label(style="dropHint", wrap=True)
        self.drop_hint.setParent(self)
        self.drop_hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.drop_hint.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.drop_hint.hide()
        self.setAcceptDrops(True)
        self._show_session(session)
        self.resize(1280, 720)
        self.restoreGeometry(cast(QByteArray, preferences().value("geometry", QByteArray())))

    def _add_button(self) -> QWidget:
        menu = QMenu(self)
        menu.addActions([self.menus.add_folder, self.menus.add_files])
        add = button(
            "Add media",
            lambda: menu.popup(add.mapToGlobal(add.rect().bottomLeft())),
            "plus-bold",
            primary=True,
        )
        return add

    def open_files(self, paths: list[Path]) -> None:
        """As the system's "Open with" means it: search, or while there is nothing to find, add."""
        if missing := [path for path in paths if not path.exists()]:
            self.workspace.banner.say(f"There is nothing at {missing[0]}.")
        elif any(self.workspace.session.status.items.values()):
            self.workspace.search(Subject(tuple(paths)))
        elif media := drops.addable(paths):
            self.workspace.offer_to_add(media)

    def open_library(self, folder: Path, *, create: bool = False) -> None:
        """The present library stays open if the other cannot be opened."""
        try:
            session = Session(folder, self, create=create)
        except SubspaceError as error:
            self.workspace.banner.say(str(error))
            return
        self.workspace.close_library()
        self.workspace.session.deleteLater()
        self._show_session(session)

    def _show_session(self, session: Session) -> None:
        self.workspace = Workspace(
            session, self.menus.add_folder, self.menus.open, self._add_button()
        )
        self.setCentralWidget(self.workspace)
        is_default = session.folder == default_library()
        self.setWindowTitle(
            "Subspace" if is_default else f"{printable(session.folder.name)} – Subspace"
        )
        note_library(session.folder)
        Watcher(session)
        session.catch_up()

    def closeEvent(self, event: QCloseEvent) -> None:
        preferences().setValue("geometry", self.saveGeometry())
        self.workspace.close_library()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if drops.local_paths(event.mimeData()) or event.mimeData().hasImage():
            self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        area = self._search_area(event)
        evaluates = self.workspace.takes_for_evaluation(drops.local_paths(event.mimeData()))
        what = "search" if area else "evaluate on it" if evaluates else "add to the library"
        self.drop_hint.setText(f"Drop to {what}")
        self.drop_hint.setGeometry(
            (area or self.workspace.page_area()).translated(self.workspace.pos())
        )
        self.drop_hint.raise_()
        self.drop_hint.show()
        _accept_as_copy(event)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.drop_hint.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self.drop_hint.hide()
        paths = drops.local_paths(event.mimeData())
        if len(paths) == 1 and is_library(paths[0]):
            self.open_library(paths[0])
        elif self._search_area(event):
            if subject := drops.subject_of(event.mimeData()):
                self.workspace.search(subject)
        elif self.workspace.takes_for_evaluation(paths):
            self.workspace.evaluate_on(paths[0])
        elif media := drops.addable(paths):
            self.workspace.offer_to_add(media)
        else:
            self.workspace.activity.say(
                "Only videos, pictures, .npz files and folders can be added."
            )
        _accept_as_copy(event)

    def _search_area(self, event: QDropEvent) -> QRect | None:
        area = self.workspace.search_area(self.workspace.mapFrom(self, event.position().toPoint()))
        # A picture that is not a file, as from a browser, can only be searched with.
        return area or (None if drops.local_paths(event.mimeData()) else self.workspace.page_area())

    def paste(self) -> None:
        data = QApplication.clipboard().mimeData()
        if data and (subject := drops.subject_of(data)):
            self.workspace.search(subject)
        else:
            self.workspace.activity.say("The clipboard holds no picture or file.")

    def pick_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder"):
            self.workspace.offer_to_add([Path(folder)])

    def pick_files(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Add files", filter=drops.MEDIA_FILTER)
        if names:
            self.workspace.offer_to_add([Path(name) for name in names])

    def pick_library(self, *, create: bool = False) -> None:
        title = "Choose an empty folder for the library" if create else "Open a library"
        if folder := QFileDialog.getExistingDirectory(self, title):
            self.open_library(Path(folder), create=create)


def _accept_as_copy(event: QDropEvent) -> None:
    # If a move were accepted, the file manager would delete the user's original.
    if event.possibleActions() & Qt.DropAction.CopyAction:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
    else:
        event.ignore()
