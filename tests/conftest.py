import os

import numpy as np
import pytest

from subspace_gui import Library
from tests.benchmarks.assets import VARIABLE, data_folder
from tests.made_media import shots, write_face_sets, write_video

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    return data_folder() or pytest.skip(f"{VARIABLE} does not name the real data")


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Clip n has two 3-s shots, with seeds 2n and 2n + 1. Tests must not change them."""
    folder = tmp_path_factory.mktemp("clips")
    for n in range(6):
        write_video(folder / ("even", "odd")[n % 2] / f"clip{n}.mp4", shots(2 * n, 2 * n + 1))
    return folder


@pytest.fixture(scope="session")
def face_sets(tmp_path_factory):
    return write_face_sets(tmp_path_factory.mktemp("faces"))


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library") as opened:
        yield opened
