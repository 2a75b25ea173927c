import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from subspace_gui.__main__ import program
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
