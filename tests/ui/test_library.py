import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLabel, QMessageBox

from subspace_gui import Library
from subspace_gui.core.progress import Progress
from subspace_gui.hashing import hss_ksmm
from subspace_gui.ui.activity_bar import ProblemList
from subspace_gui.ui.workspace import PEOPLE_TAB
from tests.made_media import shots, still, write_picture, write_video
from tests.ui import user


def test_drop_train_click_close_and_reopen(qtbot, start, clips):
    window = start()
    assert window.workspace.welcome.isVisible()
    user.add(qtbot, window, clips)
    library = window.workspace.library_page
    assert library.count.text() == "12 items"
    assert library.training.state.text() == "Searching with HSS-KSMM, 256 bits."
    assert library.training.losses[-1] < library.training.losses[0]

    def hits_of_first_item(window):
        user.click_tile(qtbot, window.workspace.library_page.grid, 0)
        user.settle(qtbot, window)
        page = window.workspace.search_page
        assert page.isVisible()
        return [(hit.path, hit.time, hit.hamming) for hit in page.results.hits]

    before = hits_of_first_item(window)
    assert len(before) == 11
    window.close()
    assert hits_of_first_item(start()) == before


def test_a_drop_says_what_it_does_and_is_always_a_copy(qtbot, window, clips):
    hint, event = user.drop(window, user.file_data([clips]))
    assert (hint, event.dropAction()) == ("Drop to add to the library", Qt.DropAction.CopyAction)
    assert not window.drop_hint.isVisible()


def test_the_sheet_guesses_sets_and_previews_them(qtbot, start, face_sets):
    window = start()
    sheet = user.open_sheet(qtbot, window, face_sets)
    assert sheet.preview.text() == "24 pictures  →  4 sets, 4 labels"
    user.click(sheet.scenes, sheet.scenes.rect().topLeft() + sheet.scenes.rect().center() / 8)
    assert not sheet.add.isEnabled()
    sheet.faces.click()
    QTest.keyClick(sheet, Qt.Key.Key_Return)
    user.settle(qtbot, window)
    assert window.workspace.session.status.items == {"scenes": 0, "faces": 4}
    assert window.workspace.library_page.count.text() == "4 items"


def test_a_broken_clip_is_listed_and_names_stay_plain_text(qtbot, start, tmp_path):
    good = write_video(tmp_path / "media/<b>good.mp4", shots(0, 1))
    (tmp_path / "media/<i>bad.mp4").write_text("words")
    window = start()
    user.add(qtbot, window, tmp_path / "media")
    activity = window.workspace.activity
    assert activity.problems.text().strip() == "1 problem"
    user.click(activity.problems)
    problems = window.findChild(ProblemList)
    assert problems.table.topLevelItem(0).text(0) == "<i>bad.mp4"
    problems.reject()
    user.click_tile(qtbot, window.workspace.library_page.grid, 0)
    user.settle(qtbot, window)
    naming = [label for label in window.findChildren(QLabel) if good.name in label.text()]
    assert naming
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in naming)
    assert all("<b>" not in label.toolTip() for label in naming)


def test_search_answers_exactly_during_training_which_can_be_cancelled(
    qtbot, start, clips, tmp_path, monkeypatch
):
    threads = set()

    def never_ending(*_):
        while True:
            threads.add(threading.current_thread())
            threading.Event().wait(0.01)
            yield Progress("Learning codes", 1, 2, 1.0)

    monkeypatch.setattr(hss_ksmm, "learn_codes", never_ending)
    window = start()
    workspace = window.workspace
    user.start_adding(qtbot, window, clips)
    training = workspace.library_page.training
    qtbot.waitUntil(training.cancel.isVisible, timeout=user.PATIENCE)
    qtbot.waitUntil(lambda: workspace.session.status.items["scenes"] == 12, timeout=user.PATIENCE)
    assert threading.main_thread() not in threads

    workspace.tabs.setCurrentIndex(0)
    query = write_picture(tmp_path / "q.png", still(4))
    user.drop(workspace.search_page.query_pane, user.file_data([query]))
    qtbot.waitUntil(lambda: workspace.search_page.results is not None, timeout=user.PATIENCE)
    assert "exact search" in workspace.search_page.summary.text()
    assert workspace.search_page.results.hits[0].path.name == "clip2.mp4"

    user.click(workspace.activity.cancel)
    user.settle(qtbot, window)
    assert workspace.activity.message.text().startswith("Cancelled")
    assert workspace.session.status.hashers == {}


def test_closing_during_an_import_resumes_on_reopening(qtbot, start, clips):
    window = start()
    user.start_adding(qtbot, window, clips)
    message = window.workspace.activity.message
    qtbot.waitUntil(lambda: message.text().startswith("Reading"), timeout=user.PATIENCE)
    window.close()
    assert start().workspace.library_page.count.text() == "12 items"


