"""Reading a video's packets without decoding them, and decoding only chosen ones.

OpenCV cannot be told which frames to decode, and its seeks decode a dozen frames too many. It can
hand out packets, though, and read from memory. So the chosen packets are wrapped as an IVF file,
which is little more than a time and a length for each, and given to a second reader.
"""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from subspace_gui.media.containers import shown_parts
from subspace_gui.media.video import Frame, Video, grab, open_capture

ROUNDING = 2e-3
"""In seconds. Times pass through whole milliseconds on their way to the decoder and back."""

# Codecs whose keyframes decode without the container's help: OpenCV's name, and FFmpeg's decoder.
_DECODERS = {
    b"h264": "h264", b"hevc": "hevc", b"VP80": "vp8", b"VP90": "vp9", b"AV01": "",
    b"mpg1": "mpeg1video", b"mpg2": "mpeg2video", b"FMP4": "mpeg4", b"MJPG": "mjpeg",
    b"dvsd": "dvvideo", b"AVdn": "dnxhd", b"AVdh": "dnxhd",
    **dict.fromkeys((b"apco", b"apcs", b"apcn", b"apch"), "prores"),
}  # fmt: skip
# A group is held in memory whole, so these bound the memory.
_LONGEST_GROUP = 60.0
_LARGEST_GROUP = 200_000_000
_LONGEST_REORDERING = 0.3
# IVF times are unsigned, those of a trimmed file's hidden lead-in are negative,
# and OpenCV takes a time of zero for a missing one.
_CLOCK_LEAD = 2 * _LONGEST_GROUP


class Undecodable(Exception):
    """The video has to be decoded in the ordinary way from here on."""


class Packet(NamedTuple):
    time: float
    data: bytes | memoryview
    is_reordered: bool
    """Shown before a frame that is stored earlier: a B-frame."""


@dataclass
class Group:
    """A keyframe and the packets up to the next one, in the order in which they are stored."""

    packets: list[Packet] = field(default_factory=list)
    end: float = 0.0

    @property
    def start(self) -> float:
        return self.packets[0].time


class PacketReader:
    def __init__(self, video: Video) -> None:
        # OpenCV follows an edit list when it decodes, but not when it hands out packets.
        parts = shown_parts(video.path) or [(0.0, 0.0)]
        (self._shown_from, self._shown_length), is_spliced = parts[0], len(parts) > 1
        is_far_in = self._shown_from > _LONGEST_GROUP
        if video.codec not in _DECODERS or video.has_cover_first or is_spliced or is_far_in:
            raise Undecodable
        self._decoder = _DECODERS[video.codec]
        self._video = video
        self.tolerates_losses = self._decoder == "h264"
        """Whether the decoder stands a neighbour in for a missing frame. HEVC's uses grey."""
        self._header = self._opening = b""
        self.last_time = 0.0

    def groups(self, *, keyframes_only: bool) -> Iterator[Group]:
        capture = open_capture(self._video.path, undecoded=True)
        group, size, shift = Group(), 0, 0.0
        interval = self._video.frame_interval
        try:
            while (failures := grab(capture)) is not None:
                if failures and self._video.first_damage is None:
                    self._video.first_damage = max(0, self.last_time)
                time = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 + shift
                is_key = bool(capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME))
                if is_key and not group.packets:
                    # Every file with B-frames hides its decoder's delay, which is no lead-in.
                    delay = capture.get(cv2.CAP_PROP_DTS_DELAY) * interval
                    lead_in = self._shown_from - delay if self._shown_from else 0
                    shift = -lead_in if lead_in > 2.5 * interval else 0.0
                    self.last_time = time = time + shift
                    self._header = self._codec_header(capture)
                elif time > (self._shown_length or math.inf) + _LONGEST_REORDERING:
                    break
                elif is_key:
                    if time <= self.last_time:  # Broadcasts and joined tapes restart their clocks.
                        shift += self.last_time + interval - time
                        time = self.last_time + interval
                    group.end = time
                    yield group
                    group, size = Group(), 0
                if is_key or (group.packets and not keyframes_only):
                    data = capture.retrieve()[1].ravel().data
                    self._opening = self._opening or bytes(data)
                    group.packets.append(Packet(time, data, time < self.last_time))
                    size += len(data)
                    if size > _LARGEST_GROUP or time - group.start > _LONGEST_GROUP:
                        raise Undecodable
                self.last_time = max(self.last_time, time)
        finally:
            capture.release()
        if not group.packets:
            raise Undecodable
        group.end = self.last_time + interval
        yield group

    def _codec_header(self, capture: cv2.VideoCapture) -> bytes:
        flag = int(capture.get(cv2.CAP_PROP_CODEC_EXTRADATA_INDEX))
        header = capture.retrieve(flag=flag)[1]
        # Only a header that is itself a piece of the stream can be put in front of it.
        data = b"" if header is None else header.tobytes()
        return data if data.startswith((b"\0\0\1", b"\0\0\0\1")) else b""

    def decode(
        self,
        packets: list[Packet],
        times: list[float],
        max_side: int,
        *,
        references_only: bool = False,
        with_opening: bool = False,
    ) -> list[Frame]:
        """The frames at, or else just after, the sorted `times`.

        `with_opening` first decodes the file's first keyframe, for the settings that it carries.
        """
        lead_in = [Packet(-_LONGEST_GROUP - 1, self._opening, False)] * with_opening
        stream = io.BytesIO(self._as_ivf(lead_in + packets))
        capture = open_capture(stream, decoder=self._decoder, references_only=references_only)
        origin = (lead_in + packets)[0].time
        frames: list[Frame] = []
        due = 0
        while due < len(times) and grab(capture) is not None:
            time = round(origin + capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)
            if time >= times[due] - ROUNDING and (picture := capture.retrieve()[1]) is not None:
                frames.append(Frame(time, self._video.as_shown(picture, max_side)))
                due = int(np.searchsorted(times, time + ROUNDING))
        capture.release()
        return frames

    def _as_ivf(self, packets: list[Packet]) -> bytes:
        # If FFmpeg's demuxer knew the codec, it would decode frames to learn their order, or else
        # move the origin of the times midway. Only the decoder is told, where it can be named.
        tag = b"none" if self._decoder else self._video.codec
        size = self._video.stored_size
        parts: list[bytes | memoryview] = [
            struct.pack("<4sHH4sHHIIII", b"DKIF", 0, 32, tag, *size, 1000, 1, 0, 0)
        ]
        first = packets[0]._replace(data=self._header + bytes(packets[0].data))
        for time, data, _ in [first, *packets[1:]]:
            parts += [
                struct.pack("<IQ", len(data), max(0, round(1000 * (time + _CLOCK_LEAD)))),
                data,
            ]
        return b"".join(parts)
