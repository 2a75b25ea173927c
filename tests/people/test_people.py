"""Groups, the user's decisions about them, and forgetting."""

import csv
import shutil

import cv2
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array

from subspace_gui import Library, SubspaceError
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import unit_rows
from subspace_gui.library.opening import connect
from subspace_gui.people.linkage import group_faces
from tests.drawn_faces import draw_photo
from tests.made_media import write_picture


@pytest.fixture
def library(drawn_library, tmp_path):
    with Library(shutil.copytree(drawn_library, tmp_path / "library")) as opened:
        yield opened


@pytest.fixture
def db(library, tmp_path):
    library.people()
    yield (connection := connect(tmp_path / "library"))
    connection.close()


def group_with(library, stem):
    return next(g for g in library.people() if any(face.path.stem == stem for face in g.faces))


def census(library):
    groups = library.people()
    return sorted((g.name or "", g.hidden, sorted(f.path.stem for f in g.faces)) for g in groups)


def name_all(library):
    for name in ("ann", "bo", "cy"):
        library.name(group_with(library, f"{name}0").faces, name.title())


def test_grouping_is_average_linkage(rng):
    means = unit_rows(
        rng.normal(size=(40, 16))[rng.integers(40, size=400)] + 0.6 * rng.normal(size=(400, 16))
    )
    ours = finish(group_faces(means.copy(), csr_array((400, 1)), 0.6))
    exact = fcluster(linkage(means, "average", "cosine"), 0.4, "distance")
    together, expected = ours[:, None] == ours, exact[:, None] == exact
    assert (together & expected).sum() >= 0.98 * (together | expected).sum()


def test_faces_seen_together_are_never_one_person_even_through_others():
    twins = unit_rows(np.ones((4, 8)) + 0.01 * np.eye(4, 8))
    groups = finish(group_faces(twins, csr_array(np.eye(3)[[0, 0, 1, 2]]), 0.9))
    assert groups[0] != groups[1] and len(set(groups)) == 2


def test_groups_span_photos_and_videos_largest_first(library):
    groups = library.people()
    assert [len(group.faces) for group in groups] == [7, 6, 6, 6, 1, 1]
    assert {face.path.stem for face in groups[0].faces} >= {"ann0", "party", "tape"}


def test_suggestions_are_accepted_and_rejected_for_good(library):
    faces = group_with(library, "ann0").faces
    library.name(faces[:3], "Ann")
    suggested = library.suggestions("Ann")
    assert {face.item_id for face in suggested} == {face.item_id for face in faces[3:]}
    library.reject(suggested[:1], "Ann")
    library.name(suggested[1:], " Ann ")
    assert library.suggestions("Ann") == []
    assert len(group_with(library, faces[0].path.stem).faces) == 6


def test_every_edit_can_be_undone(library):
    def person(stem):
        return group_with(library, stem)

    edits = [
        lambda: library.rename(person("ann0"), "Ann"),
        lambda: library.merge([person("bo0"), "Ann"]),
        lambda: library.split("Ann", person("ann0").faces[:2]),
        lambda: library.reject(person("cy0").faces[-1:], person("cy0")),
        lambda: library.accept(person("di0").faces[:1], "Ann"),
        lambda: library.hide(person("cy0")),
        lambda: library.name(person("cy0").faces, "Ann"),
    ]
    history = [(census(library), edit())[0] for edit in edits]
    for expected in reversed(history):
        assert census(library) != expected
        library.undo()
        assert census(library) == expected
    assert library.status().labels == []
    with pytest.raises(SubspaceError, match="nothing to undo"):
        library.undo()


def test_edits_that_make_no_sense_are_refused(library):
    ann, bo = group_with(library, "ann0"), group_with(library, "bo0")
    for edit in (lambda: library.merge([ann, ann]), lambda: library.split(ann, bo.faces)):
        with pytest.raises(SubspaceError):
            edit()


