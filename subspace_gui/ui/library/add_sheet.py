"""The one small sheet that adding media shows, with its guesses filled in."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFormLayout, QWidget

from subspace_gui.api import DESCRIBERS, IndexRequest, Survey, describer_named
from subspace_gui.core.choices import FACES, FOLDER_LABELS, SCENES
from subspace_gui.core.wording import count_of, printable
from subspace_gui.ui.jobs import Job
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import ElidedLabel, choice, label
from subspace_gui.ui.widgets.layout import STRETCH, Dialog, column, holder, row

_SAMPLING = {
    "quick": "Quick: keyframes only",
    "auto": "Balanced: more wherever the picture changes",
    "thorough": "Thorough: every half second",
}


class AddSheet(Dialog):
    def __init__(self, session: Session, paths: list[Path], parent: QWidget) -> None:
        super().__init__(parent, "Add media")
        self._paths = paths
        self._survey: Survey | None = None
        self._is_touched = self._accepts_when_ready = False
        title = ElidedLabel("title")
        one_name = f"“{printable(paths[0].name)}”"
        title.setText(f"Add {one_name if len(paths) == 1 else count_of(len(paths), 'item')}")
        self.preview = label("Looking…", "muted", wrap=True)
        self.scenes = QCheckBox("Scenes: what the pictures show")
        self.scenes.setChecked(True)
        self.faces = QCheckBox("Faces: who is in them")
        self._indexes = {SCENES: self.scenes, FACES: self.faces}
        self.sets = QCheckBox("Each folder of pictures, and each clip, as one set")
        self.labels = QCheckBox("Folder names as labels")
        for box in (self.scenes, self.faces, self.sets, self.labels):
            box.clicked.connect(self._touch)
        self.sampling = choice(_SAMPLING, "auto")
        self.describer = choice({each.name: each.title for each in DESCRIBERS[SCENES]}, None)
        self._consequence = label(style="muted", wrap=True)
        self.sampling.activated.connect(self._touch)
        self.describer.currentIndexChanged.connect(self._show_preview)
        self._form = QFormLayout()
        self._form.addRow("Videos", self.sampling)
        self._form.addRow("Scenes", self.describer)
        self._consequence.hide()
        self._reading = holder(column(label("READ", "heading"), self._form))
        self._library_has_scenes = session.status.items[SCENES] > 0
        self.add = button("Add", self.accept, primary=True)
        find = column(label("FIND", "heading"), self.scenes, self.faces)
        organise = column(label("ORGANISE", "heading"), self.sets, self.labels)
        choices = find, organise, self._reading, self._consequence
        buttons = row(STRETCH, button("Cancel", self.reject), self.add)
        self.setLayout(
            column(column(title, self.preview, gap=4), *choices, buttons, margin=22, gap=18)
        )
        self.setMinimumWidth(440)
        self.add.setFocus()
        job = Job(lambda library: library.survey(paths), self._guess, self.preview.setText)
        self.finished.connect(lambda: job.cancel())
        session.searcher.submit(job)

    @property
    def request(self) -> IndexRequest:
        # Labels that it already has, perhaps from a table, stay as they are.
        keeps_labels = self._survey and self._survey.is_known and self._survey.guess.labels
        return IndexRequest(
            self._paths,
            [index for index, box in self._indexes.items() if box.isChecked()],
            self.sets.isChecked(),
            (None if keeps_labels else FOLDER_LABELS) if self.labels.isChecked() else "",
            self.sampling.currentData(),
            {SCENES: name} if (name := self._new_describer()) else {},
        )

    def _new_describer(self) -> str | None:
        name = self.describer.currentData()
        in_use = (self._survey and self._survey.describers[SCENES]) or self.describer.itemData(0)
        return name if name != in_use and self.scenes.isChecked() else None

    def accept(self) -> None:
        """Enter can come before the guesses do; it still means "as guessed"."""
        if self._survey is None:
            self._accepts_when_ready = True
        elif self.add.isEnabled():
            super().accept()

    def _touch(self) -> None:
        self._is_touched = True
        self._show_preview()

    def _guess(self, found: Survey) -> None:
        self._survey = found
        if not self._is_touched:
            for index, box in self._indexes.items():
                box.setChecked(index in found.guess.indexes)
            self.sets.setChecked(found.guess.as_sets)
            self.labels.setChecked(found.guess.labels is not None)
            self.sampling.setCurrentIndex(self.sampling.findData(found.guess.sampling))
        for index, box in self._indexes.items():
            if found.is_known and index in found.guess.indexes:
                box.setChecked(True)
                box.setEnabled(False)
        if found.describers[SCENES]:
            self.describer.setCurrentIndex(self.describer.findData(found.describers[SCENES]))
        self._form.setRowVisible(self.sampling, found.videos > 0)
        if found.is_known and found.guess.labels:
            self.labels.setText("Keep its labels")
        self._show_preview()
        if self._accepts_when_ready:
            self.accept()

    def _show_preview(self) -> None:
        if (found := self._survey) is None:
            return
        media = {"video": found.videos, "picture": found.pictures, "array file": found.arrays}
        has_folder_labels = self.request.labels == FOLDER_LABELS
        outcome = {
            "set": found.sets * self.sets.isChecked(),
            "label": found.labels * has_folder_labels,
        }
        listed = [
            ", ".join(count_of(count, noun) for noun, count in counts.items() if count)
            for counts in (media, outcome)
        ]
        text = ("" if found.is_complete else "At least ") + "  →  ".join(filter(None, listed))
        self.preview.setText(text if listed[0] else "There are no videos or pictures in there.")
        self.add.setEnabled(bool(listed[0]) and bool(self.request.indexes))
        self._show_consequences()

    def _show_consequences(self) -> None:
        has_scenes = self.scenes.isChecked()
        self._form.setRowVisible(self.describer, has_scenes)
        self._reading.setVisible(has_scenes or bool(self._survey and self._survey.videos))
        needed = [describer_named(SCENES, self.describer.currentData())] * has_scenes
        if self.faces.isChecked() and not (self._survey and self._survey.describers[FACES]):
            needed.append(describer_named(FACES, None))
        megabytes = sum(each.missing_megabytes for each in needed)
        self.add.setText(f"Download {megabytes} MB and add" if megabytes else "Add")
        missing = [model.title for each in needed for model in each.missing_models]
        notes = [f"Downloaded once, from Hugging Face: {', '.join(missing)}."] * bool(missing)
        if self._new_describer() and self._library_has_scenes:
            notes.append("Everything in the library is read again with it.")
        self._consequence.setText(" ".join(notes))
        self._consequence.setVisible(bool(notes))
        self.adjustSize()
