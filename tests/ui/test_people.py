import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from subspace_gui.indexes.queries import PictureQuery, query_for
from subspace_gui.ui.people.edits import NameDialog
from subspace_gui.ui.workspace import PEOPLE_TAB
from tests.ui import user

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def window(start, drawn_library, tmp_path):
    return start(shutil.copytree(drawn_library, tmp_path / "library"))


@pytest.fixture
def page(qtbot, window):
    window.workspace.tabs.setCurrentIndex(PEOPLE_TAB)
    user.settle(qtbot, window)
    return window.workspace.people_page


def rows(qtbot, page):
    """Without the last, which holds two bystanders."""
    user.settle(qtbot, page.window())
    return [(person.name, len(person.face_ids)) for person in page.list.people[:-1]]


def type_name(qtbot, page, name):
    page.pane.name.setFocus()
    QTest.keyClicks(page.pane.name, name)
    QTest.keyClick(page.pane.name, Qt.Key.Key_Return)
    user.settle(qtbot, page.window())


def test_naming_groups_from_the_keyboard_and_retraining(qtbot, page):
    assert rows(qtbot, page) == [(None, 7), (None, 6), (None, 6), (None, 6)]
    assert not page.learn.isEnabled()
    for name in ("Ann", "<i>Bo"):
        type_name(qtbot, page, name)
        QTest.keyClick(page.pane.name, Qt.Key.Key_Down)
    assert rows(qtbot, page)[:3] == [("Ann", 7), ("<i>Bo", 6), (None, 6)]
    user.click(page.learn)
    user.settle(qtbot, page.window())
    assert "100.0% before, 100.0% after" in page.gain.text()


@pytest.mark.parametrize("where", ["pane", "dialog"])
@pytest.mark.parametrize("how", ["keys", "click", "typed"])
def test_choosing_a_completion_saves_the_completion(qtbot, page, where, how):
    type_name(qtbot, page, "Annabelle")
    page.list.select(1)
    field = page.pane.name
    if where == "dialog":
        page.pane.faces.selectAll()
        page.pane.name_faces.trigger()
        field = page.findChild(NameDialog).name
    field.setFocus()
    QTest.keyClicks(field, "ann")
    popup = field.completer().popup()
    qtbot.waitUntil(popup.isVisible)
    if how == "click":
        user.click(popup.viewport(), popup.visualRect(popup.model().index(0, 0)).center())
    else:
        for key in [Qt.Key.Key_Down, Qt.Key.Key_Return] if how == "keys" else [Qt.Key.Key_Return]:
            QTest.keyClick(popup, key)
    expected = [("Annabelle", 7), ("ann", 6)] if how == "typed" else [("Annabelle", 13)]
    assert [row for row in rows(qtbot, page) if row[0]] == expected
    page.undo.trigger()
    assert [row for row in rows(qtbot, page) if row[0]] == [("Annabelle", 7)]


def test_splitting_merging_hiding_and_undoing(qtbot, page):
    user.click_tile(qtbot, page.pane.faces, 0)
    page.pane.split.trigger()
    assert [size for _, size in rows(qtbot, page)] == [6, 6, 6, 6, 1]
    page.list.select(0, 1)
    page.pane.merge.trigger()
    assert [size for _, size in rows(qtbot, page)] == [12, 6, 6, 1]
    page.pane.hide_person.trigger()
    assert len(rows(qtbot, page)) == 3
    for _ in range(3):
        page.undo.trigger()
    assert [size for _, size in rows(qtbot, page)] == [7, 6, 6, 6]
    assert not page.undo.isEnabled()


def test_suggestions_are_judged_in_bulk(qtbot, page):
    faces, suggested = page.pane.faces, page.pane.suggested
    for row in range(3):
        faces.selectionModel().select(
            faces.model().index(row), faces.selectionModel().SelectionFlag.Select
        )
    page.pane.name_faces.trigger()
    dialog = page.findChild(NameDialog)
    QTest.keyClicks(dialog.name, "Ann")
    dialog.accept()
    page.list.select(rows(qtbot, page).index(("Ann", 3)))
    qtbot.waitUntil(lambda: len(suggested.ids) == 4)
    user.click_tile(qtbot, suggested, 3)
    user.click(page.pane.reject)
    qtbot.waitUntil(lambda: page.pane.accept.text() == "Accept all 3")
    user.click(page.pane.accept)
    assert ("Ann", 6) in rows(qtbot, page) and not suggested.isVisible()


def test_forgetting_asks_first(qtbot, page):
    type_name(qtbot, page, "Ann")
    page.pane.forget.trigger()
    question = page.findChild(QMessageBox)
    assert len(rows(qtbot, page)) == 4
    next(each for each in question.buttons() if each.text() == "Forget").click()
    assert rows(qtbot, page) == [(None, 6)] * 3
    assert not page.undo.isEnabled()


def test_faces_are_clicked_and_combined(qtbot, window, drawn_family):
    search = window.workspace.search_page
    view = search.query_pane.player.view

    def click_face(number, keys=user.NO_KEYS):
        qtbot.waitUntil(lambda: len(view.faces) == 3, timeout=user.PATIENCE)
        view.repaint()
        QTest.mouseClick(
            view, user.LEFT, keys, view.rect_of(sorted(view.faces)[number]).center().toPoint()
        )
        user.settle(qtbot, window)
        return {hit.path.stem[:-1] for hit in search.results.hits[:6]} - {"part", "tap"}

    window.workspace.search(query_for([drawn_family / "party.jpg"]))
    assert click_face(2) == {"cy"}
    assert click_face(0) == {"ann"}
    click_face(2, CONTROL)
    assert search.query_pane.faces.count() == 2
    assert next(iter(search.results.asked.descriptions.values())).variants[0].axes.shape[0] == 2
    assert click_face(0, CONTROL) == {"cy"}


def test_a_paused_frame_has_clickable_faces(qtbot, window, drawn_family):
    window.workspace.search(PictureQuery(drawn_family / "tape.mp4", time=0.5))
    view = window.workspace.search_page.query_pane.player.view
    qtbot.waitUntil(lambda: bool(view.faces), timeout=user.PATIENCE)
    user.settle(qtbot, window)
