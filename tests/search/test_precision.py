from itertools import permutations

import numpy as np
import pytest

from subspace_gui import Filter, Library
from subspace_gui.search.precision import agreement_at_k, tied_agreement_at_k
from tests.made_media import shots, still, write_picture, write_video


@pytest.fixture
def vectors(library, tmp_path, rng):
    """Twenty labels, and two copies of one query: in the folder of its label, and in another."""
    centres, y = rng.normal(size=(20, 24)) + 1, np.arange(400) % 20
    np.savez(tmp_path / "x.npz", x=centres[y] + rng.normal(size=(400, 24)) / 2, y=y)
    library.index(tmp_path / "x.npz", train=False)
    for name in ("7", "unknown"):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "q.npy", centres[7])
    return tmp_path / "7/q.npy", tmp_path / "unknown/q.npy"


def test_the_codes_curve_follows_their_length_and_the_re_ranked_one_does_not(library, vectors):
    def measure(bits):
        library.train(bits=bits)
        return [library.precision(library.query(query, top=20)) for query in vectors]

    for short, long in zip(measure(2), measure(128), strict=True):
        assert short.by_codes.at_k.mean() + 0.2 < long.by_codes.at_k.mean()
        assert short.by_similarity.at_k.min() == long.by_similarity.at_k.min() == 1


def test_the_best_hit_s_label_is_no_judge_but_marks_are(library, vectors):
    library.train(bits=32)
    assert library.precision(library.query(vectors[0])).judged_by == "the label “7”"
    results = library.query(vectors[1])
    unjudged = library.precision(results)
    assert results.hits[0].label == "7" and unjudged.judged_by is None
    assert not len(unjudged.by_similarity.recall)
    for hit in results.hits[:3]:
        library.mark(results, hit, False)
    marked = library.precision(results)
    assert marked.judged_by == "your 3 marks"
    assert marked.by_similarity.at_k.tolist() == marked.by_codes.at_k.tolist() == [0, 0, 0]


def test_without_codes_or_a_judge_nothing_is_claimed(library, vectors):
    judged, unjudged = (library.precision(library.query(query)) for query in vectors)
    assert judged.is_exact and judged.by_codes is None and judged.by_similarity.at_k[0] == 1
    assert (unjudged.judged_by, unjudged.by_codes, unjudged.by_similarity) == (None, None, None)


@pytest.mark.parametrize("ranking", ["refined", "hamming", "exact"])
def test_the_codes_are_measured_among_the_items_that_pass_the_filter(library, vectors, ranking):
    library.train(bits=4)
    results = library.query(vectors[0], ranking=ranking, only=Filter(label="7"))
    precision = library.precision(results)
    assert precision.by_codes.at_k == pytest.approx(1)
    assert (precision.right_distances.sum(), precision.other_distances.sum()) == (20, 0)


def test_agreement_under_ties_is_the_mean_over_their_orders():
    ids, distances, truth = np.arange(10, 16), np.array([1, 1, 0, 1, 3, 3]), [11, 14, 12, 10]
    orders = (sorted(order, key=distances.__getitem__) for order in permutations(range(6)))
    expected = np.mean([agreement_at_k(ids[order], truth) for order in orders], axis=0)
    assert tied_agreement_at_k(ids, distances, truth) == pytest.approx(expected)


def test_a_hit_of_several_segments_has_one_hamming_distance(clips, tmp_path):
    excerpt = write_video(tmp_path / "q.mp4", shots(4, 5)[17:47])
    with Library(tmp_path / "library") as library:
        library.index(clips)
        for query in (excerpt, write_picture(tmp_path / "q.png", still(4))):
            results = library.query(query)
            assert query != excerpt or any(hit.merged for hit in results.hits)
            for hit in results.hits:
                shown = library.compare(results, hit)
                assert np.count_nonzero(shown.query_bits != shown.hit_bits) == hit.hamming
