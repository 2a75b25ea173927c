import pickle
import subprocess
import sys

import faiss
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from subspace_gui import FSSH, HSSKSMM, HSSSMM, SubspaceError

ESTIMATORS = [
    HSSKSMM(16),
    HSSSMM(16),
    HSSKSMM(16, as_printed=True),
    FSSH(16),
    FSSH(16, variant="one-step"),
    FSSH(16, variant="deep"),
    FSSH(16, as_printed=True),
]
BASES = np.random.default_rng(1).normal(size=(4, 3, 30))
Y = np.arange(40) % 4


@pytest.fixture
def vectors(rng):
    return BASES[Y, 0] + rng.normal(size=(40, 30)) / 3


def sets_of(rng):
    return [rng.normal(size=(rng.integers(6, 12), 3)) @ BASES[label] for label in Y]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_new_sets_find_their_class_in_faiss_and_a_saved_copy_agrees(estimator, rng, tmp_path):
    estimator, queries, index = clone(estimator), sets_of(rng), faiss.IndexBinaryFlat(16)
    index.add(estimator.fit_transform(sets_of(rng), Y))
    codes = estimator.transform(queries)
    assert np.array_equal(Y[index.search(codes, 1)[1][:, 0]], Y)
    assert np.array_equal(np.packbits(estimator.margins(queries) > 0, axis=1), codes)

    estimator.save(path := tmp_path / "hasher")
    for copy in (type(estimator).load(path), pickle.loads(pickle.dumps(estimator))):
        assert copy.get_params() == estimator.get_params()
        assert copy.n_features_in_ == 30
        assert np.array_equal(copy.transform(queries), codes)


@pytest.mark.parametrize("kind", [HSSKSMM, HSSSMM, FSSH])
def test_it_works_in_a_pipeline_under_a_grid_search(kind, vectors):
    unpack = FunctionTransformer(np.unpackbits, kw_args={"axis": 1})
    pipeline = make_pipeline(StandardScaler(), kind(), unpack, KNeighborsClassifier(1))
    grid = {f"{kind.__name__.lower()}__n_bits": np.array([8, 12])}
    assert GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(vectors, Y).best_score_ > 0.9
    assert make_pipeline(kind(12)).fit(vectors, Y).transform(vectors).shape == (40, 2)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (HSSKSMM, {"hinge_weight": 0.1}),
        (HSSSMM, {"nuclear_weight": np.float32(0)}),
        (HSSKSMM, {"max_dimension": np.int8(2)}),
        (HSSKSMM, {"weight_power": 0}),
        (FSSH, {"n_anchors": 20}),
        (FSSH, {"ridge": 5}),
        (FSSH, {"random_state": np.random.RandomState(1)}),
        (FSSH, {"random_state": np.random.default_rng(1)}),
        (FSSH, {"random_state": np.uint32(2**32 - 1)}),
    ],
)
def test_a_parameter_counts_and_can_be_saved(kind, params, rng, tmp_path):
    sets = sets_of(rng)
    usual, again, changed = (kind(8).set_params(**own).fit(sets, Y) for own in ({}, {}, params))
    assert np.array_equal(usual.margins(sets), again.margins(sets))
    assert not np.allclose(usual.margins(sets), changed.margins(sets))
    changed.save(tmp_path / "hasher.npz")
    assert np.array_equal(kind.load(tmp_path / "hasher.npz").margins(sets), changed.margins(sets))


@pytest.mark.parametrize("params", [{"mu": 1}, {"theta": 1e6}, {"n_rounds": 1}])
def test_the_objective_s_weights_and_rounds_count(params, vectors):
    usual, changed = (
        FSSH(8, variant="one-step", as_printed=True, **own).fit(vectors, Y).margins(vectors)
        for own in ({}, params)
    )
    assert not np.allclose(usual, changed)


def test_every_form_of_labels_and_vectors_gives_the_same_codes(vectors):
    expected = FSSH(16).fit_transform(vectors, Y)
    names = [f"class {label}" for label in Y]
    for y in (names, Y[:, None], np.eye(4)[Y], [{name} for name in names]):
        assert np.array_equal(FSSH(16).fit_transform(vectors, y), expected)
    for X in (vectors.tolist(), vectors[:, None], vectors * 1e200, vectors * 1e-200):
        assert np.array_equal(FSSH(16).fit_transform(X, Y), expected)


def test_items_without_labels_are_not_trained_on(vectors):
    fitted = FSSH(16).fit(vectors, [[], [0, 1], *([label] for label in Y[2:])])
    assert fitted.training_indices_.tolist() == list(range(1, 40))
    assert fitted.training_codes_.shape == (39, 2)


@pytest.mark.parametrize(
    ("estimator", "X", "y", "message"),
    [
        (HSSKSMM(), [], None, "no items"),
        (HSSKSMM(), None, None, "2-d array"),
        (HSSKSMM(), [1, 2], None, "Reshape"),
        (HSSKSMM(), [[1, 2], [1]], None, "one length"),
        (HSSKSMM(), [["a"], ["b"]], None, "real numbers"),
        (HSSKSMM(), [[1, 2], [np.nan, 1]], None, r"X\[1\] contains NaN"),
        (HSSKSMM(), [[1, 2], [0, 0]], None, r"X\[1\] is all zeros"),
        (HSSKSMM(), [np.eye(2), np.eye(3)], None, "3 features"),
        (HSSKSMM(), [np.eye(2), np.ones((0, 2))], None, "shape"),
        (HSSKSMM(), np.ones((5, 3)), None, "identical"),
        (HSSKSMM(8.5), np.eye(3), None, "n_bits"),
        (HSSSMM(hinge_weight="3"), np.eye(3), None, "hinge_weight"),
        (HSSSMM(random_state=-1), np.eye(3), None, "random_state"),
        (FSSH(variant="ts"), np.eye(3), [0, 1, 2], "two-step"),
        (FSSH(mu=0), np.eye(3), [0, 1, 2], "mu"),
        (FSSH(), np.eye(3), None, "requires y"),
        (FSSH(), np.eye(3), [0, 1], "3 items"),
        (FSSH(), np.eye(3), [1, 1, 1], "two different labels"),
        (FSSH(), np.eye(3), [0, 1, np.nan], r"y\[2\] is missing"),
        (FSSH(), np.eye(3), 2 * np.eye(3), "only 0 and 1"),
    ],
)
def test_bad_input_is_refused_plainly(estimator, X, y, message):
    with pytest.raises(ValueError, match=message) as refusal:
        estimator.fit(X, y)
    assert isinstance(refusal.value, SubspaceError)


def test_misuse_is_refused_plainly(vectors, tmp_path):
    with pytest.raises(SubspaceError, match="not fitted"):
        FSSH().transform(vectors)
    with pytest.raises(ValueError, match="no parameter 'bits'"):
        FSSH().set_params(bits=8)
    fitted = FSSH(8).fit(vectors, Y)
    with pytest.raises(ValueError, match="expecting 30 features"):
        fitted.transform(vectors[:, 1:])
    fitted.save(path := tmp_path / "hasher.npz")
    with pytest.raises(ValueError, match=r"FSSH\.load"):
        HSSKSMM.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="damaged"):
        FSSH.load(path)


def test_the_package_loads_without_numpy_and_the_estimators_without_scikit_learn():
    script = (
        "import sys, subspace_gui; assert 'numpy' not in sys.modules;"
        "subspace_gui.FSSH(8).fit_transform([[1, 0], [0, 1]], [0, 1]);"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
