"""The Evaluate page: compare methods on the library or an array file, and keep the runs."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QMenu, QProgressBar, QWidget

from subspace_gui.api import FIGURE_FORMATS, Cell, Evaluation, Interim, Library, export_evaluation
from subspace_gui.core.progress import Progress
from subspace_gui.ui.activity_bar import show_fraction
from subspace_gui.ui.evaluate.plan_form import PlanForm
from subspace_gui.ui.evaluate.plots import ComparisonPlots
from subspace_gui.ui.evaluate.tables import FiguresTable, QueryList
from subspace_gui.ui.jobs import Job
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, button, menu_button
from subspace_gui.ui.widgets.controls import ElidedLabel, EmptyState
from subspace_gui.ui.widgets.desktop import choose_save_path
from subspace_gui.ui.widgets.layout import GAP, Card, column, row, splitter, stack
from subspace_gui.ui.widgets.plot_export import PlotExport


class EvaluatePage(QWidget):
    search_wanted = Signal(object)
    """With a `Query`."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.outcome: Evaluation | None = None
        self.form, self.empty = PlanForm(session), EmptyState()
        self.run = button("Evaluate", self._start, primary=True)
        self.cancel = button("Cancel", session.evaluator.cancel_all)
        self._bar, self._step = QProgressBar(textVisible=False), ElidedLabel("muted")
        self.runs, self.summary = QComboBox(), ElidedLabel("strong")
        self.runs.setAccessibleName("Saved runs")
        self.runs.setFixedWidth(230)
        self.runs.setPlaceholderText("Not saved")
        self._is_running = False
        self.plots, self.table = ComparisonPlots(), FiguresTable()
        self._lay_out()
        self.runs.activated.connect(lambda: self._load(self.runs.currentData()))
        for view in (self.plots, self.table):
            view.cell_chosen.connect(self._open_queries)
        self._show_running(False)
        self._show(None)

    def _lay_out(self) -> None:
        menu = QMenu(self)
        menu.addAction(action(self, "Export the table…", "export", self._export_figures, "Ctrl+E"))
        self.export_plot = action(self, "Export a plot…", "image", self._export_plot)
        menu.addAction(self.export_plot)
        menu.addSeparator()
        self.again = action(self, "Run again", "arrows-clockwise", self._repeat)
        self._delete_run = action(self, "Delete this run", "trash", self._delete)
        menu.addActions([self.again, self._delete_run])
        side, above, below = Card(), Card(), Card()
        side.fill(self.form, self._step, self._bar, row(self.cancel, self.run))
        side.setFixedWidth(290)
        above.fill(row(self.summary, self.runs, menu_button(menu, "This run")), self.plots)
        below.fill(self.table)
        self._found = splitter(Qt.Orientation.Vertical, (above, 410, 2), (below, 210, 1))
        self._stack = stack(self.empty, self._found)
        self.setLayout(row(side, column(self._stack), margin=GAP))
        self.setFocusProxy(self.run)

    def showEvent(self, event: QShowEvent) -> None:
        self._list_runs()

    def _start(self) -> None:
        if not (self.form.index or self.form.array_file):
            self.form.choose_source()
            return
        with self._session.showing_errors():
            plan, path = self.form.plan, self.form.array_file
            index, features = self.form.index, self.form.features
            self._submit(lambda library: library.evaluate(plan, index, path, features))

    def _repeat(self) -> None:
        if self.outcome and (run := self.outcome.run):
            self._submit(lambda library: library.repeat_run(run))

    def _submit(self, task: Callable[[Library], Evaluation]) -> None:
        def done(outcome: Evaluation) -> None:
            self._show_running(False)
            self._show(outcome)
            self._list_runs()

        def failed(reason: str) -> None:
            self._show_running(False)
            self._session.failed.emit(reason)

        self._session.began.emit()
        self._show_running(True)
        cancelled = partial(self._show_running, False)
        self._session.evaluator.submit(Job(task, done, failed, cancelled, self._show_progress))

    def _show_running(self, is_running: bool) -> None:
        for widget in (self.cancel, self._bar, self._step):
            widget.setVisible(is_running)
        self.run.setVisible(not is_running)
        self._is_running = is_running
        self.runs.setEnabled(not is_running)
        self._show_progress([Progress("Starting")])
        self._describe()

    def _show_progress(self, steps: list[Progress]) -> None:
        self._step.setText(steps[-1].text)
        show_fraction(self._bar, steps[-1])
        if interims := [step for step in steps if isinstance(step, Interim)]:
            self.runs.setCurrentIndex(-1)
            self._show(interims[-1].outcome)

    def _list_runs(self) -> None:
        def show(saved: list[tuple[int, float]]) -> None:
            with QSignalBlocker(self.runs):
                self.runs.clear()
                for run, created_at in saved:
                    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(created_at))
                    self.runs.addItem(f"Run {run} · {when}", run)
                self.runs.setCurrentIndex(self.runs.findData(self.outcome and self.outcome.run))
            # The figures of a run that is under way, or was stopped, stay in view.
            is_unsaved = self.outcome is not None and self.outcome.run is None
            if self.runs.currentIndex() < 0 and not is_unsaved:
                self._load(saved[0][0]) if saved else self._show(None)

        self._session.browser.submit(Job(Library.saved_runs, show))

    def _load(self, run: int) -> None:
        def show(outcome: Evaluation) -> None:
            self.runs.setCurrentIndex(self.runs.findData(run))
            self.form.show_plan(outcome)
            self._show(outcome)

        job = Job(lambda library: library.saved_run(run), show, self._session.failed.emit)
        self._session.browser.submit(job)

    def _show(self, outcome: Evaluation | None) -> None:
        self.outcome = outcome
        self._stack.setCurrentWidget(self._found if outcome else self.empty)
        self._describe()
        if outcome:
            self.plots.show_outcome(outcome)
            self.table.show_outcome(outcome)
        else:
            self.empty.say(
                "Compare hashing methods on your own data",
                "Some items are held out and searched for, and labels say what is right. "
                "Without labels, exact search does. Choose the methods, and click Evaluate.",
            )

    def _describe(self) -> None:
        is_saved = bool(self.outcome and self.outcome.run)
        for command in (self.again, self._delete_run):
            command.setEnabled(is_saved and not self._is_running)
        if self.outcome:
            state = "" if is_saved else "So far: " if self._is_running else "Unfinished: "
            self.summary.setText(" ".join([f"{state}{self.outcome.summary}.", *self.outcome.notes]))

    def _delete(self) -> None:
        if self.outcome and (run := self.outcome.run):
            job = Job(lambda library: library.delete_run(run), lambda _: self._list_runs())
            self._session.browser.submit(job)

    def _open_queries(self, cell: Cell) -> None:
        if self.outcome and cell.values:
            QueryList(self._session, self.outcome, cell, self).search_wanted.connect(
                self.search_wanted
            )

    def _export_figures(self) -> None:
        if self.outcome and (
            path := choose_save_path(self, "Export the table", "evaluation", FIGURE_FORMATS)
        ):
            with self._session.showing_errors():
                export_evaluation(path, self.outcome)

    def _export_plot(self) -> None:
        if self.outcome:
            PlotExport(self.plots.charts, self)
