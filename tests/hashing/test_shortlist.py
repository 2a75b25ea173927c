import numpy as np
import pytest

from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing import calibration
from subspace_gui.hashing.asymmetric import CodeScanner, scores, signs_of
from subspace_gui.hashing.calibration import Calibration, calibrate, choose_probes, depths_of
from subspace_gui.hashing.hasher import pack


@pytest.mark.parametrize("n_bits", [1, 12, 256])
def test_a_score_is_the_product_of_the_weights_and_the_signs(rng, n_bits):
    signs, weights = rng.choice([-1, 1], (50, n_bits)), rng.normal(size=(3, n_bits))
    assert scores(weights, pack(signs)) == pytest.approx(weights @ signs.T, abs=1e-4)


@pytest.mark.parametrize(
    ("count", "n_bits"), [(3000, 64), (60_001, 20), (60_001, 256), (50_000, 1024)]
)
def test_the_shortlist_holds_each_query_s_best_codes(rng, count, n_bits):
    codes = rng.integers(0, 256, (count, -(-n_bits // 8)), np.uint8)
    weights = rng.standard_normal((2, n_bits), np.float32)
    # The best possible code must not overflow faiss's counters.
    codes[-1] = pack(weights)[0]
    found = CodeScanner(codes).shortlist(weights, 200)
    assert np.all(np.diff(found) > 0)
    assert 200 <= len(found) <= 400
    assert np.isin(np.argsort(-scores(weights, codes))[:, :150], found).all()


@pytest.mark.parametrize("count", [150, 3000, 60_000])
@pytest.mark.parametrize("weight", [0, 1])
def test_equal_scores_still_fill_the_shortlist(count, weight):
    scanner = CodeScanner(np.zeros((count, 4), np.uint8))
    found = scanner.shortlist(np.full((1, 32), weight, np.float32), 200)
    assert len(found) == min(count, 200)
    assert 0 <= found[0] <= found[-1] < count


def test_depth_counts_wrong_items_that_tie_but_not_equally_good_ones():
    is_top = np.array([[False, True, True, False, False]])
    assert depths_of(is_top, ~is_top, np.array([[5.0, 3, 3, 3, 1]])).tolist() == [3]


def calibrated(rng, planes):
    """Lines in a cone, hashed by `planes`: the calibration, and unseen queries' depths under it."""
    held_out, unseen, items = (
        Subspaces.of_lines(rng.normal(size=(count, 16)) + 8 * np.eye(16)[0])
        for count in (500, 500, 5000)
    )
    codes = pack(items.axes[:, 1:] @ planes)
    one_file = np.zeros(500), np.zeros(5000)
    chosen = finish(calibrate(held_out, held_out.axes[:, 1:] @ planes, items, codes, one_file))
    exact, weights = similarities(unseen, items), chosen.weights(unseen.axes[:, 1:] @ planes)
    signs = signs_of(codes)[:, : planes.shape[1]]
    is_top = exact == exact.max(axis=1, keepdims=True)
    return chosen, depths_of(is_top, ~is_top, weights @ signs.T)


def test_weaker_codes_get_a_longer_list_and_unseen_queries_are_found_with_both(rng):
    needed = []
    for n_bits in (20, 128):
        chosen, depths = calibrated(rng, rng.normal(size=(15, n_bits)))
        assert np.mean(depths <= chosen.depth) >= 0.99
        needed.append(chosen.depth)
    assert needed[0] > 3 * needed[1]


def test_bits_that_repeat_each_other_are_discounted(rng):
    planes = rng.normal(size=(15, 64))
    planes[:, :32] = planes[:, :1]
    weights = calibrated(rng, planes)[0].weights(np.eye(64)[:32].sum(axis=0, keepdims=True))
    assert weights[0, :32].mean() < 0.3


def test_near_copies_in_a_probe_s_own_file_do_not_shorten_the_list(rng):
    shots, planes = rng.normal(size=(200, 16)), rng.normal(size=(16, 32))
    files = np.arange(4000) % 200
    items, probes = Subspaces.of_lines(shots[files] + 4), Subspaces.of_lines(shots + 4)
    margins, codes = ((each.axes - items.axes.mean(axis=0)) @ planes for each in (probes, items))

    def depth(probe_files):
        return finish(calibrate(probes, margins, items, pack(codes), (probe_files, files))).depth

    assert depth(np.full(200, -1)) < 25 < 100 < depth(np.arange(200))


def test_probes_were_not_trained_on_and_are_not_searched_for(rng):
    was_trained_on = np.arange(4000) % 2 == 0
    wholes, stills, sample = choose_probes(was_trained_on, Subspaces.of_lines(np.eye(8)), 32, rng)
    assert not was_trained_on[wholes].any() and not was_trained_on[stills].any()
    assert sorted([*wholes, *stills, *sample]) == list(range(4000))
    large = Subspaces.of([np.ones((9, 4000))])
    assert len(choose_probes(was_trained_on, large, 32, rng).sample) < len(sample)


def test_the_list_grows_more_slowly_than_the_index():
    small, medium, large, larger = map(
        Calibration(np.eye(8), 500, 50_000).length, (3000, 50_000, 10**6, 10**7)
    )
    assert (small, medium) == (3000, calibration.SHORTEST)
    assert medium < large < larger < 10 * large


def test_a_bit_that_never_changes_has_no_weight(rng):
    signs = rng.choice([-1, 1], (100, 12))
    signs[:, 3] = 1
    weights = Calibration.cautious(pack(signs), 12).weights(np.full((1, 12), 1e9))
    assert np.flatnonzero(weights[0] == 0).tolist() == [3]
