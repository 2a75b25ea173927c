"""Reading a photo as a viewer shows it, and a picture of several pages as a slide show."""

import math
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.isolation import isolated
from subspace_gui.core.records import Facts
from subspace_gui.media.files import RAW_SUFFIXES
from subspace_gui.media.frames import ROUNDING, Frame, FrameReader
from subspace_gui.media.identity import look_of
from subspace_gui.media.metadata import read_sidecars
from subspace_gui.media.pictures import THUMBNAIL_SIDE, Photo, oriented, shrink
from subspace_gui.media.signatures import Signature, signature_of
from subspace_gui.media.stills import (
    Still,
    by_pillow,
    open_image,
    open_raw,
    open_still,
    plain_errors,
)

_SAMPLED_PHOTOS = 16
# TIFF's flags for a thumbnail and for a mask.
_NOT_A_PAGE = 0b101


@isolated
def read_photo(path: Path, max_side: int) -> Photo:
    """The picture, or its first page, shrunk to at most `max_side`."""
    with open_still(path) as still:
        return _photo(still, path, max_side)


@isolated
def photo_facts(path: Path) -> Facts:
    with open_still(path) as still:
        return _facts(still, path)


def _photo(still: Still, path: Path, max_side: int) -> Photo:
    facts, (whole, box) = _facts(still, path), still.pixels(max_side)

    def upright(picture: np.ndarray) -> np.ndarray:
        if still.applied == facts.orientation:
            return picture
        return oriented(oriented(picture, still.applied, undo=True), facts.orientation)

    return Photo(upright(shrink(whole, max_side)), facts, still.xmp, upright(look_of(whole, box)))


def _facts(still: Still, path: Path) -> Facts:
    sidecars = read_sidecars(path)
    orientation = sidecars.orientation or still.orientation
    width, height = still.size[::-1] if orientation > 4 else still.size
    return Facts(width, height, still.codec, orientation, sidecars.taken_at or still.taken_at)


def sample_photos(paths: list[Path], largest_side: int) -> list[Photo]:
    """A few of them, at thumbnail size. It stops at the first that is larger than expected."""
    photos = []
    for path in paths[:: len(paths) // _SAMPLED_PHOTOS + 1]:
        with suppress(UnreadableMedia):
            photos.append(read_photo(path, THUMBNAIL_SIDE))
            if max(photos[-1].facts.size) > largest_side:
                break
    return photos


class Pages(FrameReader):
    """Each page lasts a second, so the page at time 2 is the third."""

    frame_interval = 1.0

    def __init__(self, path: Path, image: Image.Image, positions: list[int]) -> None:
        self._path, self._image, self._positions = path, image, positions
        image.seek(positions[0])
        first = _facts(by_pillow(image, path), path)
        self.facts = replace(first, duration=float(len(positions)), frame_rate=1.0)

    @classmethod
    def open(cls, path: Path) -> "Pages | None":
        """None unless it is a picture with several pages."""
        signature = signature_of(path)
        if signature is not Signature.PAGES or path.suffix.lower() in RAW_SUFFIXES:
            return None
        with plain_errors(), ExitStack() as stack, suppress(UnidentifiedImageError):
            if open_raw(path, signature, stack):
                return None
            image = stack.enter_context(open_image(path, signature))
            if len(positions := _page_positions(image)) > 1:
                pages = cls(path, image, positions)
                stack.pop_all()
                return pages
        return None

    def close(self) -> None:
        self._image.close()

    def seek(self, time: float) -> bool:
        self.time = float(page := self.frame_number(time))
        self.next_time = page + 1 if page + 1 < len(self._positions) else math.inf
        return time + ROUNDING < len(self._positions)

    def frame(self, max_side: int) -> Frame:
        with plain_errors():
            self._image.seek(self._positions[int(self.time)])
            page = by_pillow(self._image, self._path)
            return Frame(self.time, _photo(page, self._path, max_side).picture)

    def frame_number(self, time: float) -> int:
        return int(np.clip(time + ROUNDING, 0, len(self._positions) - 1))


def _page_positions(image: Image.Image) -> list[int]:
    positions = []
    # A damaged table of later pages leaves the earlier ones.
    with suppress(OSError, EOFError, SyntaxError, ValueError, TypeError, LookupError):
        for position in range(getattr(image, "n_frames", 1)):
            image.seek(position)
            if not getattr(image, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & _NOT_A_PAGE:
                positions.append(position)
    return positions
