"""Writing a photo's names into an XMP sidecar, without losing anything that is in it."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from subspace_gui.core import boxes
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.media import face_names
from subspace_gui.media.captions import copy_captions
from subspace_gui.media.face_names import FaceNames, parse, read_sidecar, regions_of, turn_of
from subspace_gui.media.files import find_sidecars
from subspace_gui.media.rdf import tag
from subspace_gui.media.regions import Canvas, Region, is_among, overlay, region_at, turned
from subspace_gui.media.xmp import TOOLKIT, Entry, ExportRecord, Packet, mark

_START = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode()
_END = b'<?xpacket end="w"?>\n'


@dataclass(frozen=True)
class Verdicts:
    """What a library knows about who is in one photo. The boxes are on the upright picture."""

    decided: list[Region] = field(default_factory=list)
    """The user's names, which replace any other on the same face."""
    others: list[Region] = field(default_factory=list)
    """Names from folders, tables and other programs, which only fill gaps."""
    denied: list[Region] = field(default_factory=list)
    """The user has said that these are wrong."""

    def overrules(self, region: Region) -> bool:
        if is_among(region, self.decided):
            return False
        return is_among(region, self.denied) or region_at(region.box, self.decided) is not None


def update_sidecar(
    target: Path, photo: Path, embedded: bytes | None, canvas: Canvas, verdicts: Verdicts
) -> None:
    """`target` is beside the photo, or is a copy of that sidecar in another folder.

    Raises `UnreadableMedia` if something in it would be lost. It is then left as it is.
    """
    at_home = photo.with_name(target.name)
    sidecars = find_sidecars(photo)
    names = [sidecar.name.casefold() for sidecar in sidecars]
    position = names.index(target.name.casefold()) if at_home.is_file() else -1
    below = face_names.read_face_names(photo, embedded, sidecars[position + 1 :], canvas)

    is_ours_alone = not os.path.lexists(target) or is_disposable(target)
    source = at_home if is_ours_alone else target
    packet = parse(read_sidecar(source), source.name) if os.path.lexists(source) else Packet()
    in_force = face_names.combined(packet, below, canvas)
    theirs = _regions_of_other_programs(packet, canvas)
    if not packet.fits(canvas):
        _check_superseded(theirs, verdicts, source)
        theirs = []
    theirs = [region for region in theirs if not verdicts.overrules(region)]
    wanted = overlay(verdicts.decided, theirs, verdicts.others)
    written = [region for region in wanted if not is_among(region, theirs)]
    seen = _accounted_for(below, in_force, wanted, verdicts)
    has_news = written or packet.export_record() or any(map(verdicts.overrules, in_force))

    if is_ours_alone and (not os.path.lexists(source) or is_disposable(source)):
        if not wanted and not seen:
            target.unlink(missing_ok=True)
            return
        packet = _from_photo(photo, embedded)
    elif not is_ours_alone and not has_news:
        return  # Another program's sidecar says it all already.
    _set_regions(packet, wanted, canvas)
    packet.set_export_record(ExportRecord(_marks(written, canvas), _marks(seen, canvas)))
    content = _START + packet.to_bytes() + b"\n"
    _replace(target, content + (_seal(content) if is_ours_alone else b"") + _END)


def is_disposable(sidecar: Path) -> bool:
    """Whether Subspace made it and nobody has changed it, so that it can be made afresh."""
    content = read_sidecar(sidecar)
    before, opening, after = content.rpartition(b"<!--")
    if opening + after == _seal(before) + _END:
        return True
    packet = parse(content, sidecar.name)
    return packet.is_from_early_subspace() and packet.property_tags() == {tag("mwg-rs:Regions")}


def has_our_names(sidecar: Path) -> bool:
    """A cheap look, which spares reading the photo."""
    with suppress(UnreadableMedia):
        return TOOLKIT.lower().encode() in read_sidecar(sidecar).lower()
    return False


def _seal(content: bytes) -> bytes:
    """A last comment, which any other program's saving drops or makes untrue."""
    return f"<!-- {TOOLKIT} {hashlib.blake2b(content, digest_size=8).hexdigest()} -->\n".encode()


def _from_photo(photo: Path, embedded: bytes | None) -> Packet:
    """digiKam reads a sidecar instead of the photo's own XMP, so it must hold all of that."""
    try:
        packet = face_names.parse_embedded(embedded)
    except UnreadableMedia:
        packet = Packet()  # It stays in the photo, and no program could read it there either.
    copy_captions(photo, packet)
    return packet


def _regions_of_other_programs(packet: Packet, canvas: Canvas) -> list[Region]:
    record = packet.export_record()
    written = turned(record.written, canvas.orientation) if record else []
    return [region for region in regions_of(packet, canvas) if not is_among(mark(region), written)]


def _check_superseded(outdated: Sequence[Region], verdicts: Verdicts, sidecar: Path) -> None:
    """All regions share one size, so outdated ones would pass for right beside new ones."""
    ours = {name.casefold() for name, _ in (*verdicts.decided, *verdicts.others)}
    if missing := [name for name, _ in outdated if name.casefold() not in ours]:
        raise UnreadableMedia(
            f"{sidecar.name} names {missing[0]} on a picture of another shape. Name that face "
            "here too, or remove its region in the program that drew it."
        )


def _accounted_for(
    below: FaceNames, in_force: list[Region], wanted: list[Region], verdicts: Verdicts
) -> list[Region]:
    """The photo's own regions that the sidecar repeats, corrects, or had hidden before."""
    return [
        region
        for region in below.regions
        if is_among(region, wanted) or verdicts.overrules(region) or not is_among(region, in_force)
    ]


def _marks(regions: Sequence[Region], canvas: Canvas) -> list[Region]:
    return [mark(Region(name, boxes.as_stored(box, canvas.orientation))) for name, box in regions]


def _set_regions(packet: Packet, wanted: list[Region], canvas: Canvas) -> None:
    """Entries are edited in place, as they can hold fields that only their program knows."""
    fits, turn = packet.fits(canvas), turn_of(packet, canvas)

    def edit(entries: list[Entry]) -> list[Region]:
        """Returns those of `wanted` that the list still lacks."""
        placed = {}
        for entry in entries:
            if not fits:
                packet.remove(entry.element)
            elif entry.box is not None:
                placed[entry] = Region(entry.name, boxes.upright(entry.box, turn))
        missing = [region for region in wanted if not is_among(region, placed.values())]
        for entry, region in placed.items():
            if turn != canvas.orientation:
                entry.move(boxes.as_stored(region.box, canvas.orientation))
            if is_among(region, wanted):
                continue
            if successor := region_at(region.box, missing):
                entry.rename(successor.name)
                missing = [other for other in missing if other is not successor]
            elif entry.name:
                packet.remove(entry.element)
        return missing

    edit(packet.microsoft_faces())
    missing = edit(packet.mwg_faces())
    stored = [Region(name, boxes.as_stored(box, canvas.orientation)) for name, box in missing]
    packet.add_faces(stored, canvas.stored_size)


def _replace(path: Path, content: bytes) -> None:
    """All at once, so that a full disk or a crash leaves the old file whole."""
    path = Path(os.path.realpath(path))
    if exists := path.exists():
        if path.read_bytes() == content:
            return
        if not os.access(path, os.W_OK):
            raise UnreadableMedia(f"{path.name} is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".subspace-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if exists:
            # Memory cards and some network drives have no permissions.
            with suppress(OSError):
                shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
