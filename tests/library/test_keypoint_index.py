import cv2
import numpy as np
import pytest

from subspace_gui import Library
from subspace_gui.library import keypoint_index
from tests.made_media import take, write_picture


@pytest.fixture
def sharded(library, tmp_path, monkeypatch):
    """Six photos, in several shards."""
    monkeypatch.setattr(keypoint_index, "FEWEST_ROWS", 2)
    monkeypatch.setattr(keypoint_index, "MOST_ROWS", 7)
    for n in range(6):
        write_picture(tmp_path / f"media/{n}.png", take(0, n, 1)[0])
    library.index(tmp_path / "media", train=False)
    return library


def shards(library):
    return sorted(library.folder.glob("library-keypoints-*"))


def finds(library, tmp_path, n):
    """Turned, it is nothing like its source, so only keypoints can propose that."""
    query = write_picture(tmp_path / "q.png", cv2.rotate(take(0, n, 1)[0], cv2.ROTATE_90_CLOCKWISE))
    hit = library.query(query, top=1).hits[0]
    return hit.same and hit.path.name == f"{n}.png"


def test_keypoints_are_found_in_shards_and_after_them(sharded, tmp_path, monkeypatch):
    before = shards(sharded)
    assert len(before) > 1 and finds(sharded, tmp_path, 0)
    monkeypatch.setattr(keypoint_index, "FEWEST_ROWS", 100)
    write_picture(tmp_path / "media/6.png", take(0, 6, 1)[0])
    sharded.index(train=False)
    assert shards(sharded) == before
    assert all(finds(sharded, tmp_path, n) for n in (3, 5, 6))


def test_a_lost_or_damaged_shard_loses_nothing(sharded, tmp_path):
    first, second, *_ = before = shards(sharded)
    first.unlink()
    second.write_bytes(second.read_bytes()[:-100])
    with Library(sharded.folder) as library:
        assert all(finds(library, tmp_path, n) for n in range(6))
        library.index(train=False)
    assert len(shards(sharded)) == len(before) and not second.exists()


def test_removing_a_file_leaves_none_of_its_keypoints_on_the_disk(sharded, tmp_path):
    query = "SELECT records FROM keypoints JOIN pieces ON pieces.id = piece_id WHERE file_id = 1"
    signature = sharded._db.execute(query).fetchone()[0][2:10]
    (file,) = sharded.items(
        [sharded._db.execute("SELECT id FROM items WHERE file_id = 1").fetchone()[0]]
    )

    def is_on_the_disk():
        return any(signature in path.read_bytes() for path in sharded.folder.glob("library*"))

    assert any(signature in path.read_bytes() for path in shards(sharded))
    sharded.remove(file.path)
    assert not is_on_the_disk()
    assert np.sum([finds(sharded, tmp_path, n) for n in range(6)]) == 5
