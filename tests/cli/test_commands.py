import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from subspace_gui.__main__ import program
from tests.made_media import still, write_picture


def run(*arguments):
    return CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def indexed(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    (folder / "broken.mp4").write_text("words")
    result = run("index", folder / "library", clips, folder / "broken.mp4", "--labels", "folders")
    assert result.exit_code == 0
    assert "broken.mp4" in result.stdout
    assert "Reading" in result.stderr
    return folder / "library"


def test_status_as_json(indexed):
    status = json.loads(run("status", indexed, "--json").stdout)
    (problem,) = status.pop("problems")
    assert status == {"files": 7, "offline": 0, "items": {"scenes": 12, "faces": 0}}
    assert problem.keys() == {"path", "reason"}
    assert problem["path"] == str(indexed.with_name("broken.mp4"))


def test_each_query_gets_a_line_and_a_bad_one_does_not_stop_the_rest(indexed, clips, tmp_path):
    picture = write_picture(tmp_path / "q.jpg", still(2, 1))
    result = run("query", indexed, tmp_path / "missing.jpg", picture, "--top", 2, "--json")
    bad, good = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 0
    assert (bad["results"], "no such file" in bad["error"]) == ([], True)
    assert (good["query"], len(good["results"])) == (str(picture), 2)
    hit = good["results"][0]
    assert (hit["rank"], hit["path"], hit["labels"]) == (1, str(clips / "odd/clip1.mp4"), ["odd"])
    assert hit.keys() >= {"start", "end", "time", "label", "hamming", "similarity"}
    assert "clip1.mp4  [odd]" in run("query", indexed, picture).stdout.splitlines()[2]


def test_train_makes_its_hasher_the_active_one(indexed):
    assert run("train", indexed, "--method", "fssh-os", "--bits", 24, "--seed", 1).exit_code == 0
    assert "FSSH one-step, 24 bits" in run("status", indexed).stdout
    run("train", indexed, "--bits", 64)
    assert "HSS-KSMM, 64 bits" in run("status", indexed).stdout


def test_exit_status_tells_failure_from_wrong_usage(indexed, tmp_path):
    for arguments, status in [
        (("status", tmp_path / "none"), 1),
        (("index", tmp_path / "none", tmp_path / "missing"), 1),
        (("query", indexed, tmp_path / "missing.jpg"), 1),
        (("train", indexed, "--in", "faces"), 1),
        (("train", indexed, "--bits", 0), 2),
        (("query", indexed), 2),
        (("frobnicate", indexed), 2),
    ]:
        result = run(*arguments)
        assert (result.exit_code, result.stdout, bool(result.stderr)) == (status, "", True)
    assert not (tmp_path / "none").exists()


def test_commands_never_load_qt_and_help_loads_nothing_heavy(indexed, clips):
    def imports(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "subspace_gui", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "PySide6" not in imports("query", indexed, clips / "odd/clip1.mp4")
    assert "numpy" not in imports("--help")


def test_a_script_needs_no_main_guard(clips, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\nfrom subspace_gui import Library\n"
        "print(Library(sys.argv[1]).index(sys.argv[2], train=False).files_read)\n"
    )
    command = [sys.executable, script, tmp_path / "library", clips]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "6\n"


def test_list_gives_a_line_of_facts_for_each_file(indexed, clips, tmp_path):
    path = clips / "odd/clip1.mp4"
    result = run("list", indexed, "--folder", path.parent, "--json", "--copy-to", tmp_path)
    first, *rest = map(json.loads, result.stdout.splitlines())
    assert first == {
        "path": str(path), "taken": None, "bytes": path.stat().st_size, "width": 160, "height": 90,
        "duration": 6.0, "codec": "mpeg4", "frame_rate": 10.0, "has_sound": False, "timecode": None,
        "people": [], "offline": False,
    }  # fmt: skip
    assert (result.exit_code, len(rest), len(list(tmp_path.iterdir()))) == (0, 2, 3)
    assert f"160×90, mpeg4, 10 fps, 0:06  {path}" in run("list", indexed).stdout
    assert run("list", indexed, "--until", "2001-01-01").stdout == "0 files, 0 bytes.\n"
    assert run("list", indexed, "--since", "June").exit_code == 2
