import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from subspace_gui.__main__ import program
from subspace_gui.api import freeable_bytes
from subspace_gui.duplicates import examining
from subspace_gui.media import identity
from subspace_gui.media.pictures import shrink
from tests import made_media
from tests.made_media import shots, still, write_picture, write_video


def take(path):
    """A fixed camera, and a ball that follows `path`."""
    return [cv2.circle(still(50), (round(x), 45), 12, (255, 255, 255), -1) for x in path]


def described(groups):
    return [[(copy.path.name, copy.start, copy.end) for copy in group] for group in groups]


def test_copies_and_shared_parts_are_grouped_with_their_ranges(library, tmp_path):
    media = tmp_path / "media"
    whole = shots(0, 1, 2, 3)
    write_video(media / "a.mp4", whole)
    write_video(media / "b.mp4", [cv2.resize(frame[:, ::-1], (128, 72)) for frame in whole])
    write_video(media / "c.mp4", shots(10, 11, 12))
    write_video(media / "d.mp4", shots(13)[:17] + shots(11, 12) + shots(14))
    write_picture(media / "e.png", still(20))
    write_picture(media / "f.jpg", cv2.resize(still(20), (120, 68)))
    write_picture(media / "g.png", still(21))
    before = {path: path.read_bytes() for path in media.iterdir()}
    library.index(media, train=False)

    def near(seconds):
        return pytest.approx(seconds, abs=0.11)

    groups = library.duplicates()
    assert described(groups) == [
        [("a.mp4", near(0), near(12)), ("b.mp4", near(0), near(12))],
        [("d.mp4", near(1.7), near(7.7)), ("c.mp4", near(3), near(9))],
        [("e.png", None, None), ("f.jpg", None, None)],
    ]
    assert [group[0].is_whole for group in groups] == [True, False, True]
    lines = CliRunner().invoke(program, ["duplicates", str(tmp_path / "library"), "--json"]).stdout
    assert json.loads(lines.splitlines()[2])["copies"][0] == {
        "path": str(media / "e.png"), "start": None, "end": None, "whole": True, "offline": False,
        "keep": True, "kind": None, "redundant": False, "proved": True, "duration": None,
        "bytes": len(before[media / "e.png"]), "width": 160, "height": 90, "codec": "png",
        "has_sound": False,
    }  # fmt: skip
    assert {path: path.read_bytes() for path in media.iterdir()} == before


def test_two_takes_from_one_camera_are_no_copies(library, tmp_path):
    write_video(tmp_path / "media/right.mp4", take(np.linspace(10, 150, 50)))
    write_video(tmp_path / "media/left.mp4", take(np.linspace(150, 10, 50)))
    library.index(tmp_path / "media", train=False)
    assert library.duplicates() == []


def test_many_copies_make_one_group_and_an_empty_library_none(library, tmp_path):
    assert library.duplicates() == []
    for n in range(25):
        write_video(tmp_path / f"media/{n}.mp4", shots(0))
    library.index(tmp_path / "media", train=False)
    assert [len(group) for group in library.duplicates()] == [25]


def test_every_part_of_a_compilation_is_found_in_its_source(library, tmp_path):
    """There are more lookalikes than are tried at first, and each part has its own offset."""
    order = list(range(23, -1, -1))
    write_video(tmp_path / "media/source.mp4", shots(*range(24)))
    write_video(tmp_path / "media/reversed.mp4", shots(*order))
    library.index(tmp_path / "media", train=False)
    starts = sorted([round(copy.start / 3) for copy in group] for group in library.duplicates())
    assert starts == [[place, shot] for place, shot in enumerate(order)]


def test_sets_are_compared_by_their_files_and_arrays_are_left_out(library, tmp_path, rng):
    write_video(tmp_path / "media/a.mp4", shots(0, 1))
    write_video(tmp_path / "media/b.mp4", shots(0, 1))
    for folder in ("one", "two"):
        write_picture(tmp_path / f"media/{folder}/same.png", still(20))
    write_picture(tmp_path / "media/one/other.png", still(21))
    np.savez(tmp_path / "media/rows.npz", x=np.tile(rng.normal(size=3), (4, 1)))
    library.index(tmp_path / "media", sets=True, train=False)
    names = [[copy.path.name for copy in group] for group in library.duplicates()]
    assert names == [["a.mp4", "b.mp4"], ["same.png", "same.png"]]


