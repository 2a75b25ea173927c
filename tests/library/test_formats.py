"""A library of each released format must open whole. Its media is missing, as on a new computer."""

import zipfile
from pathlib import Path

import pytest

from subspace_gui import Library
from subspace_gui.library import marks, pieces
from subspace_gui.library.opening import connect
from tests.made_media import face_crop, still, write_picture


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_library_opens_whole(tmp_path, version):
    with zipfile.ZipFile(
        Path(__file__).parents[1] / "fixtures" / f"format-{version}.zip"
    ) as archive:
        archive.extractall(tmp_path / "library")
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
