"""Whatever happens to a file, what the user decided about its picture stays with that picture."""

import os
import shutil
import time

import numpy as np
import pytest
from PIL import Image

from subspace_gui import Library, SubspaceError
from subspace_gui.media import identity
from tests import edited_photos as edits
from tests.drawn_faces import Drawn, draw_photo
from tests.made_media import shots, still, write_picture, write_video

LEFT, RIGHT = (0.15, 0.1, 0.3, 0.3), (0.55, 0.5, 0.3, 0.35)
SAME_PICTURE = [
    edits.rated,
    lambda path: edits.rated(path, path.with_name("renamed.jpg")),
    lambda path: edits.dated(path, "2009:06:01 15:30:07"),
    edits.turned_by_tag,
    edits.turned,
    edits.mirrored,
    edits.converted,
    edits.enlarged,
]
EDITS = [*SAME_PICTURE, edits.cropped, edits.brightened]


def write_album(folder, first=0, count=3):
    """Photo n shows persons 2n and 2n + 1."""
    for n in range(first, first + count):
        faces = [(2 * n, LEFT), (2 * n + 1, RIGHT)]
        write_picture(folder / f"{n - first}.jpg", draw_photo(n, faces, 240, 200))
    return folder


@pytest.fixture
def album(library, drawn, tmp_path):
    """Ann is on the left in 0.jpg."""
    folder = write_album(tmp_path / "album")
    edits.dated(folder / "0.jpg")
    library.index(folder, find="both", face_features=drawn, train=False)
    library.name(faces_in(library, folder / "0.jpg")[:1], "Ann")
    return folder


def faces_in(library, path):
    """From left to right."""
    faces = [face for group in library.people() for face in group.faces if face.path == path]
    return sorted((face for face in faces if not face.offline), key=lambda face: face.box[0])


def named(library, name="Ann"):
    faces = (face for group in library.people() if group.name == name for face in group.faces)
    return sorted((face.path, bool(face.offline)) for face in faces)


def rescan(library):
    """The numbers of files read, in the library, and offline."""
    return library.index(train=False).files_read, library.status().files, library.status().offline


def ask_for(library, person, tmp_path):
    portrait = write_picture(tmp_path / "who.png", draw_photo(77, [(person, LEFT)]))
    return library.query(portrait, index="faces").hits[0]


def test_memory_cards_take_turns_at_one_place(library, album, tmp_path):
    album.rename(first := tmp_path / "first")
    write_album(album, first=3)
    assert rescan(library) == (3, 6, 3)
    hit = ask_for(library, 0, tmp_path)
    assert (hit.label, hit.path, hit.as_record()["offline"]) == ("Ann", album / "0.jpg", True)
    library.name(faces_in(library, album / "0.jpg")[:1], "Bo")

    album.rename(tmp_path / "second")
    first.rename(album)
    assert rescan(library) == (0, 6, 3)
    assert named(library) == [(album / "0.jpg", False)]
    assert named(library, "Bo") == [(album / "0.jpg", True)]
    library.remove(album / "0.jpg")
    assert library.status().labels == ["Bo"]


def test_the_next_card_may_show_the_same_people_in_the_same_places(library, album, tmp_path):
    album.rename(tmp_path / "first")
    write_picture(album / "0.jpg", draw_photo(40, [(0, LEFT), (1, RIGHT)], 240, 200))
    assert rescan(library) == (1, 4, 3)
    assert named(library) == [(album / "0.jpg", True)]


def test_two_cards_make_two_sets(library, tmp_path, reading_in_this_process):
    library.index(card := write_album(tmp_path / "card"), sets=True, train=False)
    card.rename(tmp_path / "first")
    library.index(write_album(card, first=3, count=2), train=False)
    hits = library.query(card).hits
    assert [(hit.item.frame_count, hit.offline) for hit in hits] == [(2, False), (3, True)]


