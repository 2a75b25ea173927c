"""Exporting names as XMP sidecars, and reading them back."""

import os
import shutil
from unittest import mock

import pytest

from subspace_gui import Library
from subspace_gui.core import boxes
from subspace_gui.core.errors import SubspaceError
from subspace_gui.indexing import store
from tests.made_xmp import (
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
    values,
    write_party,
)

OTHER_FIELDS = """<xmp:Rating>4</xmp:Rating><!-- by hand -->
<dc:subject><rdf:Bag><rdf:li>Sea &amp; sand</rdf:li></rdf:Bag></dc:subject>
<own:Note xmlns:own="urn:own" own:lines="one&#10;two"/>"""


@pytest.fixture
def photo(tmp_path):
    return tmp_path / "photos/a.jpg"


@pytest.fixture
def sidecar(photo):
    return photo.with_name("a.jpg.xmp")


@pytest.fixture
def index(library, drawn, photo):
    def index(*paths):
        library.index(*paths or [photo.parent], find="faces", face_features=drawn, train=False)

    return index


@pytest.fixture
def name(library, photo):
    return lambda place, text: library.name(face_at(library, place, photo), text)


@pytest.fixture
def read_afresh(drawn, tmp_path_factory, photo):
    """The names that a new library finds."""

    def read_afresh(folder=photo.parent):
        with Library(tmp_path_factory.mktemp("fresh")) as fresh:
            report = fresh.index(folder, find="faces", face_features=drawn, train=False)
            assert report.problems == []
            return names_by_place(fresh)

    return read_afresh


def assert_has_other_fields(sidecar):
    found = [values(sidecar, field) for field in ("Rating", "subject", "lines")]
    assert found == [["4"], ["Sea & sand"], ["one\ntwo"]]
    assert b"<!-- by hand -->" in sidecar.read_bytes() and b"<own:Note" in sidecar.read_bytes()


@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_names_reach_the_right_faces_of_a_turned_photo_and_come_out_again(
    library, photo, index, name, read_afresh, tmp_path, drawn_on
):
    box = boxes.as_stored(RIGHT, 6) if drawn_on == "stored" else RIGHT
    write_party(photo, mwg(("Cy &lt;3", box)), orientation=6)
    index()
    assert names_by_place(library) == [None, None, "Cy <3"]
    name(LEFT, "Ann\x07")
    out = tmp_path / "out"
    assert library.export_names(out).faces == 2
    centres = [float(y) for y in values(out / "a.jpg.xmp", "y")]
    stored = [boxes.centre(boxes.as_stored(place, 6))[1] for place in (RIGHT, LEFT)]
    assert centres == pytest.approx(stored, abs=0.01)
    write_party(out / "a.jpg", orientation=6)
    assert read_afresh(out) == ["Ann", None, "Cy <3"]
    assert library.export_names(out).skipped == []


@pytest.mark.parametrize("sidecar_name", ["a.jpg.xmp", "a.xmp"])
def test_an_export_merges_into_a_sidecar_and_takes_back_only_its_own(
    library, photo, index, name, read_afresh, sidecar_name
):
    original = write_party(photo).read_bytes()
    index()
    name(LEFT, "Ann")
    # It was written after the last scan, so the library knows nothing of it.
    pet = entry("Rex", MIDDLE).replace('"Face"', '"Pet"')
    regions = mwg(("", MIDDLE), ("Cy", RIGHT), pet, size=(1800, 800))
    (sidecar := photo.with_name(sidecar_name)).write_bytes(packet(OTHER_FIELDS, regions))
    sidecar.chmod(0o640)

    assert library.export_names(photo.parent).skipped == []
    assert_has_other_fields(sidecar)
    assert values(sidecar, "Name") == ["Cy", "Rex", "Ann", ""]  # digiKam stops at a blank one.
    assert read_afresh() == ["Ann", None, "Cy"]
    assert sorted(os.listdir(photo.parent)) == ["a.jpg", sidecar_name]
    assert (photo.read_bytes(), sidecar.stat().st_mode & 0o777) == (original, 0o640)

    os.utime(sidecar, (1, 1))
    index()
    library.export_names(photo.parent)
    assert sidecar.stat().st_mtime == 1
    library.forget("Ann")
    library.export_names(photo.parent)
    assert values(sidecar, "Name") == ["Cy", "Rex", ""]
    assert_has_other_fields(sidecar)


def test_corrections_reach_both_of_digikams_lists(library, photo, sidecar, index, name):
    write_party(photo)
    regions = ("Wrong", LEFT), ("Unknown", MIDDLE), ("Cy", RIGHT)
    sidecar.write_bytes(packet(mwg(*regions, form=AS_ELEMENTS), microsoft(*regions)))
    index()
    library.reject(face_at(library, LEFT, photo), "Wrong")
    name(MIDDLE, "Bo")
    library.rename("Cy", "Cyrus")
    library.export_names(photo.parent)
    assert values(sidecar, "Name") == values(sidecar, "PersonDisplayName") == ["Bo", "Cyrus"]


