"""Arrays in memory, a split of one's own, other people's methods, and results to publish."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat
from sklearn.decomposition import PCA

from subspace_gui import FSSH, HSSKSMM, SubspaceError, evaluate, export_evaluation
from subspace_gui.__main__ import program
from subspace_gui.api import Interim
from tests.evaluation.test_evaluating import figures

_rng = np.random.default_rng(5)
Y = np.arange(300) % 5
X = _rng.normal(size=(5, 24))[Y] + _rng.normal(size=(300, 24))
SPLIT = {"x_test": X[200:], "y_test": Y[200:]}
QUICK = {"methods": ["lsh"], "bits": [8]}


class Planes:
    """Another researcher's method, which gives its codes in any of the usual forms."""

    def __init__(self, form):
        self.form, self.n_bits, self.random_state = form, 12, None

    def fit(self, X, **options):
        self.planes = np.random.default_rng(self.random_state).normal(size=(24, self.n_bits))

    def transform(self, X):
        return self.form(X @ self.planes)


def test_arrays_give_the_figures_of_their_file_and_take_numpy_s_integers(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=Y)
    expected = figures(evaluate(tmp_path / "a.npz", methods=["lsh"], bits=[8, 16], seeds=2))
    outcome = evaluate(X, Y, methods="lsh", bits=2 ** np.arange(3, 5), seeds=np.int8(2))
    assert figures(outcome) == expected
    export_evaluation(tmp_path / "a.json", outcome)
    assert json.loads((tmp_path / "a.json").read_text())["plan"]["bits"] == [8, 16]


def test_a_split_of_one_s_own_is_used_from_memory_and_from_files(tmp_path):
    outcome = evaluate(X[:200], Y[:200], **SPLIT, methods=["exact"])
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    nearest = np.abs(unit[200:] @ unit[:200].T).argmax(axis=1)
    assert outcome.cells[0].mean("top1") == pytest.approx(np.mean(Y[nearest] == Y[200:]))
    assert (outcome.gallery_size, len(outcome.cells[0].queries)) == (200, 100)
    np.savez(tmp_path / "a.npz", x_train=X[:200], y_train=Y[:200], **SPLIT)
    savemat(tmp_path / "a.mat", {"x": X[:200], "y": Y[:200], **SPLIT})
    for name in ("a.npz", "a.mat"):
        assert figures(evaluate(tmp_path / name, methods=["exact"])) == figures(outcome)


def test_test_items_without_a_right_answer_are_left_out_with_a_note():
    outcome = evaluate(X[:200], Y[:200], x_test=X[200:203], y_test=[0, 1, 99], **QUICK)
    assert len(outcome.cells[0].queries) == 2
    assert outcome.notes == ("Left out 1 test item with no right answer in x.",)


def test_with_one_right_item_a_query_the_curve_equals_map(rng):
    x = rng.normal(size=(60, 24))
    y, noisy = np.arange(60), x + rng.normal(size=x.shape)
    (cell,) = evaluate(x, y, x_test=noisy, y_test=y, **QUICK).cells
    assert cell.mean("at_recalls") == pytest.approx([cell.mean("map")] * 20)


def test_hyperparameters_reach_the_methods_and_an_estimator_equals_its_name():
    def mean_ap(method, **options):
        return evaluate(X, Y, methods=[method], bits=16, **options).cells[0].mean("map")

    tuned = mean_ap("fssh-ts", hyperparameters={"anchors": 6})
    assert tuned == pytest.approx(mean_ap(FSSH(n_anchors=6)), abs=1e-3)
    assert tuned < mean_ap("fssh-ts") - 0.02


def test_any_form_of_codes_gives_the_same_figures():
    forms = {
        "real": lambda values: values,
        "signs": np.sign,
        "truth": lambda values: values > 0,
        "bits": lambda values: np.uint8(values > 0),
        "packed": lambda values: np.packbits(values > 0, axis=1),
    }
    methods = [(name, Planes(form)) for name, form in forms.items()]
    cells = evaluate(X, Y, methods=methods, seeds=2).cells
    assert [(cell.method, cell.bits) for cell in cells] == [(name, 12) for name in forms]
    assert len({cell.mean("map") for cell in cells}) == 1 and cells[0].spread("map") > 0
    assert not hasattr(methods[0][1], "planes")


def test_only_an_object_with_n_bits_runs_at_every_length():
    cells = evaluate(X, Y, methods=[Planes(np.sign), PCA(4)], bits=[8, 64]).cells
    assert [(c.title, c.bits) for c in cells] == [("Planes", 8), ("Planes", 64), ("PCA", 4)]


