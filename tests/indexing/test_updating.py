import os
import shutil

import numpy as np
import pytest

from subspace_gui import SubspaceError
from tests.made_media import face_crop, still, write_face_sets, write_picture, write_video


def best(library, path):
    return library.query(path).hits[0]


def test_bad_files_are_listed_while_the_rest_go_on(library, photos):
    (photos / "empty.mp4").touch()
    (photos / "text.jpg").write_text("words")
    write_picture(photos / "black.png", np.zeros((40, 40), np.uint8))
    report = library.index(photos, train=False)
    reasons = {problem.path.name: problem.reason for problem in report.problems}
    assert report.files_read == library.status().items["scenes"] == 4
    assert "empty" in reasons["empty.mp4"]
    assert "not a picture" in reasons["text.jpg"]
    assert "blank" in reasons["black.png"]
    for name in reasons:
        (photos / name).unlink()
    assert library.index(train=False).problems == []


def test_only_changes_are_read_and_nothing_is_added_twice(library, photos):
    assert library.index(photos / "a", photos / "b/1.png", train=False).files_read == 3
    assert library.index(photos, train=False).files_read == 1
    assert library.index(photos / "a", train=False).files_read == 0
    write_picture(photos / "a/0.png", still(9))
    assert library.index(train=False).files_read == 1
    status = library.status()
    assert (status.files, status.items["scenes"], status.roots) == (4, 4, [photos])
    assert best(library, photos / "a/0.png").similarity > 0.999


def test_a_subfolder_can_have_options_of_its_own(library, photos):
    library.index(photos, train=False)
    library.index(photos / "a", sets=True, train=False)
    library.index(photos, train=False)
    assert (library.status().files, library.status().items["scenes"]) == (4, 3)
    assert best(library, photos / "a/2.png").path == photos / "a"


def test_missing_files_stay_searchable_and_moved_ones_are_not_read_again(library, photos, tmp_path):
    library.index(photos, labels="folders", train=False)
    moved = photos.rename(tmp_path / "elsewhere")
    library.index(train=False)
    assert library.status().offline == 4
    assert best(library, moved / "b/1.png").label == "b"
    assert library.index(moved, train=False).files_read == 0
    assert (library.status().files, library.status().offline) == (4, 0)
    hit = best(library, moved / "b/1.png")
    assert (hit.path, hit.label, library.status().roots) == (moved / "b/1.png", "b", [moved])
    renamed = (moved / "b/1.png").rename(moved / "a/renamed.png")
    assert library.index(train=False).files_read == 0
    assert (best(library, renamed).path, best(library, renamed).label) == (renamed, "a")


def test_a_subfolder_keeps_its_labels_and_its_own_options(library, tmp_path):
    for seed in range(4):
        write_picture(tmp_path / f"all/{'ab'[seed % 2]}/deeper/{seed}.png", still(seed))
    library.index(tmp_path / "all", sets=True, labels="folders", train=False)
    library.index(tmp_path / "all/a", sets=False, train=False)
    library.index(tmp_path / "all", train=False)
    assert (library.status().items["scenes"], library.status().labels) == (3, ["a", "b"])


def test_a_set_follows_its_folder(library, tmp_path):
    faces = write_face_sets(tmp_path / "faces", people=2, pictures=3)
    library.index(faces, find="faces", sets=True, labels="folders", train=False)
    write_picture(faces / "person0/new.png", face_crop(0, 9))
    write_picture(faces / "person0/0.png", face_crop(0, 8))
    library.index(train=False)
    hit = best(library, faces / "person0")
    assert (hit.path, hit.label, hit.item.frame_count) == (faces / "person0", "person0", 4)
    assert library.status().items == {"scenes": 0, "faces": 2}


def test_landscapes_do_not_become_faces(library, photos):
    library.index(photos, face_features="builtin", find="both", train=False)
    assert library.status().items == {"scenes": 4, "faces": 0}


def test_asking_for_faces_later_keeps_the_scenes(library, photos):
    library.index(photos / "a", train=False)
    library.index(photos, find="faces", train=False)
    library.index(find="faces", train=False)
    assert library.status().items["scenes"] == 2


def test_labels_from_a_table_follow_its_edits(library, photos, tmp_path):
    table = tmp_path / "labels.csv"
    table.write_text("label;path\ncat;a/0.png\npet;a/0.png\ndog;gone.png\n")
    report = library.index(photos, labels=table, train=False)
    assert best(library, photos / "a/0.png").labels == ("cat", "pet")
    assert [(p.path, "gone.png" in p.reason) for p in report.problems] == [(table, True)]
    table.write_text("a/0.png,tiger\n")
    assert library.index(train=False).problems == []
    assert library.status().labels == ["tiger"]


