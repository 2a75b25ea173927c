"""Names that other programs have left in and beside photos."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from subspace_gui.core import boxes
from subspace_gui.media.face_names import read_face_names
from subspace_gui.media.regions import Canvas
from tests.made_xmp import (
    AS_ATTRIBUTES,
    AS_ELEMENTS,
    LEFT,
    MIDDLE,
    RIGHT,
    entry,
    face_at,
    microsoft,
    mwg,
    names_by_place,
    packet,
    write_party,
)


@pytest.fixture
def read(tmp_path):
    def read(embedded, size=(900, 400), orientation=1):
        canvas = Canvas(*size, orientation, np.empty((0, 4)))
        return read_face_names(tmp_path / "a.jpg", embedded, [], canvas)

    return read


@pytest.fixture
def rescan(library, drawn, tmp_path):
    """Indexes the folder `photos`, and returns the problems."""

    def rescan():
        report = library.index(tmp_path / "photos", find="faces", face_features=drawn, train=False)
        return [problem.reason for problem in report.problems]

    return rescan


def names(found):
    return [name for name, _ in found.regions]


def test_every_way_of_writing_a_region_reads_the_same(read):
    region = "Zoe\u0308 &amp; co", np.array([0.4, 0.2, 0.2, 0.4])
    forms = [mwg(region, form=form) for form in (AS_ATTRIBUTES, AS_ELEMENTS)]
    for written in (*forms, microsoft(region), forms[0] + microsoft(region)):
        ((name, found),) = read(packet(written) + b"\0").regions
        assert (name, found) == ("Zoë & co", pytest.approx(region[1]))
    assert read(packet(forms[0]).replace(b'"Face"', b'"Pet"')).regions == []


def test_both_lists_of_regions_count(read):
    found = read(packet(mwg(("Ann", LEFT)), microsoft(("Old", LEFT), ("Bo", MIDDLE))))
    assert names(found) == ["Ann", "Bo"]


@pytest.mark.parametrize(
    "name", ["Unknown", "IGNORED", "Unconfirmed", "Unbekannt", "ffffffffffffffff", "<Unknown>", " "]
)
def test_a_placeholder_is_nobody(read, name):
    regions = (name.replace("<", "&lt;"), LEFT), ("Unknown soldier", RIGHT)
    for written in (mwg(*regions), microsoft(*regions)):
        found = read(packet(written))
        assert (names(found), found.problems) == (["Unknown soldier"], [])


@pytest.mark.parametrize(
    "box", [(1.3, 0.4, 0.2, 0.2), (0.4, 0.4, 0, 0), (np.nan, 0.4, 0.2, 0.2), (0.4, 0.4, np.inf, 1)]
)
def test_a_stray_region_costs_only_its_own_name(read, box):
    regions = ("Ann", LEFT), ("Gone", np.array(box)), ("Cy", RIGHT)
    words = entry(*regions[1]).replace('a:y="', 'a:y="about ')
    for written in (mwg(*regions), microsoft(*regions), mwg(regions[0], words, regions[2])):
        found = read(packet(written))
        assert names(found) == ["Ann", "Cy"] and "outside the picture" in found.problems[0]


@pytest.mark.parametrize(
    ("drawn_on", "orientation", "fits"),
    [
        ((900, 400), 1, True),
        ((4001, 1777), 1, True),
        ((0, 0), 1, True),
        ((400, 900), 6, True),
        ((900, 400), 6, True),
        ((400, 900), 1, False),
        ((1000, 400), 1, False),
        ((900, 420), 6, False),
    ],
)
def test_regions_hold_only_while_the_picture_has_their_shape(read, drawn_on, orientation, fits):
    written = packet(mwg(("Ann", LEFT), size=drawn_on), microsoft(("Ann", LEFT)))
    found = read(written, orientation=orientation)
    assert names(found) == (["Ann"] if fits else [])
    assert ["cropped" in problem for problem in found.problems] == ([] if fits else [True])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_turn_as_pictures_do(orientation):
    stored = Image.new("L", (100, 50))
    stored.paste(255, (10, 5, 30, 20))
    stored.getexif()[274] = orientation
    shown = ImageOps.exif_transpose(stored)
    left, top, right, bottom = np.divide(shown.getbbox(), shown.size * 2)
    box = boxes.upright(original := np.array([0.1, 0.1, 0.2, 0.3]), orientation)
    assert box == pytest.approx([left, top, right - left, bottom - top])
    assert boxes.as_stored(box, orientation) == pytest.approx(original)


@pytest.mark.parametrize("sidecar_name", ["a.jpg.xmp", "a.xmp", "a.XMP"])
def test_sidecars_are_followed_and_the_user_has_the_last_word(
    library, rescan, tmp_path, sidecar_name
):
    photo = write_party(tmp_path / "photos/a.jpg", mwg(("Old", RIGHT), ("Removed", LEFT)))
    rescan()

    def rescan_with(content, stamp):
        photo.with_name(sidecar_name).write_bytes(content)
        os.utime(photo.with_name(sidecar_name), (stamp, stamp))
        return rescan()

    cy = packet(mwg(("Cy", RIGHT)))
    assert (rescan_with(cy, 1), library.status().labels) == ([], ["Cy"])
    assert sidecar_name in rescan_with(cy[:400], 2)[0]
    assert names_by_place(library) == ["Removed", None, "Old"]
    assert (rescan_with(packet(), 3), library.status().labels) == ([], ["Old", "Removed"])
    library.name(face_at(library, RIGHT, photo), "Cyrus")
    rescan_with(packet(mwg(("Si", RIGHT))), 4)
    assert names_by_place(library) == [None, None, "Cyrus"]


def test_a_rejected_region_does_not_bring_a_forgotten_name_back(
    library, drawn_family, drawn, tmp_path
):
    library.index(drawn_family, find="faces", face_features=drawn, train=False)
    stills = [face for face in library.people()[0].faces if face.start is None][:2]
    (folder := tmp_path / "tagged").mkdir()
    for face in stills:
        shutil.copy(face.path, folder)
        (folder / f"{face.path.name}.xmp").write_bytes(packet(mwg(("Ann", face.box))))
    library.remove(drawn_family)
    library.index(folder, find="faces", face_features=drawn, train=False)
    (ann,) = (person for person in library.people() if person.name == "Ann")
    library.reject(ann.faces[:1], "Ann")
    library.forget("Ann")

    for describer in ("drawn-loosely", drawn):
        library.index(face_features=describer, train=False)
        assert library.status().labels == []
    assert ann.faces[0].path in {face.path for p in library.people() for face in p.faces}


def rect64(box):
    corners = np.round(np.concatenate([box[:2], box[:2] + box[2:]]) * 0xFFFF).astype(int)
    return f"rect64({''.join(f'{corner:04x}' for corner in corners).lstrip('0')})"


@pytest.mark.parametrize("orientation", [1, 6])
def test_picasa_names_fill_in_for_xmp_and_are_followed(library, rescan, tmp_path, orientation):
    left, middle, right = (boxes.as_stored(box, orientation) for box in (LEFT, MIDDLE, RIGHT))
    photo = write_party(tmp_path / "photos/a.jpg", mwg(("Cy", right)), orientation=orientation)
    rescan()
    text = (
        "[Picasa]\r\nname=100% family\r\n[Contacts2]\r\na1=Zoë;zoe@example.org;\r\nc3=Old;;\r\n"
        "[Contacts]\r\na1=zoe_lh,4af3\r\n[A.JPG]\r\nstar=yes\r\n"
        f"faces={rect64(left)},a1;{rect64(middle)},ffffffffffffffff;{rect64(right)},c3\r\n"
    )
    (ini := photo.with_name(".picasa.ini")).write_bytes(text.encode())
    assert (rescan(), names_by_place(library)) == ([], ["Zoë", None, "Cy"])
    ini.write_bytes(text.replace("Zoë", "Zoe Li").encode())
    os.utime(ini, (1, 1))
    assert (rescan(), names_by_place(library)) == ([], ["Zoe Li", None, "Cy"])
    ini.unlink()
    assert (rescan(), names_by_place(library)) == ([], [None, None, "Cy"])


def test_picasa_faces_that_cannot_be_named_are_reported_and_cost_no_others(tmp_path):
    (tmp_path / ".picasa.ini").write_text("[Contacts2]\nb2=Bo;;\n")
    (folder := tmp_path / "2009").mkdir()
    corner = np.array([0, 0, 0.05, 0.1])
    (folder / "Picasa.ini").write_text(
        "[Contacts]\nc3=cy_lh,4af3\nd4=Di\n[a [1].jpg]\n"
        f"faces={rect64(corner)},b2;rect64(xyz),b2;{rect64(RIGHT)},c3;{rect64(MIDDLE)},d4;\n\0\0"
    )
    found = read_face_names(folder / "a [1].jpg", None, [], Canvas(900, 400, 1, np.empty((0, 4))))
    assert names(found) == ["Bo", "Di"]
    assert found.regions[0].box == pytest.approx(corner, abs=1e-4)
    assert "1 malformed face" in found.problems[0] and "1 face without" in found.problems[1]
