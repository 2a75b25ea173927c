"""Any file or folder can be taken out, and stays out."""

import shutil

import pytest
from click.testing import CliRunner

from subspace_gui import SubspaceError
from subspace_gui.__main__ import program
from tests import edited_photos as edits
from tests.made_media import still, write_picture

pytestmark = pytest.mark.usefixtures("reading_in_this_process")


def listed(library, photos):
    library.index(train=False)
    hits = library.query(write_picture(photos.with_name("query.png"), still(0))).hits
    assert library.status().files == len(hits)
    return sorted(hit.path.relative_to(photos).as_posix() for hit in hits)


def test_a_removed_file_stays_out_until_it_is_added_by_name(library, photos):
    library.index(photos, train=False)
    assert library.remove(photos / "a/0.png") == 1
    with pytest.raises(SubspaceError, match="not in the library"):
        library.remove(photos / "a/0.png")
    path = (photos / "a/0.png").rename(photos / "b/moved.png")
    library.index(photos, train=False)
    edits.rated(path)
    assert listed(library, photos) == ["a/2.png", "b/1.png", "b/3.png"]
    library.index(path, train=False)
    assert "b/moved.png" in listed(library, photos)


def test_another_picture_at_a_removed_path_comes_in(library, photos):
    library.index(photos, train=False)
    library.remove(photos / "a/0.png")
    write_picture(photos / "a/0.png", still(9))
    assert len(listed(library, photos)) == 4


@pytest.mark.parametrize("is_a_root", [False, True])
def test_a_removed_folder_stays_out_with_what_is_put_in_it(library, photos, is_a_root):
    library.index(photos, train=False)
    if is_a_root:
        library.index(photos / "a", sampling="quick", train=False)
    assert library.remove(photos / "a") == 2
    write_picture(photos / "a/deeper/new.png", still(9))
    assert listed(library, photos) == ["b/1.png", "b/3.png"]
    library.index(photos / "a/deeper", train=False)
    library.index(photos, train=False)
    assert listed(library, photos) == ["a/deeper/new.png", "b/1.png", "b/3.png"]
    library.index(photos / "a", train=False)
    assert len(listed(library, photos)) == 5


def test_a_removed_folder_stays_out_when_its_root_moves(library, photos, tmp_path):
    library.index(photos, train=False)
    library.remove(photos / "a")
    library.index(moved := photos.rename(tmp_path / "moved"), train=False)
    assert listed(library, moved) == ["b/1.png", "b/3.png"]


def test_missing_files_are_removed_but_not_those_that_only_moved(library, photos, tmp_path):
    library.index(photos, write_picture(tmp_path / "drive/9.png", still(9)).parent, train=False)
    shutil.rmtree(tmp_path / "drive")
    (photos / "a/0.png").unlink()
    (photos / "b/1.png").rename(photos / "a/1.png")
    result = CliRunner().invoke(program, ["remove", str(library.folder), "--missing"])
    assert result.stdout == "Removed 2 files.\n"
    assert listed(library, photos) == ["a/1.png", "a/2.png", "b/3.png"]
    assert library.status().roots == [photos]
    assert CliRunner().invoke(program, ["remove", str(library.folder)]).exit_code == 2


def test_training_waits_for_the_next_indexing(library, photos):
    for seed in range(4, 12):
        write_picture(photos / f"{'ab'[seed % 2]}/{seed}.png", still(seed))
    library.index(photos, labels="folders")
    library.train("fssh-ts", bits=16)
    stages = []
    for name in ("a/0.png", "a/2.png"):
        library.remove(photos / name, on_progress=lambda step: stages.append(step.stage))
    assert set(stages) == {"Removing"}
    assert library.query(photos / "b/1.png").hasher.method == "hss-ksmm"
    library.index()
    assert library.status().hashers["scenes"].title == "FSSH two-step, 16 bits"
