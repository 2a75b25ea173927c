"""Knowing a file again: by its bytes (a fingerprint), or a photo by its pixels (a look).

A look is a tiny grey square. It is the same after the photo is rated, resized or converted, and
it turns with the photo.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

LOOK_SIDE = 32
COARSEST_SIDE = 8
LARGEST_WHOLLY_READ = 32 * 2**20
"""The fingerprint of a larger video is of samples, because reading terabytes twice takes days."""
FINGERPRINT_BYTES = 32

_SAMPLES, _SAMPLE_BYTES = 64, 65536
# In grey levels. Saving a JPEG again changes a cell by less; the next shot of a burst by more.
_LARGEST_DIFFERENCE = 6
_PART_CORRELATION = 0.9


def is_sampled(size: int, is_video: bool) -> bool:
    return is_video and size > LARGEST_WHOLLY_READ


def fingerprint(path: Path, is_video: bool) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if not is_sampled(size, is_video):
            return hashlib.file_digest(file, "sha256").digest()
        offsets = [n * (size - _SAMPLE_BYTES) // (_SAMPLES - 1) for n in range(_SAMPLES)]
        return hashlib.sha256(_samples(file, size, offsets)).digest()


def short_fingerprint(path: Path) -> bytes:
    """The kind that library formats 1 and 2 hold. Different files can share one."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        offsets = sorted({0, size // 2, max(0, size - _SAMPLE_BYTES)})
        return hashlib.blake2b(_samples(file, size, offsets), digest_size=16).digest()


def _samples(file: BinaryIO, size: int, offsets: Iterable[int]) -> bytes:
    parts = [str(size).encode()]
    for offset in offsets:
        file.seek(offset)
        parts.append(file.read(_SAMPLE_BYTES))
    return b"".join(parts)


def look_of(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """`box` is the part of `picture` that is the photo. A JPEG decoded small has a padded edge."""
    grey = Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
    corners = np.clip([box[:2], box[:2] + box[2:]], 0, 1) * grey.size
    size, kind = (LOOK_SIDE, LOOK_SIDE), Image.Resampling.BILINEAR
    return np.asarray(grey.resize(size, kind, tuple(corners.ravel()), reducing_gap=8))


def coarser(look: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(look, (min(side, len(look)),) * 2, interpolation=cv2.INTER_AREA)


def turned(look: np.ndarray, turn: int) -> np.ndarray:
    """`turn` is an EXIF orientation, and acts as in `boxes.upright`."""
    look = look.T if turn in (5, 6, 7, 8) else look
    look = look[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]
    return np.ascontiguousarray(look)


def turn_between(
    known: np.ndarray, known_aspect: float, look: np.ndarray, aspect: float
) -> int | None:
    """The turn that makes the known photo into the other, if they are one photo."""
    look = coarser(look, len(known))
    differences = {
        turn: cv2.absdiff(turned(known, turn), look)
        for turn in range(1, 9)
        if abs(np.log(aspect * known_aspect ** (1 if turn > 4 else -1))) < 0.02
    }
    best = min(differences, key=lambda turn: differences[turn].sum(), default=None)
    # Larger cells average more of the noise away, and more of a real difference too.
    allowed = _LARGEST_DIFFERENCE * np.sqrt(len(known) / LOOK_SIDE)
    return best if best and differences[best].max() <= allowed else None


def find_part(known: np.ndarray, look: np.ndarray, share: np.ndarray) -> np.ndarray | None:
    """The box in the known photo that the other shows, given its `share` of the width and height.

    Looks are too small to be sure, so ask only about photos that are related in another way.
    """
    # Enlarged, so that the part can be placed to a fraction of a cell.
    side = 2 * LOOK_SIDE
    whole = cv2.resize(known, (side, side), interpolation=cv2.INTER_CUBIC)
    cells, size = (np.maximum(np.round(share * n), 2).astype(int) for n in (len(known), side))
    as_sharp = cv2.resize(look, tuple(cells), interpolation=cv2.INTER_AREA)
    part = cv2.resize(as_sharp, tuple(size), interpolation=cv2.INTER_CUBIC)
    _, score, _, corner = cv2.minMaxLoc(cv2.matchTemplate(whole, part, cv2.TM_CCOEFF_NORMED))
    is_found = score >= _PART_CORRELATION and part.std() > 0
    return np.array([*np.divide(corner, side), *share], np.float32) if is_found else None


def is_retoned(known: np.ndarray, look: np.ndarray) -> bool:
    """Whether one curve from grey to grey makes the known photo into the other."""
    before, after = coarser(known, len(look)).ravel() / 255, coarser(look, len(known)).ravel()
    powers = np.vander(before, 4)
    error = powers @ np.linalg.lstsq(powers, after)[0] - after
    return bool(np.abs(error).max() <= min(2 * _LARGEST_DIFFERENCE, after.std() / 3))