def test_takes_that_share_only_their_one_keyframe_are_no_copies(library, tmp_path):
    for name, path in (
        ("a", range(10, 100, 10)),
        ("b", [10] + [60] * 10),
        ("c", range(10, 100, 10)),
    ):
        write_video(tmp_path / f"media/{name}.mp4", take(path))
    library.index(tmp_path / "media", sampling="quick", train=False)
    assert [[copy.path.stem for copy in group] for group in library.duplicates()] == [["a", "c"]]


def kinds(groups):
    return [{copy.path.stem: (copy.kind, copy.is_redundant) for copy in group} for group in groups]


def test_each_photo_says_how_it_relates_to_the_keeper(library, tmp_path):
    media, photo = tmp_path / "media", cv2.resize(made_media.take(0)[0], (640, 360))
    small = cv2.resize(photo, (480, 270), interpolation=cv2.INTER_AREA)
    versions = {
        "small": small,
        "barred": np.pad(small, ((40, 40), (0, 0), (0, 0))),
        "turned": np.rot90(small),
        "cropped": photo[40:300, 100:],
        "grey": cv2.cvtColor(small, cv2.COLOR_BGR2GRAY),
        "signed": cv2.putText(small.copy(), "(c)", (420, 255), 0, 0.8, (255, 255, 255), 2),
    }
    for name, picture in versions.items():
        write_picture(media / f"{name}.jpg", np.ascontiguousarray(picture))
    shutil.copy(write_picture(media / "a.png", photo), media / "twin.png")
    library.index(media, train=False)
    groups = library.duplicates()
    assert kinds(groups) == [
        {
            "a": (None, False), "twin": ("identical", True), "small": ("converted", True),
            "barred": ("converted", True), "turned": ("turned", False), "grey": ("edited", False),
            "cropped": ("cropped", False), "signed": ("edited", False),
        }
    ]  # fmt: skip
    freed = sum((media / name).stat().st_size for name in ("twin.png", "small.jpg", "barred.jpg"))
    assert freeable_bytes(*groups) == freed


def test_forms_bursts_and_other_light_are_no_copies(library, tmp_path):
    media, frames = tmp_path / "media", made_media.take(0)
    for n in range(3):
        write_picture(media / f"form{n}.png", made_media.document(n))
        write_picture(media / f"burst{n}.jpg", frames[n])
        write_picture(
            media / f"by hand{n}.jpg", made_media.take(0, 7)[0][n : 170 + n, 2 * n : 300 + 2 * n]
        )
        light = np.linspace(1, 1 - 0.35 * n, 320)[:, None]
        write_picture(media / f"lit{n}.png", np.uint8(made_media.take(0, 8)[0] * light))
    amended = cv2.putText(made_media.document(0), "7", (300, 400), 0, 0.65, (0, 0, 0), 1)
    write_picture(media / "amended.png", amended)
    for total in ("1263.50", "1268.50"):
        page = made_media.document(9, 1240, 1754)
        write_picture(
            media / f"{total}.png", cv2.putText(page, total, (1050, 900), 0, 0.8, (0, 0, 0), 1)
        )
    library.index(media, train=False)
    assert library.duplicates() == []


def test_a_trim_is_not_all_of_its_master_and_a_replaced_shot_is_noticed(library, tmp_path):
    takes = [made_media.take(0, n) for n in range(4)]
    master = takes[0] + takes[1] + takes[2]
    write_video(tmp_path / "media/master.mp4", master)
    write_video(tmp_path / "media/trim.mp4", master[:-7])
    library.index(tmp_path / "media", train=False)
    (group,) = library.duplicates()
    assert [c.end for c in group] == pytest.approx([11.3, 11.3])
    assert [(c.path.stem, c.is_whole, c.is_keeper, c.is_redundant) for c in group] == [
        ("master", False, True, False), ("trim", True, False, True),
    ]  # fmt: skip
    write_video(tmp_path / "media/trim.mp4", takes[0] + takes[3][:15] + takes[1][15:] + takes[2])
    library.index(train=False)
    spans = [[(c.start, c.end) for c in group] for group in library.duplicates()]
    assert np.allclose(spans, [[(5.5, 12)] * 2, [(0, 4)] * 2])


