"""Turning a decoded frame into the picture that a player shows.

It is shrunk first, so that everything else is done to few pixels.
"""

from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from subspace_gui.media.colour import LINEAR, UNSPECIFIED, as_sdr
from subspace_gui.media.pictures import fitted, on_backdrop, oriented

# FFmpeg's quicker rounding tints a picture by a level or two, which is enough to change its vector.
_EXACT = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_HALVED_FORMATS = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444)}
# By the codes of ITU-T H.273. Any other, and so a missing or reserved one, counts as BT.601.
_MATRICES = {
    1: Colorspace.ITU709, 7: Colorspace.SMPTE240M, 9: Colorspace.BT2020, 10: Colorspace.BT2020
}  # fmt: skip


class Display:
    """For one stream and one thread."""

    def __init__(self, stream: av.VideoStream, orientation: int) -> None:
        self._orientation, self._scaler = orientation, VideoReformatter()
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)

    def picture(self, frame: av.VideoFrame, max_side: int) -> np.ndarray:
        width, height = fitted(frame.width * self._pixel_aspect, frame.height, max_side)
        # Averaging each pair of lines blends the two fields, which would otherwise show as a comb.
        lines = min(height, frame.height // 2) if frame.interlaced_frame else height
        tags = frame.color_trc, frame.color_primaries
        is_linear = tags[0] == LINEAR and "f" in frame.format.name  # Floats, as in OpenEXR.
        has_alpha = frame.format.has_palette or any(c.is_alpha for c in frame.format.components)
        # FFmpeg refuses reserved tags, and spends seconds on tables for those of HDR.
        frame.color_trc = frame.color_primaries = UNSPECIFIED
        layout = "rgb48le" if is_linear else "bgra" if has_alpha else "bgr24"
        matrix = _MATRICES.get(frame.colorspace, Colorspace.ITU601)
        small = _halved(frame, width, lines)
        scaled = self._scaler.reformat(small, width, lines, layout, matrix, None, _EXACT, threads=1)
        frame.color_trc, frame.color_primaries = tags
        bgr: np.ndarray = scaled.to_ndarray()
        bgr = as_sdr(bgr[..., ::-1] if is_linear else on_backdrop(bgr) if has_alpha else bgr, *tags)
        bgr = bgr if lines == height else cv2.resize(bgr, (width, height))
        return oriented(bgr, self._orientation)


def _halved(frame: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
    """For as long as it stays at least that large. OpenCV halves far faster than FFmpeg scales."""
    factor = 1
    while frame.format.name in _HALVED_FORMATS and all(
        side >= 2 * factor * wanted and side % (2 * factor) == 0
        for side, wanted in ((frame.width, width), (frame.height, height))
    ):
        factor *= 2
    if factor == 1:
        return frame
    small = av.VideoFrame(frame.width // factor, frame.height // factor, frame.format.name)
    small.color_range, small.colorspace = frame.color_range, frame.colorspace
    for source, target in zip(frame.planes, small.planes, strict=True):
        pixels = _pixels_of(source)
        while len(pixels) > 2 * target.height:
            pixels = cv2.resize(pixels, (pixels.shape[1] // 2, len(pixels) // 2))
        _pixels_of(target)[:] = cv2.resize(pixels, (target.width, target.height))
    return small


def _pixels_of(plane: Any) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
