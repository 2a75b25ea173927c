"""An open library as the window sees it: its workers, its status and what it is busy with."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from subspace_gui import api
from subspace_gui.api import (
    IndexReport,
    IndexRequest,
    Library,
    Status,
    TrainingReport,
    TrainingSettings,
)
from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import LibraryBusy, SubspaceError
from subspace_gui.core.progress import Progress
from subspace_gui.core.wording import count_of
from subspace_gui.ui.jobs import Job, Worker

_REFRESH_MILLISECONDS = 700
SHORTEST_PAUSE = 2.0
# Looking takes at most this share of the time, however large or slow the drives are.
_LARGEST_SHARE = 0.02


def index_summary(report: IndexReport) -> str:
    read = f"Read {count_of(report.files_read, 'file')}." if report.files_read else ""
    return " ".join([read or "No new files.", *report.notes])


class Session(QObject):
    changed = Signal()
    """`status` or `index` is new."""
    began = Signal()
    progressed = Signal(object)
    """With a list of `Progress`."""
    ended = Signal(str)
    """Indexing, training or removal is over, one way or another. With a sentence that says how."""

    failed = Signal(str)
    """After `ended`, with the reason."""

    def __init__(self, folder: Path, parent: QObject, *, create: bool) -> None:
        super().__init__(parent)
        self.folder = folder.absolute()
        with Library(folder, create=create) as library:
            self.status = library.status()
        self.index = SCENES
        self._follow_filled_index()
        # Separate workers, so that neither indexing nor a slow search holds the thumbnails up.
        self.writer = Worker(folder, self)
        self.searcher = Worker(folder, self, interrupts_sql=True)
        self.prover = Worker(folder, self, interrupts_sql=True)
        """For the verdicts on a query's hits, which takes decoding them."""
        self.measurer = Worker(folder, self, interrupts_sql=True)
        """For a query's marks and its precision, which can take an exact search."""
        self.browser = Worker(folder, self, interrupts_sql=True)
        self.analyst = Worker(folder, self, interrupts_sql=True)
        """For finding duplicates and grouping faces."""
        self.sorter = Worker(folder, self)
        """For people: lists, suggestions, the user's decisions, and the faces in a preview."""
        self.evaluator = Worker(folder, self)
        self.watcher = Worker(folder, self)
        self.workers = self.findChildren(Worker)
        self._refresh_timer = QTimer(self, singleShot=True, interval=_REFRESH_MILLISECONDS)
        self._refresh_timer.timeout.connect(self.refresh)

    @property
    def is_busy(self) -> bool:
        return bool(self.writer.jobs)

    def close(self) -> None:
        for worker in self.workers:
            worker.cancel_all()
        for worker in self.workers:
            worker.close()

    def cancel_work(self) -> None:
        self.writer.cancel_all()
        self.evaluator.cancel_all()

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """For work that is quick enough for the GUI thread."""
        try:
            yield
        except SubspaceError as error:
            self.failed.emit(str(error))

    def show_index(self, index: str) -> None:
        if index != self.index:
            self.index = index
            self.changed.emit()

    def refresh(self) -> None:
        self._refresh_timer.stop()
        self.browser.submit(Job(Library.status, self._take_status))

    def add(self, request: IndexRequest) -> None:
        self.write(lambda library: library.update(request), index_summary)

    def catch_up(
        self,
        roots: Sequence[Path] = (),
        if_busy: Callable[[Sequence[Path]], object] | None = None,
        if_nothing_new: str = "",
    ) -> None:
        """Read what has changed, or was left unread. If another program is writing, it can wait."""

        def task(library: Library) -> IndexReport | None:
            request = IndexRequest(may_download=False, only_roots=roots)
            try:
                return library.update(request)
            except LibraryBusy:
                return None

        def summary(report: IndexReport | None) -> str:
            if report is None and if_busy:
                if_busy(roots)
            return index_summary(report) if report and report.files_read else if_nothing_new

        if self.status.roots:
            self._write(task, summary)

    def relocate(self, old: Path, new: Path) -> None:
        self.write(
            lambda library: library.relocate(old, new, download=False),
            lambda _: f"Found {old.name} in its new place.",
        )

    def train(self, settings: TrainingSettings) -> None:
        def summary(report: TrainingReport) -> str:
            return f"Trained {report.settings.title} in {report.seconds:.1f} s."

        index = self.index
        self.write(lambda library: library.train(index=index, **asdict(settings)), summary)

    def remove(self, task: Callable[[Library], int]) -> None:
        """`task` is one of the library's ways of removing."""

        def summary(count: int) -> str:
            done = f"Removed {count_of(count, 'file')}."
            # Training follows by itself, and nothing waits for it.
            QTimer.singleShot(0, self, lambda: self.catch_up(if_nothing_new=done))
            return done

        self.write(task, summary)

    def write(self, task: Callable[[Library], Any], summary: Callable[[Any], str]) -> None:
        """Queue a task behind those that are already changing the library."""
        self.began.emit()
        self._write(task, summary)

    def _write(self, task: Callable[[Library], Any], summary: Callable[[Any], str]) -> None:
        cancelled = partial(self._end, "Cancelled. What was finished is kept.")
        job = Job(task, lambda end: self._end(summary(end)), self._fail, cancelled, self._progress)
        self.writer.submit(job)
        if len(self.writer.jobs) == 1:
            self.progressed.emit([Progress("Starting")])

    def _progress(self, steps: list[Progress]) -> None:
        self.progressed.emit(steps)
        if not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _fail(self, reason: str) -> None:
        self._end("")
        self.failed.emit(reason)

    def _end(self, message: str) -> None:
        self.refresh()
        for worker in (self.searcher, self.measurer):
            worker.submit(Job(Library.warm_up))
        self.prover.submit(Job(Library.warm_up_proof))
        self.ended.emit(message)

    def _take_status(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self._follow_filled_index()
            self.changed.emit()

    def _follow_filled_index(self) -> None:
        if not self.status.items[self.index]:
            self.index = next((index for index in api.INDEXES if self.status.items[index]), SCENES)


class Watcher(QObject):
    """Keeps the library up to date with its folders, and the window with other programs' writes."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._changed: set[Path] = set()
        self._revision = 0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._look)
        self._look()
        session.changed.connect(self._note_new_roots)
        self._roots = session.status.roots

    def _note_new_roots(self) -> None:
        if self._session.status.roots != self._roots and self._timer.isActive():
            self._roots = self._session.status.roots
            self._timer.start(0)

    def _look(self) -> None:
        roots = self._session.status.roots

        def work(library: Library) -> tuple[list[Path], int, float]:
            began = time.monotonic()
            return library.changed_roots(roots), library.revision(), time.monotonic() - began

        self._session.watcher.submit(Job(work, self._react, lambda _: self._pause(60)))

    def _react(self, seen: tuple[list[Path], int, float]) -> None:
        changed, revision, seconds = seen
        self._changed.update(changed)
        if not self._session.is_busy:
            if self._changed:
                roots, self._changed = list(self._changed), set()
                self._session.catch_up(roots, if_busy=self._changed.update)
            elif revision != self._revision:
                self._session.refresh()
        self._revision = revision
        self._pause(min(seconds / _LARGEST_SHARE, 60))

    def _pause(self, seconds: float) -> None:
        self._timer.start(round(1000 * max(SHORTEST_PAUSE, seconds)))
