"""Keeping an open library up to date with its folders, and with other programs that write to it."""

import time
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from subspace_gui.tasks.search import Searcher
from subspace_gui.tasks.watching import Watch
from subspace_gui.ui.jobs import Job, Worker
from subspace_gui.ui.session import Session

SHORTEST_PAUSE = 2.0
# Looking takes at most this share of the time, however large or slow the drives are.
_LARGEST_SHARE = 0.02


class Watcher(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._watch = session, Watch()
        self._worker: Worker = session.watcher
        self._changed: set[Path] = set()
        self._data_version = 0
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

        def work(searcher: Searcher) -> tuple[list[Path], int, float]:
            began = time.monotonic()
            changed = self._watch.changed_roots(roots, self._worker.checkpoint)
            (version,) = searcher.db.execute("PRAGMA data_version").fetchone()
            return changed, version, time.monotonic() - began

        self._worker.submit(Job(work, self._react, lambda _: self._pause(60)))

    def _react(self, seen: tuple[list[Path], int, float]) -> None:
        changed, version, seconds = seen
        self._changed.update(changed)
        if not self._session.is_busy:
            if self._changed:
                roots, self._changed = list(self._changed), set()
                self._session.catch_up(roots, if_busy=self._changed.update)
            elif version != self._data_version:
                self._session.refresh()
        self._data_version = version
        self._pause(min(seconds / _LARGEST_SHARE, 60))

    def _pause(self, seconds: float) -> None:
        self._timer.start(round(1000 * max(SHORTEST_PAUSE, seconds)))