def test_a_sidecar_that_says_it_all_is_not_touched(library, photo, sidecar, index, name):
    write_party(photo)
    sidecar.write_bytes(theirs := packet(mwg(("Ann", LEFT), ("Cy", RIGHT))))
    index()
    name(LEFT, "Ann")
    assert (library.export_names(photo.parent).faces, sidecar.read_bytes()) == (2, theirs)


def test_a_name_changed_elsewhere_since_the_scan_is_not_changed_back(
    library, photo, sidecar, index, name
):
    write_party(photo)
    sidecar.write_bytes(packet(mwg(("Cy", RIGHT))))
    index()
    name(LEFT, "Ann")
    sidecar.write_bytes(packet(mwg(("Cyrus", RIGHT))))
    library.export_names(photo.parent)
    assert values(sidecar, "Name") == ["Cyrus", "Ann"]


def with_iptc(jpeg, fields):
    records = b"".join(bytes([0x1C, *key, 0, len(value)]) + value for key, value in fields)
    block = b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + len(records).to_bytes(4) + records
    return jpeg[:2] + b"\xff\xed" + (len(block) + 2).to_bytes(2) + block + jpeg[2:]


def test_a_new_sidecar_starts_from_all_that_it_would_hide(library, photo, sidecar, index, name):
    write_party(photo, OTHER_FIELDS, mwg(("Bo", MIDDLE), ("Cy", RIGHT)), exif={315: "Di"})
    iptc = [((1, 90), b"\x1b%G"), ((2, 25), b"older"), ((2, 120), "Zoë's day".encode())]
    photo.write_bytes(with_iptc(photo.read_bytes(), iptc))
    index()
    name(LEFT, "Ann")
    library.forget("Bo")
    library.export_names(photo.parent)
    assert_has_other_fields(sidecar)
    assert values(sidecar, "Name") == ["Cy", "Ann"]
    assert (values(sidecar, "description"), values(sidecar, "creator")) == (["Zoë's day"], ["Di"])

    write_party(photo, "<xmp:Rating>1</xmp:Rating>")
    index()
    library.export_names(photo.parent)
    assert values(sidecar, "Rating") == ["1"]


@pytest.mark.parametrize("is_merged", [False, True])
def test_our_sidecar_corrects_the_photo_but_hides_nothing_newer(
    library, photo, sidecar, index, name, read_afresh, is_merged
):
    write_party(photo, mwg(("Wrong", LEFT), ("Old", RIGHT)))
    if is_merged:
        sidecar.write_bytes(packet(OTHER_FIELDS))
    index()
    library.reject(face_at(library, LEFT, photo), "Wrong")
    name(RIGHT, "Cy")
    for _ in range(2):
        library.export_names(photo.parent)
        index()
        assert read_afresh() == [None, None, "Cy"]
    assert b"Wrong" not in sidecar.read_bytes()

    write_party(photo, mwg(("Wrong", LEFT), ("Bo", MIDDLE), ("Newer", RIGHT)))
    index()
    assert read_afresh() == [None, "Bo", "Newer"]
    assert names_by_place(library) == [None, "Bo", "Cy"]
    library.export_names(photo.parent)
    write_party(photo, mwg(("Bo", LEFT), ("Newer", RIGHT)))
    assert read_afresh() == ["Bo", None, "Cy"]


def test_a_sidecar_of_the_last_release_hides_nothing_and_is_made_afresh(
    library, photo, sidecar, index
):
    write_party(photo, OTHER_FIELDS, mwg(("Bo", MIDDLE)))
    regions = mwg(("Ann", LEFT), ("2009", RIGHT))
    early = packet(regions).replace(b"<x:xmpmeta", b'<x:xmpmeta x:xmptk="Subspace"')
    sidecar.write_bytes(early)
    index()
    assert names_by_place(library) == ["Ann", "Bo", None]
    library.export_names(photo.parent)
    assert_has_other_fields(sidecar)
    assert values(sidecar, "Name") == ["Bo", "Ann"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (packet(OTHER_FIELDS)[:500], "damaged"),
        (b"<notes>Not XMP</notes>", "not XMP"),
        (packet("<a>" * 5000, "</a>" * 5000), "nested"),
        (packet(mwg(("Cy", RIGHT), size=(400, 400))), "names Cy on a picture of another shape"),
    ],
    ids=["cut off", "other XML", "deep", "cropped since"],
)
def test_a_sidecar_that_would_lose_something_is_left_and_reported(
    library, photo, sidecar, index, name, content, cause
):
    write_party(photo)
    sidecar.write_bytes(content)
    index()
    name(LEFT, "Ann")
    report = library.export_names(photo.parent)
    assert (report.faces, sidecar.read_bytes()) == (0, content)
    assert cause in report.skipped[0] and "a.jpg.xmp" in report.summary


