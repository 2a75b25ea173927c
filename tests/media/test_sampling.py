"""Sampling on real encoders' output. The clips are tiny, so they are made to count as costly."""

import shutil
import tracemalloc

import numpy as np
import pytest

from benchmarks.footage import RATE, encode, ffmpeg, fixed_keyframes
from subspace_gui.media import demuxing, sampling
from subspace_gui.media.frames import sample_evenly
from subspace_gui.media.video import Video
from tests.made_media import still, write_video

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")


@pytest.fixture(autouse=True)
def nothing_is_cheap(monkeypatch):
    monkeypatch.setattr(sampling, "_CHEAP_FILE", 0)
    monkeypatch.setattr(sampling, "_CHEAP_RATE", 0)


def film(*shots):
    """Each shot is a seed and a length in seconds."""
    return [still(seed, n / RATE) for seed, seconds in shots for n in range(round(seconds * RATE))]


def sampled(path, mode, threads=2):
    with Video(path, threads) as video:
        return list(sampling.sample(video, 160, mode))


def times(path, mode):
    return np.array([frame.time for frame in sampled(path, mode)])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    frames = film((0, 3.3), (1, 5.7))
    return encode(tmp_path_factory.mktemp("source") / "a.mp4", frames, *fixed_keyframes(2))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("h264.mp4", "-c copy"),
        ("h264.ts", "-c copy"),
        ("h264.h264", "-c copy"),
        ("anchors-ignore-b-frames.mp4", "-g 60 -refs 1 -x264-params b-adapt=0"),
        ("anchors-need-b-frames.mp4", "-g 60 -refs 4 -x264-params b-adapt=0"),
        ("intra-refresh.mp4", "-x264-params keyint=60:intra-refresh=1:bframes=0:scenecut=0"),
        ("open-groups.avi", "-c:v mpeg4 -q:v 3 -bf 2 -g 60 -frames:v 241"),
        ("mpeg2.mpg", "-c:v mpeg2video -q:v 3 -bf 2 -g 15"),
        ("av1.mkv", "-c:v libaom-av1 -cpu-used 8 -usage realtime -g 60"),
        ("h264.avi", "-c:v libx264 -g 60"),
        ("open-groups.mkv", "-x264-params keyint=60:open-gop=1"),
        ("hevc.mp4", "-c:v libx265 -x265-params keyint=60:log-level=0"),
        ("vp9.webm", "-g 60 -deadline realtime"),
        ("mpeg4.mp4", "-c:v mpeg4 -q:v 3 -bf 2 -g 60"),
        ("prores.mov", "-c:v prores_ks"),
        ("turned.mp4", "-c copy -metadata:s:v rotate=90"),
        ("windows.wmv", "-q:v 3"),
    ],
)
def test_every_mode_gives_true_frames_at_true_times(source, tmp_path, name, options):
    ffmpeg("-i", source, *options.split(), path := tmp_path / name)
    with Video(path) as video:
        truth = list(sample_evenly(video, 160, 0))
    for mode, longest_gap in (("quick", 2.1), ("auto", 2.1), ("thorough", 0.57)):
        frames = sampled(path, mode)
        gaps = np.diff([0, *(frame.time for frame in frames), truth[-1].time])
        assert gaps.min() >= 0
        assert gaps.max() <= longest_gap
        for frame in frames:
            (true,) = (true for true in truth if abs(true.time - frame.time) < 1e-3)
            assert np.array_equal(frame.picture, true.picture), (mode, frame.time)


