import numpy as np
import pytest

from subspace_gui.core import neighbours
from subspace_gui.core.neighbours import nearest_neighbours
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import unit_rows


def test_few_vectors_get_all_their_neighbours_in_order(rng):
    vectors = unit_rows(rng.normal(size=(3, 8)))
    cosines, positions = finish(nearest_neighbours(vectors, 5, ""))
    assert np.array_equal(positions[:, :3], np.argsort(-vectors @ vectors.T))
    assert cosines[:, 0] == pytest.approx(1)
    assert np.all(cosines[:, 3:] == -np.inf)


@pytest.mark.parametrize("longest_list", [6000, 100])
def test_planted_twins_are_found_through_cells_and_cells_of_cells(rng, monkeypatch, longest_list):
    monkeypatch.setattr(neighbours, "_LONGEST_LIST", longest_list)
    monkeypatch.setattr(neighbours, "_CELL_SIZE", 32)
    monkeypatch.setattr(neighbours, "_CELLS_PER_VECTOR", 2)
    firsts = rng.normal(size=(5000, 24))
    vectors = unit_rows(np.vstack([firsts, firsts + 0.03 * rng.normal(size=firsts.shape)]))
    _, positions = finish(nearest_neighbours(vectors, 2, ""))
    assert np.mean(positions[:5000, 1] == np.arange(5000, 10_000)) > 0.95


def test_a_crowd_of_identical_vectors_hides_no_other_pair():
    vectors = unit_rows(np.vstack([np.ones((7000, 4)), [[1, 1, 1, 0.5]] * 2]))
    cosines, _ = finish(nearest_neighbours(vectors, 2, ""))
    assert cosines == pytest.approx(1)
