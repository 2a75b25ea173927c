import shutil
import time

import miniaudio
import numpy as np
import pytest

from benchmarks.footage import RATE, encode, ffmpeg
from subspace_gui.media import sound
from subspace_gui.media.sound import Sound, sound_blocks
from tests.made_media import numbered

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")


def with_a_beep(path, *options, sound_starts=0):
    """Its sound is silent until frame 60, and then a tone."""
    silent = encode(path.with_name("silent.mp4"), map(numbered, range(4 * RATE)))
    tone = f"aevalsrc='gt(t,{2 - sound_starts})*sin(3000*t)/2':d=3:s=44100"
    ffmpeg("-i", silent, "-itsoffset", sound_starts, "-f", "lavfi", "-i", tone, *options, path)
    return path


@pytest.mark.parametrize("since", [0, 0.7, 1.9])
@pytest.mark.parametrize(
    ("name", "options", "sound_starts"),
    [("a.mp4", "", 0), ("late.mkv", "-c:a flac", 1), ("a.ts", "-c:a ac3 -ac 6 -ar 48000", 0)],
)
def test_sound_is_on_the_clock_of_the_picture(tmp_path, name, options, sound_starts, since):
    path = with_a_beep(tmp_path / name, *options.split(), sound_starts=sound_starts)
    samples = np.concatenate(list(sound_blocks(path, since)))
    assert since + np.argmax(samples[:, 0] > 2000) / sound.RATE == pytest.approx(2, abs=0.015)


class Device:
    def start(self, feeder):
        self.take = feeder.send

    def close(self):
        self.take = None


def test_the_device_gets_the_sound_at_its_volume_and_sets_the_clock(tmp_path, monkeypatch):
    device = Device()
    monkeypatch.setattr(miniaudio, "PlaybackDevice", lambda **_: device)
    playing = Sound(with_a_beep(tmp_path / "a.mp4"), 2.1, volume=1)
    assert playing.time() is None
    deadline = time.monotonic() + 30
    while playing._blocks.qsize() < 20:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    monkeypatch.setattr(sound.time, "monotonic", lambda: 0.0)
    loudest = []
    for playing.volume in (1, 0.5, 0):
        loudest.append(device.take(sound.RATE // 10).max())
    assert loudest == pytest.approx([loudest[0], loudest[0] / 4, 0], rel=0.1) and loudest[0] > 8000
    # The third tenth of a second has been handed over, and is heard after the device's buffers.
    assert playing.time() == pytest.approx(2.1 + 0.2 - 0.05)
    playing.close()
    assert device.take is None


def test_without_a_device_there_is_no_sound_and_no_error(tmp_path, monkeypatch):
    def refuse(**_):
        raise miniaudio.MiniaudioError("failed to init device")

    monkeypatch.setattr(miniaudio, "PlaybackDevice", refuse)
    playing = Sound(with_a_beep(tmp_path / "a.mp4"), 0, volume=1)
    assert playing.time() is None
    playing.close()
