"""Libraries that are shared, foreign, damaged, newer, older, or on a full disk."""

import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from subspace_gui import Library, SubspaceError
from subspace_gui.library.opening import connect, upgrade
from subspace_gui.library.schema import MIGRATIONS
from tests.indexing.test_updating import best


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
    [
        ("PRAGMA user_version = 99", "newer"),
        ("PRAGMA application_id = 1", "not a Subspace"),
        (
            "CREATE TRIGGER theirs AFTER INSERT ON files BEGIN DELETE FROM items; END",
            "another program",
        ),
        ("DROP TABLE marks", "damaged"),
    ],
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


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"not a database" + data[14:],
        lambda data: data[:-20_000] + b"\xff" * 20_000,
    ],
    ids=["emptied", "cut short", "header", "inside"],
)
def test_a_damaged_database_is_refused_untouched(photos, clips, tmp_path, damage):
    with Library(folder := tmp_path / "library") as library:
        library.index(photos, train=False)
    (folder / "library.sqlite").write_bytes(damage((folder / "library.sqlite").read_bytes()))
    before = contents(folder)
    with pytest.raises(SubspaceError, match="library"), Library(folder) as library:
        library.index(clips)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["writer.lock", "library-format-1.backup", "library.sqlite-wal"])
def test_a_library_cannot_write_through_links(tmp_path, name):
    Library(folder := tmp_path / "library").close()
    (folder / name).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(SubspaceError, match="is a link"):
        Library(folder)
    assert not (tmp_path / "elsewhere").exists()


def test_a_library_may_have_any_name_and_be_moved(photos, tmp_path):
    with Library(folder := tmp_path / os.fsdecode(b"a?mode=memory #%41 \xe9")) as library:
        library.index(photos, train=False)
    with Library(shutil.move(folder, tmp_path / "moved"), create=False) as library:
        assert library.status().files == 4


@pytest.mark.parametrize("kilobytes", [200, 300, 500])
def test_a_full_disk_gives_a_message_and_loses_nothing(library, photos, clips, tmp_path, kilobytes):
    """No file may grow beyond the limit, which is how a full disk looks to a program."""
    with Library(folder := tmp_path / "limited") as first:
        first.index(photos, train=False)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({kilobytes * 1024},) * 2)"
    program = f"{limit}; from subspace_gui.__main__ import main; main()"
    run = subprocess.run(
        [sys.executable, "-c", program, "index", folder, clips], capture_output=True, text=True
    )
    assert run.returncode == 1 and "full" in run.stderr and "Traceback" not in run.stderr
    library.index(photos, clips, train=False)
    with Library(folder) as second:
        assert best(second, photos / "a/0.png").similarity > 0.99
        second.index(train=False)
        assert second.status().items == library.status().items
