"""The one reader of video, for indexing, queries and playback."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.media.demuxing import NO_VIDEO, Demuxer, Packet
from subspace_gui.media.display import Display
from subspace_gui.media.frames import ROUNDING, Frame, FrameReader
from subspace_gui.media.metadata import video_facts

# Decoding on is cheaper than seeking for about this long.
_SEEK_DISTANCE = 2.0
# In bytes. A larger file takes too long to read through just to count its frames.
_LARGEST_COUNTED = 200_000_000
_COPIED_TO_DECODERS = (
    "extradata codec_tag width height bits_per_coded_sample colorspace color_range color_trc "
    "color_primaries"
).split()


class Decoder:
    """For one thread. `threads` is how many FFmpeg itself uses; 0 means one for each core."""

    def __init__(self, demuxer: Demuxer, threads: int = 1, **options: str) -> None:
        self._demuxer, own = demuxer, demuxer.stream.cctx
        self._codec: Any = av.CodecContext.create(own.codec)
        for name in _COPIED_TO_DECODERS:
            setattr(self._codec, name, getattr(own, name))
        if own.pix_fmt:
            self._codec.pix_fmt = own.pix_fmt
        self._codec.thread_count, self._codec.thread_type = threads, "AUTO"
        self._codec.options = options
        self._tick = float(demuxer.stream.time_base)
        try:
            self._codec.open()
        except av.FFmpegError as error:
            raise UnreadableMedia(NO_VIDEO) from error

    def decode(
        self, packets: Iterable[Packet], needed_from: float = -math.inf
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame with its time. Before `needed_from`, only those that others depend on."""
        self._codec.flush_buffers()
        demuxer, last, time = self._demuxer, 0.0, -math.inf
        for packet in chain(packets, [None]):
            heartbeat()
            last = packet.time if packet else last
            can_skip = packet and packet.time < needed_from and not demuxer.lacks_pts
            self._codec.skip_frame = "NONREF" if can_skip else "DEFAULT"
            try:
                frames = self._codec.decode(packet and packet.data)
            except av.FFmpegError:
                # Until its first frame, a decoder may lack what came before the first packet.
                if time > -math.inf:
                    demuxer.note_damage(time)
                continue
            for count, frame in enumerate(frames, start=1):
                stamp = frame.dts if demuxer.lacks_pts else frame.best_effort_timestamp
                # The frames that a decoder holds back to the end have no stamp, but are the last.
                held_back = last - (len(frames) - count) * demuxer.interval
                own = held_back if stamp is None else stamp * self._tick
                time = own if own > time else time + demuxer.interval
                yield time, frame


class Video(FrameReader):
    def __init__(self, path: Path, threads: int = 0) -> None:
        self.demuxer, self.threads = (demuxer := Demuxer(path)), threads
        self.start, self.frame_interval = demuxer.start, demuxer.interval
        self.facts = video_facts(path, demuxer.container, demuxer.stream, 1 / demuxer.interval)
        self._display = Display(demuxer.stream, self.facts.orientation)
        self._upcoming: Iterator[tuple[float, av.VideoFrame]] = iter(())
        self._current: av.VideoFrame | None = None
        self._next: av.VideoFrame | None = None
        self._first_time = -math.inf

    def close(self) -> None:
        self.demuxer.close()

    def seek(self, time: float) -> bool:
        is_behind = time + ROUNDING < self.time and self.time > self._first_time
        if self._current is None or is_behind or time > self.next_time + _SEEK_DISTANCE:
            self._start_before(time)
        while self.next_time <= time + ROUNDING:
            self._step()
        last_moment = max(self.demuxer.end, self.time + self.frame_interval)
        return self.next_time < math.inf or time + ROUNDING < last_moment

    def advance(self) -> bool:
        if has_next := self._next is not None:
            self._step()
        return has_next

    def _step(self) -> None:
        self.time, self._current = self.next_time, self._next
        self.next_time, self._next = next(self._upcoming, (math.inf, None))

    def _start_before(self, time: float) -> None:
        # After a keyframe of an intra-refresh stream, the picture takes a while to become whole.
        for lead in (0, 1, 4, 16, 64, math.inf):
            since = max(0, time - lead)
            gops = self.demuxer.gops(since)
            first = next(gops, None)
            packets = first.packets if first else []
            target = max((p.time for p in packets if p.time <= time + ROUNDING), default=-math.inf)
            rest = (packet for gop in gops for packet in gop.packets)
            self._upcoming = self._decoder.decode(chain(packets, rest), target)
            self._step()
            if self.next_time <= time + ROUNDING or not since:
                break
        if self._next is None:
            raise UnreadableMedia(NO_VIDEO)
        self._first_time = self.next_time if not since else -math.inf
        self._step()

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.demuxer, self.threads)

    def frame(self, max_side: int) -> Frame:
        assert self._current is not None, "`seek` comes first"
        return Frame(self.time, self._display.picture(self._current, max_side))

    def frame_number(self, time: float) -> int:
        stream, interval = self.demuxer.stream, self.frame_interval
        length = float((stream.duration or 0) * stream.time_base)
        # An MP4 counts its frames, so it is known to have a constant rate without reading it.
        is_mp4 = "mp4" in self.demuxer.container.format.name
        steady = max(0, int((time + ROUNDING - self.start) // interval))
        if is_mp4 and abs(stream.frames * interval - length) < ROUNDING:
            return min(steady, stream.frames - 1)
        if (self.demuxer.container.size or 0) <= _LARGEST_COUNTED:
            return max(0, int(np.searchsorted(self._frame_times, time + ROUNDING, "right")) - 1)
        return self.demuxer.indexed_between(self.start, time) if is_mp4 else steady

    @cached_property
    def _frame_times(self) -> np.ndarray:
        """It takes reading the whole file, though not decoding it."""
        with closing(Demuxer(self.demuxer.path)) as demuxer:
            shown = (p for gop in demuxer.gops() for p in gop.packets if not p.data.is_discard)
            return np.sort([packet.time for packet in shown])

    def duration(self) -> float:
        """What the file claims or, where that cannot be trusted, when its last frame ends."""
        if self.facts.duration and self.demuxer.has_steady_clock:
            return self.facts.duration
        return float(self._frame_times.max(initial=0)) + self.frame_interval

    @property
    def end(self) -> float:
        return self.demuxer.end

    def damage(self) -> str | None:
        if self.demuxer.is_cut_short():
            return f"It breaks off after {self.demuxer.end:.0f} s. The rest of the file is missing."
        if self.demuxer.first_damage is not None:
            return f"It is damaged near {self.demuxer.first_damage:.0f} s. The rest was read."
        return None
