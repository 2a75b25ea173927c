"""The Help menu's dialogs."""

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import QAction, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QApplication, QDialog, QTreeWidget, QTreeWidgetItem, QWidget

from subspace_gui import __version__
from subspace_gui.folders import bundle_folder, log_file
from subspace_gui.ui.widgets import STRETCH, button, column, label, row
from subspace_gui.wording import printable

_ABOUT = (
    "Finds where a clip, a screenshot or a face appears in your videos and photos. It only ever "
    "reads your files, and nothing leaves this computer.\n\n"
    "The hashing methods are HSS (Zhou et al., 2020) and FSSH (Luo et al., 2018).\n"
    "MIT licence. Built with Qt {qt}, under the LGPL.\n\n"
    "Unexpected errors are logged in {log}"
)


class AboutDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("About Subspace")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        emblem, text = (
            label(),
            label(_ABOUT.format(qt=qVersion(), log=printable(log_file())), wrap=True),
        )
        emblem.setPixmap(QApplication.windowIcon().pixmap(56))
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons = row(STRETCH, button("Close", self.reject))
        if bundle := bundle_folder():
            licences = QUrl.fromLocalFile(str(bundle / "LICENCES.txt"))
            buttons.insertWidget(0, button("Licences", lambda: QDesktopServices.openUrl(licences)))
        heading = row(emblem, label(f"Subspace {__version__}", "title"), STRETCH, gap=14)
        self.setLayout(column(heading, text, buttons, margin=22, gap=16))
        self.setMinimumWidth(480)


class ShortcutList(QDialog):
    """Read off the window itself, so that it is never out of date."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Keyboard shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        table = QTreeWidget()
        table.setAccessibleName("Keyboard shortcuts")
        table.setUniformRowHeights(True)
        table.setRootIsDecorated(False)
        table.setHeaderLabels(["Command", "Key", "Where"])
        table.setColumnWidth(0, 250)
        rows = {
            (_place(each), each.text().replace("&", "").rstrip("…"), keys)
            for each in window.findChildren(QAction)
            if (keys := each.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        }
        table.addTopLevelItems(
            [QTreeWidgetItem([text, keys, at]) for at, text, keys in sorted(rows)]
        )
        self.setLayout(column(table, row(STRETCH, button("Close", self.reject)), margin=16))
        self.resize(560, 560)


def _place(command: QAction) -> str:
    owner = command.parent()
    return (owner.accessibleName() if isinstance(owner, QWidget) else "") or "Anywhere"
