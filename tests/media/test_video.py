"""The reader on real encoders' output. Each frame shows its own number."""

import shutil
import socket
import subprocess
import sys

import av
import numpy as np
import pytest

from benchmarks.footage import RATE, encode, ffmpeg, fixed_keyframes
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.times import from_timestamp, timecode_after
from subspace_gui.media import demuxing
from subspace_gui.media.frames import sample_evenly
from subspace_gui.media.pictures import oriented
from subspace_gui.media.sampling import sample
from subspace_gui.media.video import Video
from tests.made_media import (
    difference,
    number_of,
    numbered,
    still,
    write_picture,
    write_video,
    xmp_packet,
)

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")
SILENCE = "-f", "lavfi", "-i", "anullsrc=d=9"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("numbered") / "a.mp4"
    return encode(path, map(numbered, range(6 * RATE)), *fixed_keyframes(1))


def first_frame(path):
    with Video(path) as video:
        video.seek(0)
        return video.frame(1000).picture


def assert_shows(path, time_of, numbers=(100, 31, 179, 0, 59, 60, 61, 29), first=0):
    """Whether it seeks, decodes on or samples, frame n is at `time_of(n)`."""
    with Video(path) as video:
        for n in numbers:
            assert video.seek(time_of(n) + 0.01)
            assert number_of(video.frame(160).picture) == n
            assert video.time == pytest.approx(time_of(n), abs=0.002)
            assert video.frame_number(video.time) == n - first
        for frame in (*sample_evenly(video, 160, 0), *sample(video, 160, "quick")):
            assert frame.time == pytest.approx(time_of(number_of(frame.picture)), abs=0.002)
        assert not video.seek(video.duration() + 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c copy"),
        ("fragments.mp4", "-c:v libx264 -g 30 -bf 0 -movflags frag_keyframe+empty_moov"),
        ("a.mkv", "-c copy"),
        ("no-index.webm", "-g 30 -deadline realtime -live 1"),
        ("a.flv", "-c copy"),
        ("late-clock.ts", "-c copy -output_ts_offset 36000"),
        ("clock-wraps.ts", "-c copy -output_ts_offset 95440"),
        ("open-gop.mpg", "-c:v mpeg2video -q:v 3 -bf 2 -g 15"),
        ("a.mxf", "-c:v mpeg2video -q:v 3 -bf 2 -g 15"),
        ("a.avi", "-c:v mjpeg"),
        ("a.wmv", "-q:v 3"),
        ("open-gop.mov", "-c:v libx265 -x265-params keyint=30:log-level=0"),
        ("intra-refresh.mp4", "-x264-params keyint=30:intra-refresh=1:bframes=0:scenecut=0"),
    ],
)
def test_frames_have_their_times_and_numbers(source, tmp_path, name, options):
    ffmpeg("-i", source, *options.split(), tmp_path / name)
    assert_shows(tmp_path / name, lambda n: n / RATE)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_times_count_from_the_sound_if_that_starts_first(source, tmp_path, name):
    sound = "-c:a", "flac", "-strict", "-2"
    ffmpeg("-itsoffset", 3, "-i", source, *SILENCE, "-c:v", "copy", *sound, tmp_path / name)
    assert_shows(tmp_path / name, lambda n: 3 + n / RATE)
    with Video(tmp_path / name) as video:
        assert video.seek(1) and number_of(video.frame(160).picture) == 0
        assert list(sample(video, 160, "auto")) and video.damage() is None


def test_a_file_trimmed_without_re_encoding_starts_at_its_cut(source, tmp_path):
    ffmpeg("-ss", 1.5, "-i", source, "-c", "copy", tmp_path / "a.mp4")
    assert_shows(tmp_path / "a.mp4", lambda n: (n - 45) / RATE, (100, 45, 59, 179), first=45)


