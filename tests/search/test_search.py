from datetime import date, timedelta

import numpy as np
import pytest

from subspace_gui import Filter, Library, SubspaceError
from subspace_gui.library import rough_bases
from tests.made_media import face_crop, shots, still, write_picture, write_video


@pytest.fixture(scope="module")
def footage(clips, tmp_path_factory):
    with Library(tmp_path_factory.mktemp("library")) as library:
        library.index(clips, labels="folders")
        yield library


def write_npz(path, **arrays):
    np.savez(path, **arrays)
    return path


def write_npy(path, array):
    np.save(path, array)
    return path


@pytest.mark.parametrize("ranking", ["refined", "hamming", "exact"])
def test_a_screenshot_finds_its_file_and_moment(footage, clips, tmp_path, ranking):
    results = footage.query(write_picture(tmp_path / "q.jpg", still(7, 2.0)), ranking=ranking)
    hit = results.hits[0]
    assert (hit.rank, hit.path, hit.label) == (1, clips / "odd/clip3.mp4", "odd")
    assert hit.start <= hit.time <= hit.end
    assert hit.time == pytest.approx(5, abs=0.5)
    order = [(h.hamming if ranking == "hamming" else 0, -h.similarity) for h in results.hits]
    assert order == sorted(order)
    assert all(0 <= h.hamming <= 256 and 0 <= h.similarity <= 1 for h in results.hits)


def test_an_excerpt_across_a_cut_is_one_hit_at_its_start(footage, clips, tmp_path):
    first, second = footage.query(write_video(tmp_path / "q.mp4", shots(4, 5)[17:47])).hits[:2]
    assert first.path == clips / "even/clip2.mp4"
    assert (first.time, first.end) == pytest.approx((1.7, 4.7), abs=0.3)
    assert second.similarity < 0.8 < first.similarity


def test_filters_narrow_the_hits(footage, clips, tmp_path):
    query = write_picture(tmp_path / "q.jpg", still(0))

    def names(**only):
        return {hit.path.stem for hit in footage.query(query, top=50, only=Filter(**only)).hits}

    assert names(label="odd") == names(folder=clips / "odd") == {"clip1", "clip3", "clip5"}
    assert names(name="CLIP4") == {"clip4"}
    assert len(names(until=date.today())) == 6
    assert names(since=date.today() + timedelta(1)) == names(name="%") == set()


def test_an_untrained_library_of_one_item_answers_exactly(library, tmp_path):
    picture = write_picture(tmp_path / "only.png", still(0))
    assert "at least two" in library.index(picture).notes[0]
    results = library.query(picture)
    assert (results.ranking, results.hits[0].hamming) == ("exact", None)
    assert results.hits[0].similarity == pytest.approx(1, abs=1e-3)


def test_identical_items_and_missing_labels_get_plain_messages(library, tmp_path):
    for name in "abc":
        write_picture(tmp_path / f"same/{name}.png", still(0))
    assert "identical" in library.index(tmp_path / "same").notes[0]
    assert len(library.query(tmp_path / "same/a.png").hits) == 3
    for labels in ("", "folders"):
        library.index(labels=labels)
        with pytest.raises(SubspaceError, match="two different labels"):
            library.train("fssh-ts")


@pytest.mark.parametrize("method", ["hss-ksmm", "fssh-os", "fssh-ts"])
def test_face_sets_are_found_by_a_new_picture_and_by_a_set(library, face_sets, tmp_path, method):
    library.index(face_sets, find="faces", sets=True, labels="folders", train=False)
    library.train(method, bits=32)
    for lighting in range(50, 54):
        picture = write_picture(tmp_path / f"q/{lighting}.png", face_crop(2, lighting))
    for query in (picture, picture.parent):
        results = library.query(query)
        assert results.ranking == ("refined" if method == "hss-ksmm" else "hamming")
        assert (results.hits[0].path, results.hits[0].time) == (face_sets / "person2", None)


