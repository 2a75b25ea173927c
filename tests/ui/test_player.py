import shutil

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from benchmarks.footage import RATE, encode, ffmpeg
from subspace_gui.indexes.queries import query_for
from subspace_gui.ui.preferences import preferences
from subspace_gui.ui.widgets.desktop import to_picture
from tests.made_media import number_of, numbered
from tests.ui import user

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    silent = encode(tmp_path_factory.mktemp("film") / "a.mp4", map(numbered, range(30 * RATE)))
    sound = "-f", "lavfi", "-i", "anullsrc=d=30"
    path = silent.with_name("b.mov")
    ffmpeg("-i", silent, *sound, "-c:v", "copy", "-timecode", "10:00:00:00", path)
    return path


@pytest.fixture
def player(qtbot, window, film):
    window.workspace.search(query_for([film], time=10))
    user.settle(qtbot, window)
    player = window.workspace.search_page.query_pane.player
    wait_for_frame(qtbot, player, lambda number: number == 10 * RATE)
    player.timeline.setFocus()
    return player


def wait_for_frame(qtbot, player, is_right):
    def is_shown():
        return player.view.image is not None and is_right(number_of(to_picture(player.view.image)))

    qtbot.waitUntil(is_shown, timeout=user.PATIENCE)


def press(player, keys):
    for key in keys:
        QTest.keyClick(player.timeline, key)


def test_stepping_goes_a_frame_at_a_time_and_shows_the_files_timecode(qtbot, player):
    press(player, "...")
    wait_for_frame(qtbot, player, lambda number: number == 303)
    assert player._clock.text() == "10:00:10:03"
    press(player, [Qt.Key.Key_Left, *",,,,"])
    wait_for_frame(qtbot, player, lambda number: number == 298)
    assert player.timeline.position == pytest.approx(298 / RATE)


def test_j_k_and_l(qtbot, player):
    press(player, "j")
    wait_for_frame(qtbot, player, lambda number: number < 290)
    press(player, "k")
    assert not player.is_playing
    press(player, "ll")
    qtbot.waitUntil(lambda: player._clock.text().startswith("2× "), timeout=user.PATIENCE)
    press(player, "ll")
    qtbot.waitUntil(lambda: not player.is_playing, timeout=user.PATIENCE)
    wait_for_frame(qtbot, player, lambda number: number == 30 * RATE - 1)
    player.seek(0.3)
    wait_for_frame(qtbot, player, lambda number: number == 9)
    press(player, "j")
    qtbot.waitUntil(lambda: not player.is_playing, timeout=user.PATIENCE)
    wait_for_frame(qtbot, player, lambda number: number == 0)


def test_a_film_with_sound_plays_and_all_players_share_the_volume(qtbot, window, player):
    other = window.workspace.search_page.preview.player
    press(player, "l")
    wait_for_frame(qtbot, player, lambda number: number > 310)
    player.volume.slider.setValue(40)
    assert (player._playback.volume, other._playback.volume) == (0.4, 0.4)
    press(player, "m")
    assert (other._playback.volume, preferences().value("muted", type=bool)) == (0, True)
    press(player, "m")
    assert other.volume.slider.value() == 40


def test_a_decoder_that_dies_while_playing_costs_only_that_preview(qtbot, window, player, film):
    player.play(0)
    wait_for_frame(qtbot, player, lambda number: number < 100)
    psutil.Process(player._playback._open[1]._worker.process.pid).kill()
    qtbot.waitUntil(lambda: not player.controls.isEnabled(), timeout=user.PATIENCE)
    player.show_query(query_for([film], time=20))
    wait_for_frame(qtbot, player, lambda number: number == 20 * RATE)