def test_a_frame_is_shown_until_the_next_however_long_that_takes(source, tmp_path):
    pause = "-vf", "setpts='PTS+gt(N,40)*20/TB'", "-fps_mode", "passthrough"
    ffmpeg("-i", source, *pause, tmp_path / "a.mkv")
    assert_shows(tmp_path / "a.mkv", lambda n: n / RATE + 20 * (n > 40))
    with Video(tmp_path / "a.mkv") as video:
        assert video.seek(15) and number_of(video.frame(160).picture) == 40


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("offset", [0, 3600], ids=["restarts", "leaps"])
@pytest.mark.parametrize(("name", "codec"), [("a.ts", "libx264"), ("a.vob", "mpeg2video")])
def test_a_clock_that_is_reset_is_made_continuous(
    source, tmp_path, monkeypatch, name, codec, offset, is_large
):
    monkeypatch.setattr(demuxing, "_LARGEST_READ_THROUGH", 0 if is_large else 10**9)
    path, content = tmp_path / name, b""
    for start in (0, 3):
        options = "-t", 3, "-c:v", codec, "-q:v", 3, "-g", 15, "-output_ts_offset", offset * start
        ffmpeg("-ss", start, "-i", source, *options, path)
        content += path.read_bytes()
    path.write_bytes(content)
    assert_shows(path, lambda n: n / RATE)
    with Video(path) as video:
        assert video.duration() == pytest.approx(6, abs=0.01)


