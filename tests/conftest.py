import os
from unittest import mock

import cv2
import huggingface_hub
import numpy as np
import pytest
from hypothesis import settings

from benchmarks import crowds
from benchmarks.assets import VARIABLE, data_folder, face_network
from subspace_gui import Library
from subspace_gui.indexes.registry import DESCRIBERS
from subspace_gui.indexing import store
from subspace_gui.indexing.workers import Step
from subspace_gui.models.networks import user_folder
from tests import drawn_faces
from tests.hub import stand_in_hub
from tests.made_media import shots, still, write_face_sets, write_picture, write_video

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def new_computer(tmp_path_factory):
    """It has no models, and cannot download those for faces."""
    real_url = huggingface_hub.hf_hub_url

    def url(repository, file):
        if repository.startswith("opencv/"):
            raise OSError("offline")
        return real_url(repository, file)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.delenv("SUBSPACE_MODELS", raising=False)
        patch.setattr(huggingface_hub, "hf_hub_url", url)
        yield


@pytest.fixture
def models_folder(tmp_path, monkeypatch):
    """The user's own, empty."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("SUBSPACE_MODELS", raising=False)
    return user_folder()


@pytest.fixture
def hub(models_folder, monkeypatch):
    with stand_in_hub() as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda _, file: f"{address}/{file}")
        yield server


@pytest.fixture(scope="session")
def network(real_data):
    """The stand-in for SFace, with YuNet beside it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUBSPACE_MODELS", str(real_data.with_name("models")))
        yield face_network()


@pytest.fixture(scope="session")
def family(real_data, tmp_path_factory):
    """Five portraits each of four people, a photo of the first three, and a tape of two."""
    folder, rng = tmp_path_factory.mktemp("family"), np.random.default_rng(0)
    people = [real_data / f"lfw/gallery/person00{n}" for n in (0, 2, 3, 6)]
    for name, person in zip(("ann", "bo", "cy", "di"), people, strict=True):
        for n in range(5):
            head = cv2.imread(str(person / f"{n}.jpg"))[crowds.HEAD]
            write_picture(folder / f"{name}{n}.jpg", head)
    others = [real_data / "lfw/queries" / person.name / "6.jpg" for person in people]
    party = np.full((400, 900, 3), 90, np.uint8)
    for place, path in enumerate(others[:3]):
        crowds.paste(party, cv2.imread(str(path)), (150 + 300 * place, 150), 240 - 20 * place)
    write_picture(folder / "party.jpg", party)
    frames, _ = crowds.film([others[0], others[3]], rng, (480, 360))
    write_video(folder / "tape.mp4", frames, crowds.RATE)
    return folder


@pytest.fixture(scope="session")
def family_library(family, network, tmp_path_factory):
    with Library(folder := tmp_path_factory.mktemp("family-library")) as library:
        library.index(family, find="faces", face_features=network)
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    return data_folder() or pytest.skip(f"{VARIABLE} does not name the real data")


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Clip n has two 3-s shots, still, with seeds 2n and 2n + 1. Tests must not change them."""
    folder = tmp_path_factory.mktemp("clips")
    for n in range(6):
        write_video(folder / ("even", "odd")[n % 2] / f"clip{n}.mp4", shots(2 * n, 2 * n + 1))
    return folder


@pytest.fixture(scope="session")
def face_sets(tmp_path_factory):
    return write_face_sets(tmp_path_factory.mktemp("faces"))


@pytest.fixture
def photos(tmp_path):
    for seed in range(4):
        write_picture(tmp_path / f"media/{'ab'[seed % 2]}/{seed}.png", still(seed))
    return tmp_path / "media"


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library") as opened:
        yield opened


def _run_here(function, jobs):
    yield Step([(job, function(job)) for job, _ in jobs], 0)


@pytest.fixture(scope="module")
def reading_in_this_process():
    """For tests that index so often that starting workers would take most of their time."""
    with mock.patch.object(store, "run_in_workers", _run_here):
        yield


@pytest.fixture(scope="module")
def drawn(reading_in_this_process):
    """Registers the describers of drawn faces, in this process."""
    with mock.patch.dict(DESCRIBERS, faces=[*DESCRIBERS["faces"], *drawn_faces.LISTINGS]):
        yield "drawn"


@pytest.fixture(scope="session")
def drawn_family(tmp_path_factory):
    return drawn_faces.write_family(tmp_path_factory.mktemp("drawn"))


@pytest.fixture(scope="module")
def drawn_library(drawn, drawn_family, tmp_path_factory):
    with Library(folder := tmp_path_factory.mktemp("drawn-library")) as library:
        library.index(drawn_family, find="faces", face_features=drawn)
    return folder


@pytest.fixture(autouse=True)
def no_bug_is_logged(caplog):
    """A test that means to log one clears `caplog`."""
    yield
    assert not [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"]
