"""The few choices that belong to the user and not to a library."""

from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QFormLayout, QLineEdit, QWidget

from subspace_gui.features.models import user_folder
from subspace_gui.threads import available_cores
from subspace_gui.ui.preferences import apply_preferences, preferences
from subspace_gui.ui.theme import THEMES, apply_theme
from subspace_gui.ui.widgets import STRETCH, button, choice, column, label, row
from subspace_gui.wording import printable


class SettingsDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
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
        save.setDefault(True)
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
