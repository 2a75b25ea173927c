"""The strip along the bottom: what is under way, Cancel, and the files that gave problems."""

import time

from PySide6.QtWidgets import QFrame, QProgressBar, QTreeWidgetItem, QWidget

from subspace_gui.api import IndexRequest
from subspace_gui.core.progress import Progress
from subspace_gui.core.wording import count_of, printable
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import ElidedLabel, label, plain_tooltip, table
from subspace_gui.ui.widgets.layout import STRETCH, Dialog, column, row
from subspace_gui.ui.widgets.theme import icon

# An estimate from less work than this would jump about.
_SECONDS_BEFORE_ESTIMATE = 3


def show_fraction(bar: QProgressBar, step: Progress) -> None:
    bar.setRange(0, 1000 if step.fraction else 0)
    bar.setValue(round(1000 * step.fraction))


class ProblemList(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "Problems")
        self.table = table("Problems", ["File", "Reason", "Folder"])
        for problem in session.status.problems:
            cells = [printable(problem.path.name), problem.reason, printable(problem.path.parent)]
            entry = QTreeWidgetItem(self.table, cells)
            for position, text in enumerate(cells):
                entry.setToolTip(position, plain_tooltip(text))
        self.table.setColumnWidth(0, 170)
        self.table.setColumnWidth(1, 520)
        self.accepted.connect(lambda: session.add(IndexRequest(retry=True)))
        buttons = row(STRETCH, button("Retry", self.accept), button("Close", self.reject))
        note = label("These could not be read, or only in part. Everything else was.", "muted")
        self.setLayout(column(note, self.table, buttons, margin=16, gap=12))
        self.resize(920, 380)


class ActivityBar(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("activity")
        self._session = session
        self._stage, self._stage_began = "", 0.0
        self.message = ElidedLabel()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(160)
        self.cancel = button("Cancel", session.writer.cancel_all, "x")
        self.problems = button("", lambda: ProblemList(session, self).open())
        self.problems.setIcon(icon("warning", "wrong"))
        for flat in (self.cancel, self.problems):
            flat.setFlat(True)
        layout = row(self._bar, self.cancel, self.message, self.problems)
        layout.setContentsMargins(16, 0, 12, 0)
        self.setLayout(layout)
        self.setFixedHeight(34)
        session.progressed.connect(self._show_progress)
        session.ended.connect(self.say)
        session.changed.connect(self._show_problems)
        self.say("")
        self._show_problems()

    def say(self, message: str) -> None:
        self._stage = ""
        self.message.setText(printable(message))
        self._bar.setVisible(self._session.is_busy)
        self.cancel.setVisible(self._session.is_busy)

    def _show_problems(self) -> None:
        count = len(self._session.status.problems)
        self.problems.setText(f" {count_of(count, 'problem')}")
        self.problems.setVisible(count > 0)

    def _show_progress(self, steps: list[Progress]) -> None:
        step = steps[-1]
        if step.stage != self._stage:
            self._stage, self._stage_began = step.stage, time.monotonic()
        text = step.text
        elapsed = time.monotonic() - self._stage_began
        if step.fraction and elapsed > _SECONDS_BEFORE_ESTIMATE:
            text += f" · {_roughly(elapsed * (1 - step.fraction) / step.fraction)} left"
        self.message.setText(text)
        show_fraction(self._bar, step)
        self._bar.show()
        self.cancel.show()


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
