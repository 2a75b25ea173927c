"""Showing HDR, wide-gamut and linear-light pictures on an ordinary screen."""

from functools import cache

import cv2
import numpy as np

# The codes of ITU-T H.273.
UNSPECIFIED, BT2020_PRIMARIES, LINEAR, PQ, HLG = 2, 9, 8, 16, 18
# Linear BGR, from the primaries of BT.2020 to those of BT.709 (ITU-R BT.2407).
_TO_BT709 = np.array(
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]]
)
# HDR shows paper white at 203 nits (ITU-R BT.2408). Linear light is held in 16 bits, with room
# for highlights, which are squeezed into what is left above the knee.
_WHITE_NITS, _WHITE_LEVEL, _KNEE, _GAMMA = 203, 8192, 0.6, 2.4


def as_sdr(bgr: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """8-bit BT.709, from 8 bits with any curve or from 16 bits of linear light."""
    if bgr.dtype == np.uint16:
        return _to_sdr(knee=1)[np.floor_divide(bgr, 65536 // _WHITE_LEVEL).astype(int)]
    if transfer not in (PQ, HLG) and primaries != BT2020_PRIMARIES:
        return bgr
    light: np.ndarray = cv2.LUT(bgr, _to_light(transfer))
    light = cv2.transform(light, _TO_BT709) if primaries == BT2020_PRIMARIES else light
    return _to_sdr(_KNEE if transfer in (PQ, HLG) else 1)[np.asarray(light, np.uint16)]


@cache
def _to_light(transfer: int) -> np.ndarray:
    """For each 8-bit level, by the curves of ITU-R BT.2100."""
    level = np.linspace(0, 1, 256)
    if transfer == PQ:
        root = level ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    elif transfer == HLG:
        bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(level <= 0.5, level**2 / 3, bright) ** 1.2
    else:
        nits = _WHITE_NITS * level**_GAMMA
    return np.clip(np.round(nits / _WHITE_NITS * _WHITE_LEVEL), 0, 65535).astype(np.uint16)


@cache
def _to_sdr(knee: float) -> np.ndarray:
    """The 8-bit level for each 16-bit amount of light."""
    light = np.arange(65536) / _WHITE_LEVEL
    excess = np.maximum(light - knee, 0)
    squeezed = np.minimum(light, knee) + (1 - knee) * excess / (excess + 1 - knee + 1e-9)
    return np.round(255 * squeezed ** (1 / _GAMMA)).astype(np.uint8)