@pytest.mark.parametrize("copied", ["0.jpg", "*"])
def test_a_copy_shares_names_and_takes_nothing(library, album, tmp_path, copied):
    away, backup = album.rename(tmp_path / "away"), tmp_path / "backup"
    backup.mkdir()
    count = len([shutil.copy2(path, backup) for path in away.glob(copied)])
    report = library.index(backup, find="both", train=False)
    assert report.files_read == 0
    library.name(faces_in(library, backup / "0.jpg")[1:], "Bo")
    assert rescan(library) == (0, 3 + count, 3)
    assert named(library) == [(album / "0.jpg", True), (backup / "0.jpg", False)]
    library.remove(backup)
    away.rename(album)
    assert rescan(library) == (0, 3, 0)
    assert named(library) == named(library, "Bo") == [(album / "0.jpg", False)]


def test_a_folder_that_moved_inside_a_root_is_not_read_again(library, album):
    (album / "2009").mkdir()
    for path in list(album.glob("*.jpg")):
        path.rename(album / "2009" / path.name)
    assert rescan(library) == (0, 3, 0)
    assert named(library) == [(album / "2009/0.jpg", False)]


@pytest.mark.parametrize("edit", EDITS)
def test_names_and_marks_follow_an_edited_photo(library, album, tmp_path, edit):
    results = library.query(album / "1.jpg", index="scenes")
    library.mark(results, next(hit for hit in results.hits if hit.path.stem == "0"), False)
    path = edit(album / "0.jpg")
    query = edits.rated(album / "1.jpg", album / "query.jpg")
    assert rescan(library) == (2, 3, 0)
    assert named(library) == [(path, False)]
    assert [ask_for(library, person, tmp_path).label for person in (0, 1)] == ["Ann", None]
    results = library.query(query, index="scenes")
    marks = zip(results.hits, library.marks(results), strict=True)
    assert {hit.path: mark for hit, mark in marks if mark is not None} == {path: False}


def test_a_name_stays_on_a_face_that_is_not_detected_sideways(library, album, monkeypatch):
    monkeypatch.setattr(Drawn, "spots", lambda *_: [])
    path = edits.turned(album / "0.jpg")
    assert rescan(library) == (1, 3, 0)
    assert named(library) == [(path, False)]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("is_seen_empty", [False, True])
def test_a_forgotten_person_stays_out_of_an_edited_photo(
    library, album, tmp_path, edit, is_seen_empty
):
    library.forget("Ann")
    if is_seen_empty:
        content = (album / "0.jpg").read_bytes()
        (album / "0.jpg").write_bytes(b"")
        rescan(library)
        (album / "0.jpg").write_bytes(content)
    path = edit(album / "0.jpg")
    assert rescan(library) == (1, 3, 0)
    assert len(faces_in(library, path)) == 1
    assert ask_for(library, 0, tmp_path).similarity < 0.2


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The time zone cannot be set here")
def test_forgetting_outlasts_a_time_zone_and_removal(library, album, monkeypatch):
    library.forget("Ann")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        edits.cropped(album / "0.jpg")
        rescan(library)
    time.tzset()
    library.remove(album)
    library.index(album, find="faces", train=False)
    assert len(faces_in(library, album / "0.jpg")) == 1


def test_an_overwritten_photo_keeps_its_names_to_itself(library, album, tmp_path):
    original = shutil.copy(album / "0.jpg", tmp_path)
    shutil.copy(write_album(tmp_path / "other", first=5) / "0.jpg", album)
    assert rescan(library) == (1, 4, 1)
    assert named(library) == [(album / "0.jpg", True)]
    shutil.copy(original, album)
    assert rescan(library) == (0, 3, 0)
    assert named(library) == [(album / "0.jpg", False)]


def test_a_name_that_was_cropped_away_comes_back_or_can_be_forgotten(library, album, tmp_path):
    original = shutil.copy(path := album / "0.jpg", tmp_path)
    with Image.open(original) as image:
        image.crop((120, 0, 240, 200)).save(path, exif=image.getexif())
    assert (rescan(library), library.status().labels) == ((1, 3, 0), [])
    with Library(shutil.copytree(library.folder, tmp_path / "twin")) as twin:
        twin.forget("ann")
        shutil.copy(original, path)
        rescan(twin)
        assert len(faces_in(twin, path)) == 1
    rescan(library)
    assert named(library) == [(path, False)]


