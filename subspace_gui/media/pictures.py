"""Reading, shrinking and thumbnailing still pictures, and telling blanks and bars from content."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.WebPImagePlugin import WebPImageFile

from subspace_gui.core.boxes import WHOLE_PICTURE, Box, upright
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.media.files import check_readable
from subspace_gui.media.identity import look_of

THUMBNAIL_SIDE = 288
MAX_PIXELS = 1_000_000_000

_SLOWEST_PIXELS_A_SECOND = 2e6
_LARGEST_COPIED = 50_000_000
_THUMBNAIL_QUALITY = 70
_SAMPLED_PHOTOS = 16
# Footage has a thousand segments an hour, and their thumbnails would be most of the library.
_COMPACT_BYTES = 3000

# Pillow's own limit would refuse large scans and panoramas; `MAX_PIXELS` stands in for it.
Image.MAX_IMAGE_PIXELS = None
_TOLERANCE = 10
# A logo or compression ringing may stray into a bar.
_STRAY_SHARE = 0.02
_SMALLEST_CONTENT = 0.15
# In grey levels, once noise has been averaged out.
_FLAT = 1.0


@dataclass(frozen=True)
class Photo:
    picture: np.ndarray
    width: int
    """Of the upright original, which may be larger than `picture`."""
    height: int
    taken_at: float | None
    orientation: int
    """The EXIF value by which it was turned upright."""
    xmp: bytes | None
    look: np.ndarray


def read_photo(path: Path, max_side: int) -> Photo:
    """The picture as a viewer shows it, shrunk to at most `max_side`."""
    with _opened(path) as image:
        long_side, short_side = max(image.size), min(image.size)
        scale = min(1, max_side / long_side)
        # JPEGs decode several times faster at a fraction of their size.
        wanted = max(1, int(image.width * scale)), max(1, int(image.height * scale))
        draft = image.draft(None, wanted)
        unpadded = np.divide(draft[1], image.size * 2) if draft else WHOLE_PICTURE
        orientation = _orientation(image)
        image.load()
        taken_at, xmp = _taken_at(image), image.info.get("xmp")
        image = _reduced(image, max_side)
        ImageOps.exif_transpose(image, in_place=True)
        picture = shrink(whole := _to_bgr(image), max_side)
    look = look_of(whole, upright(unpadded, orientation))
    size = (long_side, short_side)[:: 1 if picture.shape[1] >= picture.shape[0] else -1]
    return Photo(picture, size[0], size[1], taken_at, orientation, xmp, look)


def _reduced(image: Image.Image, max_side: int) -> Image.Image:
    """A huge scan would otherwise be copied three times at full size."""
    factor = max(image.size) // (2 * max_side)
    if image.width * image.height <= _LARGEST_COPIED or factor < 2:
        return image
    size = max(1, image.width // factor), max(1, image.height // factor)
    can_average = image.mode in ("L", "RGB", "CMYK")
    small = image.reduce(factor) if can_average else image.resize(size, Image.Resampling.NEAREST)
    small.getexif().update(image.getexif())
    return small


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    _learn_heif()
    check_readable(path)
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableMedia(f"It has more than {MAX_PIXELS // 10**6} megapixels.")
            heartbeat(more_seconds=image.width * image.height / _SLOWEST_PIXELS_A_SECOND)
            yield image
    except MemoryError as error:
        raise UnreadableMedia("It is too large for this computer's memory.") from error
    except UnidentifiedImageError as error:
        raise UnreadableMedia("It is not a picture in any known format.") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise UnreadableMedia(f"The picture is damaged: {str(error).strip()}.") from error


def _orientation(image: Image.Image) -> int:
    # A HEIF arrives upright, with its tag reset.
    value = image.info.get("original_orientation") or image.getexif().get(ExifTags.Base.Orientation)
    return int(value) if value and value in range(1, 9) else 1


@cache
def _learn_heif() -> None:
    # Imported here so that indexing videos does not wait for it.
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)


def _to_bgr(image: Image.Image) -> np.ndarray:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        # Pillow would clip these to white. Few of them use their whole range.
        grey = np.nan_to_num(np.asarray(image, np.float32))
        full_scale = float(2 ** np.ceil(np.log2(max(float(grey.max()), 1.0))))
        return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=255 / full_scale), cv2.COLOR_GRAY2BGR)
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)


def _taken_at(image: Image.Image) -> float | None:
    stamp = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(stamp)[:19], "%Y:%m:%d %H:%M:%S").timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def shrink(picture: np.ndarray, max_side: int, pixel_aspect: float = 1.0) -> np.ndarray:
    """At most `max_side` on the longer side, with square pixels."""
    height, width = picture.shape[0], picture.shape[1] * pixel_aspect
    scale = min(1, max_side / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Exact halving is several times faster than averaging by any other factor.
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        half = picture.shape[1] // 2, picture.shape[0] // 2
        even = picture[: 2 * half[1], : 2 * half[0]]
        picture = cv2.resize(even, half, interpolation=cv2.INTER_AREA)
    if size == picture.shape[1::-1] and picture.base is None:
        return picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)


def crop(picture: np.ndarray, box: np.ndarray | Box | None) -> np.ndarray:
    """The part in `box`, or without one, all of it."""
    if box is None:
        return picture
    box, size = np.asarray(box), np.array(picture.shape[1::-1])
    low = np.clip(np.round(box[:2] * size), 0, size - 1).astype(int)
    high = np.clip(np.round((box[:2] + box[2:]) * size), low + 1, size).astype(int)
    return picture[low[1] : high[1], low[0] : high[0]]


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """A rough and very cheap likeness: 1 for the same picture, and about 0 for unrelated ones."""
    a, b = (
        cv2.resize(cv2.resize(picture, (48, 48)), (12, 12), interpolation=cv2.INTER_AREA).ravel()
        for picture in (first, second)
    )
    a, b = a - a.mean(), b - b.mean()
    # The constant makes two flat pictures agree.
    return float((2 * a @ b + a.size) / (a @ a + b @ b + a.size))


def thumbnail(picture: np.ndarray) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", shrink(picture, THUMBNAIL_SIDE), options)[1].tobytes()


def compact_thumbnail(picture: np.ndarray) -> bytes:
    """The best WebP that fits a budget. It takes longer to make than a `thumbnail`."""
    side, quality = THUMBNAIL_SIDE, 50
    while True:
        encoded = io.BytesIO()
        small = cv2.cvtColor(shrink(picture, side), cv2.COLOR_BGR2RGB)
        Image.fromarray(small).save(encoded, WebPImageFile.format, quality=quality, method=2)
        if (excess := encoded.tell() / _COMPACT_BYTES) <= 1:
            return encoded.getvalue()
        # Size goes roughly with the area and with the root of the quality. Each takes a share.
        side, quality = int(0.97 * side / excess**0.33), max(15, int(quality / excess**0.8))


def sample_photos(paths: list[Path], largest_side: int) -> list[Photo]:
    """A few of them, at thumbnail size. It stops at the first that is larger than expected."""
    photos = []
    for path in paths[:: len(paths) // _SAMPLED_PHOTOS + 1]:
        with suppress(UnreadableMedia):
            photos.append(read_photo(path, THUMBNAIL_SIDE))
            if max(photos[-1].width, photos[-1].height) > largest_side:
                break
    return photos


def is_flat(picture: np.ndarray) -> bool:
    """Whether it is black, blank or only noise."""
    coarse = cv2.resize(picture, (16, 16), interpolation=cv2.INTER_AREA)
    return bool(cv2.meanStdDev(coarse)[1].max() < _FLAT)


def trim_bars(picture: np.ndarray) -> np.ndarray:
    """The picture without equal margins of one flat tone on opposite sides."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    top = left = 0
    # Side bars of one tone can hide bars of another above and below, or the reverse.
    for _ in range(2):
        height, width = picture.shape[:2]
        top += _bar_height(grey[top : height - top, left : width - left])
        left += _bar_height(grey[top : height - top, left : width - left].T)
    return picture[top : height - top, left : width - left]


def _bar_height(grey: np.ndarray) -> int:
    tone = int(grey[0, grey.shape[1] // 2])
    allowed = _STRAY_SHARE * grey.shape[1]

    def is_content(rows: np.ndarray) -> np.ndarray:
        return (np.abs(rows.astype(np.int16) - tone) > _TOLERANCE).sum(axis=1) > allowed

    if is_content(grey[[0, -1]]).any():
        return 0
    content = is_content(grey)
    height = int(min(content.argmax(), content[::-1].argmax()))
    return height if len(grey) - 2 * height >= _SMALLEST_CONTENT * len(grey) else 0
