"""Finding faces in photos and videos, with YuNet and the stand-in network."""

import shutil

import cv2
import numpy as np
import pytest

from benchmarks import crowds, people
from subspace_gui import Library
from subspace_gui.indexes.faces import yunet
from subspace_gui.indexes.faces.crops import Framing
from subspace_gui.indexes.faces.describer import find_faces
from subspace_gui.indexes.faces.tracks import Tracker
from subspace_gui.indexes.index import Recipe, describer_named
from subspace_gui.indexing import read
from subspace_gui.media.frames import Frame
from tests.made_media import scene, still, write_picture


@pytest.fixture
def describer(network):
    return describer_named("faces", str(network))


@pytest.fixture
def portrait(real_data):
    return lambda person, n=5: cv2.imread(f"{real_data}/lfw/queries/person{person:03}/{n}.jpg")


@pytest.fixture
def indexed(family_library):
    with Library(family_library) as library:
        yield library


def test_yunet_agrees_with_opencv(network, portrait):
    picture = cv2.resize(portrait(0), (288, 224))
    reference = cv2.FaceDetectorYN.create(str(yunet.WEIGHTS.find()), "", (288, 224), 0.8)
    expected, found = reference.detect(picture)[1][0], yunet.detect(picture, 0.8)[0]
    assert [*found.box, found.score] == pytest.approx([*expected[:4], expected[14]], abs=0.01)
    assert found.landmarks.ravel() == pytest.approx(expected[4:14], abs=4)


@pytest.mark.parametrize(
    "edit",
    [
        lambda p: cv2.warpAffine(p, cv2.getRotationMatrix2D((125, 125), 35, 1), (250, 250)),
        lambda p: cv2.resize(p[50:200, 50:200], (1800, 1800)),
        lambda p: p[80:185, 80:170],
    ],
    ids=["tilted", "close-up", "tight crop"],
)
def test_awkward_framing_gives_the_same_person(describer, portrait, edit):
    plain = find_faces(portrait(0), describer)[0]
    (edited,) = find_faces(edit(portrait(0)), describer, Framing.MAYBE_CROP)
    assert edited.vector @ plain.vector > 0.96


def test_small_faces_in_a_large_photo_are_read_in_detail(library, network, real_data, tmp_path):
    portraits = sorted(real_data.glob("lfw/queries/person00*/5.jpg"))
    picture, centres = crowds.group_photo(portraits, np.random.default_rng(0), face_widths=(55, 60))
    library.index(
        write_picture(tmp_path / "a.jpg", picture), find="faces", face_features=network, train=False
    )
    for path, centre in zip(portraits, centres, strict=True):
        hit = library.query(path).hits[0]
        assert hit.similarity > 0.92
        assert np.add(hit.box[:2], np.divide(hit.box[2:], 2)) == pytest.approx(centre, abs=0.01)


def test_landscapes_under_a_label_do_not_become_faces(library, network, tmp_path):
    for n in range(3):
        write_picture(tmp_path / f"photos/Alps/{n}.jpg", still(n, width=640, height=480))
    library.index(tmp_path / "photos", find="faces", labels="folders", face_features=network)
    assert library.status().items["faces"] == 0


@pytest.mark.parametrize(
    ("second_person", "second_backdrop", "starts"), [(0, 1, [0]), (2, 1, [0, 2]), (0, 2, [0, 2])]
)
def test_a_track_ends_at_a_cut_and_at_another_person(
    describer, portrait, second_person, second_backdrop, starts
):
    tracker = Tracker(describer)
    for n, (person, seed) in enumerate([(0, 1)] * 4 + [(second_person, second_backdrop)] * 4):
        frame = scene(seed, 320, 360)
        crowds.paste(frame, portrait(person), (300 + 5 * n, 180), 130)
        tracker.add(Frame(n / 2, frame))
    tracks = tracker.finish(4)
    assert [(t.start, t.end) for t in tracks] == list(zip(starts, [*starts[1:], 4], strict=True))


def test_people_who_cross_keep_their_tracks(describer, portrait):
    tracker = Tracker(describer)
    for n, left in enumerate(range(170, 480, 60)):
        frame = scene(1, 320, 360)
        crowds.paste(frame, portrait(0), (left, 120), 130)
        crowds.paste(frame, portrait(2), (640 - left, 240), 130)
        tracker.add(Frame(n / 2, frame))
    assert sorted(np.ptp(track.boxes[:, 1]) < 0.1 for track in tracker.finish(3)) == [True, True]


def test_a_box_chooses_among_faces_and_may_be_loose(indexed, family):
    def best_portrait(**options):
        hits = indexed.query(family / "party.jpg", **options).hits
        return next(hit.path.stem[:-1] for hit in hits if hit.path.stem[-1].isdigit())

    assert best_portrait(box=(0.12, 0.2, 0.1, 0.35)) == "ann"
    assert best_portrait(box=(0.67, 0, 0.33, 1)) == "cy"
    assert best_portrait() == "bo"


def test_one_decode_serves_both_indexes(network, family, monkeypatch):
    opened = []
    monkeypatch.setattr(
        read, "open_frames", lambda *args, real=read.open_frames: opened.append(1) or real(*args)
    )
    recipes = [Recipe("scenes", None), Recipe("faces", str(network))]
    assert all(read.read_file(family / "tape.mp4", recipes).pieces.values())
    assert opened == [1]


def test_a_moved_model_folder_needs_no_new_reading(library, network, family, tmp_path):
    first = shutil.copytree(network, tmp_path / "first", copy_function=shutil.copyfile)
    library.index(family / "ann0.jpg", find="faces", face_features=first)
    assert library.index(face_features=first.rename(tmp_path / "second")).files_read == 0
    assert library.query(family / "ann1.jpg").hits[0].similarity > 0.85


def test_lfw_photos_and_groups(real_data, network, tmp_path):
    one, five, *_ = people.top1(real_data, tmp_path, sets=False)
    assert one >= 0.97 and five >= 0.99
    precision, recall = people.grouping(real_data, tmp_path)[0]
    assert precision >= 0.95 and recall >= 0.8


def test_a_photo_finds_its_person_in_other_clips(real_data, network, tmp_path):
    found, total = people.clips(real_data, tmp_path)
    assert found >= 0.95 * total


def test_names_given_under_basic_matching_survive_the_upgrade(family, network, tmp_path):
    with Library(tmp_path / "basic") as library:
        library.index(family, find="faces", face_features="builtin", train=False)
        faces = [face for group in library.people() for face in group.faces]
        library.name([f for f in faces if f.path.stem == "party" and f.box[0] > 0.6], "Cy")
        library.index(face_features=network, train=False)
        (face,) = next(group.faces for group in library.people() if group.name == "Cy")
        assert face.path.stem == "party" and face.box[0] > 0.6
        assert {face.path.stem[:2] for face in library.suggestions("Cy")[:4]} == {"cy"}
