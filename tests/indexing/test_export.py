import numpy as np
import pytest
from click.testing import CliRunner

from subspace_gui import SubspaceError, evaluate
from subspace_gui.__main__ import program
from subspace_gui.api import ItemQuery


def test_exported_codes_and_axes_give_a_search_s_own_figures(library, clips, tmp_path):
    library.index(clips, labels="folders")
    target = tmp_path / "out.npz"
    result = CliRunner().invoke(program, ["export", str(library.folder), str(target)])
    assert "Saved 12 items" in result.stdout
    with np.load(target, allow_pickle=False) as saved:
        arrays = dict(saved)
    assert arrays["codes"].shape == (12, arrays["n_bits"] // 8)
    assert len(arrays["x"]) == len(arrays["y"]) == len(arrays["times"]) > 12

    def number_of(item):
        here = (arrays["paths"] == str(item.path)) & (arrays["starts"] == item.start)
        return int(np.flatnonzero(here)[0])

    (item,) = library.items([1])
    hit = next(hit for hit in library.query(ItemQuery(item)).hits if not hit.merged)
    pair = [number_of(item), number_of(hit.item)]
    assert np.bitwise_count(np.bitwise_xor(*arrays["codes"][pair])).sum() == hit.hamming
    first, second = (arrays["axes"][arrays["axis_sets"] == number] for number in pair)
    assert np.sum((first @ second.T) ** 2) == pytest.approx(hit.similarity, abs=1e-4)
    assert set(arrays["y"][arrays["sets"] == pair[1]]) == {hit.label}
    assert evaluate(target, methods=["exact"], query_dims=1).has_labels


def test_several_labels_become_columns_and_an_untrained_index_has_no_codes(library, tmp_path):
    y = np.array([[1, 0], [1, 1], [0, 0]])
    np.savez(tmp_path / "in.npz", x=np.eye(3), y=y)
    library.index(tmp_path / "in.npz", train=False)
    assert library.export_arrays(tmp_path / "out.npz") == 3
    with np.load(tmp_path / "out.npz") as saved:
        assert np.array_equal(saved["y"], y) and np.array_equal(saved["x"], np.eye(3))
        assert saved["rows"].tolist() == [0, 1, 2] and "codes" not in saved
    with pytest.raises(SubspaceError, match=r"saved as \.npz"):
        library.export_arrays(tmp_path / "out.csv")
