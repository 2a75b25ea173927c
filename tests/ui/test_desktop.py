"""Menus, settings, the keyboard, and what the app remembers."""

import os

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QSplitter, QWidget

from subspace_gui.core.threads import core_count
from subspace_gui.indexes.queries import query_for
from subspace_gui.ui.dialogs import AboutDialog, SettingsDialog
from subspace_gui.ui.preferences import apply_preferences, preferences
from subspace_gui.ui.workspace import PAGE_NAMES
from tests.ui import user


def press(window, key, keys=Qt.KeyboardModifier.ControlModifier):
    QTest.keyClick(window.focusWidget() or window, key, keys)


def test_every_page_is_reached_by_key_and_every_control_has_a_name(qtbot, window, clips):
    window.workspace.search(query_for([clips / "even/clip0.mp4"]))
    for tab in range(len(PAGE_NAMES)):
        press(window, str(tab + 1))
        user.settle(qtbot, window)
        assert window.workspace.tabs.currentIndex() == tab
        assert not [widget for widget in window.findChildren(QWidget) if _lacks_a_name(widget)]


def _lacks_a_name(widget):
    takes_tab = widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
    if not takes_tab or widget.focusProxy() or not widget.isVisible():
        return False
    return not QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name).strip()


def test_recent_libraries_and_the_layout_are_remembered(qtbot, start, window, tmp_path):
    first = window.workspace.session.folder
    press(window, "1")
    splitter = window.workspace.search_page.findChild(QSplitter)
    splitter.moveSplitter(330, 1)
    sizes = splitter.sizes()
    window.open_library(tmp_path / "R&D", create=True)
    window.close()

    (window := start()).resize(1280, 720)
    assert window.workspace.session.folder == tmp_path / "R&D"
    window.menus.recent.aboutToShow.emit()
    (entry,) = window.menus.recent.actions()
    entry.trigger()
    user.settle(qtbot, window)
    assert window.workspace.session.folder == first
    window.workspace.tabs.setCurrentIndex(0)
    qtbot.waitUntil(
        lambda: window.workspace.search_page.findChild(QSplitter).sizes()[0] == sizes[0]
    )


def test_settings_take_effect_at_once(window, tmp_path, monkeypatch):
    monkeypatch.delenv("SUBSPACE_MODELS", raising=False)
    window.menus.settings.trigger()
    dialog = window.findChild(SettingsDialog)
    dialog.theme.setCurrentText("Dark")
    dialog.cores.setCurrentText("1")
    dialog.models.setText(str(tmp_path))
    dialog.accept()
    assert (core_count(), os.environ["SUBSPACE_MODELS"]) == (1, str(tmp_path))
    assert window.palette().window().color().lightness() < 128
    preferences().clear()
    apply_preferences()
    assert "SUBSPACE_MODELS" not in os.environ
    window.menus.about.trigger()
    assert window.findChild(AboutDialog).isVisible()


def test_open_with_searches(qtbot, window, clips):
    window.open_files([clips / "odd/clip3.mp4"])
    user.settle(qtbot, window)
    assert window.workspace.search_page.results.hits[0].path.name == "clip3.mp4"
