"""Opening a file with PyAV, and reading a stream's packets on the clock that a player shows."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.media.files import check_readable, describe_os_error
from subspace_gui.media.frames import ROUNDING
from subspace_gui.media.pyav import av

NO_VIDEO = "It holds no video that can be decoded."

_USUAL_RATE = 25
# As in the `ffmpeg` command: a clock that steps further than this, in seconds, has been reset.
_LONGEST_STEP_BACK, _LONGEST_STEP = 0.1, 10
# A GOP is held in memory whole, so one that exceeds these comes in several parts.
_LONGEST_GOP, _LARGEST_GOP = 60.0, 200_000_000
_LARGEST_READ_THROUGH = 64_000_000


class Packet(NamedTuple):
    time: float
    data: av.Packet
    is_reordered: bool
    """Shown before a frame that is stored earlier: a B-frame."""


@dataclass
class Gop:
    """A keyframe and the packets up to the next one, in the order in which they are stored."""

    packets: list[Packet] = field(default_factory=list)
    end: float = math.inf
    is_followed_by_keyframe: bool = False

    @property
    def start(self) -> float:
        return self.packets[0].time


def open_container(path: Path, stack: ExitStack) -> InputContainer:
    check_readable(path)
    # FFmpeg gets an open file without a name, and may use no protocol. So a playlist that poses
    # as a video reaches neither the network nor other files, and no name is taken for a pattern.
    file = stack.enter_context(path.open("rb"))
    file.raw.name = ""  # type: ignore[attr-defined]
    try:
        return stack.enter_context(av.open(file, "r", options={"protocol_whitelist": "none"}))
    except (av.FFmpegError, OSError) as error:
        file.seek(0)
        if (head := file.read(8))[4:] in (b"ftyp", b"mdat", b"wide", b"free"):
            reason = "The file ends before its index, as when a recording or copy is interrupted."
        else:
            is_playlist = head.startswith((b"#EXTM3U", b"ffconcat"))
            reason = "It is a playlist, not a video." if is_playlist else NO_VIDEO
        raise UnreadableMedia(reason) from error


class Demuxer:
    """The file's main picture stream or, with `sound`, its main sound stream."""

    def __init__(self, path: Path, *, sound: bool = False) -> None:
        self.path, self._sound, self._stack = path, sound, ExitStack()
        self._open()
        self._tick = float(self.stream.time_base)
        self._origin = round((self.container.start_time or 0) / av.time_base / self._tick)
        self.start = max(0, (self.stream.start_time or 0) - self._origin) * self._tick
        rate = 0 if sound else float(self.stream.guessed_rate or self.stream.average_rate or 0)
        self.interval = 1 / (rate if 0 < rate <= 1000 else _USUAL_RATE)
        flags = av.format.Flags(self.container.format.flags)
        self._may_jump = av.format.Flags.ts_discont in flags
        """Broadcasts, discs and camcorder files have a clock that can be reset at any point."""
        self._has_no_clock = av.format.Flags.no_timestamps in flags
        self.lacks_pts = self._has_no_clock or self.container.format.name == "avi"
        """It says only when packets are decoded, and not when their frames are shown."""
        self.leaps: list[tuple[float, float]] = []
        """When the file's own clock has leapt ahead, and how far."""
        self.first_damage: float | None = None
        self.end = self._end_of_any = 0.0
        """Where the packets that have been read so far end."""

    def _open(self) -> None:
        self.close()
        with ExitStack() as stack:
            self.container = open_container(self.path, stack)
            self._stack = stack.pop_all()
        streams = self.container.streams
        not_film = Disposition.attached_pic | Disposition.timed_thumbnails
        films = [each for each in streams.video if not each.disposition & not_film]
        # An animated AVIF has a still picture too, and some cameras add a small proxy.
        films.sort(key=lambda each: (each.frames == 1, -each.cctx.width if each.cctx else 0))
        self.stream: Any = streams.best("audio") if self._sound else next(iter(films), None)
        if self.stream is None or self.stream.cctx is None:
            reason = "It has sound but no picture." if streams.audio else NO_VIDEO
            self.close()
            raise UnreadableMedia(reason if self.stream is None else "Its codec is unsupported.")
        # Matroska's length is that of its longest stream, so none of those is skipped.
        for other in () if "matroska" in self.container.format.name else streams:
            other.discard = Discard.default if other is self.stream else Discard.all
        self._is_at_start = True

    def close(self) -> None:
        self._stack.close()

    def gops(self, since: float = 0.0) -> Iterator[Gop]:
        """From the one that is shown at `since`. Only the latest such iterator may be used."""
        return dropwhile(
            lambda gop: gop.end <= since + ROUNDING and gop.is_followed_by_keyframe,
            self._gops_before(since),
        )

    def _gops_before(self, time: float) -> Iterator[Gop]:
        # Some formats seek inexactly, or to a packet that is no keyframe.
        for lead in (0, 1, 4, 16, 64):
            if lead < time and self.has_steady_clock and self._jump(time - lead):
                gops = dropwhile(lambda gop: not gop.packets[0].data.is_keyframe, self._gops())
                if (first := next(gops, None)) and first.start <= time + ROUNDING:
                    return chain([first], gops)
        if not self._is_at_start:
            self._open()
        return self._gops()

    def _jump(self, time: float) -> bool:
        self._is_at_start = False
        with suppress(av.FFmpegError, OSError):
            self.container.seek(round(time / self._tick) + self._origin, stream=self.stream)
            return True
        return False

    @cached_property
    def has_steady_clock(self) -> bool:
        """If not, a time can be found only by reading the packets before it."""
        size, stamps = self.container.size or 0, list[Any]()
        if self._has_no_clock or not self._may_jump or size < _LARGEST_READ_THROUGH:
            return not (self._has_no_clock or self._may_jump)
        with closing(Demuxer(self.path, sound=self._sound)) as probe, suppress(av.FFmpegError):
            for position in range(0, size, size // 100):
                probe.container.seek(position, unsupported_byte_offset=True)
                stamps += islice((p.dts for p in probe._read() if p.dts is not None), 1)
        steps = np.diff(stamps if len(stamps) > 1 else [0, -1]) * self._tick
        return steps.min() >= 0 and steps.max() <= _LONGEST_STEP + 2 * np.median(steps)

    def _gops(self) -> Iterator[Gop]:
        gop, size = Gop(), 0
        for packet in self._packets():
            is_key = packet.data.is_keyframe
            if size and (is_key or size > _LARGEST_GOP or packet.time - gop.start > _LONGEST_GOP):
                gop.end, gop.is_followed_by_keyframe = packet.time, is_key
                yield gop
                gop, size = Gop(), 0
            gop.packets.append(packet)
            size += packet.data.size
        if size:
            gop.end = self.end
            yield gop

    def _packets(self) -> Iterator[Packet]:
        """Their timestamps are moved so that the file starts at 0 and its clock never jumps."""
        self._is_at_start, offset, latest = False, self._origin, -math.inf
        expected: Any = None
        step = max(1, round(self.interval / self._tick))
        delay = 0 if self._sound else self.stream.video_delay * step
        for packet in self._read():
            dts = next(t for t in (packet.dts, packet.pts, expected, offset) if t is not None)
            can_tell = self._may_jump and expected is not None and packet.dts is not None
            jump = (dts - expected) * self._tick if can_tell else 0
            if jump > _LONGEST_STEP:
                self.leaps.append(((expected - offset + delay) * self._tick, jump))
            offset += 0 if -_LONGEST_STEP_BACK <= jump <= _LONGEST_STEP else dts - expected
            pts = dts + delay if self.lacks_pts or packet.pts is None else packet.pts
            # FFmpeg infers a missing time from later packets, which may be after a jump.
            if self._may_jump and abs(pts - dts) * self._tick > _LONGEST_STEP:
                pts = dts + delay
            packet.pts, packet.dts, length = pts - offset, dts - offset, packet.duration or step
            expected, time = dts + length, packet.pts * self._tick
            if not packet.is_discard:
                self.end = max(self.end, time + length * self._tick)
            # An unfinished download or a bad sector leaves zeros, with which no packet starts.
            if not packet.is_keyframe and memoryview(packet)[:16] == bytes(16):
                self.note_damage(time)
            yield Packet(time, packet, time < latest)
            latest = max(latest, time)

    def _read(self) -> Iterator[av.Packet]:
        for _ in range(100):
            try:
                for packet in self.container.demux():
                    heartbeat()
                    end = ((packet.pts or 0) + (packet.duration or 0)) * float(packet.time_base)
                    self._end_of_any = max(self._end_of_any, end)
                    if packet.size and packet.stream_index == self.stream.index:
                        yield packet
                return
            except av.FFmpegError:
                self.note_damage(self.end)
            except OSError as error:
                raise UnreadableMedia(describe_os_error(error)) from error

    def indexed_between(self, start: float, end: float) -> int:
        """How many packets the index lists after `start`, up to `end`. An MP4's lists them all."""
        entries = self.stream.index_entries
        first, last = (
            bisect_right(
                entries, (time + ROUNDING) / self._tick + self._origin, key=lambda e: e.timestamp
            )
            for time in (start, end)
        )
        # The index has the times of decoding, and runs out before the last frames are shown.
        overhang = (end / self._tick + self._origin - entries[-1].timestamp) * self._tick
        return last - first + max(0, round(overhang / self.interval))

    def note_damage(self, time: float) -> None:
        self.first_damage = max(0, min(time, self.first_damage or math.inf))

    def is_cut_short(self) -> bool:
        """After reading to the end: whether the file promised more than it holds."""
        container, entries = self.container, self.stream.index_entries
        if "mp4" in container.format.name and len(entries):
            return entries[-1].pos + entries[-1].size > (container.size or math.inf)
        if container.format.name == "avi":  # One that was written to a pipe claims 2³⁰ frames.
            return self.end + 1 < (self.stream.frames % 2**30) * self._tick
        if "matroska" in container.format.name and container.duration_estimation_method == "stream":
            return self._end_of_any + 1 < (container.duration or 0) / av.time_base
        return False