def test_a_new_describer_leaves_offline_files_searchable_with_the_old(library, photos, tmp_path):
    library.index(photos, train=False)
    away = shutil.move(photos / "a/0.png", tmp_path / "away.png")
    assert library.index(scene_features="gradients", train=False).files_read == 3
    assert best(library, away).path == photos / "a/0.png"
    assert best(library, photos / "b/1.png").path == photos / "b/1.png"


def test_names_in_a_foreign_encoding_work(library, tmp_path):
    path = tmp_path / "media" / os.fsdecode(b"caf\xe9") / os.fsdecode(b"\xff.mp4")
    path.parent.mkdir(parents=True)
    write_video(tmp_path / "one-frame.mp4", [still(0)]).rename(path)
    library.index(tmp_path / "media", labels="folders")
    assert (best(library, path).path, best(library, path).time) == (path, 0)


def test_removing_a_root_leaves_nothing_of_it(library, photos, tmp_path):
    library.index(photos, labels="folders")
    library.remove(photos)
    status = library.status()
    assert (status.files, status.items["scenes"], status.labels) == (0, 0, [])
    stored = b"".join(path.read_bytes() for path in (tmp_path / "library").iterdir())
    assert b"JFIF" not in stored
    assert len(list(photos.rglob("*.png"))) == 4


def test_an_emptied_root_is_offline_and_can_be_pointed_at_its_new_place(library, photos, tmp_path):
    library.index(photos, labels="folders", train=False)
    before = best(library, photos / "a/0.png")
    moved = photos.rename(tmp_path / "moved")
    photos.mkdir()
    library.index(train=False)
    assert library.status().offline_roots == [photos]
    assert best(library, moved / "a/0.png").item.offline
    with pytest.raises(SubspaceError, match="does not hold"):
        library.relocate(photos, tmp_path / "library")
    assert library.relocate(photos, moved).files_read == 0
    after = best(library, moved / "a/0.png")
    assert (after.item.id, after.label, after.path) == (before.item.id, "a", moved / "a/0.png")
    assert (library.status().roots, library.status().offline) == ([moved], 0)


def test_a_file_that_is_still_being_copied_is_read_when_it_is_finished(library, clips, tmp_path):
    whole, copy = (clips / "even/clip0.mp4").read_bytes(), tmp_path / "copy.mp4"
    copy.write_bytes(whole[:1000])

    scans = []

    def go_on_copying(step):
        # By the second root's scan, the first has been looked at.
        if len(scans) == 1:
            copy.write_bytes(whole[:2000])
        scans.append(step)

    write_picture(tmp_path / "later/a.png", still(9))
    (problem,) = library.index(
        copy, tmp_path / "later", train=False, on_progress=go_on_copying
    ).problems
    assert "still being written" in problem.reason
    copy.write_bytes(whole)
    assert library.index(train=False).problems == []
    assert library.status().items["scenes"] == 3


def test_an_unreadable_folder_is_listed_and_its_files_are_kept(library, photos, monkeypatch):
    library.index(photos, train=False)

    def scandir(path, real=os.scandir):
        # Permissions would not stop the superuser, as whom tests often run.
        if str(path).endswith("/a"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    (problem,) = library.index(train=False).problems
    assert (problem.path, problem.reason) == (photos / "a", "It cannot be read: permission denied.")
    assert library.status().items["scenes"] == 4


def test_media_is_only_ever_read(library, photos):
    def state():
        return [
            (path, path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in photos.rglob("*")
        ]

    before = state()
    library.index(photos, labels="folders")
    library.duplicates()
    library.remove(photos)
    assert state() == before


def test_a_folder_with_the_same_names_and_sizes_does_not_replace_an_unplugged_one(
    library, tmp_path
):
    for n in range(6):
        write_picture(tmp_path / f"{'AB'[n // 3]}/{n % 3}.bmp", still(n))
    library.index(tmp_path / "A", train=False)
    (tmp_path / "A").rename(tmp_path / "unplugged")
    with pytest.raises(SubspaceError, match="does not hold"):
        library.relocate(tmp_path / "A", tmp_path / "B")
    library.index(tmp_path / "B", train=False)
    assert library.status().items["scenes"] == 6
    assert "new place" in library.index(tmp_path / "unplugged", train=False).notes[0]
