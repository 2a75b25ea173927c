"""What a file's tags and sidecars say: when it was taken, which way up it is, and its timecode."""

import re
import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, IptcImagePlugin

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.records import Facts
from subspace_gui.core.times import to_timestamp
from subspace_gui.media.face_names import read_sidecar
from subspace_gui.media.files import PICTURE_SUFFIXES, MediaType, find_sidecars, media_type
from subspace_gui.media.rdf import Document, field
from subspace_gui.media.sidecars import is_disposable

# EXIF writes 2015:07:11 12:00:00, XMP 2015-07-11T12:00:00+02:00 or less of it, and IPTC 20150711.
_DATE = re.compile(
    r"\s*(\d{4})(?:[-:/]?(\d\d)(?:[-:/]?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?)?)?)?"
)
# Programs write the zero of their clock where they know no date.
_NO_DATES = (datetime(1904, 1, 1), datetime(1970, 1, 1))
_XMP_DATES = ("DateTimeOriginal", "DateCreated", "CreateDate", "DateTimeDigitized")
_XMP_NAMES = (*_XMP_DATES, "Orientation")
_IPTC_DAY_AND_TIME = (2, 55), (2, 60)
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{1,3})")
# EXIF orientations, by the signs of the display matrix's upper left four numbers.
_ORIENTATIONS = {
    (1, 0, 0, 1): 1, (-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8,
}  # fmt: skip


class Sidecars(NamedTuple):
    """What XMP sidecars say. It overrides the file's own tags, as it is what gets edited."""

    taken_at: float | None
    orientation: int | None
    """As EXIF numbers them, from the picture as it is stored."""


def read_sidecars(path: Path) -> Sidecars:
    fields: dict[str, str] = {}
    for sidecar in find_sidecars(path):
        with suppress(UnreadableMedia):
            # One that Subspace exported only repeats what the photo said at the time.
            if not is_disposable(sidecar) and not _is_for_a_photo_beside(path, sidecar):
                fields = _xmp_fields(read_sidecar(sidecar)) | fields
    orientation = fields.get("Orientation")
    return Sidecars(
        _first_date(map(fields.get, _XMP_DATES)),
        int(orientation) if orientation and orientation in set("12345678") else None,
    )


def _is_for_a_photo_beside(path: Path, sidecar: Path) -> bool:
    """A Live Photo is a picture and a clip of one name, and `a.xmp` is about the picture."""
    if media_type(path) != MediaType.VIDEO or sidecar.stem == path.name:
        return False
    endings = (*PICTURE_SUFFIXES, *map(str.upper, PICTURE_SUFFIXES))
    return any(path.with_suffix(ending).is_file() for ending in endings)


def photo_date(image: Image.Image, tags: Image.Exif) -> float | None:
    """When it was taken or, failing that, when it was digitised. Never when it was edited."""
    exif = tags.get_ifd(ExifTags.IFD.Exif)
    if original := _first_date([exif.get(ExifTags.Base.DateTimeOriginal)]):
        return original
    xmp, iptc_date = _xmp_fields(image.info.get("xmp") or b""), ""
    with suppress(SyntaxError, OSError, TypeError):
        iptc: Any = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
        iptc_date = b" ".join(iptc.get(tag, b"") for tag in _IPTC_DAY_AND_TIME).decode("latin-1")
    own = [xmp.get(name) for name in _XMP_DATES]
    return _first_date([*own[:2], iptc_date, exif.get(ExifTags.Base.DateTimeDigitized), *own[2:]])


def video_facts(path: Path, container: Any, stream: Any, frame_rate: float) -> Facts:
    """`container` and `stream` are PyAV's."""
    sidecars, codec = read_sidecars(path), stream.cctx
    orientation = sidecars.orientation or stream_orientation(stream)
    width, height = round(codec.width * float(stream.sample_aspect_ratio or 1)), codec.height
    # Where they disagree, the picture stream's own tags come last and win.
    parts = *container.streams.data, container, stream
    tags = {name.lower(): value for part in parts for name, value in part.metadata.items()}
    is_guess = container.duration_estimation_method == "bitrate"
    return Facts(
        *((height, width) if orientation > 4 else (width, height)),
        codec.codec.canonical_name.removesuffix("_anim"),
        orientation,
        sidecars.taken_at or _recording_date(tags),
        container.duration / 1e6 if container.duration and not is_guess else None,
        frame_rate,
        bool(container.streams.audio),
        _start_timecode(tags),
    )


def stream_orientation(stream: Any) -> int:
    if not (display_matrix := stream.cctx.coded_side_data.get("display_matrix")):
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", display_matrix)
    nearest = (a, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
    return _ORIENTATIONS.get(tuple(np.sign(nearest).tolist()), 1)


def _recording_date(tags: Mapping[str, str]) -> float | None:
    """`tags` are a video's, by FFmpeg's names in lower case."""
    # Only Apple's tag has the time on the clocks where the video was made.
    if local := _first_date([tags.get("com.apple.quicktime.creationdate")]):
        return local
    created = tags.get("creation_time", "")
    if _first_date([created]):
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromisoformat(created).timestamp()
    names = "creation_time", "date_recorded", "date", "modification_date"
    return _first_date(map(tags.get, names))


def _start_timecode(tags: Mapping[str, str]) -> str | None:
    """01:00:00:00, or 01:00:00;00 if it is drop-frame."""
    if not (match := _TIMECODE.fullmatch(tags.get("timecode", "").strip())):
        return None
    hours, minutes, seconds, separator, frames = match.groups()
    return f"{hours}:{minutes}:{seconds}{':' if separator == ':' else ';'}{frames:0>2}"


def _first_date(texts: Iterable[object]) -> float | None:
    """A date stands for what the clock showed, so that its day is the same in every time zone."""
    for text in texts:
        if isinstance(text, str) and (match := _DATE.match(text)):
            year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
            with suppress(ValueError, OverflowError):
                date = datetime(year, month or 1, day or 1, hour, minute, second)
                if date not in _NO_DATES and year > 1800:
                    return to_timestamp(date)
    return None


def _xmp_fields(packet: bytes | str) -> dict[str, str]:
    """The dates and the orientation. Damaged XMP has none."""
    content = packet.encode() if isinstance(packet, str) else packet.rstrip(b"\0")
    with suppress(ValueError):
        descriptions = Document(content).find(".") if content else []
        found = ((name, field(about, name)) for about in descriptions for name in _XMP_NAMES)
        return {name: value for name, value in found if value}
    return {}
