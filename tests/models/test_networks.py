"""Downloading, against a stand-in for the hub on this machine, and the real DINOv2."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import accuracy, edits
from benchmarks.footage import frame_at, frames_of
from subspace_gui.core.errors import ModelUnavailable
from subspace_gui.core.progress import finish
from subspace_gui.indexes.scenes import dinov2
from subspace_gui.models import networks
from subspace_gui.models.dinov2_graph import build
from subspace_gui.models.networks import Model
from tests.made_media import still, write_video

CONTENT = bytes(range(256)) * 8000
MODEL = Model("Tiny", "lab/tiny", "weights.bin", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def hub(hub):
    hub.files = dict.fromkeys(("weights.bin", "private", "cut"), CONTENT)
    hub.trouble = {"private": "private", "cut": "cut"}
    return hub


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_download_reports_progress_and_happens_once(hub):
    steps = []
    finish(MODEL.download(), steps.append)
    assert (steps[0].done, steps[-1].done, MODEL.read()) == (0, 2, CONTENT)
    assert list(MODEL.download()) == []


def test_cancelling_leaves_no_file(hub, models_folder):
    task = MODEL.download()
    next(task), next(task)
    task.close()
    assert files_in(models_folder) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sha256": "0"}, "not the expected"),
        ({"file": "private"}, "403"),
        ({"file": "cut"}, "closed"),
    ],
)
def test_a_failed_download_names_its_cause_and_leaves_no_file(hub, models_folder, change, cause):
    with pytest.raises(ModelUnavailable, match=cause):
        finish(replace(MODEL, **change).download())
    assert files_in(models_folder) == []


def test_offline_the_message_gives_the_way_out_and_the_library_is_unchanged(hub, library, clips):
    library.index(clips, train=False)
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelUnavailable, match=r"offline.*SUBSPACE_MODELS"):
        library.index(scene_features="dinov2")
    assert library.index(train=False).files_read == 0


def test_a_models_folder_is_used_and_checked(models_folder, tmp_path, monkeypatch):
    (path := tmp_path / "own/tiny/weights.bin").parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    monkeypatch.setenv(networks.FOLDER_VARIABLE, str(tmp_path / "own"))
    assert (list(MODEL.download()), MODEL.read()) == ([], CONTENT)
    path.write_bytes(CONTENT[:-1])
    with pytest.raises(ModelUnavailable, match="damaged"):
        MODEL.read()


@pytest.fixture(scope="module")
def real_weights(real_data):
    try:
        finish(dinov2.WEIGHTS.download())
    except ModelUnavailable as error:
        pytest.skip(str(error))
    return dinov2.WEIGHTS


def test_dinov2_recognises_eth_80_classes(real_weights, real_data, tmp_path):
    assert accuracy.eth(real_data, tmp_path, seed=0, describer="dinov2") >= 0.95


def test_dinov2_finds_footage_filmed_off_a_screen(real_weights, real_data, library, tmp_path, rng):
    videos = sorted(real_data.resolve().glob("footage/cctv/1*.mp4"))
    library.index(*videos, scene_features="dinov2", train=False)
    room = frame_at(real_data / "face-videos/classroom.mp4", 1)
    for path in videos[:3]:
        frames = edits.filmed_off_a_screen(list(frames_of(path, 0, 2))[::3], room, 0.25, rng)
        assert library.query(write_video(tmp_path / "q.mp4", list(frames))).hits[0].path == path


def test_the_graph_agrees_with_transformers(real_weights):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    import onnxruntime

    pixels = dinov2.network_input(still(0))
    with torch.no_grad():
        reference = transformers.AutoModel.from_pretrained(real_weights.repository)
        expected = reference(torch.from_numpy(pixels)).pooler_output[0].numpy()
    for quantise, least_cosine in ((False, 0.9999), (True, 0.95)):
        session = onnxruntime.InferenceSession(
            build(real_weights.read(), dinov2.SIDE, quantise=quantise)
        )
        vector = session.run(None, {"pixels": pixels})[0][0]
        assert vector @ expected / np.linalg.norm(vector) / np.linalg.norm(expected) > least_cosine
