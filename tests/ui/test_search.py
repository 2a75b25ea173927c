import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from subspace_gui.ui.jobs import Job
from subspace_gui.ui.widgets import desktop
from subspace_gui.ui.widgets.playback import to_image
from subspace_gui.ui.widgets.side_by_side import SideBySideDialog
from subspace_gui.ui.workspace import DUPLICATES_TAB
from tests.made_media import scene, shots, still, write_picture, write_video
from tests.ui import user


@pytest.fixture
def page(window):
    window.workspace.tabs.setCurrentIndex(0)
    return window.workspace.search_page


def search(qtbot, page, *paths):
    hint, _ = user.drop(page.query_pane, user.file_data(paths))
    assert hint == "Drop to search"
    return best_hit(qtbot, page)


def best_hit(qtbot, page):
    user.settle(qtbot, page.window())
    return page.results and page.results.hits[0]


def test_a_dropped_picture_shows_hits_and_plays_from_the_moment(qtbot, page, tmp_path):
    hit = search(qtbot, page, write_picture(tmp_path / "odd/q.png", still(7, 1)))
    assert hit.path.name == page.preview.name.text() == "clip3.mp4"
    assert f"Hamming {hit.hamming}" in page.hits.tile(0).detail
    timeline = page.preview.player.timeline
    qtbot.waitUntil(lambda: timeline.position > hit.time + 0.2)
    comparison = page.preview.codes.comparison
    assert (comparison.query_bits != comparison.hit_bits).sum() == hit.hamming
    precision = page.plots.precision
    assert precision.judged_by == "the label “odd”"
    assert (precision.by_similarity.at_k[0], precision.right_distances.sum()) == (1, 6)

    user.click_tile(qtbot, page.grid, 1)
    assert page.preview.name.text() == page.results.hits[1].path.name


