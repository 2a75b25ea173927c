"""Which frames of a video to look at in each sampling mode, decoding as few as that allows."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise, takewhile
from typing import TypeVar

import numpy as np

from subspace_gui.media.packets import ROUNDING, Group, Packet, PacketReader, Undecodable
from subspace_gui.media.pictures import agreement
from subspace_gui.media.video import Frame, Video

# In pixels. Up to 480p, or a few seconds of HD, a thorough reading costs too little to forgo.
_CHEAP_RATE = 13e6
_CHEAP_FILE = 4e8
_FAST_CHANGE = 0.9
_FRAMES_OF_A_SHORT_CLIP = 24
LONGEST_GAP = 0.5
"""Between the frames of a thorough reading."""
SHOT_GAP = 1.0
"""No one-second shot fits between frames this close."""

_LONGEST_QUIET_GAP = 2.5
# Leaving out every B-frame saves a third of the work, but the errors add up from frame to frame.
_LONGEST_ROUGH_RUN = 1.2
# Keyframes whose small copies agree less than this show different things.
_CHANGED = 0.6
# Starting a decoder costs a fraction of a keyframe, so each is given several.
_CHUNK_GROUPS = 6
_CHUNK_BYTES = 16_000_000

Input = TypeVar("Input")
Output = TypeVar("Output")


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


def sample_packets(reader: PacketReader, side: int, mode: str, threads: int) -> Iterator[Frame]:
    """The file is read once, from start to end, while `threads` decode its groups."""

    def fill_gap(pair: tuple[tuple[Group, Frame], tuple[Group, Frame] | None]) -> list[Frame]:
        (group, keyframe), following = pair
        until = _last_needed(group, keyframe, following and following[1])
        if until <= group.start:
            return [keyframe]
        roughly = reader.tolerates_losses and until - group.start <= _LONGEST_ROUGH_RUN
        return [keyframe, *_decode_group(reader, side, group, until, SHOT_GAP, roughly=roughly)[1:]]

    def thoroughly(group: Group) -> list[Frame]:
        return _decode_group(reader, side, group, group.end, LONGEST_GAP)

    groups = _spaced(reader.groups(keyframes_only=mode == "quick"))
    with ThreadPoolExecutor(threads) as pool:
        if mode == "thorough":
            yield from _flat_map(pool, thoroughly, groups, threads)
            return
        keyed = _flat_map(pool, partial(_decode_keyframes, reader, side), _chunks(groups), threads)
        if mode == "quick":
            yield from (keyframe for _, keyframe in keyed)
        else:
            pairs = pairwise(chain(keyed, [None]))
            yield from _flat_map(pool, fill_gap, pairs, 2 * threads)  # type: ignore[arg-type]


def _last_needed(group: Group, keyframe: Frame, following: Frame | None) -> float:
    """How far into its gap a group must be decoded."""
    if following is None:
        return group.end
    last_chance = group.end - SHOT_GAP
    if agreement(keyframe.picture, following.picture) < _CHANGED:
        return last_chance
    return max(group.end - _LONGEST_QUIET_GAP, _last_cut(group, last_chance))


def _last_cut(group: Group, before: float) -> float:
    """When the last packet comes that is large enough to be a new picture, if one does.

    This finds a cutaway that returns before the next keyframe, without decoding anything.
    """
    anchors = [packet for packet in group.packets[1:] if not packet.is_reordered]
    sizes = sorted(len(packet.data) for packet in anchors) or [0]
    large = max(4 * sizes[len(sizes) // 2], 0.4 * len(group.packets[0].data))
    cuts = [packet.time for packet in anchors if len(packet.data) > large]
    return max((time for time in cuts if time <= before + 0.2), default=-np.inf)


def _spaced(groups: Iterable[Group]) -> Iterator[Group]:
    """Pass over keyframes that come so thickly that the next one is soon enough."""
    last_start = -np.inf
    for group in groups:
        if group.end - last_start > LONGEST_GAP + ROUNDING:
            last_start = group.start
            yield group


def _chunks(groups: Iterable[Group]) -> Iterator[list[Group]]:
    chunk: list[Group] = []
    n_bytes = 0
    for group in groups:
        chunk.append(group)
        n_bytes += sum(len(packet.data) for packet in group.packets)
        if len(chunk) == _CHUNK_GROUPS or n_bytes > _CHUNK_BYTES:
            yield chunk
            chunk, n_bytes = [], 0
    if chunk:
        yield chunk


def _decode_keyframes(
    reader: PacketReader, side: int, groups: list[Group]
) -> list[tuple[Group, Frame]]:
    frames = reader.decode([g.packets[0] for g in groups], [g.start for g in groups], side)
    keyed = []
    for group in groups:
        own = [frame for frame in frames if abs(frame.time - group.start) <= ROUNDING]
        # Keyframes of open groups can confuse a decoder that has missed what lay between them.
        keyed.append((group, (own or _decode(reader, side, group.packets[:1], [group.start]))[0]))
    return keyed


def _decode_group(
    reader: PacketReader,
    side: int,
    group: Group,
    until: float,
    gap: float,
    *,
    roughly: bool = False,
) -> list[Frame]:
    """Frames at most `gap` apart, from the keyframe to the first one at or after `until`."""
    anchors = [packet.time for packet in group.packets if not packet.is_reordered]
    last = next((time for time in anchors if time >= until - ROUNDING), anchors[-1])
    packets = list(takewhile(lambda packet: packet.time <= last, group.packets))
    anchors = [time for time in anchors if time <= last]
    can_skip = len(anchors) < len(packets) and all(b - a <= gap for a, b in pairwise(anchors))
    # A frame that is shown before its keyframe would need the previous group.
    choices = anchors if can_skip else sorted(p.time for p in packets if p.time >= group.start)
    times = [group.start]
    for time, following in pairwise([*choices[1:], group.end]):
        if following - times[-1] > gap + ROUNDING:
            times.append(time)
    if can_skip and roughly:
        frames = _decode(reader, side, [p for p in packets if not p.is_reordered], times)
        return [replace(frame, is_rough=True) for frame in frames]
    return _decode(reader, side, packets, times, references_only=can_skip)


def _decode(
    reader: PacketReader,
    side: int,
    packets: list[Packet],
    times: list[float],
    *,
    references_only: bool = False,
) -> list[Frame]:
    frames = reader.decode(packets, times, side, references_only=references_only)
    if len(frames) < len(times):
        frames = max(frames, reader.decode(packets, times, side, with_opening=True), key=len)
    if not frames:
        raise Undecodable
    return frames


def _flat_map(
    pool: Executor, function: Callable[[Input], list[Output]], inputs: Iterable[Input], ahead: int
) -> Iterator[Output]:
    """The results in order. Unlike `pool.map`, it takes its inputs only a little ahead."""
    running: deque[Future[list[Output]]] = deque()
    for each in inputs:
        running.append(pool.submit(function, each))
        if len(running) > ahead:
            yield from running.popleft().result()
    while running:
        yield from running.popleft().result()
