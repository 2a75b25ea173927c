"""Files' facts, what a scan takes for media, and what becomes of files that were misread."""

import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image

from subspace_gui import Filter, Library, SubspaceError
from subspace_gui.indexing import read, scan
from subspace_gui.library import marks
from tests.drawn_faces import draw_photo
from tests.made_media import shots, still, write_picture, write_video, xmp_packet

LEFT, RIGHT = (0.1, 0.05, 0.25, 0.4), (0.65, 0.05, 0.25, 0.4)


@pytest.fixture
def decoded(reading_in_this_process):
    """The names of the files that are read from now on."""
    names, real = [], read.read_file
    with mock.patch.object(read, "read_file", lambda p, *a: names.append(p.name) or real(p, *a)):
        yield names


@pytest.fixture
def older(drawn, tmp_path):
    """A library that release 0.2.0 made of the drawn people below, with its media.

    late.mkv shows 0, 1 and 2 for 2 s each, after 2 s of only sound. leap.ts shows 3, 4 and 5, and
    its clock leaps an hour after the first. mirrored.mp4 shows 6 and 7, and turned.jpg, whose
    sidecar turns it over, 8 and 9. animated.webp shows 10 and then 11. People with even numbers
    were named, those with odd ones but 3 and 11 forgotten, and the shot of 2 was marked.
    """
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/format-2-misread.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "library/library.sqlite")) as db, db:
        db.execute("UPDATE roots SET path = ?", (os.fsencode(tmp_path / "media"),))
        for name, modified_ns in db.execute("SELECT path, modified_ns FROM files"):
            os.utime(tmp_path / "media" / os.fsdecode(name), ns=(modified_ns, modified_ns))
    with Library(tmp_path / "library", create=False) as library:
        yield library


def sightings(library, tmp_path):
    """By person: the name that their face has, and when it is first seen."""
    found = {}
    for person in range(12):
        query = write_picture(tmp_path / "q.png", draw_photo(person, [(person, LEFT)]))
        hit = library.query(query, index="faces", ranking="exact").hits[0]
        if hit.similarity > 0.6:
            found[person] = hit.label, hit.item.start and round(hit.item.start)
    return found


NAMED = {0: ("p0", 2), 2: ("p2", 6), 3: (None, 0), 4: ("p4", 2), 6: ("p6", 0), 8: ("p8", None)}


def test_misread_files_are_read_again_and_every_decision_stays_with_its_face(
    older, decoded, tmp_path
):
    assert older.index(train=False).problems == []
    assert sorted(decoded) == [
        *("animated.webp", "intra-refresh.mp4", "late.mkv", "leap.ts"),
        *("logo.png", "mirrored.mp4", "turned.jpg"),
    ]
    assert sightings(older, tmp_path) == NAMED | {10: ("p10", 0), 11: (None, 1)}
    shots_of_late = older.items(older.item_ids("scenes", Filter(name="late")))
    (marked,) = marks.marks_for(older._db, ["a query"], shots_of_late)
    assert round(older.items([marked])[0].start) == 6

    files = {file.path.name: file for file in older.files()}
    assert (files["plain.mov"].taken.year, files["plain.jpg"].taken.year) == (2019, 2015)
    facts = files["plain.mov"].facts
    assert (facts.codec, facts.timecode, facts.has_sound) == ("h264", "01:00:00:00", False)
    assert (facts.duration, facts.frame_rate) == (pytest.approx(2), 10)
    assert files["leap.ts"].facts.duration == pytest.approx(6, abs=0.1)
    assert (older.index(train=False).files_read, len(decoded)) == (0, 7)


def test_decisions_hold_if_the_upgrade_stops_before_anything_is_read_again(older, tmp_path):
    def cancel(*_):
        raise KeyboardInterrupt

    with (
        mock.patch("subspace_gui.indexing.update.plan_recipes", cancel),
        pytest.raises(KeyboardInterrupt),
    ):
        older.index()
    assert sightings(older, tmp_path) == NAMED | {10: ("p10", None)}
    (unnamed,) = (group for group in older.people() if not group.name)
    older.name(unnamed.faces, "p3")
    older.index(train=False)
    assert sightings(older, tmp_path) == NAMED | {3: ("p3", 0), 10: ("p10", 0), 11: (None, 1)}


def test_a_copy_of_an_offline_misread_file_corrects_their_decisions_once(older, tmp_path):
    (tmp_path / "media").rename(tmp_path / "unplugged")
    older.index(train=False)
    assert [(file.offline, file.facts.codec) for file in older.files(Filter(name="late"))] == [
        (True, None)
    ]
    (tmp_path / "copies").mkdir()
    for name in ("late.mkv", "twin.mkv"):
        shutil.copy2(tmp_path / "unplugged/late.mkv", tmp_path / "copies" / name)
    older.index(tmp_path / "copies", find="both", train=False)
    (tmp_path / "unplugged").rename(tmp_path / "media")
    older.index(train=False)
    assert [file.people for file in older.files(people=["p0"])] == [("p0", "p2")] * 3
    assert sightings(older, tmp_path) == NAMED | {10: ("p10", 0), 11: (None, 1)}


