"""The Search page: a query, its hits, a preview and precision plots."""

import math
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from subspace_gui.choices import FACES
from subspace_gui.library import marks
from subspace_gui.library.items import Filter
from subspace_gui.tasks.hit_export import export_hits
from subspace_gui.tasks.hits import Results
from subspace_gui.tasks.precision import Precision, measure_precision
from subspace_gui.tasks.queries import Query, make_query
from subspace_gui.tasks.saving import TABLE_FORMATS
from subspace_gui.tasks.search import Searcher, SearchOptions
from subspace_gui.tasks.subjects import Subject
from subspace_gui.ui.desktop import choose_save_path
from subspace_gui.ui.edits import Edits
from subspace_gui.ui.face_picks import FaceSpotter, toggled, without
from subspace_gui.ui.filter_bar import FilterBar
from subspace_gui.ui.images import Thumbnails
from subspace_gui.ui.jobs import Job, LatestJob
from subspace_gui.ui.plots import PrecisionPlots
from subspace_gui.ui.preview_pane import PreviewPane, preview_end
from subspace_gui.ui.query_pane import QueryPane
from subspace_gui.ui.session import Session
from subspace_gui.ui.side_by_side import Side, SideBySideDialog
from subspace_gui.ui.tile_grid import TileGrid
from subspace_gui.ui.tile_models import ListedTiles, Tile, item_name
from subspace_gui.ui.widgets import (
    GAP,
    Card,
    ElidedLabel,
    EmptyState,
    action,
    column,
    label,
    row,
    splitter,
    tool_button,
)
from subspace_gui.wording import NO_GOOD_MATCH