def test_verdicts_are_kept_until_the_copy_that_linked_the_others_goes(
    library, tmp_path, monkeypatch
):
    photo = made_media.take(0)[0]
    for width in (320, 280, 240, 200):
        write_picture(tmp_path / f"media/{width}.jpg", shrink(photo, width))
    library.index(tmp_path / "media", train=False)
    before = library.duplicates()
    with monkeypatch.context() as patch:
        patch.setattr(examining, "run_in_workers", None)
        assert library.duplicates() == before
    for left, width in ((3, 320), (2, 280)):
        library.remove(tmp_path / f"media/{width}.jpg")
        assert [len(group) for group in library.duplicates()] == [left]


@pytest.mark.parametrize("is_rescanned", [False, True])
def test_an_unplugged_copy_is_not_proved_until_it_is_back(library, tmp_path, is_rescanned):
    frames = made_media.take(0)
    write_video(tmp_path / "drive/a.mp4", frames)
    write_video(tmp_path / "disk/b.mp4", [shrink(frame, 240) for frame in frames])
    library.index(tmp_path / "drive", tmp_path / "disk", train=False)

    def listed():
        if is_rescanned:
            library.index(train=False)
        (group,) = library.duplicates()
        return [(c.path.stem, c.is_whole, c.is_offline, c.is_proved, c.is_redundant) for c in group]

    (tmp_path / "drive").rename(tmp_path / "away")
    assert listed() == [("b", True, False, True, False), ("a", True, True, False, False)]
    (tmp_path / "away").rename(tmp_path / "drive")
    assert listed() == [("a", True, False, True, False), ("b", True, False, True, True)]


def test_large_files_with_one_fingerprint_are_compared_byte_for_byte(
    library, tmp_path, monkeypatch
):
    monkeypatch.setattr(identity, "LARGEST_WHOLLY_READ", 0)
    shutil.copy(write_video(tmp_path / "media/a.mp4", shots(0)), tmp_path / "media/b.mp4")
    library.index(tmp_path / "media", train=False)
    assert kinds(library.duplicates()) == [{"a": (None, False), "b": ("identical", True)}]
    assert library._db.execute("SELECT count(*) FROM verdicts").fetchone() == (1,)


def test_the_list_is_exported_with_names_as_text(library, tmp_path):
    shutil.copy(write_picture(tmp_path / "media/a.png", still(1)), tmp_path / "media/b, é.png")
    library.index(tmp_path / "media", train=False)
    arguments = ["duplicates", str(library.folder), "--export", str(tmp_path / "list.csv")]
    assert "could be freed" in CliRunner().invoke(program, arguments).stdout
    with (tmp_path / "list.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = [(row["group"], row["path"], row["kind"]) for row in csv.DictReader(table)]
    media = tmp_path / "media"
    assert rows == [("1", str(media / "a.png"), ""), ("1", str(media / "b, é.png"), "identical")]


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_subtitled_video_is_an_edited_copy_and_frees_nothing(library, tmp_path, names):
    frames = made_media.take(0, length=60)
    titled = [
        cv2.putText(frame.copy(), "Never again" * (n % 30 < 20), (70, 165), 0, 0.8, (255,) * 3, 2)
        for n, frame in enumerate(frames)
    ]
    for name, own in zip(names, (frames, titled), strict=True):
        library.index(write_video(tmp_path / f"{name}.mp4", own), train=False)
    ((keeper, other),) = groups = library.duplicates()
    assert (keeper.is_whole, other.is_whole, other.kind) == (True, True, "edited")
    assert freeable_bytes(*groups) == 0
