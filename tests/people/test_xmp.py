"""Names in XMP face regions, in and beside photos."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from subspace_gui import Library
from subspace_gui.core import boxes
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.media.files import find_sidecars
from subspace_gui.media.xmp import read_regions

PACKET = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:MP="http://ns.microsoft.com/photo/1.2/"
 xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
 xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#">{}</rdf:Description>
</rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""
REGIONS = """<m:Regions rdf:parseType="Resource">
<m:RegionList><rdf:Bag>{}</rdf:Bag></m:RegionList></m:Regions>"""
AS_ATTRIBUTES = """<rdf:li><rdf:Description m:Name="{name}" m:Type="Face">
<m:Area a:x="{x}" a:y="{y}" a:w="{w}" a:h="{h}"/></rdf:Description></rdf:li>"""
AS_ELEMENTS = """<rdf:li rdf:parseType="Resource"><m:Area rdf:parseType="Resource">
<a:h>{h}</a:h><a:unit>normalized</a:unit><a:w>{w}</a:w><a:x>{x}</a:x><a:y>{y}</a:y></m:Area>
<m:Name>{name}</m:Name><m:Type>Face</m:Type></rdf:li>"""
MICROSOFT = """<MP:RegionInfo rdf:parseType="Resource"><MPRI:Regions><rdf:Bag>
<rdf:li MPReg:PersonDisplayName="Zoë &amp; co" MPReg:Rectangle="0.4, 0.2, 0.2, 0.4"/>
</rdf:Bag></MPRI:Regions></MP:RegionInfo>"""
CY = np.array([0.775, 0.24, 0.115, 0.3])


def packet(name, box, form=AS_ATTRIBUTES):
    (x, y), (w, h) = boxes.centre(box), box[2:]
    return PACKET.format(REGIONS.format(form.format(name=name, x=x, y=y, w=w, h=h))).encode()


def named(library):
    return {g.name: boxes.centre(g.faces[0].box) for g in library.people() if g.name}


def test_every_way_of_writing_a_region_reads_the_same():
    box = np.array([0.4, 0.2, 0.2, 0.4])
    forms = [packet("Zoe\u0308 &amp; co", box, form) for form in (AS_ATTRIBUTES, AS_ELEMENTS)]
    for written in (*forms, PACKET.format(MICROSOFT).encode() + b"\0"):
        ((name, found),) = read_regions(written)
        assert (name, found) == ("Zoë & co", pytest.approx(box))
    assert read_regions(packet("Rex", box).replace(b'"Face"', b'"Pet"')) == []
    with pytest.raises(UnreadableMedia, match="damaged"):
        read_regions(packet("Zoë", box).replace(b"0.4", b"nan"))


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


@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_embedded_names_reach_the_right_face_of_a_turned_photo_and_come_out_again(
    library, drawn_family, drawn, tmp_path, drawn_on
):
    (exif := Image.Exif())[274] = 6
    box = boxes.as_stored(CY, 6) if drawn_on == "stored" else CY
    sideways = Image.open(drawn_family / "party.jpg").rotate(90, expand=True)
    (photos := tmp_path / "photos").mkdir()
    sideways.save(photos / "a.jpg", exif=exif, xmp=packet("Cy &lt;3", box))
    library.index(photos, find="faces", face_features=drawn, train=False)
    assert named(library) == {"Cy <3": pytest.approx(boxes.centre(CY), abs=0.03)}
    assert library.status().items["faces"] == 3

    out = tmp_path / "out"
    assert library.export_names(out).faces == 1
    ((name, saved),) = read_regions(None, [out / "a.jpg.xmp"])
    assert name == "Cy <3" and boxes.overlap(saved, boxes.as_stored(CY, 6)) > 0.6
    sideways.save(out / "a.jpg", exif=exif)
    with Library(tmp_path / "second") as second:
        second.index(out, find="faces", face_features=drawn, train=False)
        assert list(named(second)) == ["Cy <3"]


@pytest.mark.parametrize("sidecar_name", ["a.jpg.xmp", "a.xmp", "a.XMP"])
def test_sidecars_are_followed_and_the_user_has_the_last_word(
    library, drawn_family, drawn, tmp_path, sidecar_name
):
    (photos := tmp_path / "photos").mkdir()
    Image.open(drawn_family / "party.jpg").save(photos / "a.jpg", xmp=packet("Old", CY))
    library.index(photos, find="faces", face_features=drawn, train=False)

    def rescan_with(content, stamp):
        (photos / sidecar_name).write_bytes(content)
        os.utime(photos / sidecar_name, (stamp, stamp))
        return [problem.reason for problem in library.index(train=False).problems]

    assert (rescan_with(packet("Cy", CY), 1), library.status().labels) == ([], ["Cy"])
    assert sidecar_name in rescan_with(packet("Cy", CY)[:400], 2)[0]
    assert library.status().items["faces"] == 3
    rescan_with(packet("Cy", CY), 3)
    library.name(next(group.faces for group in library.people() if group.name), "Cyrus")
    rescan_with(packet("Si", CY), 4)
    assert list(named(library)) == ["Cyrus"]

    theirs = (photos / sidecar_name).read_bytes()
    assert len(library.export_names(photos).skipped) == (sidecar_name == "a.jpg.xmp")
    assert (photos / sidecar_name).read_bytes() == theirs


def test_a_sidecar_without_names_hides_nothing(tmp_path):
    (tmp_path / "a.jpg.xmp").write_text(PACKET.format(""), "utf-8")
    (tmp_path / "a.xmp").write_bytes(packet("Cy", CY))
    assert [name for name, _ in read_regions(None, find_sidecars(tmp_path / "a.jpg"))] == ["Cy"]


def test_exporting_again_takes_back_a_rejected_name(library, drawn_family, drawn, tmp_path):
    library.index(drawn_family, find="faces", face_features=drawn, train=False)
    library.name(faces := [f for f in library.people()[0].faces if f.start is None], "Ann")
    library.export_names(tmp_path / "out")
    library.reject(faces[:1], "Ann")
    library.export_names(tmp_path / "out")
    assert {path.name for path in tmp_path.glob("out/*")} == {
        f"{f.path.name}.xmp" for f in faces[1:]
    }


def test_a_rejected_region_does_not_bring_a_forgotten_name_back(
    library, drawn_family, drawn, tmp_path
):
    library.index(drawn_family, find="faces", face_features=drawn, train=False)
    stills = [face for face in library.people()[0].faces if face.start is None][:2]
    (folder := tmp_path / "tagged").mkdir()
    for face in stills:
        shutil.copy(face.path, folder)
        (folder / f"{face.path.name}.xmp").write_bytes(packet("Ann", face.box))
    library.remove(drawn_family)
    library.index(folder, find="faces", face_features=drawn, train=False)
    (ann,) = (person for person in library.people() if person.name == "Ann")
    library.reject(ann.faces[:1], "Ann")
    library.forget("Ann")

    for describer in ("drawn-loosely", drawn):
        library.index(face_features=describer, train=False)
        assert library.status().labels == []
    assert ann.faces[0].path in {face.path for p in library.people() for face in p.faces}