def test_pasted_and_dropped_images_search(qtbot, window, page):
    QApplication.clipboard().setImage(to_image(still(2, width=161)))
    QTest.keyClick(window, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    assert best_hit(qtbot, page).path.name == "clip1.mp4"
    QApplication.clipboard().clear()
    data = QMimeData()
    data.setImageData(to_image(still(9)))
    assert user.drop(page.grid, data)[0] == "Drop to search"
    assert best_hit(qtbot, page).path.name == "clip4.mp4"


def test_a_bad_query_gets_its_reason_inline(qtbot, page, tmp_path):
    (tmp_path / "q.mp4").touch()
    assert search(qtbot, page, tmp_path / "q.mp4") is None
    assert page.empty.detail.text() == "The file is empty."


def test_without_labels_plots_show_agreement_then_precision_by_marks_which_are_kept(
    qtbot, start, clips, tmp_path
):
    def ask(window):
        window.workspace.tabs.setCurrentIndex(0)
        page = window.workspace.search_page
        search(qtbot, page, write_picture(tmp_path / "q.png", still(0)))
        return page

    window = start()
    user.add(qtbot, window, clips / "even")
    page = ask(window)
    plots = page.plots
    assert plots.heading.text() == "AGREEMENT WITH EXACT SEARCH" and plots.invitation.isVisible()
    assert "recision" not in plots.at_k.caption.text() and plots.recall.isHidden()
    assert [each.name for each in plots.at_k.chart.series] == ["Re-ranked", "Hamming alone"]
    window.activateWindow()
    qtbot.waitUntil(page.grid.hasFocus)
    for key in (Qt.Key.Key_N, Qt.Key.Key_Right, Qt.Key.Key_Y):
        QTest.keyClick(page.grid, key)
    user.settle(qtbot, window)
    window.close()
    precision = ask(start()).plots.precision
    assert precision.judged_by == "your 2 marks"
    assert precision.by_similarity.at_k.tolist() == [0, 0.5]


def test_a_range_a_frame_and_a_box_of_a_video_search_with_history(qtbot, page, tmp_path):
    search(qtbot, page, write_video(tmp_path / "q.mp4", shots(1, 10, 6)))
    player = page.query_pane.player

    def scrub(share):
        timeline = player.timeline
        user.click(timeline, QPoint(6 + round(share * (timeline.width() - 12)), 10))

    qtbot.waitUntil(lambda: player.timeline.duration > 0)
    scrub(0.85)
    player.search.trigger()
    assert best_hit(qtbot, page).path.name == "clip3.mp4"

    qtbot.waitUntil(lambda: player.timeline.duration > 0)
    scrub(0.4)
    player.mark_in.trigger()
    scrub(0.62)
    player.mark_out.trigger()
    player.search.trigger()
    hit = best_hit(qtbot, page)
    assert (hit.path.name, hit.time) == ("clip5.mp4", pytest.approx(0.6, abs=0.3))

    qtbot.waitUntil(lambda: player.view.image is not None)
    player.view.repaint()
    area = player.view.rect()
    QTest.mousePress(player.view, user.LEFT, pos=area.topLeft() + QPoint(20, 2))
    QTest.mouseRelease(player.view, user.LEFT, pos=area.bottomRight())
    assert best_hit(qtbot, page).path.name == "clip5.mp4"
    assert "Part of the picture" in page.query_pane.detail.text()

    page.query_pane.back.trigger()
    page.query_pane.back.trigger()
    assert best_hit(qtbot, page).path.name == "clip3.mp4"
    page.query_pane.forward.trigger()
    assert best_hit(qtbot, page).path.name == "clip5.mp4"


def test_find_similar_on_a_hit_makes_it_the_query(qtbot, page, tmp_path):
    hit = search(qtbot, page, write_picture(tmp_path / "q.png", still(7)))
    QTest.keyClick(page.grid, Qt.Key.Key_Return)
    best_hit(qtbot, page)
    assert page.query_pane.name.text() == hit.path.name
    assert hit.item.id not in [other.item.id for other in page.results.hits]


def test_no_good_match_is_said_above_the_nearest(qtbot, page, tmp_path):
    assert search(qtbot, page, write_picture(tmp_path / "q.png", still(999)))
    assert page.no_match.isVisible()
    search(qtbot, page, write_picture(tmp_path / "q.png", still(3)))
    assert not page.no_match.isVisible()


def test_hits_show_on_the_timeline_and_play_beside_the_query(qtbot, page, tmp_path):
    hit = search(qtbot, page, write_video(tmp_path / "q.mp4", shots(4, 5)[20:]))
    assert (hit.start, hit.end, 1) in page.preview.player.timeline.hits
    QTest.keyClick(page.grid, Qt.Key.Key_S)
    left, right = page.findChild(SideBySideDialog).pair.players
    qtbot.waitUntil(lambda: left.timeline.position > 0.5 and right.timeline.position > 2.5)
    assert (left.is_playing, right.is_playing) == (True, True)


def test_hits_are_exported_and_handed_to_the_system(qtbot, page, tmp_path, monkeypatch):
    hit = search(qtbot, page, write_picture(tmp_path / "q.png", still(3)))
    opened = []
    monkeypatch.setattr(
        "subspace_gui.ui.search.page.choose_save_path", lambda *_: tmp_path / "hits.csv"
    )
    monkeypatch.setattr(desktop.QDesktopServices, "openUrl", lambda url: opened.append(url.path()))
    for command in (page.export, page.grid.open_file, page.grid.show_file):
        command.trigger()
    assert str(hit.path) in (tmp_path / "hits.csv").read_text().splitlines()[1]
    assert opened == [str(hit.path), str(hit.path.parent)]


def test_the_duplicates_page_follows_the_library(qtbot, window, tmp_path, monkeypatch):
    page, tabs = window.workspace.duplicates_page, window.workspace.tabs
    tabs.setCurrentIndex(DUPLICATES_TAB)
    user.settle(qtbot, window)
    assert page.empty.heading.text() == "No duplicates"
    user.add(qtbot, window, write_video(tmp_path / "part.mp4", shots(5)))
    tabs.setCurrentIndex(DUPLICATES_TAB)
    user.settle(qtbot, window)
    assert page.list.model().index(0).data() == "clip2.mp4\n2 videos share 0:03"
    cells = [page.table.topLevelItem(1).text(column) for column in range(8)]
    assert cells[1:3] == ["Cut from a longer one", "0:00 – 0:03, all of it"]
    assert cells[4:] == ["160×90", "mpeg4", "0:03", "No"]
    assert page.total.text() == page.saving.text() == f"{cells[3]} could be freed"
    qtbot.waitUntil(lambda: page.pair.players[0].timeline.position > 3.2)
    monkeypatch.setattr(
        "subspace_gui.ui.duplicates.page.choose_save_path", lambda *_: tmp_path / "list.csv"
    )
    page.export.trigger()
    assert len((tmp_path / "list.csv").read_text().splitlines()) == 3


def test_hits_come_first_and_verdicts_then_put_the_same_footage_above(qtbot, page, tmp_path):
    prover, gate = page.window().workspace.session.prover, threading.Event()
    prover.submit(Job(lambda _: gate.wait(60)))
    inset = scene(99, 200, 225)
    inset[20:110, 220:380] = still(7, 1)
    user.drop(page.query_pane, user.file_data([write_picture(tmp_path / "q.png", inset)]))
    qtbot.waitUntil(lambda: page.results is not None, timeout=user.PATIENCE)
    shown = page.grid.headings, page.checking.isVisible(), page.no_match.isVisible()
    gate.set()
    assert shown == ({0: "ALIKE · 12"}, True, False)

    hit = best_hit(qtbot, page)
    assert page.grid.headings == {0: "THE SAME FOOTAGE · 1", 1: "ALIKE · 11"}
    assert (hit.path.name, page.preview.name.text()) == ("clip3.mp4",) * 2
    assert not page.checking.isVisible() and not page.hits.tile(0).matched_frame.isNull()
    assert page.query_pane.player.view.region == pytest.approx((0.55, 0.09, 0.4, 0.4), abs=0.03)
    first, second = (page.grid.visualRect(page.hits.index(row)) for row in (0, 1))
    assert second.top() >= first.bottom()
    user.click_tile(qtbot, page.grid, 1)
    assert page.query_pane.player.view.region is None