def test_undo_never_brings_back_a_name_that_another_program_forgot(library):
    name_all(library)
    library.hide("Ann")
    with Library(library.folder) as other:
        other.forget("Ann")
    with pytest.raises(SubspaceError, match="cannot be undone"):
        library.undo()
    assert library.status().labels == ["Bo", "Cy"]


def test_decisions_survive_retraining_and_a_change_of_describer(library, drawn):
    name_all(library)
    library.hide(group_with(library, "di0"))
    library.reject([f for f in group_with(library, "bo0").faces if f.path.stem == "bo1"], "Bo")
    decided = census(library)
    library.learn_names()
    library.index(face_features="drawn-loosely", train=False)
    assert {g.name for g in library.people()} >= {"Ann", "Bo", "Cy"}
    library.index(face_features=drawn, train=False)
    assert census(library) == decided
    assert library.suggestions("Bo") == []


def test_fssh_ranks_only_for_people_that_it_knows(library, drawn_family):
    before = [(hit.item.id, hit.hamming) for hit in library.query(drawn_family / "di0.jpg").hits]
    name_all(library)
    report = library.learn_names()
    assert (report.names, report.held_out, report.after) == (3, 6, 1)
    known, stranger = (
        library.query(drawn_family / "bo0.jpg"),
        library.query(drawn_family / "di0.jpg"),
    )
    assert known.hasher.method == "fssh-ts" and [hit.label for hit in known.hits[:6]] == ["Bo"] * 6
    assert [(hit.item.id, hit.hamming) for hit in stranger.hits] == before


def test_a_holiday_folder_is_not_a_person(drawn_family, drawn, tmp_path):
    for folder, pattern in (("Paris", "[bc]?0.jpg"), ("Ann", "ann*")):
        (tmp_path / "photos" / folder).mkdir(parents=True)
        for path in drawn_family.glob(pattern):
            shutil.copy(path, tmp_path / "photos" / folder)
    with Library(tmp_path / "other") as library:
        library.index(
            tmp_path / "photos", find="both", labels="folders", face_features=drawn, train=False
        )
        assert [group.name for group in library.people()] == ["Ann", None, None]
        library.name(library.people()[0].faces, "Anne")
        library.index(train=False)
        assert library.query(drawn_family / "ann0.jpg", index="faces").hits[0].labels == ("Anne",)


def traces(db, item_ids):
    """Pieces of the faces' vectors and thumbnails, as they are stored and as FSSH holds them."""
    rows = db.execute(
        "SELECT vectors, image FROM pieces JOIN frames ON frames.piece_id = id"
        f" JOIN thumbnails ON thumbnails.piece_id = id WHERE item_id IN {tuple(item_ids)}"
    ).fetchall()
    as_anchors = [np.frombuffer(vectors, "<f2", 8).astype("<f4").tobytes() for vectors, _ in rows]
    return [*(v[:16] for v, _ in rows), *(image[-40:-10] for _, image in rows), *as_anchors]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_forgetting_leaves_no_trace_and_lasts(library, db, drawn, tmp_path):
    name_all(library)
    library.name(faces := group_with(library, "ann0").faces, "Annabelle")
    library.learn_names()
    shutil.copy(db.folder / "library.sqlite", db.folder / "library-format-1.backup")
    wanted = [*traces(db, [face.item_id for face in faces]), b"Annabelle"]
    assert sum(trace in on_disk(db.folder) for trace in wanted) > 0.8 * len(wanted)
    library.forget("Annabelle")
    assert not [trace for trace in wanted if trace in on_disk(db.folder)]
    assert library.status().hashers["faces"].method == "fssh-ts"

    left = census(library)
    library.index(face_features="drawn-loosely", train=False)
    library.index(face_features=drawn, train=False)
    assert census(library) == left and len(left) == 5
    with pytest.raises(SubspaceError, match="Nobody"):
        library.forget("Annabelle")


