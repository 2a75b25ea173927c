"""Opening a still picture of any format, with whichever library reads it best."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from subspace_gui.core.boxes import WHOLE_PICTURE
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.media.files import RAW_SUFFIXES, check_readable
from subspace_gui.media.metadata import photo_date
from subspace_gui.media.pictures import fitted, on_backdrop
from subspace_gui.media.signatures import Signature, signature_of

MAX_PIXELS = 1_000_000_000

_SLOWEST_PIXELS_A_SECOND = 2e6
_SLOWEST_JPEG_XL = 120
_LONGEST_TAGS = 100_000
_LARGEST_COPIED = 50_000_000
# Not all that Pillow knows: for PostScript, it would run another program.
_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "PPM", "TIFF", "PSD", "JPEG2000", "AVIF", "QOI", "TGA"]
_NO_PICTURE = "It is not a picture in any known format."

# Pillow's own limit would refuse large scans and panoramas; `MAX_PIXELS` stands in for it.
Image.MAX_IMAGE_PIXELS = None


class Pixels(NamedTuple):
    picture: np.ndarray
    box: np.ndarray = WHOLE_PICTURE
    """The part that is the photo. A JPEG that was decoded small has a padded edge."""


@dataclass(frozen=True)
class Still:
    """An open picture. Its size is as it is stored, before any turning."""

    size: tuple[int, int]
    codec: str | None
    pixels: Callable[[int], Pixels]
    """Decodes it. It may save work by shrinking the longer side, but not below the argument."""
    orientation: int = 1
    taken_at: float | None = None
    xmp: bytes | None = None
    applied: int = 1
    """The orientation that its decoder applies by itself."""


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise UnreadableMedia("It is too large for this computer's memory.") from error
    except UnidentifiedImageError as error:
        raise UnreadableMedia(_NO_PICTURE) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise UnreadableMedia(f"The picture is damaged: {str(error).strip()}.") from error


@contextmanager
def open_still(path: Path) -> Iterator[Still]:
    check_readable(path)
    signature = signature_of(path)
    with plain_errors(), ExitStack() as stack:
        if signature is Signature.FILM_FRAME:
            yield _by_ffmpeg(path, stack)
        elif raw := open_raw(path, signature, stack):
            yield raw
        else:
            try:
                image = stack.enter_context(open_image(path, signature))
            except UnidentifiedImageError:
                # Pillow knows Photoshop's files only at 8 bits, and TIFF in most of its forms.
                if signature is None:
                    raise
                yield _by_ffmpeg(path, stack)
            else:
                yield by_pillow(image, path)


def open_image(path: Path, signature: Signature | None) -> Image.Image:
    if signature is Signature.JPEG_XL:
        return _open_jpeg_xl(path)
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        _learn_heif()
        return Image.open(path, formats=["HEIF"])


@cache
def _learn_heif() -> None:
    # Imported here so that other formats do not wait for it.
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)


def _open_jpeg_xl(path: Path) -> Image.Image:
    """With the plugin's decoder. Its image class does not work with every Pillow."""
    import pillow_jxl

    heartbeat(more_seconds=_SLOWEST_JPEG_XL)
    decoded: Any = pillow_jxl.Decoder(num_threads=0)(path.read_bytes())
    was_jpeg, header, data, _, boxes = decoded
    if was_jpeg:
        image: Image.Image = Image.open(io.BytesIO(data), formats=["JPEG"])
    else:
        image = Image.frombytes(
            header.mode.replace("F;16", "F"), (header.width, header.height), data
        )
        image.format = "JXL"
        tags = {box.box_type: box.data for box in boxes}
        # EXIF comes after a few bytes that say where it starts.
        exif = re.search(rb"(?s)(II\*\0|MM\0\*).*", tags.get(b"Exif", b""))
        image.info.update(exif=exif[0] if exif else b"", xmp=tags.get(b"xml "))
    image.info["codec"] = "jpegxl"
    return image


