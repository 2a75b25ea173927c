"""When a folder's name is suggested as a label, and when such a label is a person."""

import csv
import shutil

import pytest
from PIL import ExifTags, Image

from subspace_gui.media.folder_names import filing_names
from tests.made_media import shots, write_video


def write_tree(top, folders, file_name="{}.jpg", side=120, taken=None, each=3):
    (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif).update(
        {ExifTags.Base.DateTimeOriginal: taken} if taken else {}
    )
    for folder in folders:
        (top / folder).mkdir(parents=True, exist_ok=True)
        for n in range(each):
            Image.new("L", (side, side), 60 * n).save(top / folder / file_name.format(n), exif=exif)
    return top


@pytest.mark.parametrize(
    ("folders", "options"),
    [
        (["2009", "2010"], {}),
        (["2009/Paris", "2009/Garden", "Grandma"], {}),
        (["Christmas 2011", "Paris", "Garden"], {}),
        (["DCIM/100CANON", "DCIM/101CANON", "Kept"], {}),
        (["100CANON", "101_PANA"], {}),
        (["Box 1", "Box 2"], {}),
        (["Mum/Box 1", "Dad/Box 1"], {}),
        (["Holiday", "Wedding", "Grandma"], {}),
        (["14.6.09", "Rome"], {}),
        (["Paris", "Grandma", "."], {}),
        (["Paris", "Grandma"], {"side": 1600}),
        (["Paris", "Grandma"], {"file_name": "IMG_000{}.jpg"}),
        (["Paris", "Grandma"], {"taken": "2009:06:14 12:00:00"}),
    ],
)
def test_a_familys_folders_are_suggested_neither_as_labels_nor_as_sets(
    library, tmp_path, folders, options
):
    top = write_tree(tmp_path / "photos", folders, **options)
    for paths in ([top], sorted(top.iterdir())):
        guess = library.survey(paths).guess
        assert (guess.labels, guess.as_sets) == (None, False)


@pytest.mark.parametrize(
    "folders",
    [["yaleB01", "yaleB02"], ["apple/1", "apple/2", "cow/1"], ["001", "002"], ["Ann", "April"]],
)
def test_a_data_sets_folders_are_suggested_as_both(library, tmp_path, folders):
    top = write_tree(tmp_path / "photos", folders)
    for paths in ([top], sorted(top.iterdir())):
        guess = library.survey(paths).guess
        assert (guess.labels, guess.as_sets) == ("folders", True)


def test_a_gallery_of_mostly_single_pictures_is_labelled(library, tmp_path):
    write_tree(tmp_path / "gallery", [f"other{n}" for n in range(8)], each=1)
    guess = library.survey([write_tree(tmp_path / "gallery", ["person0"])]).guess
    assert (guess.labels, guess.as_sets) == ("folders", False)


def test_short_clips_are_labelled_and_long_tapes_are_not(library, tmp_path):
    paths = [tmp_path / "clips" / name / f"{n}.mp4" for name in ("run", "walk") for n in range(2)]
    for path in paths:
        write_video(path, shots(0, seconds=0.3))
    assert library.survey([tmp_path / "clips"]).guess.labels == "folders"
    for path in paths:
        with path.open("ab") as file:
            file.truncate(50_000_000)
    assert library.survey([tmp_path / "clips"]).guess.labels is None


def test_a_number_in_a_long_series_is_not_a_year():
    assert filing_names([str(n) for n in range(1, 5000)]) == set()
    assert filing_names(["1999", "2009", "Xmas2011", "Ann"]) == {"1999", "2009", "Xmas2011"}


@pytest.mark.parametrize("find", ["faces", "both"])
@pytest.mark.parametrize("filed_under", ["2009", "Christmas 2011", "100CANON", "Box 1"])
def test_a_filing_name_is_a_label_but_never_a_person(
    library, drawn, drawn_family, tmp_path, filed_under, find
):
    tree = {filed_under: "ann[012].jpg", "Paris": "[bd]?0.jpg", "Cy": "cy[012].jpg"}
    for folder, pattern in tree.items():
        (tmp_path / "photos" / folder).mkdir(parents=True)
        for path in drawn_family.glob(pattern):
            shutil.copy(path, tmp_path / "photos" / folder)
    library.index(
        tmp_path / "photos", find=find, labels="folders", face_features=drawn, train=False
    )
    assert filed_under in library.status().labels
    assert {group.name for group in library.people()} == {"Cy", None}

    ann = next(group for group in library.people() if group.faces[0].path.stem[:3] == "ann")
    library.name(ann.faces[:1], "Ann")
    assert len(library.suggestions("Ann")) == 2
    library.export_names(tmp_path / "names.csv")
    with (tmp_path / "names.csv").open(encoding="utf-8-sig") as file:
        assert {row["name"] for row in csv.DictReader(file)} == {"Ann", "Cy"}
    assert library.export_names(tmp_path / "out").faces == 4


def test_a_table_or_the_user_may_call_someone_anything(library, drawn, drawn_family, tmp_path):
    (tmp_path / "t.csv").write_text("ann0.jpg,2009\n")
    table = tmp_path / "t.csv"
    library.index(drawn_family, find="faces", labels=table, face_features=drawn, train=False)
    library.name(library.people()[0].faces, "Baby 2011")
    assert {group.name for group in library.people()} == {"2009", "Baby 2011", None}
