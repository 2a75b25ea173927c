"""The People page: who is in the library, grouped automatically and named by the user."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMenu, QSlider, QWidget

from subspace_gui.api import STRICTNESS, LearningReport, Library, Person
from subspace_gui.core.choices import FACES
from subspace_gui.core.progress import Progress
from subspace_gui.ui.jobs import Job, LatestJob
from subspace_gui.ui.people.edits import Edits
from subspace_gui.ui.people.face_models_bar import FaceModelsBar
from subspace_gui.ui.people.people_list import Loners, PeopleList, listed
from subspace_gui.ui.people.person_pane import PersonPane
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, button, menu_button, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel, EmptyState, label
from subspace_gui.ui.widgets.desktop import choose_save_path
from subspace_gui.ui.widgets.layout import GAP, Card, column, holder, row, stack
from subspace_gui.ui.widgets.tile_models import Thumbnails

_SLIDER_PAUSE_MILLISECONDS = 300


class PeoplePage(QWidget):
    media_wanted = Signal()

    def __init__(self, session: Session, edits: Edits, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session, self._edits = session, edits
        self._everyone: list[Person] = []
        self._listing = LatestJob(session.sorter)
        self._grouping = LatestJob(session.analyst)
        self.list = PeopleList(session.browser, thumbnails)
        self.pane = PersonPane(session, edits, thumbnails)
        self.count, self.empty = ElidedLabel("strong"), EmptyState()
        self.upgrade = FaceModelsBar(session, upgrades=True)
        self.filter = QLineEdit(placeholderText="Filter by name", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter by name")
        self.strictness = QSlider(Qt.Orientation.Horizontal)
        self.strictness.setPageStep(1)
        self.strictness.setRange(STRICTNESS[0], STRICTNESS[-1])
        self.strictness.setValue(session.status.strictness)
        self.strictness.setAccessibleName("How alike faces must be to be grouped")
        self.strictness.setToolTip("How alike faces must be to be grouped. Your decisions stay.")
        self.learn = button("Retrain with names", self._learn, "graduation-cap")
        self.gain = label(style="muted", wrap=True)
        self.gain.hide()
        self.undo = action(self, "Undo", "arrow-counter-clockwise", edits.undo)
        self.with_hidden = action(self, "Show hidden people", None, self._show_list)
        self.with_hidden.setCheckable(True)
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        menu = QMenu(self)
        menu.addAction(self.with_hidden)
        menu.addAction(action(self, "Export names as CSV…", "export", self._export_table))
        menu.addAction(
            action(self, "Export names as XMP sidecars…", "export", self._export_sidecars)
        )
        side = Card()
        side.fill(
            row(self.count, tool_button(self.undo), menu_button(menu, "More"), gap=0),
            self.filter,
            self.list,
            row(label("Looser", "muted"), self.strictness, label("Stricter", "muted")),
            self.learn,
            self.gain,
        )
        side.setFixedWidth(280)
        self._nobody = EmptyState()
        self._nobody.say("Nobody to show", "They are hidden, or have other names.")
        self._found = holder(row(side, self.pane, self._nobody, margin=GAP))
        self._stack = stack(self.empty, self._found)
        self.setLayout(column(self.upgrade, self._stack, gap=0))
        self.setFocusProxy(self.list)

    def _connect(self) -> None:
        pane, pause = self.pane, QTimer(self, singleShot=True, interval=_SLIDER_PAUSE_MILLISECONDS)
        self.strictness.valueChanged.connect(lambda: pause.start())
        pause.timeout.connect(self._set_strictness)
        self.filter.textChanged.connect(self._show_list)
        self.list.selectionModel().selectionChanged.connect(self._show_selected)
        action(self.list, "Name", "tag", pane.name.setFocus, "Return")
        self.list.addActions([pane.merge, pane.find_all, pane.hide_person, pane.forget])
        pane.name.stepped.connect(self._step)
        self._session.ended.connect(self._refresh)
        self._edits.made.connect(self._refresh)

    def _step(self, rows: int) -> None:
        self.pane.rename()
        self.list.step(rows)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        self._listing.submit(Job(Library.everyone, self._take, self._say_why_not))
        self.undo.setEnabled(self._edits.can_undo)
        if not self._grouping.is_pending:
            self._group(Library.group_faces)

    def _group(self, work: Callable[[Library], bool]) -> None:
        job = Job(work, self._after_grouping, self._say_why_not, progress=self._show_progress)
        self._grouping.submit(job)

    def _after_grouping(self, has_grouped: bool) -> None:
        if has_grouped:
            self._refresh()

    def _show_progress(self, steps: list[Progress]) -> None:
        self.count.setText(f"{steps[-1].stage}, {steps[-1].fraction:.0%}")

    def _take(self, everyone: list[Person]) -> None:
        self._everyone = everyone
        self.learn.setEnabled(sum(person.name is not None for person in self._everyone) > 1)
        self.learn.setToolTip("" if self.learn.isEnabled() else "Name at least two people first.")
        self._stack.setCurrentWidget(self._found if self._everyone else self.empty)
        self._show_list()
        if self._session.is_busy:
            self.empty.say("Reading your media", "People appear here when it is done.")
        elif FACES in self._session.status.waiting:
            self.empty.say("No people yet", "The faces are waiting for the face models.")
        else:
            detail = "Add photos or videos and choose Faces. Nothing leaves this computer."
            self.empty.say("No people yet", detail, ("Add media…", self.media_wanted.emit))

    def _show_list(self) -> None:
        """The selection follows its faces, wherever an edit has put them."""
        before, row_before = self.list.selected, self.list.currentIndex().row()
        if len(self.list.people) == 1:
            before = []  # Until faces have been grouped, "Other faces" is all that there is.
        people = listed(self._everyone, self.filter.text().strip(), self.with_hidden.isChecked())
        with QSignalBlocker(self.list.selectionModel()):
            self.list.show_people(people)
        count = sum(not isinstance(person, Loners) for person in people)
        self.count.setText("1 person" if count == 1 else f"{count:,} people")
        self.pane.setVisible(bool(people))
        self._nobody.setVisible(not people)
        if people:
            rows = [row for person in before if (row := _row_of(person, people)) is not None]
            with QSignalBlocker(self.list.selectionModel()):
                self.list.select(*rows or [min(max(row_before, 0), len(people) - 1)])
            self.list.scrollTo(self.list.currentIndex())
        self._show_selected()

    def _show_selected(self) -> None:
        self.pane.show_people(self.list.selected)

    def _say_why_not(self, reason: str) -> None:
        self.empty.say("People cannot be shown", reason, ("Try again", self._refresh))
        self._stack.setCurrentWidget(self.empty)

    def _set_strictness(self) -> None:
        level = self.strictness.value()
        self._group(lambda library: library.group_faces(level))

    def _learn(self) -> None:
        def show(report: LearningReport) -> str:
            self.gain.setText(report.summary)
            self.gain.show()
            return report.summary

        self._session.write(Library.learn_names, show)

    def _export_table(self) -> None:
        if path := choose_save_path(self, "Export names", "names", ("csv",)):
            self._export(path.with_suffix(".csv"))

    def _export_sidecars(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Save XMP sidecars in"):
            self._export(Path(folder))

    def _export(self, target: Path) -> None:
        self._session.write(
            lambda library: library.export_names(target), lambda report: report.summary
        )


def _row_of(person: Person, people: list[Person]) -> int | None:
    """The row that now has most of the person's faces."""
    if isinstance(person, Loners):
        return len(people) - 1 if isinstance(people[-1], Loners) else None
    for row_, each in enumerate(people):
        if each.label_id and each.label_id == person.label_id:
            return row_
    rows = np.repeat(np.arange(len(people)), [len(each.face_ids) for each in people])
    rows = rows[np.isin(np.concatenate([each.face_ids for each in people]), person.face_ids)]
    return int(np.bincount(rows).argmax()) if len(rows) else None
