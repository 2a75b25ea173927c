import logging

import pytest
from PySide6.QtWidgets import QFileDialog

from subspace_gui import Library
from subspace_gui.core.folders import LogFile, log_file
from subspace_gui.indexes.queries import query_for
from subspace_gui.library.opening import connect
from subspace_gui.ui.application import BugDialog
from tests.made_media import shots, still, write_picture, write_video
from tests.ui import user


@pytest.fixture
def window(qtbot, start, photos, tmp_path, monkeypatch):
    monkeypatch.setattr("subspace_gui.ui.session.SHORTEST_PAUSE", 0.05)
    with Library(tmp_path / "library") as library:
        library.index(photos, train=False)
    return start(tmp_path / "library")


def wait_for(qtbot, window, items):
    session = window.workspace.session
    qtbot.waitUntil(lambda: session.status.items["scenes"] == items, timeout=user.PATIENCE)
    user.settle(qtbot, window)


def test_new_files_are_noticed_even_while_another_program_writes(qtbot, window, photos, tmp_path):
    write_picture(photos / "new/deeper/a.png", still(7))
    wait_for(qtbot, window, 5)
    db = connect(tmp_path / "library")
    with db.sole_writer():
        write_picture(photos / "b.png", still(8))
        with qtbot.waitSignal(window.workspace.session.ended, timeout=user.PATIENCE):
            pass
    db.close()
    wait_for(qtbot, window, 6)
    assert not window.workspace.banner.isVisible()


def test_what_the_command_line_adds_appears(qtbot, window, tmp_path):
    with Library(tmp_path / "library") as library:
        library.index(write_picture(tmp_path / "other.png", still(7)), train=False)
    wait_for(qtbot, window, 5)


def test_an_unplugged_root_is_shown_offline_and_found_again(
    qtbot, window, photos, tmp_path, monkeypatch
):
    folders, moved = window.workspace.library_page.folders, photos.rename(tmp_path / "moved")
    qtbot.waitUntil(lambda: folders.list.item(0).text() == "media (offline)", timeout=user.PATIENCE)
    window.workspace.search(query_for([moved / "a/0.png"]))
    view = window.workspace.search_page.preview.player.view
    qtbot.waitUntil(lambda: view.image is not None, timeout=user.PATIENCE)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(moved))
    folders.list.setCurrentRow(0)
    folders.locate.trigger()
    qtbot.waitUntil(lambda: folders.list.item(0).text() == "moved", timeout=user.PATIENCE)
    user.settle(qtbot, window)


def test_a_bug_gives_one_dialog_and_a_log_and_the_app_goes_on(
    qtbot, window, photos, monkeypatch, caplog
):
    reporter = BugDialog()
    monkeypatch.setattr(logging.getLogger("subspace_gui"), "handlers", [reporter, LogFile("1.0")])
    with monkeypatch.context() as patch:
        patch.setattr(Library, "query", lambda *_, **__: 1 / 0)
        dialogs = set()
        for _ in range(2):
            window.workspace.search(query_for([photos / "a/0.png"]))
            user.settle(qtbot, window)
            qtbot.waitUntil(lambda: reporter.dialog is not None)
            dialogs.add(reporter.dialog)
    (dialog,) = dialogs
    assert "ZeroDivisionError" in dialog.detailedText()
    assert log_file().read_text().count("ZeroDivisionError") == 2
    dialog.close()
    caplog.clear()
    window.workspace.search(query_for([photos / "a/0.png"]))
    user.settle(qtbot, window)
    assert window.workspace.search_page.results.hits


def test_renaming_the_folder_of_a_playing_video_is_no_bug(qtbot, window, tmp_path):
    window.workspace.search(query_for([write_video(tmp_path / "tapes/a.mp4", shots(0, 1))]))
    user.settle(qtbot, window)
    player = window.workspace.search_page.query_pane.player
    player.play(3)
    qtbot.waitUntil(lambda: player.timeline.position > 3.2)
    (tmp_path / "tapes").rename(tmp_path / "renamed")
    player.seek(0)
    qtbot.waitUntil(lambda: not player.controls.isEnabled())
