"""The main window: its menus, drops and pastes, and which library is open."""

from functools import partial
from pathlib import Path
from typing import cast

from PySide6 import QtGui
from PySide6.QtCore import QByteArray, QRect, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QFileDialog, QMainWindow, QMenu, QWidget

from subspace_gui.api import is_library, query_for
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.wording import printable
from subspace_gui.ui.dialogs import AboutDialog, SettingsDialog, ShortcutList
from subspace_gui.ui.preferences import default_library, note_library, preferences, recent_libraries
from subspace_gui.ui.session import Session, Watcher
from subspace_gui.ui.widgets import desktop
from subspace_gui.ui.widgets.commands import action, button
from subspace_gui.ui.widgets.controls import label
from subspace_gui.ui.workspace import PAGE_NAMES, Workspace

_Key, _Role = QKeySequence.StandardKey, QAction.MenuRole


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
            self.workspace.search(query_for(paths))
        elif media := desktop.addable(paths):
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

    def closeEvent(self, event: QtGui.QCloseEvent) -> None:
        preferences().setValue("geometry", self.saveGeometry())
        self.workspace.close_library()

    def dragEnterEvent(self, event: QtGui.QDragEnterEvent) -> None:
        if desktop.local_paths(event.mimeData()) or event.mimeData().hasImage():
            self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QtGui.QDragMoveEvent) -> None:
        area = self._search_area(event)
        evaluates = self.workspace.takes_for_evaluation(desktop.local_paths(event.mimeData()))
        what = "search" if area else "evaluate on it" if evaluates else "add to the library"
        self.drop_hint.setText(f"Drop to {what}")
        self.drop_hint.setGeometry(
            (area or self.workspace.page_area()).translated(self.workspace.pos())
        )
        self.drop_hint.raise_()
        self.drop_hint.show()
        _accept_as_copy(event)

    def dragLeaveEvent(self, event: QtGui.QDragLeaveEvent) -> None:
        self.drop_hint.hide()

    def dropEvent(self, event: QtGui.QDropEvent) -> None:
        self.drop_hint.hide()
        paths = desktop.local_paths(event.mimeData())
        if len(paths) == 1 and is_library(paths[0]):
            self.open_library(paths[0])
        elif self._search_area(event):
            if query := desktop.query_of(event.mimeData()):
                self.workspace.search(query)
        elif self.workspace.takes_for_evaluation(paths):
            self.workspace.evaluate_on(paths[0])
        elif media := desktop.addable(paths):
            self.workspace.offer_to_add(media)
        else:
            self.workspace.activity.say(
                "Only videos, pictures, .npz files and folders can be added."
            )
        _accept_as_copy(event)

    def _search_area(self, event: QtGui.QDropEvent) -> QRect | None:
        area = self.workspace.search_area(self.workspace.mapFrom(self, event.position().toPoint()))
        # A picture that is not a file, as from a browser, can only be searched with.
        return area or (
            None if desktop.local_paths(event.mimeData()) else self.workspace.page_area()
        )

    def paste(self) -> None:
        data = QApplication.clipboard().mimeData()
        if data and (query := desktop.query_of(data)):
            self.workspace.search(query)
        else:
            self.workspace.activity.say("The clipboard holds no picture or file.")

    def pick_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder"):
            self.workspace.offer_to_add([Path(folder)])

    def pick_files(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Add files", filter=desktop.MEDIA_FILTER)
        if names:
            self.workspace.offer_to_add([Path(name) for name in names])

    def pick_library(self, *, create: bool = False) -> None:
        title = "Choose an empty folder for the library" if create else "Open a library"
        if folder := QFileDialog.getExistingDirectory(self, title):
            self.open_library(Path(folder), create=create)


def _accept_as_copy(event: QtGui.QDropEvent) -> None:
    # If a move were accepted, the file manager would delete the user's original.
    if event.possibleActions() & Qt.DropAction.CopyAction:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
    else:
        event.ignore()


class Menus:
    """Each command is one action, with the system's own keys where it has some."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        make = partial(action, window)
        self.add_folder = make("Add a &folder…", "folder-plus", window.pick_folder, "Ctrl+D")
        self.add_files = make("Add f&iles…", "file-plus", window.pick_files, "Ctrl+I")
        self.open = make("&Open library…", "folder-open", window.pick_library, _Key.Open)
        self.paste = make("Search with the &clipboard", "clipboard", window.paste, _Key.Paste)
        self.undo = make(
            "&Undo", "arrow-counter-clockwise", lambda: window.workspace.edits.undo(), _Key.Undo
        )
        self.settings = make("&Settings…", "gear", lambda: SettingsDialog(window).open(), "Ctrl+,")
        self.about = make("&About Subspace", "info", lambda: AboutDialog(window).open())
        leave = make("&Quit", "sign-out", window.close, "Ctrl+Q")
        for command, role in (
            (self.settings, _Role.PreferencesRole),
            (self.about, _Role.AboutRole),
            (leave, _Role.QuitRole),
        ):
            command.setMenuRole(role)
        self.recent = QMenu("Open &recent", window)
        self.recent.aboutToShow.connect(self._list_recent)

        new = make("&New library…", "plus", partial(window.pick_library, create=True), _Key.New)
        rescan = make("&Look for changes", "arrows-clockwise", self._rescan, _Key.Refresh)
        cancel = make("Cancel &work", "x", lambda: window.workspace.session.cancel_work(), "Ctrl+.")
        libraries = [new, self.open, self.recent.menuAction()]
        media = [self.add_folder, self.add_files]
        self._add("&File", *libraries, None, *media, rescan, cancel, None, leave)
        search = make("Search with a &file…", "file-search", self._choose_query, "Ctrl+K")
        narrow = make(
            "Filter by &name", "funnel", lambda: window.workspace.focus_filter(), _Key.Find
        )
        edit = self._add("&Edit", self.undo, None, search, self.paste, narrow, None, self.settings)
        edit.aboutToShow.connect(lambda: self.undo.setEnabled(window.workspace.edits.can_undo))
        edit.aboutToHide.connect(lambda: self.undo.setEnabled(True))
        pages = [
            make(f"&{name}", None, partial(self._show_page, tab), f"Ctrl+{tab + 1}")
            for tab, name in enumerate(PAGE_NAMES)
        ]
        full = make("&Full screen", "corners-out", self._toggle_full_screen, _Key.FullScreen)
        self._add("&View", *pages, None, full)
        keys = make(
            "&Keyboard shortcuts",
            "keyboard",
            lambda: ShortcutList(window).open(),
            _Key.HelpContents,
        )
        sample = make("Try the &sample", "play", lambda: window.workspace.try_sample())
        self._add("&Help", keys, sample, None, self.about)

    def _rescan(self) -> None:
        self._window.workspace.library_page.folders.rescan.trigger()

    def _choose_query(self) -> None:
        self._window.workspace.search_page.query_pane.choose_file()

    def _add(self, title: str, *commands: QAction | None) -> QMenu:
        menu = self._window.menuBar().addMenu(title)
        for command in commands:
            menu.addAction(command) if command else menu.addSeparator()
        return menu

    def _list_recent(self) -> None:
        self.recent.clear()
        for folder in recent_libraries():
            if folder != self._window.workspace.session.folder:
                entry = self.recent.addAction(printable(folder).replace("&", "&&"))
                entry.triggered.connect(partial(self._open, folder))
        if self.recent.isEmpty():
            self.recent.addAction("No other library yet").setEnabled(False)

    def _open(self, folder: Path, *_: object) -> None:
        self._window.open_library(folder)

    def _show_page(self, tab: int) -> None:
        self._window.workspace.tabs.setCurrentIndex(tab)

    def _toggle_full_screen(self) -> None:
        window = self._window
        window.showNormal() if window.isFullScreen() else window.showFullScreen()
