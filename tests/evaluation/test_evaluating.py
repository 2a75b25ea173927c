import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from subspace_gui import SubspaceError, evaluate
from subspace_gui.__main__ import program
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import unit_rows
from subspace_gui.evaluation.corpus import Corpus, Example, split_corpus
from subspace_gui.hashing.methods import ALL_TITLES

TIMES = ("train_seconds", "query_ms")


@pytest.fixture
def blobs(rng):
    y = np.arange(300) % 5
    return {"x": rng.normal(size=(5, 24))[y] + rng.normal(size=(300, 24)) / 3, "y": y}


def saved(tmp_path, **arrays):
    np.savez(tmp_path / "data.npz", **arrays)
    return tmp_path / "data.npz"


def figures(outcome):
    records = [cell.as_record() for cell in outcome.cells]
    return [{k: v for k, v in each.items() if not k.startswith(TIMES)} for each in records]


def examples(rng, labels, sources, frames=6, is_picture_set=False):
    return [
        Example(
            unit_rows(rng.normal(size=(frames, 20))),
            frames * n + np.arange(frames),
            own,
            source,
            is_picture_set,
        )
        for n, (own, source) in enumerate(zip(labels, sources, strict=True))
    ]


def origins(side):
    return {origin for example in side.examples for origin in example.origins.tolist()}


@pytest.mark.parametrize("seed", range(5))
def test_no_video_is_on_both_sides_and_every_query_has_an_answer(rng, seed):
    sources = rng.integers(0, 12, 60).tolist()
    labels = [(f"class {min(source // 3, 3)}",) * (source != 11) for source in sources]
    split = finish(split_corpus(Corpus(examples(rng, labels, sources), 1 / 3), (1, 4, 9), seed))
    assert list(split.queries) == [1, 4]
    for dimension, queries in split.queries.items():
        assert set(queries.subspaces.dimensions) == {dimension}
        assert not {e.source for e in queries.examples} & {e.source for e in split.gallery.examples}
        assert {e.labels for e in queries.examples} <= {
            e.labels for e in split.gallery.examples
        } - {()}


def test_a_label_s_only_set_is_split_by_pictures_but_its_only_video_is_not(rng):
    labels = [("a",), ("b",), ("c",)]
    split = finish(split_corpus(Corpus(examples(rng, labels, range(3), 10, True), 1 / 3), (4,), 0))
    gallery, queries = origins(split.gallery), origins(split.queries[4])
    assert (len(gallery), len(queries), gallery & queries) == (15, 15, set())
    with pytest.raises(SubspaceError, match="never on both sides"):
        finish(split_corpus(Corpus(examples(rng, labels, range(3)), 1 / 3), (4,), 0))


@pytest.mark.parametrize(("rows", "queries"), [(200, 20), (12_000, 1000)])
def test_an_array_holds_out_a_tenth_up_to_a_thousand(rng, tmp_path, rows, queries):
    path = saved(tmp_path, x=rng.normal(size=(rows, 8)), y=np.arange(rows) % 2)
    outcome = evaluate(path, methods=["lsh"], bits=[8])
    assert (len(outcome.cells[0].queries), outcome.gallery_size) == (queries, rows - queries)


def test_every_method_runs_both_ways_on_sets(rng, tmp_path):
    sets = np.arange(40 * 14) // 14
    x = np.einsum(
        "nk,nkf->nf", rng.normal(size=(len(sets), 9)), rng.normal(size=(4, 9, 60))[sets % 4]
    )
    path = saved(tmp_path, x=x + rng.normal(size=x.shape) / 10, y=sets % 4, sets=sets)
    outcome = evaluate(path, methods=ALL_TITLES, bits=[32], variant="both")
    assert len(outcome.cells) == 4 * (2 * 5 + 5)
    for cell in outcome.cells:
        if cell.query_dim == 9 and not (cell.as_printed and cell.method in ("hss-smm", "fssh-os")):
            assert cell.mean("top1") > 0.9, cell.title


def test_random_labels_score_chance_so_queries_are_not_trained_on(rng, tmp_path):
    path = saved(tmp_path, x=rng.normal(size=(2000, 30)), y=rng.integers(0, 4, 2000))
    assert evaluate(path, methods=["fssh-ts"], bits=[16]).cells[0].mean("top1") < 0.35


