"""Which frames of a video to look at in each sampling mode, decoding as few as that allows."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise, takewhile

import numpy as np

from subspace_gui.media.demuxing import Gop, Packet
from subspace_gui.media.display import Display
from subspace_gui.media.frames import LONGEST_GAP, ROUNDING, Frame, FrameReader, sample_evenly
from subspace_gui.media.pictures import agreement
from subspace_gui.media.video import Decoder, Video

# In pixels. Up to 480p, or a few seconds of HD, a thorough reading costs too little to forgo.
_CHEAP_RATE, _CHEAP_FILE = 13e6, 4e8
SHOT_GAP = 1.0
"""No one-second shot fits between frames this close."""
_LONGEST_QUIET_GAP = 2.5
# Keyframes whose small copies agree less than this show different things.
_CHANGED = 0.6
_SAME_SHOT = 0.9
# Deblocking is a fifth of the work, and cannot be seen in a picture that is shrunk this much.
_SHRINKING_THAT_HIDES_BLOCKS = 3
_ANCHORS_ON_TRIAL, _MOVING_SHARE = 5, 0.1

Run = Callable[..., list[Frame]]
"""Decoding that is planned, and left to a thread."""


class _NotApart(Exception):
    """This GOP cannot be decoded apart from the one before, as in an intra-refresh stream."""


def sample(reader: FrameReader, max_side: int, mode: str) -> Iterator[Frame]:
    """Frames in order of time, by one of `choices.SAMPLING`."""
    pixel_rate = reader.facts.width * reader.facts.height / reader.frame_interval
    is_small = 0 < pixel_rate * (reader.facts.duration or 0) <= _CHEAP_FILE
    if mode == "auto" and (is_small or pixel_rate <= _CHEAP_RATE):
        mode = "thorough"
    latest = -math.inf
    if isinstance(reader, Video) and (mode == "quick" or not is_small):
        with suppress(_NotApart):
            for frame in _GopSampler(reader, max_side).frames(mode):
                if frame.time > latest:
                    latest = frame.time
                    yield frame
            if latest > -math.inf:
                return
    rest = sample_evenly(reader, max_side, since=max(0, latest))
    yield from (frame for frame in rest if frame.time > latest)


class _GopSampler:
    """The file is read once, from start to end, while threads decode parts of its GOPs."""

    def __init__(self, video: Video, side: int) -> None:
        self._video, self._side, self._own = video, side, threading.local()
        # Only H.264's decoder goes on as usual when frames are missing.
        self._needs_b_frames = None if video.facts.codec == "h264" else True

    def frames(self, mode: str) -> Iterator[Frame]:
        threads, gops = max(1, self._video.threads), _spaced(self._video.demuxer.gops())
        with ThreadPoolExecutor(threads) as pool:
            done = _in_order(pool, ((gop, self._first_run(gop, mode)) for gop in gops), threads)
            if mode == "auto":
                pairs = pairwise(chain(done, [None]))
                runs = (self._second_run(own[0], own[1], after) for own, after in pairs if own)
                done = _in_order(pool, runs, 2 * threads)
            yield from (frame for _, frames in done for frame in frames)

    def _first_run(self, gop: Gop, mode: str) -> Run:
        """What is worth decoding whatever the next keyframe shows. Often, only its own."""
        if mode == "thorough":
            return self._plan(gop, gop.end, LONGEST_GAP)
        is_short = mode == "auto" and gop.end - gop.start <= _LONGEST_QUIET_GAP
        return self._plan(gop, _needed_until(gop) if is_short else gop.start, SHOT_GAP)

    def _second_run(self, gop: Gop, seen: list[Frame], after: tuple | None) -> tuple[Gop, Run]:
        """Decodes as far into the gap before the next keyframe as a shot could be hidden."""
        until, goal, following = _needed_until(gop), None, after[1][0] if after else None
        if following is None:
            until = gop.end
        elif agreement(seen[-1].picture, following.picture) < _CHANGED:
            until, goal = max(until, gop.end - SHOT_GAP), Frame(until, following.picture)
        if until <= seen[-1].time + ROUNDING:
            return gop, lambda: seen
        return gop, partial(self._plan(gop, until, SHOT_GAP), goal=goal)

    def _plan(self, gop: Gop, until: float, gap: float) -> Run:
        """Decodes frames at most `gap` apart, up to the first one at or after `until`."""
        # In a file that was trimmed without re-encoding, the first keyframe is never shown.
        until = max(until, next((p.time for p in gop.packets if not p.data.is_discard), until))
        if until <= gop.start and not self._video.demuxer.lacks_pts:
            return partial(self._decode, gop.packets[:1], [gop.start])
        anchors = [packet.time for packet in gop.packets if not packet.is_reordered]
        last = next((time for time in anchors if time >= until - ROUNDING), anchors[-1])
        packets = list(takewhile(lambda packet: packet.time <= last, gop.packets))
        # Without their times, it is not known which later packets are shown before the last.
        packets = gop.packets if self._video.demuxer.lacks_pts else packets
        anchors = [time for time in anchors if time <= last]
        has_b_frames = any(packet.is_reordered for packet in packets)
        can_skip = has_b_frames and all(b - a <= gap for a, b in pairwise(anchors))
        # A frame that is shown before its keyframe would need the previous GOP.
        shown = sorted(packet.time for packet in packets if gop.start <= packet.time <= last)
        times = [gop.start]
        for time, following in pairwise([*(anchors if can_skip else shown)[1:], gop.end]):
            if following - times[-1] > gap + ROUNDING or (time == last and until < gop.end):
                times.append(time)
        if can_skip and self._can_drop_b_frames(packets):
            packets = [packet for packet in packets if not packet.is_reordered]
        return partial(self._decode, packets, times, math.inf if can_skip else -math.inf)

    def _can_drop_b_frames(self, packets: list[Packet]) -> bool:
        """Whether the anchors (I and P-frames) stay the same if all B-frames are left out.

        That saves a third of the work, but smears the footage of many encoders. So a few frames
        are decoded both ways, until some that move have given the answer.
        """
        anchors = [packet for packet in packets if not packet.is_reordered][:_ANCHORS_ON_TRIAL]
        opening = list(takewhile(lambda packet: packet.time <= anchors[-1].time, packets))
        if self._needs_b_frames is None and len(opening) > 2 * _ANCHORS_ON_TRIAL:
            times = [anchors[0].time, anchors[-1].time]
            true, quick = (self._decode(each, times, math.inf) for each in (opening, anchors))
            if not np.array_equal(true[-1].picture, quick[-1].picture):
                self._needs_b_frames = True
            elif np.mean(true[0].picture != true[-1].picture) > _MOVING_SHARE:
                self._needs_b_frames = False
        return self._needs_b_frames is False

    def _decode(
        self,
        packets: list[Packet],
        times: list[float],
        needed_from: float = -math.inf,
        goal: Frame | None = None,
    ) -> list[Frame]:
        """The frames at, or else just after, the sorted `times`.

        From the time of `goal` on, it stops early at the first frame that looks like it.
        """
        own, video = self._own, self._video
        if not hasattr(own, "decoder"):
            is_tiny = self._side * _SHRINKING_THAT_HIDES_BLOCKS <= max(video.facts.size)
            own.decoder = Decoder(video.demuxer, skip_loop_filter="all" if is_tiny else "default")
            own.display = Display(video.demuxer.stream, video.facts.orientation)
        frames, due = [], 0
        for time, decoded in own.decoder.decode(packets, needed_from):
            is_due, may_stop = time >= times[due] - ROUNDING, goal and time >= goal.time
            if is_due or may_stop:
                frame = Frame(time, own.display.picture(decoded, self._side))
                is_there = goal and may_stop and agreement(frame.picture, goal.picture) > _SAME_SHOT
                if is_due or is_there:
                    frames.append(frame)
                if is_there or (due := int(np.searchsorted(times, time + ROUNDING))) == len(times):
                    break
        if not frames or (times[0] >= 0 and frames[0].time > times[0] + 3 * video.frame_interval):
            raise _NotApart
        return frames


def _needed_until(gop: Gop) -> float:
    """How far it must be decoded even if the keyframes around it look alike.

    A packet that is large enough to be a new picture may begin a cutaway that soon returns.
    """
    anchors = [packet for packet in gop.packets[1:] if not packet.is_reordered]
    sizes = sorted(packet.data.size for packet in anchors) or [0]
    large = max(4 * sizes[len(sizes) // 2], 0.4 * gop.packets[0].data.size)
    cuts = [p.time for p in anchors if p.data.size > large and p.time <= gop.end - 0.8 * SHOT_GAP]
    return max([gop.end - _LONGEST_QUIET_GAP, *cuts])


def _spaced(gops: Iterable[Gop]) -> Iterator[Gop]:
    """Pass over keyframes that come so thickly that the next one is soon enough."""
    last_start = -np.inf
    for number, gop in enumerate(gops):
        if not gop.packets[0].data.is_keyframe:
            # A broadcast may be recorded from the middle of a GOP. That much cannot be shown.
            if number or not gop.is_followed_by_keyframe:
                raise _NotApart
        elif gop.end - last_start > LONGEST_GAP + ROUNDING and gop.end > 0:
            last_start = gop.start
            yield gop


def _in_order(pool: Executor, runs: Iterable[tuple[Gop, Run]], ahead: int) -> Iterator[tuple]:
    """Each GOP with its frames. Unlike `pool.map`, it takes the runs only a little ahead."""
    running: deque[tuple[Gop, Future[list[Frame]]]] = deque()
    for gop, run in runs:
        running.append((gop, pool.submit(run)))
        if len(running) > ahead:
            yield running[0][0], running.popleft()[1].result()
    yield from ((gop, future.result()) for gop, future in running)
