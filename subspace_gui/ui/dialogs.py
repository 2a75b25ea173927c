"""The dialogs that belong to no page: Settings, About and the keyboard shortcuts."""

from typing import cast

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import QAction, QDesktopServices, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QTreeWidgetItem,
    QWidget,
)

from subspace_gui import __version__
from subspace_gui.api import user_folder
from subspace_gui.core.folders import bundle_folder, log_file
from subspace_gui.core.threads import available_cores
from subspace_gui.core.wording import printable
from subspace_gui.ui.preferences import apply_preferences, preferences
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import choice, label, table
from subspace_gui.ui.widgets.layout import STRETCH, Dialog, column, row
from subspace_gui.ui.widgets.theme import THEMES, apply_theme

_ABOUT = (
    "Finds where a clip, a screenshot or a face appears in your videos and photos. It only ever "
    "reads your files, and nothing leaves this computer.\n\n"
    "The hashing methods are HSS (Zhou et al., 2020) and FSSH (Luo et al., 2018).\n"
    "MIT licence. Built with Qt {qt}, under the LGPL.\n\n"
    "Unexpected errors are logged in {log}"
)


class SettingsDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Settings")
        saved, most = preferences(), available_cores()
        self.theme = choice(
            {name: name.capitalize() for name in THEMES}, str(saved.value("theme", "system"))
        )
        counts = {"": f"All {most}", **{str(n): str(n) for n in range(1, most)}}
        self.cores = choice(counts, str(saved.value("cores", "")))
        self.models = QLineEdit(str(saved.value("models", "")), clearButtonEnabled=True)
        self.models.setAccessibleName("Models folder")
        self.models.setPlaceholderText(printable(user_folder()))
        form = QFormLayout()
        form.addRow("&Theme", self.theme)
        form.addRow("&Cores for reading", self.cores)
        form.addRow("Models folder", row(self.models, button("Choose…", self._choose_folder)))
        form.addRow("", label("Models are looked for there before they are downloaded.", "muted"))
        save = button("Save", self.accept, primary=True)
        buttons = row(STRETCH, button("Cancel", self.reject), save)
        self.setLayout(column(label("Settings", "title"), form, buttons, margin=22, gap=14))
        self.setMinimumWidth(560)
        self.accepted.connect(self._save)

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Models folder", self.models.text()):
            self.models.setText(folder)

    def _save(self) -> None:
        saved = preferences()
        saved.setValue("theme", self.theme.currentData())
        saved.setValue("cores", self.cores.currentData())
        saved.setValue("models", self.models.text().strip())
        apply_preferences()
        apply_theme(cast(QApplication, QApplication.instance()), self.theme.currentData())


class AboutDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "About Subspace")
        emblem = label()
        text = label(_ABOUT.format(qt=qVersion(), log=printable(log_file())), wrap=True)
        emblem.setPixmap(QApplication.windowIcon().pixmap(56))
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons = row(STRETCH, button("Close", self.reject))
        if bundle := bundle_folder():
            licences = QUrl.fromLocalFile(str(bundle / "LICENCES.txt"))
            buttons.insertWidget(0, button("Licences", lambda: QDesktopServices.openUrl(licences)))
        heading = row(emblem, label(f"Subspace {__version__}", "title"), STRETCH, gap=14)
        self.setLayout(column(heading, text, buttons, margin=22, gap=16))
        self.setMinimumWidth(480)


class ShortcutList(Dialog):
    """Read off the window itself, so that it is never out of date."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window, "Keyboard shortcuts")
        shortcuts = table("Keyboard shortcuts", ["Command", "Key", "Where"])
        shortcuts.setColumnWidth(0, 250)
        rows = {
            (_place(each), each.text().replace("&", "").rstrip("…"), keys)
            for each in window.findChildren(QAction)
            if (keys := each.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        }
        shortcuts.addTopLevelItems(
            [QTreeWidgetItem([text, keys, at]) for at, text, keys in sorted(rows)]
        )
        self.setLayout(column(shortcuts, row(STRETCH, button("Close", self.reject)), margin=16))
        self.resize(560, 560)


def _place(command: QAction) -> str:
    owner = command.parent()
    return (owner.accessibleName() if isinstance(owner, QWidget) else "") or "Anywhere"
