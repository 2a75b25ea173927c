"""Everything in the window that belongs to one open library."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import QLabel, QTabBar, QWidget

from subspace_gui.api import ItemQuery, PictureQuery, Query
from subspace_gui.core.folders import data_folder
from subspace_gui.ui.activity_bar import ActivityBar
from subspace_gui.ui.duplicates.page import DuplicatesPage
from subspace_gui.ui.evaluate.page import EvaluatePage
from subspace_gui.ui.library.add_sheet import AddSheet
from subspace_gui.ui.library.page import LibraryPage
from subspace_gui.ui.people.edits import Edits
from subspace_gui.ui.people.face_models_bar import FaceModelsBar
from subspace_gui.ui.people.page import PeoplePage
from subspace_gui.ui.preferences import remember_layout
from subspace_gui.ui.search.page import SearchPage
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import button
from subspace_gui.ui.widgets.controls import Banner, label
from subspace_gui.ui.widgets.layout import STRETCH, column, holder, row, stack
from subspace_gui.ui.widgets.theme import RESOURCES
from subspace_gui.ui.widgets.tile_models import Thumbnails

SEARCH_TAB, LIBRARY_TAB, PEOPLE_TAB, DUPLICATES_TAB, EVALUATE_TAB = range(5)
PAGE_NAMES = ("Search", "Library", "People", "Duplicates", "Evaluate")
_SAMPLE_QUERY_TIME = 4.2


class Workspace(QWidget):
    def __init__(
        self, session: Session, add_folder: QAction, open_library: QAction, add: QWidget
    ) -> None:
        """`add` goes at the right of the header."""
        super().__init__()
        self.session = session
        thumbnails = Thumbnails(session.browser, self)
        self.welcome = WelcomePage(add_folder, open_library, self.try_sample)
        edits = self.edits = Edits(session)
        self.search_page = SearchPage(session, edits, thumbnails)
        self.people_page = PeoplePage(session, edits, thumbnails)
        self.waiting = FaceModelsBar(session, upgrades=False)
        self.library_page = LibraryPage(session, thumbnails)
        self.duplicates_page = DuplicatesPage(session, thumbnails)
        self.evaluate_page = EvaluatePage(session)
        self.activity, self.banner = ActivityBar(session), Banner()
        self._pages = [
            self.search_page,
            self.library_page,
            self.people_page,
            self.duplicates_page,
            self.evaluate_page,
        ]
        self._stack = stack(self.welcome, *self._pages)
        for page, name in zip(self._pages, PAGE_NAMES, strict=True):
            page.setAccessibleName(f"{name} page")
        self.tabs = QTabBar(drawBase=False)
        self.tabs.setAccessibleName("Pages")
        for name in PAGE_NAMES:
            self.tabs.addTab(name)
        self.tabs.setCurrentIndex(LIBRARY_TAB)
        header = row(self.tabs, STRETCH, add)
        header.setContentsMargins(8, 0, 8, 0)
        bar = holder(header, "header")
        bar.setMinimumHeight(42)
        layout = column(bar, self.banner, self.waiting, self._stack, self.activity, gap=0)
        layout.setStretchFactor(self._stack, 1)
        self.setLayout(layout)

        self.tabs.currentChanged.connect(self._show_page)
        self.tabs.tabBarClicked.connect(lambda: self.activity.say(""))
        for signal in (session.changed, session.progressed, session.ended):
            signal.connect(self._show_page)
        session.began.connect(self.banner.hide)
        session.failed.connect(self.banner.say)
        self.duplicates_page.search_wanted.connect(self.search)
        self.people_page.pane.search_wanted.connect(self.search)
        self.evaluate_page.search_wanted.connect(self.search)
        self.people_page.media_wanted.connect(add_folder.trigger)
        edits.made.connect(self.activity.say)
        edits.made.connect(self.library_page.list_items)
        self.search_page.library_wanted.connect(lambda: self.tabs.setCurrentIndex(LIBRARY_TAB))
        self.library_page.media_wanted.connect(add_folder.trigger)
        self.library_page.grid.similar_wanted.connect(lambda item: self.search(ItemQuery(item)))
        remember_layout(self)
        self._show_page()

    def focus_filter(self) -> None:
        fields = {SEARCH_TAB: self.search_page.filters.name, PEOPLE_TAB: self.people_page.filter}
        if self.tabs.currentIndex() not in fields:
            self.tabs.setCurrentIndex(LIBRARY_TAB)
        fields.get(self.tabs.currentIndex(), self.library_page.filters.name).setFocus()

    def close_library(self) -> None:
        self.search_page.close_files()
        self.duplicates_page.pair.close_files()
        self.session.close()

    def search(self, query: Query) -> None:
        if not any(self.session.status.items.values()):
            self.activity.say("There is nothing to search in yet. Add some media first.")
            return
        self.tabs.setCurrentIndex(SEARCH_TAB)
        self.search_page.search(query)

    def evaluate_on(self, path: Path) -> None:
        self.evaluate_page.form.use_file(path)
        self.tabs.setCurrentIndex(EVALUATE_TAB)

    def takes_for_evaluation(self, paths: list[Path]) -> bool:
        """An `.npz` is media too, so it is evaluated only if it is dropped on that page."""
        suffixes = (".mat", ".npz") if self.evaluate_page.isVisible() else (".mat",)
        return len(paths) == 1 and paths[0].suffix.lower() in suffixes

    def offer_to_add(self, paths: list[Path]) -> None:
        def add() -> None:
            self.session.add(sheet.request)
            self.tabs.setCurrentIndex(LIBRARY_TAB)

        sheet = AddSheet(self.session, paths, self)
        sheet.accepted.connect(add)
        sheet.open()

    def try_sample(self) -> None:
        def show(clip: Path) -> str:
            self.tabs.setCurrentIndex(SEARCH_TAB)
            self.search_page.search(PictureQuery(clip, time=_SAMPLE_QUERY_TIME))
            return (
                "This is a search with one frame of the sample. Double-click a hit to try another."
            )

        self.session.write(lambda library: library.add_sample(data_folder() / "Sample"), show)

    def search_area(self, point: QPoint) -> QRect | None:
        """The area in which a drop searches, if `point` is in it. Both are in this widget."""
        pane = self.search_page.query_pane
        tab = self.tabs.tabRect(SEARCH_TAB).translated(self.tabs.mapTo(self, QPoint()))
        if self.tabs.isVisible() and tab.contains(point):
            self.tabs.setCurrentIndex(SEARCH_TAB)
        area = QRect(pane.mapTo(self, QPoint()), pane.size())
        return area if pane.isVisible() and (area.contains(point) or tab.contains(point)) else None

    def page_area(self) -> QRect:
        return self._stack.geometry().adjusted(8, 8, -8, -8)

    def _show_page(self) -> None:
        is_empty = not self.session.status.roots and not self.session.is_busy
        is_empty = is_empty and self.tabs.currentIndex() != EVALUATE_TAB
        self.tabs.setVisible(not is_empty)
        page = self.welcome if is_empty else self._pages[self.tabs.currentIndex()]
        if page is not self._stack.currentWidget():
            self._stack.setCurrentWidget(page)
            page.setFocus()


class WelcomePage(QWidget):
    """What an empty library shows: one drop area, and two other ways to begin."""

    def __init__(
        self, add_folder: QAction, open_library: QAction, try_sample: Callable[[], object]
    ) -> None:
        super().__init__()
        logo = QLabel()
        logo.setPixmap(QIcon(str(RESOURCES / "icon.svg")).pixmap(72, 72))
        shortcuts = "      ".join(
            f"{command.shortcut().toString(QKeySequence.SequenceFormat.NativeText)}  {name}"
            for command, name in ((add_folder, "add a folder"), (open_library, "open a library"))
        )
        lines = [
            logo,
            label("Drop videos, photos or folders here", "title"),
            label(
                "Then point at a clip, a screenshot or a face, and see where it appears.\n"
                "Your files are only read, and nothing leaves this computer.",
                "muted",
            ),
            label(shortcuts, "muted"),
        ]
        for line in lines:
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.sample = button("Try the sample", try_sample, "play")
        choose = button("Choose a folder…", add_folder.trigger, "folder-plus", primary=True)
        other = button("Open library…", open_library.trigger, "folder-open")
        buttons = row(STRETCH, choose, self.sample, other, STRETCH)
        buttons.setContentsMargins(0, 14, 0, 14)
        area = holder(column(STRETCH, *lines[:3], buttons, lines[3], STRETCH, gap=14), "dropArea")
        self.setLayout(column(area, margin=40))
