"""Starting the app, and keeping it running when something unexpected goes wrong."""

import gc
import logging
import signal
import sys
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QFontDatabase, QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from subspace_gui.api import content_type
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.folders import log_file
from subspace_gui.ui.preferences import apply_preferences, default_library, preferences
from subspace_gui.ui.widgets.theme import RESOURCES, apply_theme
from subspace_gui.ui.window import MainWindow

_PLAINER_FONTS = ("Inter", "Noto Sans", "Cantarell", "Liberation Sans")


def prepare(app: QApplication) -> None:
    app.setApplicationName("Subspace")
    app.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    app.setDesktopFileName("app.subspace.Subspace")
    apply_preferences()
    app.setStyle("Fusion")
    font = app.font()
    # This is what Qt falls back on without a desktop to ask, and it is very wide.
    if font.family() in ("Sans Serif", "DejaVu Sans"):
        font.setFamily(next(filter(QFontDatabase.hasFamily, _PLAINER_FONTS), font.family()))
        app.setFont(font)

    def follow_theme() -> None:
        apply_theme(app, str(preferences().value("theme", "system")))

    follow_theme()
    app.styleHints().colorSchemeChanged.connect(follow_theme)
    # Painting takes the interpreter lock many times, and would wait 5 ms for a worker each time.
    sys.setswitchinterval(0.0005)


def open_window(library: Path | None) -> MainWindow:
    """On `library`, or else the one last used, or if that is out of reach, the default one."""
    if library or not (last := preferences().value("library")):
        return MainWindow(library or default_library())
    try:
        return MainWindow(Path(str(last)), create=False)
    except SubspaceError as error:
        window = MainWindow(default_library())
        window.workspace.banner.say(str(error))
        return window


class _Application(QApplication):
    file_opened = Signal(object)

    def event(self, event: QEvent) -> bool:
        # macOS hands over "Open with" this way, and not as an argument.
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit([Path(event.file())])
        return super().event(event)


def run(paths: list[Path], screenshot: Path | None = None) -> int:
    """`paths` is one library, or media files."""
    app = (_Application if sys.platform == "darwin" else QApplication)(sys.argv[:1])
    prepare(app)
    signal.signal(signal.SIGINT, lambda *_: QApplication.closeAllWindows())
    bugs = BugDialog()
    logging.getLogger("subspace_gui").addHandler(bugs)
    are_media = len(paths) > 1 or any(content_type(path) and not path.is_dir() for path in paths)
    try:
        window = open_window(None if are_media or not paths else paths[0])
    except SubspaceError as error:
        print(f"Error: {error}", file=sys.stderr)
        _message_box(str(error)).exec()
        return 1
    window.show()
    collect_on_this_thread(window)
    if are_media:
        window.open_files([path.absolute() for path in paths])
    if isinstance(app, _Application):
        app.file_opened.connect(window.open_files)
    if screenshot:
        _quit_with_screenshot(window, screenshot, bugs)
    return app.exec()


def _quit_with_screenshot(window: MainWindow, path: Path, bugs: "BugDialog") -> None:
    """Once the window has nothing left to do. It fails if a bug was reported meanwhile."""

    def look() -> None:
        if not any(worker.jobs for worker in window.workspace.session.workers):
            is_saved = window.grab().save(str(path))
            window.close()
            QApplication.exit(0 if is_saved and not bugs.dialog else 1)

    QTimer(window, interval=200, timeout=look).start()  # type: ignore[call-arg]


def collect_on_this_thread(owner: QObject) -> None:
    """Python would otherwise free Qt objects on whichever worker set a collection off."""
    # What exists by now lives on anyway, and going through it would stall the window.
    gc.freeze()
    collector = GarbageCollector()
    collector.timer.setParent(owner)
    owner.setProperty("collector", collector)


class _Relay(QObject):
    logged = Signal(str)


class BugDialog(logging.Handler):
    """Shows the errors that any thread logs, in one dialog at a time."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.dialog: QMessageBox | None = None
        self._relay = _Relay()
        self._relay.logged.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def emit(self, record: logging.LogRecord) -> None:
        self._relay.logged.emit(self.format(record))

    def _show(self, details: str) -> None:
        if self.dialog is None or not self.dialog.isVisible():
            text = f"Something unexpected went wrong. The details are also in {log_file()}."
            self.dialog = _message_box(text)
            self.dialog.setDetailedText(details)
            self.dialog.show()


def _message_box(text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, "Subspace", text)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box
