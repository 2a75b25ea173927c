"""Which frames of a video to look at, in each sampling mode."""

import math
from collections.abc import Iterator
from contextlib import suppress

from subspace_gui.media.keyframes import LONGEST_GAP, SHOT_GAP, sample_packets
from subspace_gui.media.packets import PacketReader, Undecodable
from subspace_gui.media.pictures import agreement
from subspace_gui.media.video import Frame, Video

# In pixels. Up to 480p, or a few seconds of HD, a thorough reading costs too little to forgo.
_CHEAP_RATE = 13e6
_CHEAP_FILE = 4e8
_FAST_CHANGE = 0.9
_FRAMES_OF_A_SHORT_CLIP = 24


def dense_gap(duration: float) -> float:
    """A gap that gives even a two-second clip enough frames for a subspace of its motion."""
    return min(LONGEST_GAP, duration / _FRAMES_OF_A_SHORT_CLIP) if duration > 0 else LONGEST_GAP


def sample_evenly(video: Video, max_side: int, gap: float = LONGEST_GAP) -> Iterator[Frame]:
    """Decode everything from here on, and give frames at most `gap` seconds apart.

    They come more often while the picture changes fast, and include the last.
    """
    due, ending, previous = video.time, video.declared_duration - 1.5 * video.frame_interval, None
    while True:
        is_last = ending <= video.time < video.declared_duration
        is_due = is_last or video.time + video.frame_interval > due + 1e-3
        if is_due and (frame := video.frame(max_side)):
            is_fast = previous and agreement(previous.picture, frame.picture) < _FAST_CHANGE
            due, previous = frame.time + (min(gap, LONGEST_GAP / 3) if is_fast else gap), frame
            yield frame
        if not video.advance():
            return


def sample(video: Video, max_side: int, mode: str, threads: int = 1) -> Iterator[Frame]:
    """Frames in order of time, by one of `choices.SAMPLING`. Leaves `video.time` at the end."""
    pixel_rate = video.width * video.height / video.frame_interval
    is_small = 0 < pixel_rate * video.declared_duration <= _CHEAP_FILE
    if mode == "auto" and (is_small or pixel_rate <= _CHEAP_RATE):
        mode = "thorough"
    latest = -math.inf
    if mode == "quick" or not is_small:
        with suppress(Undecodable):
            reader = PacketReader(video)
            # In a file that was trimmed without re-encoding, the first keyframe is never shown.
            if first := video.frame(max_side):
                latest = first.time
                yield first
            for frame in sample_packets(reader, max_side, mode, threads):
                if frame.time > latest:
                    latest = frame.time
                    yield frame
            video.time = reader.last_time
            return
    if video.seek(max(video.time, latest + video.frame_interval)):
        yield from sample_evenly(video, max_side, LONGEST_GAP if mode == "thorough" else SHOT_GAP)
