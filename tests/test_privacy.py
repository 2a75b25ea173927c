"""Nothing leaves the computer, and nothing is left where other users can read it."""

import logging
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from subspace_gui import Library, SubspaceError
from subspace_gui.core.folders import LogFile, log_file
from subspace_gui.indexing import erasing
from subspace_gui.library import rough_bases

FULL_RUN = """
import sys
from subspace_gui import Library, evaluate
folder, media, network = sys.argv[1:]
with Library(folder) as library:
    library.index(media, find="both", face_features=network)
    assert library.query(media + "/ann0.jpg", index="faces").hits
    for group, name in zip(library.people(), ("Ann", "Bo", "Cy")):
        library.name(group.faces, name)
    library.learn_names()
    library.duplicates()
    library.forget("Cy")
evaluate(folder, index="faces", methods=["itq"], bits=[8])
"""
_WRITES = re.compile(r"(O_WRONLY|O_RDWR|O_CREAT|^(mkdir|rename|unlink|link|symlink)).*= \d")


def traced(home, *programs):
    """The network calls and the written paths of Python programs and their workers."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    # onnxruntime is quiet by itself on CI machines, so none of their variables may reach it.
    environment = {name: os.environ.get(name, "") for name in ("PATH", "SUBSPACE_MODELS")}
    environment |= {"HOME": home, "PYTHONDONTWRITEBYTECODE": "1", "QT_QPA_PLATFORM": "offscreen"}
    trace = ["strace", "-ff", "--seccomp-bpf", "-e", "%network,%file", "-o", home.parent / "calls"]
    for arguments in programs:
        subprocess.run([*trace, sys.executable, *arguments], env=environment, check=True)
    calls = [line for log in home.parent.glob("calls.*") for line in log.read_text().splitlines()]
    assert calls
    written = {re.search(r'"(.*?)"', call)[1] for call in calls if _WRITES.search(call)}
    connections = [call for call in calls if re.match(r"(connect|send\w+|bind)\(.*AF_INET", call)]
    return connections, {path for path in written if not path.startswith(("/dev/", "/proc/"))}


def test_a_full_run_connects_nowhere_and_writes_only_its_own_files(family, network, tmp_path):
    (home := tmp_path / "home").mkdir()
    library, window = tmp_path / "library", tmp_path / "library/window.png"
    connections, written = traced(
        home,
        ["-c", FULL_RUN, library, family, network],
        ["-m", "subspace_gui", "open", library, "--screenshot", window],
    )
    assert connections == []
    own = [library, *home.glob("**/Subspace"), home / ".cache/fontconfig"]
    above = {str(parent) for folder in own for parent in folder.parents}
    assert [path for path in written - above if not path.startswith(tuple(map(str, own)))] == []
    window.unlink()
    assert shared(library, *home.glob("**/Subspace")) == []


def test_onnxruntime_stores_no_device_id(tmp_path):
    (home := tmp_path / "home").mkdir()
    assert traced(home, ["-c", "import subspace_gui, onnxruntime"]) == ([], set())


def shared(*folders):
    paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
    return [path for path in paths if path.stat().st_mode & 0o077]


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def test_a_library_and_its_cache_are_private(open_umask, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(rough_bases, "FEWEST_ITEMS", 1)
    (folder := tmp_path / "library").mkdir()
    with Library(folder) as library:
        library.index(photos)
        assert len(list(folder.iterdir())) == 5
        assert shared(folder) == []


def test_the_log_is_private(open_umask, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with closing(LogFile("1.0")) as handler:
        handler.handle(logging.makeLogRecord({"msg": "a slip"}))
    assert "a slip" in log_file().read_text()
    assert shared(tmp_path / "state") == []


def test_forgetting_fails_while_a_reader_keeps_the_name_on_disk(face_sets, tmp_path, monkeypatch):
    def is_on_disk():
        # Closing a file would drop this process's locks on it.
        return subprocess.run(["grep", "-rq", "Annabelle", folder]).returncode == 0

    monkeypatch.setattr(erasing, "SECONDS_FOR_READERS", 0.3)
    with Library(folder := tmp_path / "library") as library:
        library.index(face_sets, find="faces", sets=True, train=False)
        library.name(library.people()[0].faces, "Annabelle")
        with closing(sqlite3.connect(folder / "library.sqlite")) as reader:
            reader.executescript("BEGIN; SELECT * FROM labels")
            with pytest.raises(SubspaceError, match="not yet wiped"):
                library.forget("Annabelle")
        assert is_on_disk()
        Library(folder).close()
        assert not is_on_disk()
