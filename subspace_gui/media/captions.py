"""Carrying a photo's caption, keywords and credits from IPTC and EXIF into a new sidecar.

Once a photo has a sidecar, digiKam takes these fields from there alone.
"""

from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import SubElement

from PIL import ExifTags, Image, IptcImagePlugin

from subspace_gui.media.rdf import Document, tag, xml_text

# Each XMP property, with its kind of list if it is one, and its number in IPTC's second record.
_FROM_IPTC = {
    "dc:title": ("rdf:Alt", 5),
    "dc:subject": ("rdf:Bag", 25),
    "dc:creator": ("rdf:Seq", 80),
    "dc:rights": ("rdf:Alt", 116),
    "dc:description": ("rdf:Alt", 120),
    "photoshop:Instructions": (None, 40),
    "photoshop:City": (None, 90),
    "Iptc4xmpCore:Location": (None, 92),
    "photoshop:State": (None, 95),
    "Iptc4xmpCore:CountryCode": (None, 100),
    "photoshop:Country": (None, 101),
    "photoshop:Headline": (None, 105),
    "photoshop:Credit": (None, 110),
    "photoshop:Source": (None, 115),
}
_FROM_EXIF = {
    "dc:creator": ExifTags.Base.Artist,
    "dc:rights": ExifTags.Base.Copyright,
    "dc:description": ExifTags.Base.ImageDescription,
}
_CHARACTER_SET, _UTF_8 = (1, 90), b"\x1b%G"


def copy_captions(photo: Path, document: Document) -> None:
    """Only those that the document lacks."""
    present = document.property_tags()
    for name, values in _captions(photo).items():
        if tag(name) in present:
            continue
        element, kind = document.add(name), _FROM_IPTC[name][0]
        if kind is None:
            element.text = values[0]
        elif kind == "rdf:Alt":
            language = {tag("xml:lang"): "x-default"}
            SubElement(SubElement(element, tag(kind)), tag("rdf:li"), language).text = values[0]
        else:
            items = SubElement(element, tag(kind))
            for value in values:
                SubElement(items, tag("rdf:li")).text = value


def _captions(photo: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    # Damaged metadata is of no more use to digiKam than to us, so nothing is hidden by leaving it.
    with (
        suppress(OSError, SyntaxError, ValueError, IndexError, TypeError),
        Image.open(photo) as image,
    ):
        for name, exif_tag in _FROM_EXIF.items():
            if isinstance(text := image.getexif().get(exif_tag), str):
                # Pillow hands over EXIF's bytes as if they were Latin-1.
                found[name] = [text.encode("latin-1").decode(errors="replace")]
        iptc = IptcImagePlugin.getiptcinfo(image) or {}
        encoding = "utf-8" if iptc.get(_CHARACTER_SET) == _UTF_8 else "cp1252"
        for name, (_, number) in _FROM_IPTC.items():
            if value := iptc.get((2, number)):
                values = value if isinstance(value, list) else [value]
                found[name] = [each.decode(encoding, "replace") for each in values if each]
    cleaned = {name: [xml_text(text).strip() for text in texts] for name, texts in found.items()}
    return {name: list(filter(None, texts)) for name, texts in cleaned.items() if any(texts)}
