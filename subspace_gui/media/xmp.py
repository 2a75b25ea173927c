"""Named face regions in XMP, as digiKam, Lightroom and Windows write them."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from subspace_gui.core.boxes import clipped
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.wording import clean_name
from subspace_gui.media.files import describe_os_error

TOOLKIT = "Subspace"

_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
_LARGEST_SIDECAR = 32_000_000
# What Windows Photo Gallery and Picasa write for a face that has no name.
_NO_NAME = "ffffffffffffffff"


class Region(NamedTuple):
    name: str
    box: np.ndarray


def read_regions(embedded: bytes | None, sidecars: Sequence[Path] = ()) -> list[Region]:
    """Those of the first sidecar that has any, as that is what gets edited, or the photo's own."""
    regions: list[Region] = []
    try:
        # What Subspace exported must not hide what another program goes on editing.
        for sidecar in sorted(sidecars, key=is_own_sidecar):
            with sidecar.open("rb") as file:
                regions = regions or _parse(file.read(_LARGEST_SIDECAR), sidecar.name)
    except OSError as error:
        raise UnreadableMedia(f"Its sidecar gave no names. {describe_os_error(error)}") from error
    # Most photos have XMP, some of it malformed, and few have regions.
    if not regions and embedded and b"Region" in embedded:
        regions = _parse(embedded.rstrip(b"\0"), "its XMP")
    return regions


def _parse(packet: bytes, source: str) -> list[Region]:
    try:
        root = ElementTree.fromstring(packet) if packet.strip() else Element("")
        return list(_mwg_regions(root)) or list(_microsoft_regions(root))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UnreadableMedia(
            f"Its faces have no names, because {source} is damaged: {error}."
        ) from error


def _mwg_regions(root: Element) -> Iterator[Region]:
    for entry in root.iterfind(".//{*}RegionList/*/{*}li"):
        area = entry.find(".//{*}Area")
        is_face = _field(entry, "Type").casefold() in ("face", "")
        if is_face and area is not None and _field(area, "w") and _field(entry, "Name"):
            x, y, width, height = (float(_field(area, part)) for part in "xywh")
            yield from _region(_field(entry, "Name"), x - width / 2, y - height / 2, width, height)


def _microsoft_regions(root: Element) -> Iterator[Region]:
    for entry in root.iterfind(".//{*}RegionInfo//{*}li"):
        if rectangle := _field(entry, "Rectangle"):
            left, top, width, height = map(float, rectangle.split(","))
            yield from _region(_field(entry, "PersonDisplayName"), left, top, width, height)


def _region(name: str, *numbers: float) -> Iterator[Region]:
    name, box = clean_name(name), clipped(np.array(numbers))
    if name and name != _NO_NAME:
        if not box[2:].min() > 0:
            raise ValueError(f"the region of {name} is outside the picture")
        yield Region(name, box)


def _field(structure: Element, name: str) -> str:
    """RDF lets a field be an attribute or a child, of the structure or of a Description in it."""
    for element in (structure, *structure.iterfind("{*}Description")):
        for key, value in (*element.items(), *((child.tag, child.text) for child in element)):
            if key.endswith("}" + name):
                return (value or "").strip()
    return ""


def sidecar_bytes(regions: Sequence[Region], width: int, height: int) -> bytes:
    """The boxes and the size are those of the picture as it is stored."""
    declarations = {f"xmlns:{prefix}": uri for prefix, uri in _NAMESPACES.items()}
    root = Element("x:xmpmeta", {**declarations, "x:xmptk": TOOLKIT})
    about = SubElement(SubElement(root, "rdf:RDF"), "rdf:Description", {"rdf:about": ""})
    info = SubElement(about, "mwg-rs:Regions", {"rdf:parseType": "Resource"})
    size = {"stDim:w": str(width), "stDim:h": str(height), "stDim:unit": "pixel"}
    SubElement(info, "mwg-rs:AppliedToDimensions", size)
    bag = SubElement(SubElement(info, "mwg-rs:RegionList"), "rdf:Bag")
    for name, box in regions:
        # XML has no way to write a control character.
        text = "".join(char for char in name if unicodedata.category(char) not in ("Cc", "Cn"))
        fields = {"mwg-rs:Name": text, "mwg-rs:Type": "Face"}
        entry = SubElement(SubElement(bag, "rdf:li"), "rdf:Description", fields)
        numbers = zip("xywh", (*(box[:2] + box[2:] / 2), *box[2:]), strict=True)
        area = {f"stArea:{part}": f"{number:.5f}" for part, number in numbers}
        SubElement(entry, "mwg-rs:Area", {**area, "stArea:unit": "normalized"})
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8") + b"\n"


def is_own_sidecar(path: Path) -> bool:
    """Whether Subspace was the last to write it, so that replacing it loses nobody's work."""
    with path.open("rb") as file:
        return f'x:xmptk="{TOOLKIT}"'.encode() in file.read(1024)
