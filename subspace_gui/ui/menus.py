"""The menu bar. Each command is one action, with the system's own keys where it has some."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from subspace_gui.ui.about import AboutDialog, ShortcutList
from subspace_gui.ui.preferences import recent_libraries
from subspace_gui.ui.settings_dialog import SettingsDialog
from subspace_gui.ui.widgets import action
from subspace_gui.ui.workspace import PAGE_NAMES
from subspace_gui.wording import printable

if TYPE_CHECKING:
    from subspace_gui.ui.window import MainWindow

_Key, _Role = QKeySequence.StandardKey, QAction.MenuRole


class Menus:
    def __init__(self, window: "MainWindow") -> None:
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
        rescan = make(
            "&Look for changes",
            "arrows-clockwise",
            lambda: window.workspace.library_page.folders.rescan.trigger(),
            _Key.Refresh,
        )
        cancel = make("Cancel &work", "x", lambda: window.workspace.session.cancel_work(), "Ctrl+.")
        self._add(
            "&File",
            new,
            self.open,
            self.recent.menuAction(),
            None,
            self.add_folder,
            self.add_files,
            rescan,
            cancel,
            None,
            leave,
        )
        search = make(
            "Search with a &file…",
            "file-search",
            lambda: window.workspace.search_page.query_pane.choose_file(),
            "Ctrl+K",
        )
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
        whole_screen = make(
            "&Full screen", "corners-out", self._toggle_full_screen, _Key.FullScreen
        )
        self._add("&View", *pages, None, whole_screen)
        keys = make(
            "&Keyboard shortcuts",
            "keyboard",
            lambda: ShortcutList(window).open(),
            _Key.HelpContents,
        )
        sample = make("Try the &sample", "play", lambda: window.workspace.try_sample())
        self._add("&Help", keys, sample, None, self.about)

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
