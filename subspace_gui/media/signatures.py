"""Telling media by its first bytes, whatever the file is called. No decoder is involved."""

import re
from enum import Enum, auto
from pathlib import Path


class Signature(Enum):
    VIDEO = auto()
    """Animated pictures too."""
    PICTURE = auto()
    PAGES = auto()
    """TIFF or HEIF, which can hold several pictures. Most camera RAW is built on TIFF."""
    RAW = auto()
    JPEG_XL = auto()
    FILM_FRAME = auto()
    """DPX, OpenEXR or Radiance HDR, which FFmpeg reads."""


# The first that matches counts.
_PATTERNS = {
    rb"RIFF....WEBPVP8X....[\x02\x06\x0a\x0e\x12\x16\x1a\x1e\x22\x26\x2a\x2e\x32\x36\x3a\x3e]"
    rb"|\x89PNG(?:(?!IDAT).)*acTL|GIF8[79]a|....ftyp(?:avis|msf1|hevc)": Signature.VIDEO,
    rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|8BPS\0[\x01\x02]|BM....\0\0\0\0|P[1-6]\s+[#\d]|....ftypavif"
    rb"|\0\0\0\x0cjP  \r\n|\xff\x4f\xff\x51|qoif\0": Signature.PICTURE,
    rb"\xff\x0a|\0\0\0\x0cJXL \r\n": Signature.JPEG_XL,
    rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|\0MRM|II\x1a\0\0\0HEAP"
    rb"|....ftypcrx ": Signature.RAW,
    rb"II[*+]\0|MM\0[*+]|....ftyp(?:hei[cxms]|mif1)": Signature.PAGES,
    rb"SDPX|XPDS|\x76\x2f\x31\x01|#\?(?:RADIANCE|RGBE)": Signature.FILM_FRAME,
    rb"....ftyp(?!M4[ABP] )|\0...(?:moov|mdat|wide)|\x1a\x45\xdf\xa3|RIFF....AVI |FLV\x01|\.RMF"
    rb"|\0\0\x01[\xba\xb3]|\x30\x26\xb2\x75|\x06\x0e\x2b\x34\x02\x05|OggS.{24}\x80theora|YUV4MPEG2"
    rb"|DKIF\0\0|\x1f\x07\0[\x3f\xbf]|(?:\x47.{187}){8}\x47|(?:.{4}\x47.{187}){8}": Signature.VIDEO,
}  # fmt: skip
_COMPILED = [(re.compile(pattern, re.DOTALL), found) for pattern, found in _PATTERNS.items()]
_HEAD_BYTES = 4096


def signature_of(path: str | Path) -> Signature | None:
    """None if it is none of these, or cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return None
    return next((found for pattern, found in _COMPILED if pattern.match(head)), None)
