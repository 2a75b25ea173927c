"""XMP as other programs write it, and a photo of three drawn faces to put it on."""

from xml.etree import ElementTree

import numpy as np
from PIL import Image

from subspace_gui.core import boxes
from tests.drawn_faces import draw_photo

PACKET = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:MP="http://ns.microsoft.com/photo/1.2/"
 xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
 xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#">{}</rdf:Description>
</rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""
AS_ATTRIBUTES = """<rdf:li><rdf:Description m:Name="{name}" m:Type="Face">
<m:Area a:x="{x}" a:y="{y}" a:w="{w}" a:h="{h}"/></rdf:Description></rdf:li>"""
AS_ELEMENTS = """<rdf:li rdf:parseType="Resource"><m:Area rdf:parseType="Resource">
<a:h>{h}</a:h><a:unit>normalized</a:unit><a:w>{w}</a:w><a:x>{x}</a:x><a:y>{y}</a:y></m:Area>
<m:Name>{name}</m:Name><m:Type>Face</m:Type></rdf:li>"""
PLACES = LEFT, MIDDLE, RIGHT = [np.array([0.109 + n / 3, 0.24, 0.115, 0.3]) for n in range(3)]


def mwg(*regions, size=None, form=AS_ATTRIBUTES):
    """Each region is a name and a box, or an entry that is written out."""
    entries = "".join(each if isinstance(each, str) else entry(*each, form) for each in regions)
    applied = '<m:AppliedToDimensions d:w="{}" d:h="{}"/>'.format(*size) if size else ""
    return f"""<m:Regions rdf:parseType="Resource">{applied}
<m:RegionList><rdf:Bag>{entries}</rdf:Bag></m:RegionList></m:Regions>"""


def entry(name, box, form=AS_ATTRIBUTES):
    (x, y), (w, h) = boxes.centre(box), box[2:]
    return form.format(name=name, x=x, y=y, w=w, h=h)


def microsoft(*regions):
    entries = "".join(
        f'<rdf:li MPReg:PersonDisplayName="{name}" MPReg:Rectangle="{", ".join(map(str, box))}"/>'
        for name, box in regions
    )
    return f"""<MP:RegionInfo rdf:parseType="Resource"><MPRI:Regions><rdf:Bag>{entries}</rdf:Bag>
</MPRI:Regions></MP:RegionInfo>"""


def packet(*properties):
    return PACKET.format("".join(properties)).encode()


def write_party(path, *properties, seed=50, orientation=1, size=(900, 400), exif=None):
    """Three people, at `PLACES` once it is upright. `properties` are its own XMP."""
    picture = draw_photo(seed, list(enumerate(PLACES)), *size)
    image = Image.fromarray(picture[..., ::-1]).rotate({1: 0, 6: 90}[orientation], expand=True)
    (tags := Image.Exif()).update({274: orientation, **(exif or {})})
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=tags, quality=90, xmp=packet(*properties) if properties else b"")
    return path


def names_by_place(library, file_name="a.jpg"):
    """The name of the face at each of `PLACES`, or None."""
    faces = [(g.name, f) for g in library.people() for f in g.faces if f.path.name == file_name]
    found = np.array([face.box for _, face in faces])
    positions = (boxes.same_face(place, found) for place in PLACES)
    return [None if position is None else faces[position][0] for position in positions]


def face_at(library, place, photo):
    faces = [face for group in library.people() for face in group.faces if face.path == photo]
    return [faces[boxes.same_face(place, np.array([face.box for face in faces]))]]


def values(sidecar, local_name):
    """All that a field has in a file, read without the package's own parser."""
    found = []
    for element in ElementTree.parse(sidecar).iter():
        found += [value for key, value in element.items() if key.endswith("}" + local_name)]
        if element.tag.endswith("}" + local_name):
            found += [text for text in element.itertext() if text.strip()] or [""]
    return found
