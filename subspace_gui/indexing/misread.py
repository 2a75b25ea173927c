"""How release 0.2.0 read a file, where that differs from how it is read now.

That release decoded video with OpenCV, and took only the first frame of any picture.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.core.records import Facts
from subspace_gui.library.files import KnownFile
from subspace_gui.media.colour import BT2020_PRIMARIES, HLG, PQ
from subspace_gui.media.metadata import stream_orientation
from subspace_gui.media.pictures import is_light
from subspace_gui.media.signatures import signature_of
from subspace_gui.media.stills import open_image, open_still

# OpenCV took a display matrix for a rotation, even if it mirrored the picture.
_WITHOUT_MIRRORING = {2: 3, 4: 1, 5: 6, 7: 8}
# A smaller error in time is corrected in the library, and the frames that it holds stay good.
_LONGEST_HARMLESS_DELAY = 0.5


@dataclass(frozen=True)
class EarlierReading:
    orientation: int
    was_wrong: bool
    delay: float | None = 0.0
    """Its times counted from the first frame, which comes this late. None if it is no video."""
    leaps: tuple[tuple[float, float], ...] = ()
    """It followed the file's clock when that leapt ahead: at which true time, and how far."""

    @property
    def had_other_times(self) -> bool:
        return self.delay != 0 or bool(self.leaps)

    def corrected_time(self, earlier: float) -> float | None:
        if self.delay is None:
            return None
        time = earlier + self.delay
        for moment, length in self.leaps:
            time = time if time <= moment else max(moment, time - length)
        return time


def earlier_reading(file: KnownFile, facts: Facts) -> EarlierReading:
    was_video, has_frames = file.duration is not None, facts.frame_rate is not None
    if was_video and has_frames:
        return _of_video(file.path)
    if was_video:  # A picture with a video's ending.
        return EarlierReading(1, was_wrong=True, delay=None)
    with open_still(file.path) as still:
        return EarlierReading(still.orientation, has_frames or _was_white_on_white(file.path))


def _was_white_on_white(path: Path) -> bool:
    with suppress(OSError), open_image(path, signature_of(path)) as image:
        return image.has_transparency_data and is_light(np.asarray(image.convert("RGBA")))
    return False


def _of_video(path: Path) -> EarlierReading:
    # Imported here so that FFmpeg is loaded only by a process that reads video.
    from subspace_gui.media.video import Decoder, Video

    with Video(path) as video:
        demuxer, codec = video.demuxer, video.demuxer.stream.cctx
        is_hdr = codec.color_trc in (PQ, HLG) or codec.color_primaries == BT2020_PRIMARIES
        orientation = stream_orientation(demuxer.stream)
        # It took each keyframe for a whole picture, which in an intra-refresh stream it is not.
        has_false_keyframes = False
        if video.facts.codec in ("h264", "hevc"):
            gop = next(demuxer.gops((video.facts.duration or 0) / 2), None)
            if gop and not gop.packets[0].data.is_discard:
                frames = Decoder(demuxer).decode(gop.packets[:1])
                has_false_keyframes = not any(frame.key_frame for _, frame in frames)
        if not demuxer.has_steady_clock:
            demuxer.leaps.clear()
            for _ in demuxer.gops():
                pass
    is_late = video.start > _LONGEST_HARMLESS_DELAY or bool(demuxer.leaps)
    return EarlierReading(
        _WITHOUT_MIRRORING.get(orientation, orientation),
        is_hdr or has_false_keyframes or is_late,
        video.start,
        tuple(demuxer.leaps),
    )