def test_fssh_also_encodes_unlabelled_and_later_items(library, face_sets, tmp_path):
    library.index(face_sets, find="faces", sets=True, labels="folders", train=False)
    early = write_picture(tmp_path / "early/1.png", face_crop(1, 70))
    library.index(early.parent, find="faces", sets=True, train=False)
    library.train("fssh-ts", bits=32)
    late = write_picture(tmp_path / "late/1.png", face_crop(1, 71))
    library.index(late.parent, find="faces", sets=True)
    near = {hit.path for hit in library.query(face_sets / "person1").hits if hit.hamming <= 2}
    assert near == {face_sets / "person1", early.parent, late.parent}


def test_training_is_due_again_when_the_index_has_doubled(library, tmp_path, rng):
    def trains_after_adding(name, n_rows):
        stages = set()
        path = write_npz(tmp_path / name, x=rng.normal(size=(n_rows, 8)))
        library.index(path, on_progress=lambda step: stages.add(step.stage))
        return "Learning codes" in stages

    assert [trains_after_adding(f"{n}.npz", n) for n in (10, 9, 1)] == [True, False, True]


def test_the_old_hasher_serves_until_the_new_is_complete(footage, clips, tmp_path):
    query = write_picture(tmp_path / "q.jpg", still(0))
    during = []

    def search_then_cancel(step):
        during.append(footage.query(query).hasher.bits)
        if step.stage == "Encoding":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        footage.train(bits=16, on_progress=search_then_cancel)
    assert set(during) == {footage.query(query).hasher.bits} == {256}


def test_array_pictures_are_grouped_into_sets(library, tmp_path):
    x = np.array([face_crop(person, n)[:28, :28] for n in range(3) for person in range(2)])
    library.index(write_npz(tmp_path / "x.npz", x=x, y=["a", "b"] * 3, sets=[5, 9] * 3))
    hit = library.query(write_picture(tmp_path / "q.png", x[3])).hits[0]
    assert (hit.row, hit.label, hit.item.frame_count) == (1, "b", 3)


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"weights": np.ones((2, 2))}, "no array named x"),
        ({"x": np.array([[1, 2], [3, np.nan]])}, "Row 1 holds NaN"),
        ({"x": np.ones((3, 2)), "y": [1, 2]}, "x has 3 rows"),
        ({"x": np.array([{}, {}])}, "object array"),
    ],
)
def test_bad_arrays_name_their_cause(library, tmp_path, arrays, reason):
    assert reason in library.index(write_npz(tmp_path / "x.npz", **arrays)).problems[0].reason


def test_rough_bases_change_no_hit_and_may_be_lost(library, clips, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(rough_bases, "FEWEST_ITEMS", 1)
    library.index(clips)
    library.index(photos, train=False)
    (cache,) = (tmp_path / "library").glob("*.cache")

    def answers(**options):
        with Library(tmp_path / "library") as opened:
            found = [
                opened.query(q, **options) for q in (photos / "a/2.png", clips / "odd/clip3.mp4")
            ]
        return [[(hit.item.id, round(hit.similarity, 5)) for hit in each.hits] for each in found]

    assert answers() == answers(ranking="exact")
    cache.write_bytes(cache.read_bytes()[:-100])
    assert answers() == answers(ranking="exact")
    library.remove(clips)
    assert not cache.exists()


def test_marks_are_kept_for_their_query(footage, tmp_path):
    query, other = (write_picture(tmp_path / f"{n}.png", still(n)) for n in (0, 1))
    results = footage.query(query, top=3)
    for hit, mark in zip(results.hits, (True, False, True), strict=True):
        footage.mark(results, hit, mark)
    footage.mark(results, results.hits[2], None)
    assert footage.marks(footage.query(query, top=3)) == [True, False, None]
    assert set(footage.marks(footage.query(other))) == {None}
