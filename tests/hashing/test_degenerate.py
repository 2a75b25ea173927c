"""No finite input may end training in a traceback. Hypothesis is seeded."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subspace_gui import Library
from subspace_gui.core.errors import CannotTrain
from subspace_gui.hashing import linalg
from subspace_gui.hashing.methods import METHOD_TITLES


@st.composite
def degenerate_arrays(draw):
    """A few sets whose rows repeat, oppose or nearly equal each other, in few directions."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_features = draw(st.integers(1, 30)), draw(st.sampled_from([1, 2, 3, 28, 100]))
    distinct = draw(st.sampled_from([np.eye(n_features), rng.normal(size=(8, n_features))]))
    rows = distinct[rng.integers(min(draw(st.integers(1, 8)), len(distinct)), size=n_rows)]
    rows = rows * rng.choice([1, draw(st.sampled_from([1, -1, 1e30, 1e-30]))], (n_rows, 1))
    rows = rows + draw(st.sampled_from([0, 1e-7, 1e-3, 0.1])) * rng.normal(size=rows.shape)
    sets = rng.integers(draw(st.integers(1, 12)), size=n_rows)
    return {"x": rows, "sets": sets, "y": sets % draw(st.integers(1, 4))}


@pytest.mark.usefixtures("reading_in_this_process")
@pytest.mark.parametrize("method", METHOD_TITLES)
@settings(max_examples=25)
@given(degenerate_arrays(), st.sampled_from([1, 7, 32]), st.booleans())
def test_a_small_library_trains_or_says_why_not(method, arrays, bits, as_printed):
    with tempfile.TemporaryDirectory() as folder, Library(Path(folder, "library")) as library:
        np.savez(rows := Path(folder, "rows.npz"), **arrays)
        np.save(query := Path(folder, "query.npy"), arrays["x"][0])
        library.index(rows, train=False)
        try:
            with np.errstate(invalid="raise", divide="raise"):
                library.train(method, bits=bits, as_printed=as_printed)
        except CannotTrain:
            assert not library.status().hashers
        else:
            assert 0 <= library.query(query, ranking="hamming").hits[0].hamming <= bits


@pytest.mark.parametrize("shape", [(5, 5), (3, 5, 5)])
def test_decompositions_go_on_when_lapack_s_fast_routine_gives_up(rng, monkeypatch, shape):
    def give_up(*_, **__):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(np.linalg, "eigh", give_up)
    monkeypatch.setattr(np.linalg, "svd", give_up)
    matrices = rng.normal(size=shape)
    matrices += matrices.mT
    values, vectors = linalg.eigh(matrices)
    assert (vectors * values[..., None, :]) @ vectors.mT == pytest.approx(matrices)
    left, values, right = linalg.svd(matrices)
    assert (left * values[..., None, :]) @ right == pytest.approx(matrices)
