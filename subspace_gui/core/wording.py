"""Text that several layers share: small phrases, and names made fit to show."""

import os
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subspace_gui.core.records import Facts

BLANK = "It is blank, so there is nothing to recognise it by."
NO_GOOD_MATCH = "No good match. These are only the nearest."


def timecode(seconds: float, *, tenths: bool = False) -> str:
    """1:05, or 1:01:05 from an hour on."""
    whole, tenth = divmod(int(seconds * 10 + 0.5) if tenths else int(seconds + 0.05) * 10, 10)
    hours, minutes = divmod(whole // 60, 60)
    text = f"{hours}:{minutes:02}:{whole % 60:02}" if hours else f"{minutes}:{whole % 60:02}"
    return f"{text}.{tenth}" if tenths else text


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def full_timecode(seconds: float) -> str:
    """01:01:05.250, as editors and FFmpeg take it."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def time_range(start: float, end: float) -> str:
    return f"{timecode(start)} – {timecode(end)}"


def byte_size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def format_of(facts: "Facts") -> list[str]:
    """Such as 1920×1080, h264, 29.97 fps, 1:05, sound and TC 10:00:00;00."""
    parts = [f"{facts.width}×{facts.height}", facts.codec]
    if facts.duration is not None:
        parts += [
            f"{facts.frame_rate:.5g} fps" if facts.frame_rate else None,
            timecode(facts.duration),
        ]
        parts += ["sound" if facts.has_sound else None, facts.timecode and f"TC {facts.timecode}"]
    return [part for part in parts if part]


def printable(name: str | Path) -> str:
    """A file name as valid text, even if its bytes are in a foreign encoding."""
    return os.fsencode(name).decode(errors="replace")


def clean_name(name: str) -> str:
    """A label or a person's name, however it was typed or saved."""
    # Not `printable`: a name may have letters that this computer's file names cannot.
    text = name.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", " ".join(text.replace("\0", "").split()))