def test_removing_a_root_leaves_no_trace(library, db, drawn_family, tmp_path):
    name_all(library)
    ids = [face.item_id for group in library.people() for face in group.faces]
    for n in range(3):
        write_picture(tmp_path / f"more/{n}.jpg", draw_photo(n, [(20 + n, (0.2, 0.2, 0.6, 0.6))]))
    library.index(tmp_path / "more", find="faces", train=False)
    library.learn_names()
    wanted = traces(db, ids)
    library.remove(drawn_family)
    assert not [trace for trace in wanted if trace in on_disk(db.folder)]
    assert (library.status().labels, list(library.status().hashers)) == ([], ["faces"])


def test_names_are_exported_as_text(library, tmp_path):
    library.name(group_with(library, "ann0").faces, '=Zoë "A", B')
    assert library.export_names(tmp_path / "names.csv").faces == 7
    with (tmp_path / "names.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["name"] for row in rows} == {'\'=Zoë "A", B'}
    assert [row["path"][-8:] for row in rows if row["end"]] == ["tape.mp4"]


@pytest.fixture
def albums(drawn_family, drawn, tmp_path):
    """A library of three portraits each in Ann/ and Bo/, and their folder."""
    for number, stem in enumerate(("ann0", "ann1", "ann2", "bo0", "bo1", "bo2"), start=1):
        (folder := tmp_path / "albums" / stem[:-1].title()).mkdir(parents=True, exist_ok=True)
        shutil.copy(drawn_family / f"{stem}.jpg", folder / f"{number}.jpg")
    with Library(tmp_path / "other") as library:
        library.index(tmp_path / "albums", find="faces", face_features=drawn, train=False)
        yield library, tmp_path / "albums"


def named(library):
    groups = (group for group in library.people() if group.name)
    return {g.name: sorted(f.path.stem for f in g.faces if not f.offline) for g in groups}


def test_names_follow_renumbered_and_cropped_files_but_not_replaced_ones(albums, drawn_family):
    library, folder = albums
    library.name(group_with(library, "1").faces, "Ann")
    for number in (3, 2, 1):
        (folder / f"Ann/{number}.jpg").rename(folder / f"Ann/{number + 1}.jpg")
    shutil.copy(drawn_family / "cy0.jpg", folder / "Ann/1.jpg")
    assert library.index(train=False).files_read == 1
    assert named(library) == {"Ann": ["2", "3", "4"]}

    shutil.copy(drawn_family / "di0.jpg", folder / "Ann/2.jpg")
    write_picture(
        folder / "Ann/3.jpg", np.pad(cv2.imread(folder / "Ann/3.jpg"), [(0, 0), (400, 0), (0, 0)])
    )
    library.index(train=False)
    assert named(library) == {"Ann": ["3", "4"]}


def test_a_rejection_outlasts_renaming_and_forgetting(albums):
    library, _ = albums
    library.index(labels="folders", train=False)
    library.reject([f for f in group_with(library, "1").faces if f.path.stem == "1"], "Ann")
    library.name(group_with(library, "2").faces, "Anne")
    assert (named(library)["Anne"], library.suggestions("Anne")) == (["2", "3"], [])
    assert "Ann" not in named(library)
    library.reject([f for f in group_with(library, "4").faces if f.path.stem == "4"], "Bo")
    library.forget("Bo")
    library.index(train=False)
    assert list(named(library)) == ["Anne"] and "Bo" not in library.status().labels


def test_one_face_with_its_own_name_neither_renames_its_set_nor_goes_with_it(albums):
    library, _ = albums
    library.name([f for f in group_with(library, "1").faces if f.path.stem == "1"], "Twin")
    library.index(labels="folders", sets=True, train=False)
    assert list(named(library)) == ["Ann", "Bo"]
    library.forget("Ann")
    assert named(library)["Twin"] == ["1"]
