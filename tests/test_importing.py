import os
import shutil
import sqlite3

import numpy as np
import psutil
import pytest

from subspace_gui import Library, SubspaceError
from subspace_gui.library.database import connect, upgrade
from subspace_gui.library.schema import MIGRATIONS
from subspace_gui.tasks.workers import Crash, run_in_workers
from tests.made_media import face_crop, still, write_face_sets, write_picture, write_video


@pytest.fixture
def photos(tmp_path):
    for seed in range(4):
        write_picture(tmp_path / f"media/{'ab'[seed % 2]}/{seed}.png", still(seed))
    return tmp_path / "media"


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


def test_a_cancelled_import_resumes_and_leaves_no_worker(library, clips):
    def cancel(step):
        if step.stage == "Reading":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.index(clips, on_progress=cancel)
    assert not [p for p in psutil.Process().children() if "LokyProcess" in " ".join(p.cmdline())]
    library.index(train=False)
    assert library.status().items["scenes"] == 12


def fragile(number):
    if number == 3:
        os.abort()
    return 1 / (number - 5)


def test_a_crash_or_an_exception_costs_one_job():
    results = dict(pair for step in run_in_workers(fragile, range(30)) for pair in step)
    assert [n for n, result in sorted(results.items()) if isinstance(result, Crash)] == [3, 5]
    assert (len(results), results[7]) == (30, 0.5)


def test_a_second_writer_gets_a_message_and_a_reader_goes_on(library, photos, tmp_path):
    library.index(photos, train=False)
    db = connect(tmp_path / "library")
    with db.sole_writer():
        with pytest.raises(SubspaceError, match="Another Subspace"):
            library.train()
        assert best(library, photos / "a/0.png").path == photos / "a/0.png"
    db.close()


@pytest.mark.parametrize(
    ("script", "message"),
    [("PRAGMA user_version = 99", "newer"), ("PRAGMA application_id = 1", "not a Subspace")],
)
def test_foreign_and_newer_databases_are_refused_untouched(tmp_path, script, message):
    Library(tmp_path).close()
    db = sqlite3.connect(tmp_path / "library.sqlite")
    db.execute(script)
    db.close()
    before = (tmp_path / "library.sqlite").read_bytes()
    with pytest.raises(SubspaceError, match=message):
        Library(tmp_path)
    assert (tmp_path / "library.sqlite").read_bytes() == before


def test_a_media_folder_is_not_made_a_library(photos):
    with pytest.raises(SubspaceError, match="holds other files"):
        Library(photos)
    assert sorted(path.name for path in photos.iterdir()) == ["a", "b"]


def test_an_upgrade_backs_up_first_and_is_all_or_nothing(tmp_path):
    db = connect(tmp_path, create=True)
    with pytest.raises(sqlite3.Error):
        upgrade(db, [*MIGRATIONS, "CREATE TABLE added (x); DROP TABLE no_such_table"])
    assert not db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'added'").fetchone()
    assert (tmp_path / f"library-format-{len(MIGRATIONS)}.backup").exists()
    upgrade(db, [*MIGRATIONS, "CREATE TABLE added (x)"])
    assert db.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS) + 1,)
    db.close()