def test_each_mode_decodes_what_it_says(tmp_path):
    frames = [still(0)] * 99 + [still(1)] * 195
    source = encode(tmp_path / "a.mp4", frames, *fixed_keyframes(2))
    assert times(source, "quick").tolist() == [0, 2, 4, 6, 8]
    assert np.diff(times(source, "thorough")).max() <= 0.502
    between = [time for time in times(source, "auto") if time % 2]
    assert {time // 2 * 2 for time in between} == {2, 8}, "only the gap with the cut, and the last"


def test_long_gaps_are_filled_even_if_nothing_changes(tmp_path):
    path = encode(tmp_path / "a.mp4", film((0, 21)), *fixed_keyframes(10))
    assert np.diff(times(path, "auto")).max() <= 2.5


@pytest.mark.parametrize("start", [2.04, 2.5, 2.96, 3.4])
@pytest.mark.parametrize(
    ("after", "options"),
    [(2, ()), (2, fixed_keyframes(2)), (2, fixed_keyframes(5)), (0, fixed_keyframes(2))],
    ids=["keyframes at cuts", "keyframes differ", "far apart", "a cutaway that returns"],
)
def test_a_one_second_shot_is_sampled(tmp_path, start, after, options):
    path = encode(tmp_path / "a.mp4", film((0, start), (1, 1), (after, 7)), *options)
    first = round(start * RATE) / RATE
    assert any(first - 1e-3 <= time < first + 0.99 for time in times(path, "auto"))


def test_a_file_trimmed_without_re_encoding_hides_its_lead_in(source, tmp_path):
    ffmpeg("-ss", 3.5, "-i", source, "-c", "copy", path := tmp_path / "trimmed.mp4")
    for mode in ("quick", "auto", "thorough"):
        for frame in sampled(path, mode):
            error = np.abs(frame.picture.astype(int) - still(1, frame.time + 0.2)).mean()
            assert error < 9


@pytest.mark.parametrize("cheap", [0, 1e12], ids=["by packets", "in the ordinary way"])
def test_reading_goes_on_after_damage_and_reports_it(source, tmp_path, monkeypatch, cheap):
    monkeypatch.setattr(sampling, "_CHEAP_FILE", cheap)
    content = bytearray(source.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 1500] = bytes(1500)
    (tmp_path / "a.mp4").write_bytes(content)
    with Video(tmp_path / "a.mp4") as video:
        assert max(frame.time for frame in sampling.sample(video, 160, "auto")) >= 8
        assert "damaged near" in video.damage()


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_file_that_breaks_off_says_so(source, tmp_path, name):
    ffmpeg("-i", source, "-c", "copy", path := tmp_path / name)
    for is_cut in (False, True):
        with Video(path) as video:
            assert list(sampling.sample(video, 160, "auto"))
            assert bool(video.damage()) == is_cut
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


@pytest.mark.parametrize("cheap", [0, 1e12], ids=["by packets", "in the ordinary way"])
def test_every_slide_of_a_slide_show_is_sampled(tmp_path, monkeypatch, cheap):
    monkeypatch.setattr(sampling, "_CHEAP_FILE", cheap)
    path = write_video(tmp_path / "a.mp4", [still(seed) for seed in range(3)], rate=0.25)
    assert times(path, "auto").tolist() == [0, 4, 8]


def test_a_group_too_long_to_hold_is_decoded_in_the_ordinary_way(tmp_path, monkeypatch):
    monkeypatch.setattr(demuxing, "_LONGEST_GOP", 3)
    path = encode(tmp_path / "a.mp4", film((0, 1), (1, 1), (2, 8)))
    found = times(path, "auto")
    assert 0 < np.diff(found).min() <= np.diff(found).max() <= 1.01
    assert found[-1] > 9


def test_memory_is_flat_in_the_length(source, tmp_path):
    def peak(repeats):
        ffmpeg("-stream_loop", repeats, "-i", source, "-c", "copy", path := tmp_path / "long.mp4")
        tracemalloc.start()
        with Video(path, 2) as video:
            count = sum(1 for _ in sampling.sample(video, 160, "auto"))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count > 5 * repeats
        return most

    assert peak(80) < 1.5 * peak(8)


@pytest.mark.parametrize(("references", "are_dropped"), [(1, True), (4, False)])
def test_b_frames_are_left_out_only_if_nothing_borrows_from_them(
    tmp_path, rng, references, are_dropped
):
    frames = [np.clip(f + rng.normal(0, 4, f.shape), 0, 255).astype(np.uint8) for f in film((0, 6))]
    options = "-refs", references, "-x264-params", "b-adapt=0", *fixed_keyframes(10)
    with Video(encode(tmp_path / "a.mp4", frames, *options)) as video:
        packets = next(video.demuxer.gops()).packets
        assert sampling._GopSampler(video, 160)._can_drop_b_frames(packets) == are_dropped


def test_a_broadcast_recorded_from_the_middle_of_a_gop_is_not_damaged(source, tmp_path):
    ffmpeg("-i", source, "-c", "copy", path := tmp_path / "a.ts")
    content = path.read_bytes()
    path.write_bytes(content[: 3 * 188] + content[len(content) // 188 // 8 * 188 :])
    for mode in ("quick", "auto"):
        with Video(path) as video:
            assert len(list(sampling.sample(video, 160, mode))) >= 3
            assert video.damage() is None