def test_a_failed_write_leaves_the_old_sidecar_whole(
    library, photo, sidecar, index, name, monkeypatch
):
    def fail(_):
        raise OSError(28, "No space left on device")

    write_party(photo)
    sidecar.write_bytes(theirs := packet(OTHER_FIELDS))
    index()
    name(LEFT, "Ann")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(SubspaceError, match="No space"):
        library.export_names(photo.parent)
    assert (sidecar.read_bytes(), len(os.listdir(photo.parent))) == (theirs, 2)


def test_a_sidecar_that_two_files_share_is_not_written_to(library, photo, sidecar, index, name):
    write_party(photo)
    write_party(photo.with_suffix(".png"), seed=51)
    photo.with_suffix(".xmp").write_bytes(theirs := packet(OTHER_FIELDS))
    index()
    name(LEFT, "Ann")
    library.export_names(photo.parent)
    assert (photo.with_suffix(".xmp").read_bytes(), values(sidecar, "Name")) == (theirs, ["Ann"])


def test_a_sidecar_goes_when_its_last_name_does_unless_it_was_edited(
    library, photo, index, name, tmp_path
):
    write_party(photo)
    index()
    name(LEFT, "Ann")
    for folder in ("plain", "edited"):
        library.export_names(tmp_path / folder)
    edited = tmp_path / "edited/a.jpg.xmp"
    edited.write_bytes(edited.read_bytes().replace(b'rdf:about=""', b'rdf:about="" x:Rating="2"'))
    library.reject(face_at(library, LEFT, photo), "Ann")
    for folder in ("plain", "edited"):
        library.export_names(tmp_path / folder)
    assert os.listdir(tmp_path / "plain") == []
    assert (values(edited, "Name"), values(edited, "Rating")) == ([], ["2"])


def sidecars_in(folder):
    return {p.relative_to(folder).as_posix(): values(p, "Name") for p in folder.rglob("*.xmp")}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("photos", "photos/2009/a.jpg.xmp"),
        ("photos/2009", "photos/2009/a.jpg.xmp"),
        (".", "photos/2009/a.jpg.xmp"),
        ("out", "out/2009/a.jpg.xmp"),
    ],
)
def test_with_nested_roots_names_go_beside_the_right_photo(
    library, photo, index, tmp_path, target, expected
):
    write_party(photo, seed=51)
    inner = write_party(tmp_path / "photos/2009/a.jpg")
    library.index(photo.parent, train=False)
    index(inner.parent)
    library.name(face_at(library, LEFT, inner), "Ann")
    assert library.export_names(tmp_path / target).skipped == []
    assert sidecars_in(tmp_path) == {expected: ["Ann"]}


@pytest.mark.parametrize(
    ("target", "cause"), [("photos/2009", "outside the folder"), ("other", "another picture")]
)
def test_names_never_go_beside_another_photo(library, photo, index, name, tmp_path, target, cause):
    write_party(photo)
    write_party(tmp_path / target / "a.jpg", seed=51)
    index()
    name(LEFT, "Ann")
    assert cause in library.export_names(tmp_path / target).skipped[0]
    assert sidecars_in(tmp_path) == {}


def test_a_photo_that_was_replaced_since_the_scan_gets_no_names(
    library, photo, index, name, tmp_path
):
    write_party(photo)
    index()
    name(LEFT, "Ann")
    shutil.copy(write_party(tmp_path / "b.jpg", seed=51), photo)
    assert "Rescan" in library.export_names(photo.parent).skipped[0]

    def cancel(*_):
        raise KeyboardInterrupt

    with mock.patch.object(store, "run_in_workers", cancel), pytest.raises(KeyboardInterrupt):
        index()
    assert "offline" in library.export_names(photo.parent).skipped[0]
    assert sidecars_in(tmp_path) == {}


def test_an_offline_photo_gets_no_sidecar_and_keeps_no_forgotten_name(
    library, photo, index, name, tmp_path
):
    write_party(photo)
    index()
    name(LEFT, "Ann")
    library.export_names(tmp_path / "out")
    photo.unlink()
    index()
    assert "offline" in library.export_names(tmp_path / "other").skipped[0]
    assert sidecars_in(tmp_path) == {"out/a.jpg.xmp": ["Ann"]}
    library.forget("Ann")
    with pytest.raises(SubspaceError, match="No face"):
        library.export_names(tmp_path / "out")
    assert sidecars_in(tmp_path) == {}


def test_our_sidecar_does_not_hide_a_later_turn_or_date(library, photo, index, name):
    own = """<t:Orientation xmlns:t="http://ns.adobe.com/tiff/1.0/">1</t:Orientation>
    <xmp:CreateDate>2009-06-01T12:00:00</xmp:CreateDate>"""
    write_party(photo, own)
    index()
    name(LEFT, "Ann")
    library.export_names(photo.parent)
    write_party(photo, own.replace("2009", "2010"), orientation=6)
    index()
    (record,) = (file.as_record() for file in library.files())
    assert (record["width"], record["taken"][:4], record["people"]) == (900, "2010", ["Ann"])
