"""The Search page: a query, its hits, a preview and precision plots."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import QWidget

from subspace_gui import api
from subspace_gui.api import (
    ClipQuery,
    FacesQuery,
    Filter,
    Hit,
    ItemQuery,
    Library,
    PictureQuery,
    Precision,
    Query,
    Results,
    Verdicts,
)
from subspace_gui.core.choices import FACES
from subspace_gui.core.exports import TABLE_FORMATS
from subspace_gui.core.progress import Progress
from subspace_gui.core.wording import NO_GOOD_MATCH
from subspace_gui.ui.jobs import Job, LatestJob
from subspace_gui.ui.people.edits import Edits
from subspace_gui.ui.search.hit_grid import HitGrid
from subspace_gui.ui.search.precision_plots import PrecisionPlots
from subspace_gui.ui.search.preview_pane import PreviewPane, preview_end
from subspace_gui.ui.search.query_pane import (
    FaceSpotter,
    Picks,
    QueryPane,
    as_picture_query,
    picked_faces,
    toggled,
    without,
)
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel, EmptyState, label
from subspace_gui.ui.widgets.desktop import choose_save_path
from subspace_gui.ui.widgets.filter_bar import FilterBar
from subspace_gui.ui.widgets.layout import GAP, Card, column, row, splitter, stack
from subspace_gui.ui.widgets.side_by_side import Side, SideBySideDialog
from subspace_gui.ui.widgets.tile_models import ListedTiles, Thumbnails


class SearchPage(QWidget):
    library_wanted = Signal()

    def __init__(self, session: Session, edits: Edits, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session, self._edits, self._thumbnails = session, edits, thumbnails
        self._history: list[Query] = []
        self._place = -1
        self._is_stale = False
        self._searched_index = session.index
        self.results: Results | None = None
        self._searching, self._comparing = LatestJob(session.searcher), LatestJob(session.searcher)
        self._measuring, self._proving = LatestJob(session.measurer), LatestJob(session.prover)
        self._previewed: tuple[int, float | None] | None = None

        self.query_pane = QueryPane(session, thumbnails)
        self.hits = ListedTiles(self)
        self.grid = HitGrid(self.hits, thumbnails)
        self.side_by_side = action(
            self.grid, "Play beside the query", "square-half", self._compare, "S"
        )
        self.preview = PreviewPane(thumbnails, self.grid, self.side_by_side)
        self.export = action(self, "Export the hits…", "export", self._export, "Ctrl+E")
        self.name_face = action(self.grid, "Name this face…", "tag", self._name_face, "F2")
        self.no_match = label(NO_GOOD_MATCH, "warning")
        self.checking = label("Comparing pixels…", "muted")
        self.plots, self.filters = PrecisionPlots(), FilterBar(session)
        self.summary, self.empty = ElidedLabel("strong"), EmptyState()
        self._lay_out()
        self._connect()
        self._say(
            "Nothing to look for yet",
            "Drop a clip or a picture on the query pane, paste a screenshot, or pick an item.",
        )

    def _lay_out(self) -> None:
        self._stack = stack(self.empty, self.grid)
        centre = Card()
        centre.fill(
            row(self.summary, self.checking, self.no_match, tool_button(self.export)),
            self.filters,
            self._stack,
        )
        upper = splitter(Qt.Orientation.Horizontal, (centre, 640, 2), (self.preview, 336, 1))
        right = splitter(Qt.Orientation.Vertical, (upper, 450, 1), (self.plots, 195, 0))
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
        self.grid.similar_wanted.connect(lambda item: self.search(ItemQuery(item)))
        self.grid.selectionModel().currentChanged.connect(self._show_current)
        action(self.grid, "Play or pause", "play", self.preview.player.toggle.trigger, "Space")
        self.filters.changed.connect(self._run)
        self._session.changed.connect(self._follow_index)
        self._session.ended.connect(self._search_again)
        self._edits.made.connect(self._search_again)
        self.query_pane.faces.clicked.connect(lambda n: self._pick(without(self._faces(), n.row())))
        for player in (self.query_pane.player, self.preview.player):
            FaceSpotter(self._session, player, self._faces)
            player.face_picked.connect(
                lambda face, adds: self._pick(toggled(self._faces() if adds else (), face))
            )

    @property
    def query(self) -> Query:
        return self._history[self._place]

    def _faces(self) -> Picks:
        return picked_faces(self.query) if self._history else ()

    def _pick(self, faces: Picks) -> None:
        if faces:
            self.search(FacesQuery(faces))

    def _name_face(self) -> None:
        if tile := self.grid.current_tile:
            self._edits.ask_for_name([tile.item.id], self)

    def close_files(self) -> None:
        for dialog in self.findChildren(SideBySideDialog):
            dialog.reject()
        self.query_pane.player.close_file()
        self.preview.player.close_file()

    def search(self, query: Query) -> None:
        self._history[self._place + 1 :] = [query]
        self._step(1)

    def _step(self, step: int) -> None:
        self._place += step
        self.query_pane.show_history(self._place > 0, self._place < len(self._history) - 1)
        if index := self.query.index:
            self._searched_index = index
            self._session.show_index(index)
        self.query_pane.show_query(self.query)
        self._run()

    def _follow_index(self) -> None:
        if self._history and self._searched_index != self._session.index:
            query = self.query.faces[-1] if isinstance(self.query, FacesQuery) else self.query
            if self.query.index and isinstance(query, PictureQuery | ItemQuery):
                # It belongs to one index, so the other is asked about its whole picture.
                self.search(replace(as_picture_query(query), box=None))
            else:
                self._run()

    def _search_again(self) -> None:
        """The library has changed, perhaps even its describer."""
        self._is_stale = not self.isVisible()
        if self.isVisible():
            self._run(keep_selection=self.results is not None)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._search_again()

    def _run(self, *, keep_selection: bool = False) -> None:
        if not self._history:
            return
        query, only, pane = self.query, self.filters.filter, self.query_pane
        top, ranking = pane.top.currentData(), pane.ranking.currentData()
        index = self._searched_index = self._session.index
        for job in (self._comparing, self._measuring, self._proving):
            job.cancel()
        self.summary.setText("Searching…")
        options = {"index": index, "top": top, "ranking": ranking, "only": only}
        ask = partial(Library.query, path=query, prove=False, **options)
        show = partial(self._show_results, keep_selection=keep_selection)
        self._searching.submit(Job(ask, show, partial(self._say, "This query cannot be searched")))

    def _say(self, heading: str, detail: str) -> None:
        self.results = None
        self.grid.show_results(None)
        self.no_match.hide()
        self.checking.hide()
        self.query_pane.player.view.outline(None)
        self.export.setEnabled(False)
        self.summary.setText("Hits")
        self.preview.describe(None)
        self.plots.hide()
        step = "Pick from the library", self.library_wanted.emit
        if self.filters.filter != Filter():
            step = "Clear the filters", self.filters.clear
        self.empty.say(heading, detail, step)
        self._stack.setCurrentWidget(self.empty)

    def _show_results(self, results: Results, keep_selection: bool) -> None:
        portraits = next(iter(results.asked.descriptions.values())).portraits
        self.name_face.setVisible(self._session.index == FACES)
        self.query_pane.faces.show_portraits(portraits)
        if not results.hits:
            which = "" if self.filters.filter == Filter() else " that passes the filters"
            self._say("No hits", f"There is no other item{which}.")
            return
        tile = self.grid.current_tile if keep_selection else None
        kept = tile.hit if tile else None
        self._previewed = None
        self.summary.setText(results.summary)
        self._stack.setCurrentWidget(self.grid)
        self.plots.show()
        self.export.setEnabled(True)
        self._list(results, kept)
        if not keep_selection and not self.filters.name.hasFocus():
            self.grid.setFocus()
        self.plots.show_precision(None)
        # Measuring can take an exact search, which would hold the verdicts up.
        if results.can_be_proved:
            self._prove(results)
        else:
            self._measure()

    def _list(self, results: Results, kept: Hit | None) -> None:
        """`kept` stays selected, if it is still there."""
        self.results = results
        self.no_match.setVisible(results.good_match is False)
        self.checking.setVisible(results.can_be_proved and not results.is_checked)
        self.grid.show_results(results)
        rows = (
            n
            for n, hit in enumerate(results.hits)
            if kept and kept.item.id in (hit.item.id, *hit.merged)
        )
        self.grid.setCurrentIndex(self.hits.index(next(rows, 0)))

    def _prove(self, results: Results) -> None:
        def show_progress(steps: list[Progress]) -> None:
            known = [step.results for step in steps if isinstance(step, Verdicts) and step.results]
            if known and not job.is_cancelled:
                self._show_verdicts(known[-1])

        prove = partial(Library.prove, results=results)
        job = Job(prove, self._show_verdicts, self._give_up_proof, progress=show_progress)
        self._proving.submit(job)

    def _show_verdicts(self, results: Results) -> None:
        """The selection follows the first hit, unless the user has chosen another."""
        tile, scroll = self.grid.current_tile, self.grid.verticalScrollBar()
        position = scroll.value()
        self._list(results, tile.hit if tile and self.grid.currentIndex().row() else None)
        self.grid.doItemsLayout()
        scroll.setValue(position)
        if self.plots.precision:
            self._show_precision(self.plots.precision)
        if results.is_checked:
            self._measure()

    def _give_up_proof(self, reason: str) -> None:
        self.checking.hide()
        self.summary.setText(f"The hits could not be checked. {reason}")
        self._show_current()
        self._measure()

    def _measure(self) -> None:
        if results := self.results:
            measure = partial(Library.precision, results=results)
            self._measuring.submit(Job(measure, self._show_precision, self.plots.judged_by.setText))

    def _show_precision(self, precision: Precision) -> None:
        self.plots.show_precision(precision)
        self.hits.show_marks(precision.marks)
        tile = self.grid.current_tile
        self.preview.show_mark(tile.mark if tile else None)

    def _show_current(self) -> None:
        if (tile := self.grid.current_tile) and (hit := tile.hit) and (results := self.results):
            self.query_pane.outline(self.query, hit.region)
            self.preview.describe(hit)
            # The first hit is likely to be replaced, so it is not worth decoding yet. Later, a
            # verdict on another hit must not interrupt the one that is playing.
            if hit.rank == 1 and not hit.match and not self.checking.isHidden():
                self._previewed = None
                self.preview.player.show_thumbnail(hit.item)
            elif self._previewed != (hit.item.id, hit.time):
                self._previewed = hit.item.id, hit.time
                self.preview.play(hit)
            self.preview.show_on_timeline(hit, results.hits)
            self.preview.show_mark(tile.mark)
            job = Job(lambda library: library.compare(results, hit), self.preview.show_comparison)
            self._comparing.submit(job)

    def _compare(self) -> None:
        if (tile := self.grid.current_tile) and (hit := tile.hit):
            query, player = self.query, self.query_pane.player
            left = Side(f"Query: {self.query_pane.name.text()}", query, *_playing_span(query))
            caption = f"Hit {hit.rank}: {hit.item.name}"
            right = Side(caption, ItemQuery(hit.item), hit.time, preview_end(hit))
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
                api.export_hits(path, answers)

    def _mark(self, is_right: bool | None) -> None:
        if (tile := self.grid.current_tile) and (hit := tile.hit) and (results := self.results):
            job = Job(
                lambda library: library.mark(results, hit, is_right), failed=self.summary.setText
            )
            self._session.measurer.submit(job)
            self._measure()


def _playing_span(query: Query) -> tuple[float | None, float | None]:
    if isinstance(query, ClipQuery):
        return query.span or (0, math.inf)
    return (query.item.start, query.item.end) if isinstance(query, ItemQuery) else (None, None)
