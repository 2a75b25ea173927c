"""Opening OpenCV's FFmpeg reader with the options that it only takes from the environment."""

import ctypes
import io
import os
import sys
import threading
from pathlib import Path
from typing import Any

import cv2

from subspace_gui import pulse

_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
_LONGEST_DAMAGE = 500
_opening = threading.Lock()


def _set_variable(name: str, value: str) -> None:
    os.environ[name] = value
    if sys.platform == "win32":
        # OpenCV's FFmpeg is built on another C runtime, which has its own copy of the environment.
        ctypes.cdll.msvcrt._putenv(f"{name}={value}".encode())


_set_variable(_OPTIONS, "")
# Problems are reported once per file, by name, instead of as decoder chatter on standard error.
_set_variable("OPENCV_FFMPEG_LOGLEVEL", os.environ.get("OPENCV_FFMPEG_LOGLEVEL", "-8"))
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_capture(
    source: Path | io.BufferedIOBase,
    *,
    threads: int = 1,
    undecoded: bool = False,
    decoder: str = "",
    references_only: bool = False,
) -> cv2.VideoCapture:
    """A stream must be kept alive until the capture is released.

    `undecoded` gives packets instead of pictures. `decoder` names the one that FFmpeg is to use.
    `references_only` skips the frames that no other frame depends on.
    """
    options = [f"video_codec;{decoder}"] * bool(decoder) + ["avdiscard;nonref"] * references_only
    parameters = [cv2.CAP_PROP_N_THREADS, threads] + [cv2.CAP_PROP_FORMAT, -1] * undecoded
    # As bytes, so that names in any encoding work; absolute, so that none looks like a URL.
    opened: Any = os.fsencode(source.absolute()) if isinstance(source, Path) else source
    with _opening:
        _set_variable(_OPTIONS, "|".join(options))
        return cv2.VideoCapture(opened, cv2.CAP_FFMPEG, parameters)


def grab(capture: cv2.VideoCapture) -> int | None:
    """Go on to the next good frame. Returns how many bad ones came first, or None at the end.

    OpenCV reports a damaged packet just as it does the end, but can read on after it.
    """
    pulse.beat()
    return next((failures for failures in range(_LONGEST_DAMAGE) if capture.grab()), None)