def by_pillow(image: Image.Image, path: Path) -> Still:
    """The picture, or the page that `image` is on."""
    _check_size(*image.size)
    tag, taken_at = None, None
    with suppress(SyntaxError, struct.error, IndexError):  # Damaged tags do not spoil the picture.
        # Pillow would decode every PNG, in case it has tags after its pixels.
        has_all_tags = image.format == "PNG" and not _ends_in_tags(path)
        exif = Image.Image.getexif(image) if has_all_tags else image.getexif()
        tag = image.info.get("original_orientation") or exif.get(ExifTags.Base.Orientation)
        taken_at = photo_date(image, exif)
    orientation = int(tag) if tag and tag in range(1, 9) else 1
    applied = orientation if image.format in ("HEIF", "JXL", "TIFF") else 1

    def pixels(max_side: int) -> Pixels:
        try:
            return _decoded(image, max_side)
        except OSError:
            if image.format in ("JPEG", "MPO") and (whole := _unended(path, max_side)):
                return whole
            raise

    size = image.size[::-1] if applied > 4 else image.size
    codec = image.info.get("codec") or (image.format or "").replace("MPO", "JPEG").lower()
    return Still(size, codec, pixels, orientation, taken_at, image.info.get("xmp"), applied)


def _ends_in_tags(png: Path) -> bool:
    with png.open("rb") as file:
        file.seek(max(0, png.stat().st_size - _LONGEST_TAGS))
        return bool(re.search(b"eXIf|Raw profile type|XML:com.adobe.xmp", file.read()))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableMedia(f"It has more than {MAX_PIXELS // 10**6} megapixels.")
    heartbeat(more_seconds=width * height / _SLOWEST_PIXELS_A_SECOND)


def _decoded(image: Image.Image, max_side: int) -> Pixels:
    # JPEGs decode several times faster at a fraction of their size.
    draft = image.draft(None, fitted(*image.size, max_side))
    box = np.divide(draft[1], image.size * 2) if draft else WHOLE_PICTURE
    image.load()
    # A huge scan would otherwise be copied three times at full size.
    factor = max(image.size) // (2 * max_side)
    if image.width * image.height > _LARGEST_COPIED and factor >= 2:
        size = max(1, image.width // factor), max(1, image.height // factor)
        can_average = image.mode in ("L", "RGB", "CMYK")
        image = (
            image.reduce(factor) if can_average else image.resize(size, Image.Resampling.NEAREST)
        )
    return Pixels(_to_bgr(image), box)


def _unended(path: Path, max_side: int) -> Pixels | None:
    """A JPEG that lacks only its end marker, as some phones write them. None if more is missing.

    If the whole picture is there, it makes no difference which bytes come after it.
    """
    content = path.read_bytes()
    first, second = (
        _decoded(Image.open(io.BytesIO(content + filler * 256 + b"\xff\xd9")), max_side)
        for filler in (b"\0", b"\xaa")
    )
    return first if np.array_equal(first.picture, second.picture) else None


def _to_bgr(image: Image.Image) -> np.ndarray:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        # Pillow would clip these to white. Few of them use their whole range.
        grey = np.nan_to_num(np.asarray(image, np.float32))
        full_scale = float(2 ** np.ceil(np.log2(max(float(grey.max()), 1.0))))
        return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=255 / full_scale), cv2.COLOR_GRAY2BGR)
    if image.has_transparency_data:
        return on_backdrop(cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA))
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)


def open_raw(path: Path, signature: Signature | None, stack: ExitStack) -> Still | None:
    """None if it is no camera RAW."""
    ending = path.suffix.lower()
    is_said_to_be = signature is Signature.RAW or ending in RAW_SUFFIXES
    # Only LibRaw can tell a TIFF from a RAW that has lost its ending.
    may_be = signature is Signature.PAGES and not ending.startswith((".tif", ".hei", ".hif"))
    if signature in (Signature.PICTURE, Signature.JPEG_XL) or not (is_said_to_be or may_be):
        return None
    # Imported here so that other formats do not wait for LibRaw to load.
    from subspace_gui.media.raw import Raw

    try:
        raw = stack.enter_context(closing(Raw(stack.enter_context(path.open("rb")))))
    except UnreadableMedia:
        if is_said_to_be:
            raise
        return None
    _check_size(*raw.size)
    return Still(
        raw.size,
        "raw",
        lambda side: _decoded(raw.image(side), side),
        raw.orientation,
        raw.taken_at(),
    )


def _by_ffmpeg(path: Path, stack: ExitStack) -> Still:
    # Imported here so that reading photos does not wait for FFmpeg to load.
    from subspace_gui.media.video import Video

    def pixels(max_side: int) -> Pixels:
        video.seek(0)
        return Pixels(video.frame(max_side).picture)

    try:
        video = stack.enter_context(Video(path, threads=1))
    except UnreadableMedia as error:
        raise UnreadableMedia("The picture is damaged, or of an unsupported kind.") from error
    facts = video.facts
    _check_size(*facts.size)
    size = facts.size[::-1] if facts.orientation > 4 else facts.size
    return Still(size, facts.codec, pixels, applied=facts.orientation)
