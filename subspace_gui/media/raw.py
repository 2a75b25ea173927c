"""Camera RAW, through LibRaw: by the camera's own preview where that serves, or else developed."""

import io
import struct
from contextlib import suppress
from typing import BinaryIO

import rawpy
from PIL import Image

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.times import to_timestamp
from subspace_gui.media.metadata import photo_date

BAD_RAW = "It is damaged, or this camera's RAW is unsupported."

_SMALLEST_STAND_IN = 640
# LibRaw's numbers for the orientations, as EXIF's.
_ORIENTATIONS = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}


class Raw:
    """Its size and pictures are as the sensor saw them, before any turning."""

    def __init__(self, file: BinaryIO) -> None:
        """It takes an open file, because LibRaw cannot open every name that the system can."""
        self._file, self._raw = file, rawpy.RawPy()
        try:
            self._raw.open_buffer(file)
        except rawpy.LibRawError as error:
            raise UnreadableMedia(BAD_RAW) from error
        sizes = self._raw.sizes
        self.size = round(sizes.width * sizes.pixel_aspect), sizes.height
        self.orientation = _ORIENTATIONS.get(sizes.flip, 1)
        self._preview: Image.Image | None = None
        with suppress(rawpy.LibRawError, OSError, ValueError):
            data = self._raw.extract_thumb().data
            if isinstance(data, bytes):
                self._preview = Image.open(io.BytesIO(data), formats=["JPEG"])
            else:
                self._preview = Image.fromarray(data)

    def close(self) -> None:
        self._raw.close()

    def taken_at(self) -> float | None:
        """LibRaw is asked last, because it unpacks all of the sensor's data before it answers."""
        tags = Image.Exif()
        with suppress(SyntaxError, OSError, IndexError, ValueError, struct.error):
            self._file.seek(0)
            tags.load_from_fp(self._file)  # Most kinds of RAW are built on TIFF.
            if date := photo_date(Image.Image(), tags):
                return date
        with suppress(SyntaxError, OSError, IndexError, struct.error):
            if self._preview and (date := photo_date(self._preview, self._preview.getexif())):
                return date
        with suppress(rawpy.LibRawError, OSError, ValueError):
            if (taken := self._raw.other.timestamp) and taken.year > 1970:
                return to_timestamp(taken)
        return None

    def image(self, max_side: int) -> Image.Image:
        """A preview is quicker than developing, and looks like the camera's JPEG."""
        preview, (width, height) = self._preview, self.size
        # A few cameras turn the preview upright, and do not say so.
        if preview and (preview.width > preview.height) != (width > height):
            preview = None
        if preview and max(preview.size) >= 0.9 * min(max_side, max(self.size)):
            return preview
        try:
            half_size = max(self.size) >= 2 * max_side
            developed = self._raw.postprocess(use_camera_wb=True, half_size=half_size, user_flip=0)
        except rawpy.LibRawError as error:
            # LibRaw knows the previews of more cameras than it can develop.
            if preview and max(preview.size) >= _SMALLEST_STAND_IN:
                return preview
            raise UnreadableMedia(BAD_RAW) from error
        return Image.fromarray(developed.squeeze())
