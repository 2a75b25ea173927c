import csv
import json

import numpy as np
import pytest

from benchmarks import edits
from benchmarks.footage import ffmpeg
from subspace_gui import Library
from subspace_gui.indexes.scenes.builtin import SceneBuiltin
from subspace_gui.indexes.scenes.index import describe_clip
from subspace_gui.media.frames import Frame
from subspace_gui.media.video import Video
from subspace_gui.search.results import export_hits
from tests.made_media import RATE, shots, still, write_picture, write_video

SIZE = {"width": 320, "height": 180}


def black(seconds):
    return [np.zeros((180, 320, 3), np.uint8)] * (seconds * RATE)


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    for n in range(4):
        write_video(folder / f"episode{n}.mp4", shots(100, n, **SIZE))
    write_video(folder / "dark.mp4", black(4) + shots(10, **SIZE) + black(2))
    unchanging = [still(20, **SIZE)] * (60 * RATE)
    write_video(folder / "static.mp4", shots(21, **SIZE) + unchanging + shots(22, **SIZE))
    write_video(folder / "pan.mp4", shots(30, seconds=20, **SIZE))
    return folder


@pytest.fixture(scope="module")
def archive(media, tmp_path_factory):
    with Library(tmp_path_factory.mktemp("archive")) as library:
        library.index(media, train=False)
        library.train(bits=64)
        yield library


@pytest.mark.parametrize("edit", edits.EDITS, ids=lambda edit: edit.__name__)
def test_an_edited_still_is_a_good_match(archive, tmp_path, rng, edit):
    results = archive.query(write_picture(tmp_path / "q.png", edit(still(2, 1.5, **SIZE), rng)))
    assert (results.hits[0].path.name, results.good_match) == ("episode2.mp4", True)
    assert 3 <= results.hits[0].time <= 6


@pytest.mark.parametrize("edit", [edits.mirror, lambda picture, _: picture[15:-15, 29:-29]])
def test_an_edited_excerpt_is_found_at_its_time(archive, tmp_path, rng, edit):
    frames = [np.ascontiguousarray(edit(f, rng)) for f in shots(100, 1, **SIZE)[20:50]]
    hit = archive.query(write_video(tmp_path / "q.mp4", frames)).hits[0]
    assert (hit.path.name, hit.time) == ("episode1.mp4", pytest.approx(2, abs=0.5))


def test_an_excerpt_filmed_off_a_screen_is_found(archive, tmp_path, rng):
    frames = list(edits.filmed_off_a_screen(shots(3, **SIZE)[:12], still(77), 0.25, rng))
    assert (
        archive.query(write_video(tmp_path / "q.mp4", frames)).hits[0].path.name == "episode3.mp4"
    )


def test_mirroring_the_vector_is_mirroring_the_picture():
    describer, picture = SceneBuiltin(), still(0, width=128, height=128)
    mirrored = describer.mirrored(describer.describe(picture)[None])[0]
    assert mirrored == pytest.approx(describer.describe(picture[:, ::-1].copy()), abs=1e-3)


def test_a_stranger_is_no_good_match_but_still_gets_the_nearest(archive, tmp_path):
    results = archive.query(write_picture(tmp_path / "q.png", still(999, **SIZE)))
    assert (results.good_match, len(results.hits)) == (False, 10)


def test_a_shared_intro_does_not_outrank_the_source(archive, tmp_path):
    for n in range(4):
        query = write_video(tmp_path / "q.mp4", shots(100, n, **SIZE)[:38])
        assert archive.query(query).hits[0].path.name == f"episode{n}.mp4"


def test_black_frames_and_bars_match_nothing(archive, tmp_path):
    query = write_video(tmp_path / "q.mp4", black(4) + shots(999, seconds=1, **SIZE))
    assert archive.query(query).good_match is False
    hit = archive.query(write_video(tmp_path / "q.mp4", black(2) + shots(10, **SIZE))).hits[0]
    assert (hit.path.name, hit.time) == ("dark.mp4", pytest.approx(2, abs=0.5))


@pytest.mark.parametrize("name", ["q.png", "q.mp4"])
def test_an_unchanging_picture_is_one_hit_over_its_whole_range(archive, tmp_path, name):
    picture, path = still(20, **SIZE), tmp_path / name
    query = write_picture(path, picture) if name == "q.png" else write_video(path, [picture] * 30)
    first, second = archive.query(query).hits[:2]
    assert (first.path.name, first.start, first.end) == (
        "static.mp4", pytest.approx(3, abs=0.6), pytest.approx(63, abs=0.6),
    )  # fmt: skip
    assert first.start <= first.time <= first.end
    assert second.similarity < 0.8


def test_one_long_shot_is_one_hit(archive, tmp_path):
    hits = archive.query(write_picture(tmp_path / "q.png", still(30, 11, **SIZE)), top=50).hits
    assert [hit.path.name for hit in hits].count("pan.mp4") == 1
    assert hits[0].time == pytest.approx(11, abs=0.5)


def test_a_span_a_frame_and_a_box_narrow_the_query(archive, media, tmp_path):
    query = write_video(tmp_path / "q.mp4", shots(1, 2, **SIZE))
    assert archive.query(query, span=(3.2, 5.5)).hits[0].path.name == "episode2.mp4"
    assert archive.query(query, time=1).hits[0].path.name == "episode1.mp4"
    halves = write_picture(tmp_path / "q.png", np.hstack([still(0, **SIZE), still(3, **SIZE)]))
    assert archive.query(halves, box=(0.5, 0, 0.5, 1)).hits[0].path.name == "episode3.mp4"


def test_exports_have_timecodes_and_keep_names_as_text(library, tmp_path):
    write_video(tmp_path / "media/=1+1/clip.mp4", shots(0, 1))
    library.index(tmp_path / "media", labels="folders", train=False)
    hits = library.query(write_picture(tmp_path / "q.png", still(1, 1))).hits
    for name in ("hits.csv", "hits.json"):
        export_hits(tmp_path / name, [("@query", hits)])
    with (tmp_path / "hits.csv").open(encoding="utf-8-sig", newline="") as table:
        row = next(csv.DictReader(table))
    assert (row["query"], row["labels"]) == ("'@query", "'=1+1")
    assert row["time_timecode"] == f"00:00:{hits[0].time:06.3f}"
    record = json.loads((tmp_path / "hits.json").read_text())[0]
    assert (record["labels"], record["end"], record["end_timecode"]) == (
        ["=1+1"],
        4.1,
        "00:00:04.100",
    )


def test_a_query_without_a_duration_is_sampled_like_one_with_it(archive, tmp_path):
    def frame_count(path):
        return len(next(iter(archive.query(path).asked.descriptions.values())).times)

    source = write_video(tmp_path / "slow.mp4", [still(0)] * 1500, rate=1)
    ffmpeg("-i", source, "-c", "copy", tmp_path / "finished.mkv")
    ffmpeg("-i", source, "-c", "copy", "-live", 1, tmp_path / "live.mkv")
    with Video(tmp_path / "live.mkv") as video:
        assert video.facts.duration is None
    expected = frame_count(tmp_path / "finished.mkv")
    assert frame_count(tmp_path / "live.mkv") == pytest.approx(expected, abs=1)


def test_an_endless_query_keeps_a_bounded_number_of_frames_from_all_of_it():
    picture = still(0, width=32, height=18)
    times = describe_clip((Frame(n / 2, picture) for n in range(20_000)), SceneBuiltin()).times
    assert 300 <= len(times) <= 600
    assert np.diff([*times, 10_000]).max() < 3 * 10_000 / len(times)
