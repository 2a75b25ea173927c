"""Dates as they are stored, and SMPTE timecode."""

import re
from datetime import datetime, timedelta

# Windows cannot convert local times from before 1970, but scans of family photos are that old.
# They take the offset from UTC that the computer's zone had on this day.
_EARLIEST = datetime(1971, 1, 1)


def to_timestamp(local: datetime) -> float:
    return max(local, _EARLIEST).timestamp() + (min(local, _EARLIEST) - _EARLIEST).total_seconds()


def from_timestamp(timestamp: float) -> datetime:
    shortfall = min(0, timestamp - _EARLIEST.timestamp())
    return datetime.fromtimestamp(timestamp - shortfall) + timedelta(seconds=shortfall)


def timecode_after(start: str, n_frames: int, frame_rate: float) -> str:
    """The timecode `n_frames` after `start`, which is drop-frame if it has a semicolon.

    Drop-frame timecode keeps up with the clock at 29.97 frames a second by leaving out the first
    two numbers of each minute, except of every tenth. At 59.94 it leaves out four.
    """
    per_second = max(1, round(frame_rate))
    dropped = per_second // 15 if ";" in start and per_second % 30 == 0 else 0
    hours, minutes, seconds, frames = map(int, re.split("[:;]", start))
    minutes += 60 * hours
    count = (60 * minutes + seconds) * per_second + frames - dropped * (minutes - minutes // 10)
    per_minute = 60 * per_second - dropped
    tens, rest = divmod(count + n_frames, 10 * per_minute + dropped)
    label = count + n_frames + dropped * (9 * tens + max(0, rest - dropped) // per_minute)
    seconds, frames = divmod(label, per_second)
    clock = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}{';' if dropped else ':'}{frames:02}"
