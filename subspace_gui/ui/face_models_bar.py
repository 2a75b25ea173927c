"""What to do when faces wait for the face models, or have only had basic matching."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QFrame, QSizePolicy

from subspace_gui.choices import FACES
from subspace_gui.features.describers import describer_named
from subspace_gui.library.database import Database
from subspace_gui.progress import Task
from subspace_gui.tasks.importing import ImportReport, ImportRequest, import_media
from subspace_gui.tasks.readiness import WAITING, missing_megabytes, take_models_from
from subspace_gui.tasks.status import Status
from subspace_gui.ui.session import Session, import_summary
from subspace_gui.ui.widgets import button, label, row

_BASIC = (
    "These faces have had basic matching only, which is poor outside cropped face sets. "
    "Upgrading reads them again, and keeps your names."
)


def faces_wait(status: Status) -> str | None:
    """Why, in one sentence."""
    reasons = (problem.reason for problem in status.problems)
    reason = next((each for each in reasons if each.startswith(WAITING)), None)
    return reason and reason.replace("Its faces", "Faces").partition(". Try again")[0] + "."


class FaceModelsBar(QFrame):
    """It shows itself only when it applies."""

    def __init__(self, session: Session, *, upgrades: bool) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._session, self._upgrades = session, upgrades
        self.text = label(wrap=True)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.download = button("", lambda: self._use("sface" if upgrades else None), primary=True)
        self.pick = button("Pick a models folder…", self._pick_folder)
        self.basic = button("Use basic matching", lambda: self._use("builtin"))
        layout = row(self.text, self.download, self.pick, self.basic, margin=10)
        layout.setStretchFactor(self.text, 1)
        self.setLayout(layout)
        self.basic.setHidden(upgrades)
        for signal in (session.changed, session.progressed, session.ended):
            signal.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        status = self._session.status
        text = faces_wait(status)
        if self._upgrades:
            text = _BASIC if status.describers.get(FACES) == "builtin" and not text else None
        self.setVisible(bool(text) and not self._session.is_busy)
        if text and not self._session.is_busy:
            self.text.setText(text)
            megabytes = missing_megabytes(describer_named(FACES, None))
            verb = "Upgrade" if self._upgrades else "Try again"
            self.download.setText(verb + f": download {megabytes} MB" * bool(megabytes))

    def _use(self, name: str | None) -> None:
        self._session.add(ImportRequest(describers={FACES: name} if name else {}))

    def _pick_folder(self) -> None:
        def task(db: Database) -> Task[ImportReport]:
            name = take_models_from(Path(folder))
            return import_media(db, ImportRequest(describers={FACES: name}))

        if folder := QFileDialog.getExistingDirectory(
            self, "The folder that holds the face models"
        ):
            self._session.write(task, import_summary)