def test_fssh_tells_opposite_vectors_apart_and_takes_several_labels(rng, tmp_path):
    y = rng.random((400, 3)) < 0.4
    y[~y.any(axis=1), 0] = True
    x = (2 * y - 1) @ rng.normal(size=(3, 16)) + rng.normal(size=(400, 16)) / 5
    for cell in evaluate(
        saved(tmp_path, x=x, y=y), methods=["fssh-ts", "fssh-deep"], bits=[16]
    ).cells:
        assert cell.mean("top1") > 0.97


def test_without_labels_the_truth_is_exact_search(blobs, tmp_path):
    outcome = evaluate(path := saved(tmp_path, x=blobs["x"]), bits=[16])
    scores = {cell.method: cell.mean("map") for cell in outcome.cells}
    assert scores.pop("exact") == pytest.approx(1) and list(scores) == ["hss-ksmm", "itq", "lsh"]
    assert max(scores.values()) < 0.9
    with pytest.raises(SubspaceError, match="needs labels"):
        evaluate(path, methods=["fssh-ts"])


def test_matlab_files_give_the_same_figures(blobs, tmp_path):
    options = {"methods": ["fssh-ts", "itq"], "bits": [16]}
    expected = figures(evaluate(saved(tmp_path, **blobs), **options))
    names = np.array([f"class {n}" for n in blobs["y"]])
    for arrays in (
        blobs,
        {"fea": blobs["x"], "gnd": names.astype(object)},
        {"X": blobs["x"], "Y": names},
    ):
        savemat(tmp_path / "data.mat", arrays)
        assert figures(evaluate(tmp_path / "data.mat", **options)) == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": np.where(np.arange(300)[:, None] == 7, np.nan, np.ones(4))}, "Row 7 holds NaN"),
        ({"y": np.arange(299)}, "300 rows, but y"),
        ({"y": np.array([{}] * 300)}, "object array"),
        ({"y": np.zeros(300)}, "only one class"),
        ({"x": np.zeros((300, 4))}, "blank"),
    ],
)
def test_bad_input_names_its_cause(blobs, tmp_path, change, cause):
    with pytest.raises(SubspaceError, match=cause):
        evaluate(saved(tmp_path, **blobs | change))


def test_a_library_saves_its_runs_and_they_repeat_exactly(library, face_sets, tmp_path):
    library.index(face_sets, find="faces", sets=True, labels="folders", train=False)
    first = evaluate(tmp_path / "library", bits=[8], query_dims=[1, 3], seed=7, seeds=2)
    again = evaluate(tmp_path / "library", repeat=first.run)
    assert (again.run, again.plan, figures(again)) == (first.run + 1, first.plan, figures(first))
    assert first.cells[0].mean("top1") == 1 and first.cells[0].spread("map") is not None


def test_the_command_prints_a_line_for_each_cell_and_exports(blobs, tmp_path):
    arguments = [
        "evaluate",
        str(saved(tmp_path, **blobs)),
        "--methods",
        "fssh-ts, exact",
        "--bits",
        "16,32",
    ]
    result = CliRunner().invoke(
        program, [*arguments, "--json", "--export", str(tmp_path / "a.csv")]
    )
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["method"], line["bits"], line["query_dim"]) for line in lines] == [
        ("fssh-ts", 16, 1),
        ("fssh-ts", 32, 1),
        ("exact", None, 1),
    ]
    assert all(line["top1"] == 1 and line["query_ms"] > 0 for line in lines)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["map"]) for row in csv.DictReader(file)] == [
            line["map"] for line in lines
        ]
    assert "Exact search" in CliRunner().invoke(program, arguments).stdout
    assert CliRunner().invoke(program, [*arguments, "--methods", "pq"]).exit_code == 2


@pytest.mark.parametrize("method", ["hss-smm", "fssh-deep"])
@pytest.mark.parametrize("as_printed", [False, True])
def test_the_new_methods_search_a_library(library, face_sets, method, as_printed):
    library.index(face_sets, find="faces", sets=True, labels="folders", train=False)
    library.train(method, bits=16, as_printed=as_printed)
    for query in (face_sets / "person2", face_sets / "person2/1.png"):
        assert library.query(query, ranking="hamming").hits[0].label == "person2"
