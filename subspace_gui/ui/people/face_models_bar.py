"""What to do when faces wait for the face models, or have only had basic matching."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QFrame, QSizePolicy

from subspace_gui.api import IndexReport, IndexRequest, Library, describer_named, take_models_from
from subspace_gui.core.choices import FACES
from subspace_gui.ui.session import Session, index_summary
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import label
from subspace_gui.ui.widgets.layout import row

_BASIC = (
    "These faces have had basic matching only, which is poor outside cropped face sets. "
    "Upgrading reads them again, and keeps your names."
)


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
        cause = status.waiting.get(FACES)
        text = cause and f"Faces are waiting for the face models, {cause}."
        if self._upgrades:
            text = _BASIC if status.describers.get(FACES) == "builtin" and not cause else None
        self.setVisible(bool(text) and not self._session.is_busy)
        if text and not self._session.is_busy:
            self.text.setText(text)
            megabytes = describer_named(FACES, None).missing_megabytes
            verb = "Upgrade" if self._upgrades else "Try again"
            self.download.setText(verb + f": download {megabytes} MB" * bool(megabytes))

    def _use(self, name: str | None) -> None:
        self._session.add(IndexRequest(describers={FACES: name} if name else {}))

    def _pick_folder(self) -> None:
        def task(library: Library) -> IndexReport:
            return library.index(face_features=take_models_from(Path(folder)))

        if folder := QFileDialog.getExistingDirectory(
            self, "The folder that holds the face models"
        ):
            self._session.write(task, index_summary)
