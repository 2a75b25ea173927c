"""Getting the face models, going without them, and giving a network what it expects."""

import hashlib
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from subspace_gui import SubspaceError
from subspace_gui.indexes.faces import model_card, yunet
from subspace_gui.indexes.faces.index import take_models_from
from subspace_gui.indexes.faces.model_card import SFACE_CARD
from subspace_gui.indexes.faces.network import FolderNetwork, SFace
from subspace_gui.models import networks
from tests.made_media import scene, still, write_picture

CARD = f"""
size = 112
channels = "rgb"
mean = 0
scale = 1
landmarks = {SFACE_CARD.landmarks}
same_person_cosine = 0.4
group_cosine = 0.5
"""


def tiny_network():
    """Like SFace from outside. It notices any change of channel order, range or position."""
    rng = np.random.default_rng(0)
    weights = {"w": rng.normal(size=(128, 3, 112, 112)) / 100, "b": rng.normal(size=128) * 100}
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["data", "w", "b"], ["c"], kernel_shape=[112, 112]),
            helper.make_node("Flatten", ["c"], ["fc1"]),
        ],
        "tiny",
        [helper.make_tensor_value_info("data", TensorProto.FLOAT, [1, 3, 112, 112])],
        [helper.make_tensor_value_info("fc1", TensorProto.FLOAT, [1, 128])],
        [numpy_helper.from_array(np.float32(array), name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString()


@pytest.fixture
def sface(monkeypatch):
    """Makes the tiny network count as SFace's published file."""
    content = tiny_network()
    digest = hashlib.sha256(content).hexdigest()
    weights = replace(model_card.SFACE_WEIGHTS, size=len(content), sha256=digest)
    monkeypatch.setattr(model_card, "SFACE_WEIGHTS", weights)
    monkeypatch.setattr(SFace, "models", (yunet.WEIGHTS, weights))
    return weights, content


@pytest.fixture
def model_folder(tmp_path):
    (path := tmp_path / "tiny").mkdir()
    (path / "model.onnx").write_bytes(tiny_network())
    (path / "model.toml").write_text(CARD)
    return path


def test_sface_is_fed_as_opencv_feeds_it(sface, models_folder):
    weights, content = sface
    networks.save_whole(path := models_folder / weights.file, content)
    picture = cv2.GaussianBlur(scene(3, 160, 240), (0, 0), 1)
    landmarks = np.array([[120, 90], [168, 99], [140, 122], [117, 141], [155, 149]], np.float32)
    reference = cv2.FaceRecognizerSF.create(str(path), "")
    expected = reference.alignCrop(picture, np.float32([0, 0, 0, 0, *landmarks.ravel(), 1]))
    aligned = (describer := SFace()).aligned(picture, landmarks)
    assert np.abs(aligned - expected.astype(int)).max() <= 1
    vector = reference.feature(expected)[0]
    assert describer.describe(aligned) @ vector / np.linalg.norm(vector) > 0.9999
    assert describer.describe(aligned[..., ::-1].copy()) @ vector / np.linalg.norm(vector) < 0.99


@pytest.mark.parametrize("trouble", ["private", "cut", "damaged"])
def test_faces_wait_for_a_download_that_fails_and_scenes_do_not(
    hub, sface, real_data, library, tmp_path, trouble
):
    weights, content = sface
    published = real_data.with_name("models") / yunet.WEIGHTS.file
    hub.files = {yunet.WEIGHTS.file: published.read_bytes(), weights.file: content}
    hub.trouble = {weights.file: trouble}
    photo = write_picture(tmp_path / "photos/a.jpg", still(0))
    (problem,) = library.index(photo.parent, find="both", train=False).problems
    assert "waiting for the face models" in problem.reason and "builtin" in problem.reason
    assert (library.status().items["scenes"], weights.find()) == (1, None)
    with pytest.raises(SubspaceError, match="SFace could not be downloaded"):
        library.index(face_features="sface")

    hub.trouble = {}
    report = library.index(train=False)
    assert (report.problems, report.files_read, weights.read()) == ([], 1, content)


def test_cropped_sets_go_on_without_the_models(library, face_sets):
    assert library.index(face_sets, find="faces", sets=True, train=False).problems == []
    assert library.status().describers == {"faces": "builtin"}
    assert library.index(train=False).files_read == 0


def test_a_picked_folder_is_checked_and_copied(sface, models_folder, real_data, tmp_path):
    weights, content = sface
    (picked := tmp_path / "stick").mkdir()
    shutil.copy(real_data.with_name("models") / yunet.WEIGHTS.file, picked)
    with pytest.raises(SubspaceError, match="does not hold face_recognition_sface"):
        take_models_from(picked)
    (picked / weights.file).write_bytes(content)
    assert take_models_from(picked) == "sface"
    shutil.rmtree(picked)
    assert weights.read() == content


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("size = 112", "size = 96", "96×96"),
        ("size = 112", "", "needs `size`"),
        ('"rgb"', "rgb", "TOML"),
        ("mean = 0", "mean = [1, 2]", "needs `mean`"),
        ("0.5\n", "nan\n", "needs `group_cosine`"),
        ("[[38.2946, 51.6963], ", "[", "five points"),
    ],
)
def test_a_faulty_model_folder_is_explained(model_folder, old, new, cause):
    (model_folder / "model.toml").write_text(CARD.replace(old, new))
    with pytest.raises(SubspaceError, match=cause):
        FolderNetwork(model_folder)


def test_a_model_card_from_notepad_is_the_same_model(model_folder):
    before = FolderNetwork(model_folder).id
    (model_folder / "model.toml").write_text(CARD, "utf-8-sig", newline="\r\n")
    assert FolderNetwork(model_folder).id == before
    (model_folder / "model.toml").write_text(CARD.replace("rgb", "bgr"))
    assert FolderNetwork(model_folder).id != before
