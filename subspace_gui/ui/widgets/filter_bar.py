"""Narrowing a page down by name, label, folder and date, and choosing its index."""

from datetime import date
from pathlib import Path
from typing import cast

from PySide6.QtCore import QDate, QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDateEdit,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QMenu,
    QTabBar,
    QToolButton,
    QWidget,
    QWidgetAction,
)

from subspace_gui.api import INDEXES, Filter
from subspace_gui.core.wording import printable
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.layout import holder, row
from subspace_gui.ui.widgets.theme import icon

_TYPING_PAUSE_MILLISECONDS = 200
_OTHER_FOLDER = "Another folder…"


class IndexSwitch(QTabBar):
    """A tab for each index. It shows itself only when the library has several."""

    def __init__(self, session: Session) -> None:
        super().__init__(drawBase=False)
        self.setObjectName("switch")
        self._session = session
        for index in INDEXES:
            self.addTab(index.capitalize())
        self.currentChanged.connect(lambda tab: session.show_index(list(INDEXES)[tab]))
        session.changed.connect(self._follow)
        QTimer.singleShot(0, self, self._follow)
        self.hide()

    def _follow(self) -> None:
        self.setCurrentIndex(list(INDEXES).index(self._session.index))
        self.setVisible(sum(map(bool, self._session.status.items.values())) > 1)


class FilterBar(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._other_folders: list[Path] = []
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self.changed)

        self.name = QLineEdit(placeholderText="Filter by name", clearButtonEnabled=True)
        self.name.setAccessibleName("Filter by name")
        self.name.setAcceptDrops(False)
        self.name.textChanged.connect(lambda: self._pause.start())
        self.label, self.folder = QComboBox(), QComboBox()
        for choice, name in ((self.label, "Filter by label"), (self.folder, "Filter by folder")):
            choice.setAccessibleName(name)
            choice.setFixedWidth(124)
            choice.view().setMinimumWidth(200)
        self.label.currentIndexChanged.connect(self.changed)
        self.folder.currentIndexChanged.connect(self._choose_folder)

        dates = QFormLayout()
        self.days: list[tuple[QCheckBox, QDateEdit]] = []
        for text, years in (("From", -1), ("Until", 0)):
            is_used, day = QCheckBox(text), QDateEdit(QDate.currentDate().addYears(years))
            day.setCalendarPopup(True)
            day.setDisplayFormat("yyyy-MM-dd")
            day.dateChanged.connect(lambda _, box=is_used: box.setChecked(True))
            day.dateChanged.connect(self._dates_changed)
            is_used.toggled.connect(self._dates_changed)
            dates.addRow(is_used, day)
            self.days.append((is_used, day))
        menu, panel = QMenu(self), QWidgetAction(self)
        panel.setDefaultWidget(holder(dates))
        menu.addAction(panel)
        self._calendar = tool_button(action(self, "Filter by date", "calendar-blank", lambda: None))
        self._calendar.setMenu(menu)
        self._calendar.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)

        self.setLayout(row(self.name, self.label, self.folder, self._calendar, gap=6))
        session.changed.connect(self._offer_choices)
        self._offer_choices()

    @property
    def filter(self) -> Filter:
        since, until = (
            cast(date, day.date().toPython()) if is_used.isChecked() else None
            for is_used, day in self.days
        )
        label, folder = self.label.currentData(), self.folder.currentData()
        return Filter(self.name.text().strip(), label, folder, since, until)

    def clear(self) -> None:
        self.name.clear()
        self.label.setCurrentIndex(0)
        self.folder.setCurrentIndex(0)
        for is_used, _ in self.days:
            is_used.setChecked(False)

    def _dates_changed(self) -> None:
        is_active = any(is_used.isChecked() for is_used, _ in self.days)
        shown = icon("calendar-check-fill", "accent") if is_active else icon("calendar-blank")
        self._calendar.defaultAction().setIcon(shown)
        self._pause.start()

    def _choose_folder(self) -> None:
        if self.folder.currentIndex() == self.folder.count() - 1:
            chosen = QFileDialog.getExistingDirectory(self, "Show only what is in")
            self._other_folders = [Path(chosen)] if chosen else []
            self._offer_choices()
            with QSignalBlocker(self.folder):
                self.folder.setCurrentIndex(self.folder.count() - 2 if chosen else 0)
        self.changed.emit()

    def _offer_choices(self) -> None:
        status = self._session.status
        _offer(self.label, [("All labels", None), *((name, name) for name in status.labels)])
        self.label.setVisible(bool(status.labels))
        folders = [(printable(path.name), path) for path in (*status.roots, *self._other_folders)]
        _offer(self.folder, [("All folders", None), *folders, (_OTHER_FOLDER, None)])


def _offer(choice: QComboBox, options: list[tuple[str, object]]) -> None:
    """Replace the options, and keep the chosen one if it is still there."""
    if [text for text, _ in options] == [choice.itemText(n) for n in range(choice.count())]:
        return
    values = [value for _, value in options]
    chosen = choice.currentData()
    with QSignalBlocker(choice):
        choice.clear()
        for text, value in options:
            choice.addItem(text, value)
        choice.setCurrentIndex(values.index(chosen) if chosen in values else 0)
