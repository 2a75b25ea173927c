"""Face regions in XMP, as digiKam, Lightroom and Windows write them.

There are two lists for them: the Metadata Working Group's (MWG) and Microsoft's. digiKam fills and
reads both. Boxes here are as the file has them, which is usually on the picture as it is stored.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from subspace_gui.core import boxes
from subspace_gui.media.rdf import Document, body, field, part, set_field, tag, xml_text
from subspace_gui.media.regions import Canvas, Region, person_name, visible_box

TOOLKIT = "Subspace"

_MICROSOFT_REGION = "{http://ns.microsoft.com/photo/1.2/t/Region#}"


class Entry(ABC):
    """One face in a list of regions."""

    name_tag: str

    def __init__(self, element: Element) -> None:
        self.element = element
        self.name = person_name(field(element, self.name_tag.rpartition("}")[2]))
        """Empty if it has none."""
        try:
            self.box = visible_box(*self._numbers())
            """None if it is malformed, or outside the picture."""
        except ValueError:
            self.box = None

    def rename(self, name: str) -> None:
        set_field(self.element, self.name_tag, xml_text(name))

    @abstractmethod
    def _numbers(self) -> tuple[float, float, float, float]: ...

    @abstractmethod
    def move(self, box: np.ndarray) -> None: ...


class _MwgEntry(Entry):
    name_tag = tag("mwg-rs:Name")

    def _numbers(self) -> tuple[float, float, float, float]:
        area = part(self.element, "mwg-rs:Area")
        x, y, width, height = (float(field(area, letter)) for letter in "xywh")
        return x - width / 2, y - height / 2, width, height

    def move(self, box: np.ndarray) -> None:
        _set_area(self.element, box)


class _MicrosoftEntry(Entry):
    name_tag = _MICROSOFT_REGION + "PersonDisplayName"

    def _numbers(self) -> tuple[float, float, float, float]:
        left, top, width, height = map(float, field(self.element, "Rectangle").split(","))
        return left, top, width, height

    def move(self, box: np.ndarray) -> None:
        set_field(self.element, _MICROSOFT_REGION + "Rectangle", _listed(box))


class ExportRecord(NamedTuple):
    """What Subspace notes in a sidecar. Each is a `mark` of a region.

    It is kept apart from the regions, because digiKam writes those afresh whenever it saves.
    """

    written: list[Region]
    """The sidecar's regions that came from Subspace, and that it may therefore take back."""
    seen: list[Region]
    """The photo's own regions that the sidecar already takes into account. Any others are newer."""


def mark(region: Region) -> Region:
    """With a digest for its name, so that a name that was taken back is not left in the file."""
    digest = hashlib.blake2b(xml_text(region.name).casefold().encode(), digest_size=6).hexdigest()
    return Region(digest, region.box)


class Packet(Document):
    """The XMP of a photo or a sidecar."""

    def mwg_faces(self) -> list[Entry]:
        return [
            _MwgEntry(element)
            for element in self.find("mwg-rs:Regions//mwg-rs:RegionList/*/rdf:li")
            if field(element, "Type").casefold() in ("face", "")
            and body(element).find(tag("mwg-rs:Area")) is not None
        ]

    def microsoft_faces(self) -> list[Entry]:
        # Without a rectangle, an entry only says that someone is in the photo.
        found = self.find("{*}RegionInfo//rdf:li")
        return [_MicrosoftEntry(element) for element in found if field(element, "Rectangle")]

    def fits(self, canvas: Canvas) -> bool:
        """False if the picture has been cropped, or its pixels turned, since they were drawn."""
        for size in self.find("mwg-rs:Regions//mwg-rs:AppliedToDimensions"):
            try:
                width, height = float(field(size, "w")), float(field(size, "h"))
            except ValueError:
                continue
            if width > 0 and height > 0:
                return canvas.has_shape(width, height)
        return True

    def add_faces(self, regions: Sequence[Region], size: tuple[int, int]) -> None:
        """Also states the size that all its regions are for, and puts the named ones first."""
        if not (found := self.find("mwg-rs:Regions")) and not regions:
            return
        info = found[0] if found else self.add("mwg-rs:Regions")
        dimensions = part(info, "mwg-rs:AppliedToDimensions")
        for key, value in zip(("w", "h", "unit"), (*size, "pixel"), strict=True):
            set_field(dimensions, tag(f"stDim:{key}"), str(value))
        region_list = part(info, "mwg-rs:RegionList")
        if (items := region_list.find(tag("rdf:*"))) is None:
            items = SubElement(region_list, tag("rdf:Bag"))
        for name, box in regions:
            element = SubElement(items, tag("rdf:li"))
            _set_area(element, box)
            set_field(element, tag("mwg-rs:Name"), xml_text(name))
            set_field(element, tag("mwg-rs:Type"), "Face")
        # digiKam stops reading at the first region without a name, such as an iPhone writes.
        items[:] = sorted(items, key=lambda element: not field(element, "Name"))

    def export_record(self) -> ExportRecord | None:
        """None if Subspace has never written to it."""
        for record in self.find("subspace:Export"):
            return ExportRecord(*(_marks(field(record, key)) for key in ("Written", "Seen")))
        if self.is_from_early_subspace():
            faces = self.mwg_faces()
            return ExportRecord(
                [mark(Region(f.name, f.box)) for f in faces if f.box is not None], []
            )
        return None

    def is_from_early_subspace(self) -> bool:
        """Release 0.2.0 kept no record, and wrote only files of its own."""
        return self.root.get(tag("x:xmptk")) == TOOLKIT and not self.find("subspace:Export")

    def set_export_record(self, record: ExportRecord) -> None:
        for old in self.find("subspace:Export"):
            self.remove(old)
        element = self.add("subspace:Export")
        element.set(tag("rdf:parseType"), "Resource")
        for key, marks in zip(("Written", "Seen"), record, strict=True):
            listed = "; ".join(f"{digest}, {_listed(box)}" for digest, box in marks)
            set_field(element, tag(f"subspace:{key}"), listed or "none")


def _set_area(element: Element, box: np.ndarray) -> None:
    area = part(element, "mwg-rs:Area")
    for letter, number in zip("xywh", (*boxes.centre(box), *box[2:]), strict=True):
        set_field(area, tag(f"stArea:{letter}"), f"{number:.5f}")
    set_field(area, tag("stArea:unit"), "normalized")


def _listed(box: np.ndarray) -> str:
    return ", ".join(f"{number:.5f}" for number in box)


def _marks(listed: str) -> list[Region]:
    marks = []
    for each in listed.split(";"):
        try:
            digest, left, top, width, height = each.split(",")
            marks.append(Region(digest.strip(), np.array([left, top, width, height], np.float32)))
        except ValueError:
            continue  # There are none, or this one has been edited by hand.
    return marks
