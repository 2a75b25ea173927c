"""A library of each released format must open whole. Its media is missing, as on a new computer."""

import errno
import shutil
from pathlib import Path

import pytest

from subspace_gui import Filter, Library, SubspaceError
from subspace_gui.library import marks, opening, pieces
from subspace_gui.library.opening import connect
from tests import edited_photos as edits
from tests.made_media import face_crop, still, take, write_picture, write_video

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_library_opens_whole(tmp_path, version):
    shutil.unpack_archive(FIXTURES / f"format-{version}.zip", tmp_path / "library")
    with Library(tmp_path / "library", create=False) as library:
        library.index()
        status = library.status()
        assert (status.files, status.offline, status.items) == (8, 8, {"scenes": 3, "faces": 2})
        assert status.labels == ["clips", "person0", "person1", "photos"]

        frame = write_picture(tmp_path / "frame.png", still(1, 1))
        scene = library.query(frame, index="scenes", ranking="hamming").hits[0]
        assert (scene.path.name, scene.label, scene.hamming) == ("clip.mp4", "clips", 0)
        assert (scene.time, scene.similarity) == (
            pytest.approx(4, abs=0.3),
            pytest.approx(1, abs=0.03),
        )
        face = write_picture(tmp_path / "face.png", face_crop(1, 9))
        results = library.query(face, index="faces")
        assert (results.hits[0].label, results.hasher.method) == ("person1", "fssh-ts")
        people = {group.name: group.hidden for group in library.people()}
        assert people == {"person0": version > 1, "person1": False}

    db = connect(tmp_path / "library")
    assert pieces.thumbnail(db, scene.item.piece_id)
    assert marks.marks_for(db, ["a query"], [scene.item]) == {scene.item.id: True}
    db.close()


def people(library):
    return {
        group.name: sorted(f"{face.path.parent.name}/{face.path.stem}" for face in group.faces)
        for group in library.people()
    }


def test_names_and_forgetting_of_format_2_come_to_belong_to_pictures(tmp_path):
    """In it, ann/0 is Zoë, ann/1 is ZOË, bo/1 is not bo, and cy is forgotten."""
    shutil.unpack_archive(FIXTURES / "format-2-names.zip", tmp_path)
    media = tmp_path / "media"
    with Library(tmp_path / "library", create=False) as library:
        others = {"bo": ["bo/0"], None: ["bo/1"]}
        assert people(library) == {"Zoë": ["ann/0", "ann/1"], "ann": ["ann/copy"], **others}
        assert library.relocate("/unplugged/media", media).files_read == 0
        assert people(library) == {"Zoë": ["ann/0", "ann/1", "ann/copy"], **others}
        edits.rated(media / "ann/0.png", media / "ann/rated.png")
        edits.rated(media / "cy/0.png", media / "cy/rated.png")
        assert library.index(train=False).files_read == 2
        assert people(library) == {"Zoë": ["ann/1", "ann/copy", "ann/rated"], **others}
        assert (library.status().offline, "cy" in library.status().labels) == (0, False)


def test_an_older_library_on_a_read_only_disk_can_be_searched(tmp_path, monkeypatch):
    shutil.unpack_archive(FIXTURES / "format-2.zip", tmp_path / "library")
    before = (tmp_path / "library/library.sqlite").read_bytes()

    def refuse(path):
        # Permissions would not stop the superuser, as whom tests often run.
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(opening, "private_file", refuse)
    with Library(tmp_path / "library", create=False) as library:
        face = write_picture(tmp_path / "face.png", face_crop(1, 9))
        assert library.query(face, index="faces").hits[0].label == "person1"
        with pytest.raises(SubspaceError, match="cannot be written to"):
            library.rename("person1", "Bo")
    assert (tmp_path / "library/library.sqlite").read_bytes() == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_library_gains_keypoints_from_its_thumbnails(tmp_path, version):
    shutil.unpack_archive(FIXTURES / f"format-{version}.zip", tmp_path / "library")
    with Library(tmp_path / "library", create=False) as library:
        before = library.item_ids("scenes", Filter()).tolist()
        library.index()
        turned = write_picture(tmp_path / "q.png", still(1, 1.5).swapaxes(0, 1).copy())
        hit = library.query(turned, index="scenes", top=1).hits[0]
        assert (hit.path.name, hit.start, hit.certainty) == ("clip.mp4", 3, "likely")
        assert library.item_ids("scenes", Filter()).tolist() == before


def test_a_video_that_is_there_gains_the_keypoints_of_a_new_reading(library, tmp_path):
    library.index(write_video(tmp_path / "a.mp4", take(0) + take(0, 7)), train=False)
    db, query = library._db, "SELECT piece_id, records FROM keypoints ORDER BY id"
    expected = db.execute(query).fetchall()
    db.executescript("DELETE FROM keypoints; INSERT INTO keypoints_due SELECT id, 0 FROM pieces")
    assert library.index(train=False).files_read == 0
    assert db.execute(query).fetchall() == expected != []
    assert not db.execute("SELECT * FROM keypoints_due").fetchall()
