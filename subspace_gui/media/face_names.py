"""Who is in a photo, by its own XMP, its sidecars and Picasa's file taken together.

Boxes here are on the upright picture.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.wording import count_of
from subspace_gui.media.files import describe_os_error
from subspace_gui.media.folder_names import filing_names
from subspace_gui.media.picasa import picasa_regions
from subspace_gui.media.regions import Canvas, Region, is_among, overlay, turned
from subspace_gui.media.xmp import Packet, mark

_LARGEST_SIDECAR = 32_000_000


class FaceNames(NamedTuple):
    regions: list[Region]
    from_picasa: list[Region]
    """digiKam and Lightroom never see these, so it means nothing if their sidecars lack one."""
    problems: list[str]
    """Sentences. They hold no names, as those would outlast a person's being forgotten."""


def read_face_names(
    photo: Path, embedded: bytes | None, sidecars: Sequence[Path], canvas: Canvas
) -> FaceNames:
    """The first of `sidecars` has the last word. A damaged source costs only its own names."""
    try:
        from_picasa, problems = picasa_regions(photo)
    except UnreadableMedia as error:
        from_picasa, problems = [], [str(error)]
    from_picasa = turned(from_picasa, canvas.turn_for([box for _, box in from_picasa]))
    names = FaceNames(from_picasa, from_picasa, problems)
    # Most photos have XMP, some of it malformed, and few have regions.
    if embedded and b"Region" in embedded:
        try:
            names = _with(names, parse_embedded(embedded), "its XMP", canvas)
        except UnreadableMedia as error:
            problems.append(str(error))
    for sidecar in reversed(sidecars):
        try:
            packet = parse(read_sidecar(sidecar), sidecar.name)
            names = _with(names, packet, sidecar.name, canvas)
        except UnreadableMedia as error:
            problems.append(str(error))
    return names


def read_sidecar(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_SIDECAR:
            raise UnreadableMedia(f"{path.name} has more than {_LARGEST_SIDECAR // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableMedia(f"{path.name} is of no use. {describe_os_error(error)}") from error


def parse(content: bytes, source: str) -> Packet:
    try:
        return Packet(content)
    except ValueError as error:
        raise UnreadableMedia(f"The XMP in {source} is damaged: {error}.") from error


def parse_embedded(embedded: bytes | None) -> Packet:
    return parse((embedded or b"").rstrip(b"\0"), "the photo")


def _with(names: FaceNames, packet: Packet, source: str, canvas: Canvas) -> FaceNames:
    named = [entry for entry in (*packet.mwg_faces(), *packet.microsoft_faces()) if entry.name]
    if named and not packet.fits(canvas):
        names.problems.append(
            f"The names in {source} were left out, as they were drawn on a picture of another "
            "shape. It has probably been cropped or turned since."
        )
    elif strays := {entry.name for entry in named if entry.box is None}:
        names.problems.append(
            f"In {source}, the region is malformed or outside the picture for "
            f"{count_of(len(strays), 'name')}."
        )
    return names._replace(regions=combined(packet, names, canvas))


def combined(packet: Packet, below: FaceNames, canvas: Canvas) -> list[Region]:
    """The names that hold once `packet` is laid over those that the photo has without it."""
    if not packet.fits(canvas):
        return below.regions
    own = regions_of(packet, canvas)
    if (record := packet.export_record()) is None:
        # A program that keeps a sidecar also takes names away there, and leaves the photo alone.
        return overlay(own, below.from_picasa) if own else below.regions
    written, seen = (turned(marks, canvas.orientation) for marks in record)
    theirs = [region for region in own if not is_among(mark(region), written)]
    newer = [region for region in below.regions if not is_among(mark(region), seen)]

    def is_withdrawn(region: Region) -> bool:
        # A photo that has lost all its names has more likely been stripped than corrected.
        was_copied = is_among(mark(region), seen)
        return was_copied and bool(below.regions) and not is_among(region, below.regions)

    return overlay(theirs, newer, [region for region in own if not is_withdrawn(region)])


def regions_of(packet: Packet, canvas: Canvas) -> list[Region]:
    """Its own, whether or not they still fit the picture."""
    lists = (
        [Region(entry.name, entry.box) for entry in entries if entry.name and entry.box is not None]
        for entries in (packet.mwg_faces(), packet.microsoft_faces())
    )
    regions = overlay(*lists)
    if packet.is_from_early_subspace():
        # It took folders such as "2009" for people, and exported them.
        filing = filing_names([name for name, _ in regions])
        regions = [region for region in regions if region.name not in filing]
    return turned(regions, turn_of(packet, canvas))


def turn_of(packet: Packet, canvas: Canvas) -> int:
    """The orientation that puts its boxes on the upright picture."""
    if packet.export_record():
        return canvas.orientation
    entries = packet.mwg_faces() or packet.microsoft_faces()
    return canvas.turn_for([entry.box for entry in entries if entry.box is not None])