def test_training_fssh_from_the_panel(qtbot, window):
    training = window.workspace.library_page.training
    training.method.setCurrentText("FSSH two-step")
    training.bits.setCurrentText("32 bits")
    user.click(training.train)
    user.settle(qtbot, window)
    assert training.state.text() == "Searching with FSSH two-step, 32 bits."
    assert training.curve.isVisible()


def test_filtering_and_removing_a_folder(qtbot, window):
    page = window.workspace.library_page
    page.filters.label.setCurrentText("odd")
    qtbot.waitUntil(lambda: page.count.text() == "6 items")
    QTest.keyClicks(page.filters.name, "clip2")
    qtbot.waitUntil(page.empty.isVisible)
    user.click(page.empty.button)
    qtbot.waitUntil(lambda: page.count.text() == "12 items")

    page.folders.list.setCurrentRow(0)
    page.folders.remove.trigger()
    agree_to_remove(qtbot, window)
    assert window.workspace.welcome.isVisible()


def agree_to_remove(qtbot, window):
    question = next(box for box in window.findChildren(QMessageBox) if box.isVisible())
    user.click(next(button for button in question.buttons() if button.text() == "Remove"))
    user.settle(qtbot, window)


def test_removing_a_file_a_subfolder_and_what_is_missing(qtbot, start, photos, tmp_path):
    write_picture(photos / "c/gone.png", still(9))
    with Library(tmp_path / "library") as library:
        library.index(photos)
    (photos / "c/gone.png").unlink()
    window = start(tmp_path / "library")
    page, session = window.workspace.library_page, window.workspace.session
    for command, left in ((page.remove_folder, 3), (page.remove_file, 2)):
        qtbot.waitUntil(lambda: page.items.rowCount() == session.status.files)
        qtbot.waitUntil(lambda: page.items.tile(0) is not None)
        page.grid.setCurrentIndex(page.items.index(0))
        command.trigger()
        agree_to_remove(qtbot, window)
        qtbot.waitUntil(lambda left=left: session.status.files == left)
    user.click(page.folders.remove_missing)
    agree_to_remove(qtbot, window)
    qtbot.waitUntil(lambda: (session.status.files, session.status.offline) == (1, 0))
    assert not page.folders.remove_missing.isVisible()


def test_the_sample_ends_on_a_search_that_finds_its_frame(qtbot, start):
    window = start()
    user.click(window.workspace.welcome.sample)
    user.settle(qtbot, window)
    page = window.workspace.search_page
    assert page.isVisible()
    assert page.results.hits[0].path.name == page.query_pane.name.text()


def test_a_library_that_has_gone_is_reported_not_made_again(qtbot, start, tmp_path):
    start(tmp_path / "mine").close()
    (tmp_path / "mine").rename(tmp_path / "unplugged")
    assert "no library at" in start().workspace.banner.text.text()
    assert not (tmp_path / "mine").exists()


def test_the_sheet_asks_before_a_download_and_a_failure_stays_in_view(
    qtbot, start, clips, monkeypatch
):
    def offline():
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.get_session", offline)
    monkeypatch.delenv("SUBSPACE_MODELS", raising=False)
    window = start()
    sheet = user.open_sheet(qtbot, window, clips)
    sheet.describer.setCurrentIndex(sheet.describer.findData("dinov2"))
    assert sheet.add.text() == "Download 88 MB and add"
    user.click(sheet.add)
    user.settle(qtbot, window)
    assert window.workspace.banner.isVisible()
    assert "could not be downloaded" in window.workspace.banner.text.text()


def test_without_the_models_faces_wait_and_there_are_ways_on(
    qtbot, start, family, network, monkeypatch
):
    monkeypatch.delenv("SUBSPACE_MODELS")
    workspace = (window := start()).workspace
    sheet = user.open_sheet(qtbot, window, family / "party.jpg")
    sheet.faces.setChecked(False)
    sheet.faces.click()
    assert sheet.add.text() == "Download 39 MB and add"
    sheet.accept()
    user.settle(qtbot, window)
    assert workspace.waiting.isVisible() and "(offline)" in workspace.waiting.text.text()

    user.click(workspace.waiting.basic)
    workspace.tabs.setCurrentIndex(PEOPLE_TAB)
    user.settle(qtbot, window)
    upgrade = workspace.people_page.upgrade
    assert upgrade.isVisible() and not workspace.waiting.isVisible()

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(network))
    user.click(upgrade.pick)
    user.settle(qtbot, window)
    assert workspace.session.status.items["faces"] == 3 and not upgrade.isVisible()
