"""Choosing which frames of a video to look at."""

from collections.abc import Iterator

from subspace_gui.media.video import Frame, Video

LONGEST_GAP = 0.5
_FRAMES_OF_A_SHORT_CLIP = 24


def dense_gap(duration: float) -> float:
    """A gap that gives even a two-second clip enough frames for a subspace of its motion."""
    return min(LONGEST_GAP, duration / _FRAMES_OF_A_SHORT_CLIP) if duration > 0 else LONGEST_GAP


def sample_evenly(video: Video, max_side: int, gap: float = LONGEST_GAP) -> Iterator[Frame]:
    """Frames at most `gap` seconds apart, where the video has that many."""
    due = video.time
    while True:
        if video.time + video.frame_interval > due + 1e-3 and (frame := video.frame(max_side)):
            due = frame.time + gap
            yield frame
        if not video.advance():
            return
