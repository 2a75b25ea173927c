import json
import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import reuse
from benchmarks.footage import ffmpeg
from subspace_gui import Filter, Library
from subspace_gui.__main__ import program
from subspace_gui.indexes.scenes.keypoints import find_keypoints
from tests.made_media import RATE, document, scene, take, write_picture, write_video

TAKES = {f"take{n}.mp4": take(n) for n in range(3)}
OTHER = take(0, set_seed=7)


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    for name, frames in TAKES.items():
        write_video(folder / name, frames)
    plain = write_video(tmp_path_factory.mktemp("plain") / "other.mp4", OTHER)
    ffmpeg("-i", plain, "-c", "copy", "-timecode", "10:00:00:00", folder / "other.mov")
    write_video(folder / "talk.mp4", [document(n // 30, 480, 270) for n in range(120)])
    for n in range(3):
        write_picture(folder / f"form{n}.png", document(10 + n))
    return folder


@pytest.fixture(scope="module")
def archive(media, tmp_path_factory):
    with Library(tmp_path_factory.mktemp("archive")) as library:
        library.index(media, train=False)
        yield library


def proved(results):
    return [hit for hit in results.hits if hit.same]


@pytest.mark.parametrize(
    "edit",
    [
        reuse.untouched,
        *reuse.REUSES,
        reuse.behind_an_inset,
        reuse.titled_and_tilted,
        reuse.stretched,
    ],
    ids=lambda edit: edit.__name__,
)
def test_a_reused_still_is_proved_on_its_very_frame(archive, tmp_path, rng, edit):
    picture = np.ascontiguousarray(edit(rng, scene(99))(TAKES["take1.mp4"][17]))
    (hit,) = proved(archive.query(write_picture(tmp_path / "q.jpg", picture)))
    assert (hit.rank, hit.path.name, hit.frame, hit.certainty) == (1, "take1.mp4", 17, "proved")
    assert (hit.start, hit.time, hit.end) == pytest.approx((1.7, 1.7, 1.8))


def test_both_sources_of_a_split_screen_are_found_each_in_its_region(archive, tmp_path):
    halves = np.hstack([TAKES["take0.mp4"][5][:, 80:240], OTHER[23][:, 60:300]])
    hits = proved(archive.query(write_picture(tmp_path / "q.png", halves)))
    assert {hit.path.name: (hit.frame, hit.region) for hit in hits} == {
        "take0.mp4": (5, pytest.approx((0, 0, 0.4, 1), abs=0.03)),
        "other.mov": (23, pytest.approx((0.4, 0, 0.6, 1), abs=0.03)),
    }


def test_the_command_gives_the_files_own_timecode_and_can_skip_the_proof(archive, tmp_path):
    query = write_picture(tmp_path / "q.png", OTHER[23])

    def answer(*options):
        arguments = ["query", str(archive.folder), str(query), "--json", *options]
        return json.loads(CliRunner().invoke(program, arguments).stdout)

    first, second = (record := answer())["results"][:2]
    assert (record["good_match"], first["same"], first["timecode"]) == (True, True, "10:00:02:03")
    assert first["region"] == pytest.approx([0, 0, 1, 1], abs=0.01)
    assert [second[name] for name in ("same", "frame", "region")] == [False, None, None]
    record = answer("--no-prove")
    assert (record["good_match"], {hit["same"] for hit in record["results"]}) == (None, {None})


@pytest.mark.parametrize("name", ["q.png", "q.mp4"])
def test_another_take_is_alike_but_not_the_same(archive, tmp_path, name):
    frames, path = take(5), tmp_path / name
    query = write_picture(path, frames[12]) if name == "q.png" else write_video(path, frames)
    results = archive.query(query)
    assert results.hits[0].path.name in TAKES
    assert (results.good_match, {hit.same for hit in results.hits}) == (False, {False})


def test_a_form_matches_only_itself(archive, tmp_path):
    assert archive.query(write_picture(tmp_path / "q.jpg", document(50))).good_match is False
    hits = proved(archive.query(write_picture(tmp_path / "q.jpg", document(11))))
    assert [(hit.path.name, hit.time, hit.frame) for hit in hits] == [("form1.png", None, None)]


def test_each_slide_of_a_talk_has_its_own_range(archive, tmp_path):
    (hit,) = proved(archive.query(write_picture(tmp_path / "q.png", document(2, 480, 270))))
    assert (hit.path.name, hit.start, hit.end) == ("talk.mp4", pytest.approx(6), pytest.approx(9))


@pytest.mark.parametrize(
    ("numbers", "speed"),
    [(range(8, 28), 1), (range(4, 38, 2), 2), (range(30, 8, -1), -1)],
    ids=["plain", "fast", "reversed"],
)
def test_an_excerpt_gets_its_time_map(archive, tmp_path, numbers, speed):
    frames = [TAKES["take2.mp4"][n][20:, 40:] for n in numbers]
    (hit,) = proved(archive.query(write_video(tmp_path / "q.mp4", frames)))
    assert (hit.path.name, hit.frame) == ("take2.mp4", pytest.approx(numbers[0], abs=speed != 1))
    assert hit.match.speed == pytest.approx(speed, abs=0.1)
    assert hit.match.query_span == pytest.approx((0, len(frames) / RATE))


def test_an_excerpts_range_is_the_part_that_matches(archive, tmp_path):
    frames = take(0, set_seed=8)[:13] + OTHER[10:31] + take(0, set_seed=9)[:6]
    (hit,) = proved(archive.query(write_video(tmp_path / "q.mp4", frames)))
    assert (hit.start, hit.end, *hit.match.query_span) == pytest.approx((1, 3.1, 1.3, 3.4))


def test_a_filter_holds_for_what_keypoints_find(archive, tmp_path):
    query = write_picture(tmp_path / "q.png", np.rot90(OTHER[3]).copy())
    results = archive.query(query, only=Filter(name="take"))
    assert {hit.path.name for hit in results.hits} == set(TAKES)


def test_an_offline_file_is_judged_by_its_stored_picture(library, media, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    for name in ("other.mov", "form0.png"):
        shutil.copy(media / name, drive)
    library.index(drive, train=False)
    drive.rename(tmp_path / "unplugged")

    def verdict(query):
        results = library.query(query)
        return results.good_match, results.hits[0].certainty, results.hits[0].frame

    assert verdict(write_picture(tmp_path / "q.png", document(10))) == (True, "likely", None)
    library.index(train=False)
    assert verdict(write_picture(tmp_path / "q.png", document(50))) == (False, None, None)
    assert verdict(write_video(tmp_path / "q.mp4", OTHER)) == (True, "likely", None)
    assert verdict(write_video(tmp_path / "q.mp4", take(5, set_seed=7))) == (None, "possible", None)


def test_mirroring_keypoints_is_mirroring_the_picture():
    picture = cv2.resize(OTHER[0], (289, 161))
    own, flipped = find_keypoints(picture, 50, 289), find_keypoints(picture[::-1].copy(), 400, 289)
    assert np.median((own.mirrored().vectors @ flipped.vectors.T).max(axis=1)) > 0.98
