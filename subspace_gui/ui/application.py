"""Starting the app, and keeping it running when something unexpected goes wrong."""

import gc
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from types import TracebackType

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QFontDatabase, QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from subspace_gui import __version__
from subspace_gui.errors import SubspaceError
from subspace_gui.media.files import media_type
from subspace_gui.ui.preferences import apply_preferences, default_library, log_file, preferences
from subspace_gui.ui.theme import RESOURCES, apply_theme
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
    sys.excepthook = BugReporter()
    are_media = len(paths) > 1 or any(media_type(path) and not path.is_dir() for path in paths)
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
        _quit_with_screenshot(window, screenshot)
    return app.exec()


def _quit_with_screenshot(window: MainWindow, path: Path) -> None:
    """Once the window has nothing left to do. It fails if a bug was reported meanwhile."""

    def look() -> None:
        if not any(worker.jobs for worker in window.workspace.session.workers):
            has_failed = getattr(sys.excepthook, "dialog", None)
            is_saved = window.grab().save(str(path))
            window.close()
            QApplication.exit(0 if is_saved and not has_failed else 1)

    QTimer(window, interval=200, timeout=look).start()  # type: ignore[call-arg]


def collect_on_this_thread(owner: QObject) -> None:
    """Python would otherwise free Qt objects on whichever worker set a collection off."""
    # What exists by now lives on anyway, and going through it would stall the window.
    gc.freeze()
    collector = GarbageCollector()
    collector.timer.setParent(owner)
    owner.setProperty("collector", collector)


class BugReporter:
    """Logs every unexpected error, and shows one dialog at a time."""

    def __init__(self) -> None:
        self.dialog: QMessageBox | None = None

    def __call__(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, KeyboardInterrupt):
            QApplication.closeAllWindows()
            return
        details = "".join(traceback.format_exception(error))
        # A full disk is a likely cause, and must not cost the dialog too.
        with suppress(OSError):
            log_file().parent.mkdir(parents=True, exist_ok=True)
            with log_file().open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"{time.ctime()}, Subspace {__version__}\n{details}\n")
        if self.dialog is None or not self.dialog.isVisible():
            text = f"Something unexpected went wrong. The details are also in {log_file()}."
            self.dialog = _message_box(text)
            self.dialog.setDetailedText(details)
            self.dialog.show()


def _message_box(text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, "Subspace", text)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box
