"""An open library as the window sees it: its workers, its status and what it is busy with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from subspace_gui.choices import INDEXES, SCENES
from subspace_gui.errors import LibraryBusy, SubspaceError
from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.library.database import Database, plain_errors
from subspace_gui.library.opening import connect
from subspace_gui.progress import Progress, Task
from subspace_gui.tasks import forgetting, importing, training
from subspace_gui.tasks.importing import ImportReport, ImportRequest
from subspace_gui.tasks.search import Searcher
from subspace_gui.tasks.status import Status, library_status
from subspace_gui.tasks.training import TrainingReport
from subspace_gui.ui.jobs import Job, Worker
from subspace_gui.wording import count_of

_REFRESH_MILLISECONDS = 700


def import_summary(report: ImportReport) -> str:
    read = f"Read {count_of(report.files_read, 'file')}." if report.files_read else ""
    return " ".join([read or "No new files.", *report.notes])


class Session(QObject):
    changed = Signal()
    """`status` or `index` is new."""
    began = Signal()
    progressed = Signal(object)
    """With a list of `Progress`."""
    ended = Signal(str)
    """An import, training or removal is over, one way or another. With a sentence that says how."""

    failed = Signal(str)
    """After `ended`, with the reason."""

    def __init__(self, folder: Path, parent: QObject, *, create: bool) -> None:
        super().__init__(parent)
        self.folder = folder.absolute()
        with closing(connect(folder, create=create)) as db, plain_errors(folder):
            self.status = library_status(db)
        self.index = SCENES
        self._follow_filled_index()
        # Separate workers, so that neither an import nor a slow search holds the thumbnails up.
        self.writer = Worker(folder, self)
        self.searcher = Worker(folder, self, interrupts_sql=True)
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
        self.browser.submit(Job(lambda searcher: library_status(searcher.db), self._take_status))

    def add(self, request: ImportRequest) -> None:
        self.write(lambda db: importing.import_media(db, request), import_summary)

    def catch_up(
        self, roots: Sequence[Path] = (), if_busy: Callable[[Sequence[Path]], object] | None = None
    ) -> None:
        """Read what has changed, or was left unread. If another program is writing, it can wait."""

        def task(db: Database) -> Task[ImportReport | None]:
            request = ImportRequest(may_download=False, only_roots=roots)
            try:
                return (yield from importing.import_media(db, request))
            except LibraryBusy:
                return None

        def summary(report: ImportReport | None) -> str:
            if report is None and if_busy:
                if_busy(roots)
            return import_summary(report) if report and report.files_read else ""

        if self.status.roots:
            self._write(task, summary)

    def relocate(self, old: Path, new: Path) -> None:
        self.write(
            lambda db: importing.relocate_root(db, old, new, may_download=False),
            lambda _: f"Found {old.name} in its new place.",
        )

    def train(self, settings: TrainingSettings) -> None:
        def summary(report: TrainingReport) -> str:
            return f"Trained {report.settings.title} in {report.seconds:.1f} s."

        index = self.index
        self.write(lambda db: training.train(db, index, settings), summary)

    def remove(self, root: Path) -> None:
        self.write(lambda db: forgetting.remove_root(db, root), lambda _: f"Removed {root.name}.")

    def write(self, task: Callable[[Database], Task[Any]], summary: Callable[[Any], str]) -> None:
        """Queue a task behind those that are already changing the library."""
        self.began.emit()
        self._write(task, summary)

    def _write(self, task: Callable[[Database], Task[Any]], summary: Callable[[Any], str]) -> None:
        self.writer.submit(
            Job(
                lambda searcher: task(searcher.db),
                done=lambda result: self._end(summary(result)),
                failed=self._fail,
                cancelled=lambda: self._end("Cancelled. What was finished is kept."),
                progress=self._progress,
            )
        )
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
            worker.submit(Job(Searcher.warm_up))
        self.ended.emit(message)

    def _take_status(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self._follow_filled_index()
            self.changed.emit()

    def _follow_filled_index(self) -> None:
        if not self.status.items[self.index]:
            self.index = next((index for index in INDEXES if self.status.items[index]), SCENES)
