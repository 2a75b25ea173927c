"""What a user does to the window, as the events that the window system would send."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from subspace_gui.ui.library.add_sheet import AddSheet

PATIENCE = 60_000
LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def file_data(paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    return data


def drop(target, data):
    """Drag as a file manager that would rather move. Returns the hint shown, and the drop."""
    window = target.window()
    point = QPointF(target.mapTo(window, target.rect().center()))
    offer = (
        Qt.DropAction.MoveAction | Qt.DropAction.CopyAction,
        data,
        LEFT,
        Qt.KeyboardModifier.ShiftModifier,
    )
    for kind in (QDragEnterEvent, QDragMoveEvent):
        QApplication.sendEvent(window.windowHandle(), kind(point, *offer))
    hint = window.drop_hint.text() if window.drop_hint.isVisible() else None
    event = QDropEvent(point, *offer)
    QApplication.sendEvent(window.windowHandle(), event)
    return hint, event


def click(widget, point=None):
    QTest.mouseClick(widget, LEFT, NO_KEYS, point or widget.rect().center())


def click_tile(qtbot, grid, row):
    qtbot.waitUntil(lambda: grid.model().tile(row) is not None, timeout=PATIENCE)
    click(grid.viewport(), grid.visualRect(grid.model().index(row)).center())


def open_sheet(qtbot, window, *paths):
    drop(window, file_data(paths))
    sheet = next(sheet for sheet in window.findChildren(AddSheet) if sheet.isVisible())
    qtbot.waitUntil(lambda: sheet.preview.text() != "Looking…", timeout=PATIENCE)
    return sheet


def start_adding(qtbot, window, *paths):
    QTest.keyClick(open_sheet(qtbot, window, *paths), Qt.Key.Key_Return)


def add(qtbot, window, *paths):
    start_adding(qtbot, window, *paths)
    settle(qtbot, window)


def settle(qtbot, window):
    workers = window.workspace.session.workers
    qtbot.waitUntil(lambda: not any(worker.jobs for worker in workers), timeout=PATIENCE)