def test_a_large_broadcast_with_a_steady_clock_is_not_read_through(source, tmp_path, monkeypatch):
    monkeypatch.setattr(demuxing, "_LARGEST_READ_THROUGH", 0)
    ffmpeg("-i", source, "-c", "copy", path := tmp_path / "a.ts")
    with Video(path) as video:
        assert video.demuxer.has_steady_clock
    assert_shows(path, lambda n: n / RATE)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_rotation_and_mirroring_are_applied(tmp_path, degrees, is_mirrored):
    with av.open(path := tmp_path / "a.mov", "w") as container:
        stream = container.add_stream("png", RATE, width=160, height=90, pix_fmt="rgb24")
        stream.set_display_rotation(degrees, hflip=is_mirrored)
        frame = av.VideoFrame.from_ndarray(still(0), "bgr24")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    turned = np.rot90(still(0), degrees // 90)
    assert np.array_equal(first_frame(path), turned[:, ::-1] if is_mirrored else turned)
    with Video(path) as video:
        assert video.facts.size == turned.shape[1::-1]


def test_a_sidecar_turns_a_video(tmp_path):
    path = encode(tmp_path / "a.mp4", [still(0)])
    stored = first_frame(path)
    (tmp_path / "a.mp4.xmp").write_bytes(xmp_packet(Orientation=6))
    assert np.array_equal(first_frame(path), oriented(stored, 6))


def test_a_live_photos_sidecar_does_not_turn_its_clip(tmp_path):
    stored = first_frame(path := encode(tmp_path / "a.mp4", [still(0)]))
    (tmp_path / "a.xmp").write_bytes(xmp_packet(Orientation=6))
    assert np.array_equal(first_frame(path), oriented(stored, 6))
    (tmp_path / "a.HEIC").touch()
    assert np.array_equal(first_frame(path), stored)


def test_interlaced_fields_are_blended(tmp_path):
    combed = np.zeros((96, 160, 3), np.uint8)
    combed[::2] = 200
    picture = first_frame(encode(tmp_path / "a.mp4", [combed], "-flags", "+ildct+ilme"))
    assert picture.shape == combed.shape
    assert difference(picture, 100) < 5


@pytest.mark.parametrize(
    "options",
    [
        "-vf scale=out_color_matrix=bt709 -colorspace bt709",
        "-vf scale=out_range=pc -color_range pc",
        "-vf scale=out_color_matrix=bt601",
        "-bsf:v h264_metadata=colour_primaries=0:transfer_characteristics=0:matrix_coefficients=3",
        "-bsf:v h264_metadata=colour_primaries=3:transfer_characteristics=3:matrix_coefficients=9"
        " -vf scale=out_color_matrix=bt2020",
    ],
    ids=["BT.709", "full range", "untagged", "reserved", "BT.2020 matrix"],
)
def test_colour_tags_are_obeyed_and_reserved_ones_ignored(tmp_path, options):
    colour = np.full((90, 160, 3), (40, 200, 90), np.uint8)
    assert (
        difference(first_frame(encode(tmp_path / "a.mp4", [colour], *options.split())), colour) < 2
    )


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_looks_like_the_sdr_that_it_was_made_from(tmp_path, transfer):
    sdr = write_picture(tmp_path / "a.png", picture := still(3) // 4 * 3)
    to_hdr = f"zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    tags = "-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc"
    ffmpeg("-i", sdr, "-vf", f"{to_hdr},format=yuv444p10", "-qp", 0, *tags, tmp_path / "a.mp4")
    assert difference(first_frame(tmp_path / "a.mp4"), picture) < 4


@pytest.mark.parametrize(
    ("name", "rate", "timecode"),
    [
        ("a.mov", "25", "10:00:00:00"),
        ("a.mp4", "30000/1001", "00:59:59;28"),
        ("a.mxf", "25", "01:02:03:04"),
    ],
)
def test_facts(source, tmp_path, name, rate, timecode):
    options = "-t", 2, "-r", rate, "-c:v", "mpeg2video", "-ar", 48000, "-timecode", timecode
    date = "-metadata", "creation_time=2019-06-15T12:00:00"
    ffmpeg("-i", source, *SILENCE, *options, *date, tmp_path / name)
    with Video(tmp_path / name) as video:
        facts = video.facts
    assert (facts.size, facts.codec, facts.has_sound) == ((160, 90), "mpeg2video", True)
    assert (facts.timecode, round(facts.frame_rate)) == (timecode, 25 if rate == "25" else 30)
    assert facts.duration == pytest.approx(2, abs=0.1)
    assert from_timestamp(facts.taken_at).isoformat() == "2019-06-15T12:00:00"


def test_an_iphone_video_has_the_date_of_the_place_where_it_was_made(source, tmp_path):
    dates = (
        "creation_time=2019-06-16T05:00:00Z",
        "com.apple.quicktime.creationdate=2019-06-15T22:00:00-0700",
    )
    tags = "-metadata", dates[0], "-metadata", dates[1], "-movflags", "use_metadata_tags"
    ffmpeg("-i", source, "-c", "copy", *tags, tmp_path / "a.mov")
    with Video(tmp_path / "a.mov") as video, Video(source) as undated:
        assert from_timestamp(video.facts.taken_at).isoformat() == "2019-06-15T22:00:00"
        assert (undated.facts.taken_at, undated.facts.timecode) == (None, None)


@pytest.mark.parametrize(
    ("start", "n_frames", "rate", "expected"),
    [
        ("10:00:00:00", 1055, 25, "10:00:42:05"),
        ("23:59:59:23", 1, 24000 / 1001, "00:00:00:00"),
        ("00:00:59;29", 1, 30000 / 1001, "00:01:00;02"),
        ("00:09:59;29", 1, 30000 / 1001, "00:10:00;00"),
        ("00:00:00;00", 107_892, 30000 / 1001, "01:00:00;00"),
        ("01:01:00;02", 0, 30000 / 1001, "01:01:00;02"),
        ("00:00:59;59", 1, 60000 / 1001, "00:01:00;04"),
    ],
)
def test_timecode(start, n_frames, rate, expected):
    assert timecode_after(start, n_frames, rate) == expected


def test_a_playlist_that_poses_as_a_video_reaches_nothing(source, tmp_path, monkeypatch):
    shutil.copy(source, tmp_path / "other.mp4")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{}\n#EXT-X-ENDLIST\n"
        for text in (
            hls.format(address),
            hls.format("other.mp4"),
            "ffconcat version 1.0\nfile other.mp4\n",
        ):
            for name in ("a.mp4", "a.m3u8"):
                (tmp_path / name).write_text(text)
                with pytest.raises(UnreadableMedia, match="playlist"):
                    Video(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_references_that_pyav_loses_do_not_end_a_process_that_has_qt():
    """A built program's workers load Qt too. Pickling a class calls its hook on `import`."""
    program = """
import ctypes, os, pickle, PySide6.QtCore, subspace_gui.media.video
for _ in range(100_000):
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(None))
    pickle.dumps(os.stat_result)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "kept"), [("uneven.mp4", "mod(n,7)*mod(n,3)+gt(n,50)"), ("a.mkv", "1")]
)
def test_a_large_file_is_not_read_through_to_number_a_frame(tmp_path, monkeypatch, name, kept):
    source = write_video(tmp_path / "source.mp4", map(numbered, range(60)))
    ffmpeg("-i", source, "-vf", f"select='{kept}'", "-vsync", "vfr", tmp_path / name)
    monkeypatch.setattr("subspace_gui.media.video._LARGEST_COUNTED", 0)
    monkeypatch.setattr(Video, "_frame_times", None)
    with Video(tmp_path / name) as video:
        video.seek(0)
        numbers = [video.frame_number(video.time)]
        while video.advance():
            numbers.append(video.frame_number(video.time))
    assert numbers == list(range(len(numbers))) and len(numbers) > 30
