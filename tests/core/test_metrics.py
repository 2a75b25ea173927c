from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_recall_curve, precision_score

from subspace_gui.core.metrics import Ranking


def measures(ranking):
    depths = np.array([1, 3, 5])
    return [
        ranking.average_precision(),
        ranking.average_precision(4),
        *ranking.precision_at(depths),
        *ranking.precision_at_recall(np.array([0.05, 1 / 3, 0.5, 1])),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_without_ties_they_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    distances, is_right = rng.permutation(300), rng.permutation(300) < 40
    precision, recall, _ = precision_recall_curve(is_right, -distances)
    recalls = np.array([0.05, 0.5, 1])
    for ranking in (
        Ranking.by_distance(distances, is_right),
        Ranking.by_score(-distances, is_right),
    ):
        assert ranking.average_precision() == pytest.approx(
            average_precision_score(is_right, -distances)
        )
        assert ranking.precision_at(np.array(25)) == pytest.approx(
            precision_score(is_right, distances < 25)
        )
        expected = [precision[np.isclose(recall, each)].max() for each in recalls]
        assert ranking.precision_at_recall(recalls) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_ties_score_the_mean_over_all_their_orders(seed):
    rng = np.random.default_rng(seed)
    distances, is_right = rng.integers(0, 3, 6), rng.permutation(6) < 3
    orders = [
        measures(Ranking.by_distance(6 * distances + tie_break, is_right))
        for tie_break in map(np.array, permutations(range(6)))
    ]
    assert measures(Ranking.by_distance(distances, is_right)) == pytest.approx(np.mean(orders, 0))
    assert measures(Ranking.by_score(-distances, is_right)) == pytest.approx(np.mean(orders, 0))


@pytest.mark.parametrize("n_right", [1, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_curve_is_the_mean_of_every_tie_order_s_curve(seed, n_right):
    rng = np.random.default_rng(seed)
    distances, is_right = rng.integers(0, 2, 7), rng.permutation(7) < n_right
    counts = np.arange(1, n_right + 1)
    curves = [
        counts / (np.flatnonzero(is_right[np.lexsort((tie_break, distances))]) + 1)
        for tie_break in permutations(range(7))
    ]
    found = Ranking.by_distance(distances, is_right).precision_at_recall(counts / n_right)
    assert found == pytest.approx(np.mean(curves, axis=0))


@pytest.mark.parametrize("n_right", [1, 20, 3000])
def test_the_area_under_the_curve_is_the_average_precision(rng, n_right):
    ranking = Ranking.by_distance(rng.binomial(8, 0.5, 9000), rng.permutation(9000) < n_right)
    steps = max(n_right, 20)
    curve = ranking.precision_at_recall(np.arange(1, steps + 1) / steps)
    assert curve.mean() == pytest.approx(ranking.average_precision())


def test_an_empty_radius_counts_as_zero():
    is_right = np.array([True, False, True])
    assert Ranking.by_distance(np.array([3, 4, 5]), is_right).precision_within(2) == 0
    assert Ranking.by_distance(np.array([0, 2, 3]), is_right).precision_within(2) == 0.5