def scan_of(person):
    """Uncompressed, and blank at its start, middle and end."""
    page = np.full((1200, 900, 3), 250, np.uint8)
    page[100:400, 100:400] = draw_photo(0, [(person, RIGHT)], 300, 300)
    return Image.fromarray(page[..., ::-1])


def test_scans_of_one_size_are_told_apart_even_with_one_date(library, drawn, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    for person, path in enumerate((first := scans / "a.tif", second := tmp_path / "b.tif")):
        scan_of(person).save(path)
    assert identity.short_fingerprint(first) == identity.short_fingerprint(second)
    library.index(scans, find="faces", face_features=drawn, train=False)
    library.name(faces_in(library, first), "Ann")
    edits.overwritten_in_secret(first, second.read_bytes())
    assert rescan(library) == (1, 2, 1)
    assert [ask_for(library, person, tmp_path).label for person in (0, 1)] == ["Ann", None]


def test_verifying_notices_what_no_date_shows(library, tmp_path, monkeypatch):
    path = write_picture(tmp_path / "media/a.bmp", still(0))
    library.index(path.parent, train=False)
    edits.overwritten_in_secret(path, write_picture(tmp_path / "b.bmp", still(1)).read_bytes())
    # As on Windows, where the system keeps no date that programs cannot set.
    library._db.execute("UPDATE files SET changed_ns = ?", (path.stat().st_ctime_ns,))
    assert library.index(train=False).files_read == 0
    assert library.index(train=False, verify=True).files_read == 1


def test_a_video_is_known_after_its_metadata_is_edited(library, drawn, drawn_family, tmp_path):
    (tapes := tmp_path / "tapes").mkdir()
    content = (drawn_family / "tape.mp4").read_bytes()
    (tape := tapes / "tape.mp4").write_bytes(content)
    library.index(tapes, find="faces", face_features=drawn, train=False)
    left, right = faces_in(library, tape)
    library.name([left], "Ann")
    library.name([right], "Di")
    library.forget("Di")
    tape.unlink()
    (renamed := tapes / "renamed.mp4").write_bytes(content + b"\0\0\0\x0cfreestar")
    assert rescan(library) == (1, 1, 0)
    assert (named(library), len(faces_in(library, renamed))) == ([(renamed, False)], 1)


def test_a_recording_that_grows_stays_one_file(library, tmp_path, reading_in_this_process):
    library.index(write_video(tmp_path / "live/a.mp4", shots(0, 1)).parent, train=False)
    write_video(tmp_path / "live/a.mp4", shots(0, 1, 2))
    assert rescan(library) == (1, 1, 0)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_file_with_two_paths_is_one_file(library, album, tmp_path, link):
    link(album / "0.jpg", album / "!link.jpg")
    (tmp_path / "links").mkdir()
    os.symlink(album, tmp_path / "links/album")
    library.index(tmp_path / "links", find="both", train=False)
    assert rescan(library) == (0, 3, 0)
    assert named(library) == [(album / "0.jpg", False)]


def test_names_that_differ_in_case_are_one(library, album):
    library.name(faces_in(library, album / "1.jpg")[:1], "ANN")
    assert (library.status().labels, len(named(library))) == (["Ann"], 2)
    library.rename("ann", "AnN")
    assert library.status().labels == ["AnN"]
    library.undo()
    write_album(album / "ann", first=4, count=1)
    library.index(album / "ann", labels="folders", train=False)
    assert library.status().labels == ["Ann"]
    with pytest.raises(SubspaceError, match="Nobody"):
        library.forget("Anna")


def test_classes_that_differ_in_case_stay_two(library, tmp_path):
    np.savez(tmp_path / "letters.npz", x=np.eye(4), y=["a", "A", "a", "A"])
    library.index(tmp_path / "letters.npz", train=False)
    assert sorted(library.status().labels) == ["A", "a"]
