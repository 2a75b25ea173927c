import numpy as np
import pytest

from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing import calibration
from subspace_gui.hashing.asymmetric import CodeScanner, scores, signs_of
from subspace_gui.hashing.calibration import Calibration, calibrate, depths_of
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
    assert depths_of(is_top, np.array([[5.0, 3, 3, 3, 1]])).tolist() == [3]


def calibrated(rng, planes):
    """Lines in a cone, hashed by `planes`: the calibration, and unseen queries' depths under it."""
    held_out, unseen, items = (
        Subspaces.of_lines(rng.normal(size=(count, 16)) + 8 * np.eye(16)[0])
        for count in (500, 500, 5000)
    )
    codes = pack(items.axes[:, 1:] @ planes)
    chosen = finish(calibrate(held_out, held_out.axes[:, 1:] @ planes, items, codes))
    exact, weights = similarities(unseen, items), chosen.weights(unseen.axes[:, 1:] @ planes)
    signs = signs_of(codes)[:, : planes.shape[1]]
    return chosen, depths_of(exact == exact.max(axis=1, keepdims=True), weights @ signs.T)


def test_weaker_codes_get_a_longer_list_and_unseen_queries_are_found_with_both(rng):
    shares = []
    for n_bits in (20, 128):
        chosen, depths = calibrated(rng, rng.normal(size=(15, n_bits)))
        assert np.mean(depths <= chosen.share * 5000) >= 0.99
        shares.append(chosen.share)
    assert shares[0] > 5 * shares[1]


def test_bits_that_repeat_each_other_are_discounted(rng):
    planes = rng.normal(size=(15, 64))
    planes[:, :32] = planes[:, :1]
    weights = calibrated(rng, planes)[0].weights(np.eye(64)[:32].sum(axis=0, keepdims=True))
    assert weights[0, :32].mean() < 0.3


def test_a_calibration_is_saved_and_follows_the_size_of_the_index(rng):
    saved = Calibration(rng.standard_normal((8, 8), np.float32), 0.01)
    restored = Calibration.from_bytes(saved.to_bytes())
    assert np.array_equal(restored.whitening, saved.whitening)
    assert [restored.length(n) for n in (30, 20_000, 10**6)] == [30, calibration.SHORTEST, 10_000]
