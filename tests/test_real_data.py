"""One split of each benchmark in benchmarks/accuracy.py, and the kit of awkward files."""

import csv
import tarfile

from benchmarks import accuracy


def test_yale_b_sets_and_single_pictures(real_data, tmp_path):
    scores = accuracy.yale(real_data, tmp_path, seed=1)
    for name, (single, *sets) in scores.items():
        least_single, least_set = (0.98, 0.99) if name == "default" else (0.95, 0.97)
        assert single >= least_single, name
        assert min(sets) >= least_set, name


def test_eth_80_classes(real_data, tmp_path):
    assert accuracy.eth(real_data, tmp_path) >= 0.85


def test_awkward_files(real_data, library, tmp_path):
    with tarfile.open(real_data / "awkward.tar") as archive:
        archive.extractall(tmp_path, filter="data")
    kit = tmp_path / "awkward"
    problems = {problem.path for problem in library.index(kit / "media").problems}
    with (kit / "expected.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    for row in rows:
        path = kit / "media" / row["file"]
        assert (path in problems) == (row["expect"] in ("problem", "partial")), row["case"]
        if row["query"]:
            hit = library.query(kit / "queries" / row["query"]).hits[0]
            assert hit.path == path, row["case"]
            assert not row["seconds"] or abs(hit.time - float(row["seconds"])) <= 1.5, row["case"]
    wanted = {row["file"] for row in rows if row["expect"] != "ignored"}
    assert library.status().files == len(wanted)
