"""What an empty library shows: one drop area, and two other ways to begin."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import QLabel, QWidget

from subspace_gui.ui.theme import RESOURCES
from subspace_gui.ui.widgets import STRETCH, button, column, holder, label, row


class WelcomePage(QWidget):
    def __init__(
        self, add_folder: QAction, open_library: QAction, try_sample: Callable[[], object]
    ) -> None:
        super().__init__()
        logo = QLabel()
        logo.setPixmap(QIcon(str(RESOURCES / "icon.svg")).pixmap(72, 72))
        shortcuts = "      ".join(
            f"{command.shortcut().toString(QKeySequence.SequenceFormat.NativeText)}  {name}"
            for command, name in ((add_folder, "add a folder"), (open_library, "open a library"))
        )
        lines = [
            logo,
            label("Drop videos, photos or folders here", "title"),
            label(
                "Then point at a clip, a screenshot or a face, and see where it appears.\n"
                "Your files are only read, and nothing leaves this computer.",
                "muted",
            ),
            label(shortcuts, "muted"),
        ]
        for line in lines:
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.sample = button("Try the sample", try_sample, "play")
        buttons = row(
            STRETCH,
            button("Choose a folder…", add_folder.trigger, "folder-plus", primary=True),
            self.sample,
            button("Open library…", open_library.trigger, "folder-open"),
            STRETCH,
        )
        buttons.setContentsMargins(0, 14, 0, 14)
        area = holder(column(STRETCH, *lines[:3], buttons, lines[3], STRETCH, gap=14), "dropArea")
        self.setLayout(column(area, margin=40))
