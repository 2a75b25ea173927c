import shutil

import numpy as np
import pytest

from subspace_gui import Filter, Library
from subspace_gui.hashing.calibration import SHORTEST
from subspace_gui.library import hashers, rough_bases, spaces
from subspace_gui.library.hashers import CodeCache
from subspace_gui.library.opening import connect
from subspace_gui.search.candidates import candidates

COUNT = 6000
_rng = np.random.default_rng(3)
CENTRES, CLASSES = _rng.normal(size=(50, 24)), _rng.integers(0, 50, COUNT)
X = CENTRES[CLASSES] + _rng.normal(size=(COUNT, 24)) / 2


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    np.savez(folder / "x.npz", x=X, y=np.where(CLASSES < 45, "common", "rare"))
    with Library(folder / "library") as library:
        library.index(folder / "x.npz", train=False)
        library.train(bits=32)
    return folder / "library"


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def loaded(folder):
    """The codes, and how many items a search compares."""
    db = connect(folder)
    (space,) = spaces.filled_spaces(db)
    codes = CodeCache().codes(db, space, hashers.active_hasher(db, space.id))
    margins = np.ones((1, codes.stored.settings.bits), np.float32)
    count = len(candidates(db, space, codes, margins, "refined", Filter(), 10))
    db.close()
    return codes, count


def check_hits_are_exact(folder, only=None):
    with Library(folder) as library:
        for centre in CENTRES[:5]:
            np.save(query := folder.parent / "q.npy", centre)
            cosines = np.abs(X @ centre) / np.linalg.norm(X, axis=1)
            cosines[(CLASSES >= 45) & bool(only)] = 0
            results = library.query(query, top=3, only=only)
            assert results.ranking == "refined"
            assert {hit.row for hit in results.hits} == set(np.argsort(-cosines)[:3])


@pytest.mark.parametrize("only", [None, Filter(label="common")])
def test_a_measured_shortlist_agrees_with_exact_search(folder, only):
    codes, compared = loaded(folder)
    assert SHORTEST <= compared == codes.measured.length(COUNT) < COUNT
    check_hits_are_exact(folder, only)


def test_codes_too_short_to_narrow_anything_down_lead_to_an_exact_scan(folder):
    with Library(folder) as library:
        library.train(bits=1)
    assert loaded(folder)[1] > SHORTEST
    check_hits_are_exact(folder)


def test_all_items_are_compared_where_that_is_quicker_than_scanning_codes(folder, monkeypatch):
    monkeypatch.setattr(rough_bases, "FEWEST_ITEMS", 1)
    with Library(folder) as library:
        library.train(bits=32)
    codes, compared = loaded(folder)
    assert codes.measured.length(COUNT) < compared == COUNT
    check_hits_are_exact(folder)


def test_a_hasher_saved_without_a_shortlist_searches_and_is_measured_by_the_next_scan(folder):
    before, _ = loaded(folder)
    db = connect(folder)
    np.savez(old := folder.parent / "old.npz", **before.hasher.arrays())
    db.execute("UPDATE hasher_arrays SET arrays = ?", (old.read_bytes(),))
    db.close()
    assert loaded(folder)[0].measured is None
    check_hits_are_exact(folder)
    with Library(folder) as library:
        library.index()
    after, _ = loaded(folder)
    assert after.stored.id == before.stored.id and after.measured.depth > 0