class SearchPage(QWidget):
    library_wanted = Signal()

    def __init__(self, session: Session, edits: Edits, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session, self._edits, self._thumbnails = session, edits, thumbnails
        self._history: list[Subject] = []
        self._place = -1
        self._is_stale = False
        self._query: Query | None = None
        self._searched_index = session.index
        self.results: Results | None = None
        self._searching, self._comparing = LatestJob(session.searcher), LatestJob(session.searcher)
        self._measuring = LatestJob(session.measurer)

        self.query_pane = QueryPane(session, thumbnails)
        self.hits = ListedTiles(self)
        self.grid = TileGrid(self.hits, thumbnails, "Hits")
        self.side_by_side = action(
            self.grid, "Play beside the query", "square-half", self._compare, "S"
        )
        self.preview = PreviewPane(thumbnails, self.grid, self.side_by_side)
        self.export = action(self, "Export the hits…", "export", self._export, "Ctrl+E")
        self.name_face = action(self.grid, "Name this face…", "tag", self._name_face, "F2")
        self.no_match = label(NO_GOOD_MATCH, "warning")
        self.plots, self.filters = PrecisionPlots(), FilterBar(session)
        self.summary, self.empty = ElidedLabel("strong"), EmptyState()
        self._lay_out()
        self._connect()
        self._say(
            "Nothing to look for yet",
            "Drop a clip or a picture on the query pane, paste a screenshot, or pick an item.",
        )

    def _lay_out(self) -> None:
        self._stack = QStackedWidget()
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self.grid)
        centre = Card()
        centre.fill(
            row(self.summary, self.no_match, tool_button(self.export)), self.filters, self._stack
        )
        upper = splitter(Qt.Orientation.Horizontal, (centre, 640, 2), (self.preview, 336, 1))
        right = splitter(Qt.Orientation.Vertical, (upper, 450, 1), (self.plots, 165, 0))
        whole = splitter(Qt.Orientation.Horizontal, (self.query_pane, 272, 0), (right, 984, 1))
        self.setLayout(column(whole, margin=GAP))
        self.setFocusProxy(self.grid)

    def _connect(self) -> None:
        self.query_pane.search_wanted.connect(self.search)
        self.query_pane.options_changed.connect(self._run)
        self.query_pane.history_step.connect(self._step)
        self.query_pane.back.setShortcut(QKeySequence.StandardKey.Back)
        self.query_pane.forward.setShortcut(QKeySequence.StandardKey.Forward)
        self.preview.player.search_wanted.connect(self.search)
        self.preview.marked.connect(self._mark)
        self.grid.similar_wanted.connect(lambda item: self.search(Subject(item=item)))
        self.grid.selectionModel().currentChanged.connect(self._show_current)
        action(self.grid, "Play or pause", "play", self.preview.player.toggle.trigger, "Space")
        self.filters.changed.connect(self._run)
        self._session.changed.connect(self._follow_index)
        self._session.ended.connect(self._search_again)
        self._edits.made.connect(self._search_again)
        self.query_pane.faces.clicked.connect(lambda n: self._pick(without(self.subject, n)))
        for player in (self.query_pane.player, self.preview.player):
            FaceSpotter(self._session, player, lambda: self.subject.faces)
            player.face_picked.connect(
                lambda face, adds: self._pick(toggled(self.subject if adds else None, face))
            )

    @property
    def subject(self) -> Subject:
        return self._history[self._place] if self._history else Subject()

    def _pick(self, subject: Subject | None) -> None:
        if subject:
            self.search(subject)

    def _name_face(self) -> None:
        if tile := self.grid.current_tile:
            self._edits.ask_for_name([tile.item.id], self)

    def close_files(self) -> None:
        for dialog in self.findChildren(SideBySideDialog):
            dialog.reject()
        self.query_pane.player.close_file()
        self.preview.player.close_file()

    def search(self, subject: Subject) -> None:
        self._history[self._place + 1 :] = [subject]
        self._step(1)

    def _step(self, step: int) -> None:
        self._place += step
        self.query_pane.show_history(self._place > 0, self._place < len(self._history) - 1)
        if self.subject.faces or (self.subject.item and self.subject.item.box):
            self._searched_index = FACES
            self._session.show_index(FACES)
        self.query_pane.show_subject(self.subject)
        self._query = None
        self._run()

    def _follow_index(self) -> None:
        if self._history and self._searched_index != self._session.index:
            subject = self.subject.faces[-1] if self.subject.faces else self.subject
            if item := subject.item:
                # An item belongs to one index; the other is asked about the file's picture.
                self.search(Subject((item.file,), time=item.start))
            elif self.subject.faces:
                self.search(replace(subject, box=None))
            else:
                self._query = None
                self._run()

    def _search_again(self) -> None:
        """The library has changed, perhaps even its describer."""
        self._query, self._is_stale = None, not self.isVisible()
        if self.isVisible():
            self._run(keep_selection=self.results is not None)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._search_again()

    def _options(self) -> SearchOptions:
        pane = self.query_pane
        return SearchOptions(
            pane.top.currentData(), pane.ranking.currentData(), self.filters.filter
        )

    def _run(self, *, keep_selection: bool = False) -> None:
        if not self._history:
            return
        subject, known, options = self.subject, self._query, self._options()
        index = self._searched_index = self._session.index
        worker = self._session.searcher

        def work(searcher: Searcher) -> tuple[Query, Results]:
            query = known or make_query(searcher.db, subject, index, worker.checkpoint)
            return query, searcher.search(query, options)

        for job in (self._comparing, self._measuring):
            job.cancel()
        self.summary.setText("Searching…")
        self._searching.submit(
            Job(
                work,
                done=lambda answer: self._show_results(answer[0], answer[1], keep_selection),
                failed=lambda reason: self._say("This query cannot be searched", reason),
            ),
        )

    def _say(self, heading: str, detail: str) -> None:
        self.results = None
        self.hits.show_tiles([])
        self.no_match.hide()
        self.export.setEnabled(False)
        self.summary.setText("Hits")
        self.preview.show_hit(None, [])
        self.plots.hide()
        step = "Pick from the library", self.library_wanted.emit
        if self.filters.filter != Filter():
            step = "Clear the filters", self.filters.clear
        self.empty.say(heading, detail, step)
        self._stack.setCurrentWidget(self.empty)

    def _show_results(self, query: Query, results: Results, keep_selection: bool) -> None:
        self._query, self._searched_index = query, query.index
        self._session.show_index(query.index)
        self.name_face.setVisible(query.index == FACES)
        self.query_pane.faces.show_portraits(next(iter(query.probes.values())).portraits)
        if not results.hits:
            is_filtered = self.filters.filter != Filter()
            self._say(
                "No hits", f"There is no other item{' that passes the filters' * is_filtered}."
            )
            return
        selected = self.grid.current_tile if keep_selection else None
        ids = [hit.item.id for hit in results.hits]
        self.results = results
        self.summary.setText(results.summary)
        self._stack.setCurrentWidget(self.grid)
        self.plots.show()
        self.no_match.setVisible(results.good_match is False)
        self.export.setEnabled(True)
        self.hits.show_tiles([Tile(hit.item, hit) for hit in results.hits])
        position = ids.index(selected.item.id) if selected and selected.item.id in ids else 0
        self.grid.setCurrentIndex(self.hits.index(position))
        if not keep_selection and not self.filters.name.hasFocus():
            self.grid.setFocus()
        self._measure()

    def _measure(self) -> None:
        query, options, results = self._query, self._options(), self.results
        if query and results:
            job = Job(lambda s: measure_precision(s, query, options, results), self._show_precision)
            self._measuring.submit(job)

    def _show_precision(self, precision: Precision) -> None:
        self.plots.show_precision(precision)
        self.hits.show_marks(precision.marks)
        tile = self.grid.current_tile
        self.preview.show_mark(tile.mark if tile else None)

    def _show_current(self) -> None:
        if (tile := self.grid.current_tile) and self.results:
            query = self.results.query
            self.preview.show_hit(tile.hit, self.results.hits)
            self.preview.show_mark(tile.mark)
            job = Job(lambda s: s.compare(query, tile.item), self.preview.show_comparison)
            self._comparing.submit(job)

    def _compare(self) -> None:
        if (tile := self.grid.current_tile) and (hit := tile.hit):
            subject, player = self.subject, self.query_pane.player
            span = subject.span or (0, math.inf)
            if subject.item:
                span = subject.item.start or 0, subject.item.end or 0
            plays = subject.time is None and player.controls.isVisible()
            left = Side(f"Query: {self.query_pane.name.text()}", subject, *span * plays)
            caption = f"Hit {hit.rank}: {item_name(hit.item)}"
            right = Side(caption, Subject(item=hit.item), hit.time, preview_end(hit))
            player.pause()
            self.preview.player.pause()
            dialog = SideBySideDialog(self._thumbnails, left, right, self)
            dialog.pair.search_wanted.connect(self.search)

    def _export(self) -> None:
        if not self.results:
            return
        answers = [(self.query_pane.name.text(), self.results.hits)]
        if path := choose_save_path(self, "Export the hits", "hits", TABLE_FORMATS):
            with self._session.showing_errors():
                export_hits(path, answers)

    def _mark(self, is_right: bool | None) -> None:
        tile, query = self.grid.current_tile, self._query
        if tile and query:

            def work(searcher: Searcher) -> None:
                with searcher.db.transaction():
                    marks.set_mark(searcher.db, query.key, tile.item, is_right)

            self._session.measurer.submit(Job(work, failed=self.summary.setText))
            self._measure()