@pytest.mark.parametrize("name", ["a.png", "a.mp4"])
def test_a_sidecar_that_turns_a_file_moves_its_names_and_one_that_dates_it_costs_no_reading(
    library, drawn, decoded, tmp_path, name
):
    picture, path = draw_photo(0, [(0, LEFT), (2, RIGHT)]), tmp_path / "media" / name
    write_video(path, [picture] * 10) if name == "a.mp4" else write_picture(path, picture)
    library.index(path.parent, find="both", face_features=drawn, train=False)
    library.name([f for group in library.people() for f in group.faces if f.box[0] < 0.5], "Ann")
    for orientation in (2, 6):
        Path(f"{path}.xmp").write_bytes(xmp_packet(Orientation=orientation))
        assert library.index(train=False).files_read == 1
        assert {n: name for n, (name, _) in sightings(library, tmp_path).items()} == {
            0: "Ann",
            2: None,
        }
    # The same bytes without a sidecar are the same picture, the other way up.
    shutil.copy(path, path.with_stem("copy"))
    library.index(train=False)
    (ann,) = (group for group in library.people() if group.name)
    corners = {face.path.stem: face.box[:2].round(1).tolist() for face in ann.faces}
    assert corners == {
        "a": pytest.approx([0.55, 0.1], abs=0.06),
        "copy": pytest.approx(LEFT[:2], abs=0.06),
    }

    decoded.clear()
    Path(f"{path}.xmp").write_bytes(xmp_packet(Orientation=6, DateTimeOriginal="1984-05-06"))
    library.index(train=False)
    assert library.files()[0].taken == datetime(1984, 5, 6)
    assert decoded == (["a.png"] if name == "a.png" else []), "only for the names in a photo's"


def test_media_is_known_by_its_content_and_what_cannot_be_read_is_listed(
    library, decoded, tmp_path, monkeypatch
):
    media = tmp_path / "media"
    for seed, name in enumerate(["no-ending", "photo.dat", "photo.mp4"]):
        write_picture(media / "a.jpg", still(seed)).rename(media / name)
    for seed, name in enumerate(["tape", "tape.jpg"], start=3):
        write_video(media / "a.mp4", shots(seed, seconds=1)).rename(media / name)
    for name in ("notes.txt", "README", "A001.braw", "A001.R3D"):
        (media / name).write_text("Going by its first bytes, this is no media. " * 100)
    for name in ("Mine.photoslibrary/originals/a.jpg", "Tool.app/icon.png"):
        write_picture(media / name, still(9))
    report = library.index(media, train=False)
    problems = {problem.path.name: problem.reason for problem in report.problems}
    assert problems.keys() == {"A001.braw", "A001.R3D", "Mine.photoslibrary"}
    assert "Blackmagic RAW is unsupported" in problems["A001.braw"]
    for seed, name in enumerate(["no-ending", "photo.dat", "photo.mp4", "tape", "tape.jpg"]):
        hit = library.query(media / name).hits[0]
        assert (hit.path.name, hit.time is not None) == (name, seed >= 3)

    opened, real = [], scan.content_type
    monkeypatch.setattr(scan, "content_type", lambda path: opened.append(path.name) or real(path))
    write_picture(media / "a.jpg", still(7)).rename(media / "README")
    assert (library.index(train=False).files_read, opened) == (1, ["README"])
    assert library.index(media / "Mine.photoslibrary", train=False).files_read == 1
    assert len(library.index(train=False).problems) == 2


def test_listing_by_people_dates_and_folder_and_copying(library, drawn, tmp_path):
    media, out = tmp_path / "media", tmp_path / "out"
    for name, people, day in (("a/1.jpg", [0], 1), ("b/1.jpg", [0, 2], 2), ("b/2.jpg", [2], 3)):
        picture = draw_photo(day, list(zip(people, (LEFT, RIGHT), strict=False)))
        (media / name).parent.mkdir(parents=True, exist_ok=True)
        xmp = xmp_packet(DateCreated=f"2012-06-0{day}T23:59:59")
        Image.fromarray(picture[..., ::-1]).save(media / name, xmp=xmp, quality=95)
    library.index(media, find="faces", face_features=drawn, train=False)
    for group in library.people():
        library.name(group.faces, "Ann" if any(f.path.match("a/*") for f in group.faces) else "Bo")

    def listed(*people, **only):
        return [
            file.path.relative_to(media).as_posix()
            for file in library.files(Filter(**only), people)
        ]

    assert (listed("ann"), listed("Ann", "Bo")) == (["a/1.jpg", "b/1.jpg"], ["b/1.jpg"])
    assert listed(since=date(2012, 6, 2), until=date(2012, 6, 2)) == ["b/1.jpg"]
    assert listed("Bo", folder=media / "a") == []
    with pytest.raises(SubspaceError, match="Nobody in the library is named Cy"):
        listed("Cy")

    (media / "b/2.jpg").unlink()
    library.index(train=False)
    for _ in range(2):
        report = library.copy_files(library.files(), out)
        assert report.copied == [out / "1.jpg", out / "1 (2).jpg"] == sorted(out.iterdir())[::-1]
        assert report.skipped == [f"{media / 'b/2.jpg'} is offline."]
    assert (out / "1 (2).jpg").read_bytes() == (media / "b/1.jpg").read_bytes()