def test_an_object_gets_sets_and_queries_of_the_chosen_dimension(rng):
    class Watched(HSSKSMM):
        def margins(self, X):
            ranks.update(np.linalg.matrix_rank(each, tol=1e-4) for each in X)
            return super().margins(X)

    ranks, bases, y = set(), rng.normal(size=(4, 5, 30)), np.arange(40) % 4
    sets = [rng.normal(size=(8, 5)) @ bases[label] for label in y]
    cells = evaluate(sets, y, methods=[Watched(16)], query_dims=[1, 3]).cells
    assert ranks == {1, 3} and cells[1].mean("top1") == 1


def test_refined_recovers_exact_search_from_a_part_of_the_gallery(rng):
    x = rng.normal(size=(60, 16))[np.arange(5000) % 60] + rng.normal(size=(5000, 16)) / 2 + 1
    options = {"methods": ["lsh"], "bits": [24], "ranking": "both"}
    alone, refined = evaluate(x[100:], x_test=x[:100], **options).cells
    assert alone.mean("map") < 0.7 < 0.99 < refined.mean("map")
    assert refined.as_record()["ranking"] == "refined" and refined.mean("shortlist") < 4900


def test_cells_are_handed_over_as_they_finish():
    events = []

    def note(step):
        if isinstance(step, Interim):
            events.append([cell.seed_count for cell in step.outcome.cells])

    options = {"methods": ["lsh", "exact"], "bits": [8], "seeds": 2}
    evaluate(X, Y, **options, on_progress=note, on_result=lambda cell: events.append(cell.method))
    assert events == [[1], [1, 1], [2, 1], "lsh", [2, 2], "exact"]


def test_a_name_stays_text_in_latex(tmp_path):
    name = "[50% & \\input{x}_$]\n#"
    export_evaluation(tmp_path / "a.tex", outcome := evaluate(X, Y, methods=[(name, PCA(4))]))
    (line,) = (line for line in (tmp_path / "a.tex").read_text().splitlines() if "50" in line[:5])
    assert line.startswith(r"{[50\% \& \textbackslash{}input\{x\}\_\$] \#} & 4 & ")
    assert f"${outcome.cells[0].mean('map'):.3f}$" in line


def test_the_command_takes_a_ranking_and_hyperparameters_and_repeats_them(library, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(program, ["evaluate", str(library.folder), *arguments])
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        return [(line["ranking"], line["map"]) for line in lines]

    np.savez(tmp_path / "a.npz", x=X, y=Y)
    library.index(tmp_path / "a.npz", train=False)
    usual = "--methods", "fssh-ts", "--bits", "8", "--ranking", "both", "--json"
    tuned = run(*usual, "--hyperparameters", "anchors=6, ridge=1e-3")
    assert [ranking for ranking, _ in tuned] == ["hamming", "refined"]
    assert run("--repeat", "1", "--json") == tuned != run(*usual)
    own = evaluate(library.folder, methods=[PCA(4)])
    assert library.saved_run(own.run).cells[0].title == "PCA"
    with pytest.raises(SubspaceError, match="Python objects"):
        evaluate(library.folder, repeat=own.run)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x_test": X}, "both y and y_test"),
        ({"y_test": Y}, "no x_test"),
        ({"x_test": X[:, :5], "y_test": Y}, "but x_test"),
        ({"x_test": X, "y_test": Y[:5]}, "In the test split"),
        ({"x_test": X, "y_test": Y + 10}, "not in y"),
        ({"x_test": [[1, 2], [3]], "y_test": [0, 1]}, "one length"),
        ({"bits": [8.5]}, "whole number"),
        ({"bits": []}, "at least one"),
        ({"ranking": "best"}, "hamming, refined"),
        ({"hyperparameters": {"gamma": 1}}, "hinge_weight"),
        ({"hyperparameters": {"anchors": 5}}, "None of the chosen methods"),
        ({"methods": [object()]}, "fit and transform"),
        ({"methods": [PCA]}, "fit and transform"),
        ({"methods": [PCA(2), PCA(3)]}, "is taken"),
        ({"methods": [Planes(lambda values: values[0])]}, "a row of finite numbers"),
        ({"methods": [FSSH(mu=-1)]}, "mu must be"),
    ],
)
def test_bad_arguments_name_their_cause(options, cause):
    with pytest.raises(SubspaceError, match=cause):
        evaluate(X, Y, **QUICK | options)
