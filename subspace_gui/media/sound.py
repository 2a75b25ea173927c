"""Playing a video's sound, and saying how far it has got, so that the picture can keep in step."""

import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

import av
import miniaudio
import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.media.demuxing import Demuxer

RATE = 48_000

# The device asks for a period at a time, and holds a few.
_PERIOD_MILLISECONDS, _PERIODS = 25, 3
# Timestamps are rounded, and sound that was fitted to each of them would crackle.
_SLACK = RATE // 25
# A decoder needs a few packets to settle after a seek.
_LEAD_IN = 0.2
_BLOCKS_AHEAD = 50


def sound_blocks(path: Path, since: float) -> Generator[np.ndarray, None, None]:
    """Stereo samples, (n, 2) of int16 at `RATE`, from exactly `since`. Gaps are silence."""
    position = round(since * RATE)
    for start, block in _decoded(path, max(0, since - _LEAD_IN)):
        slack = _SLACK if position > round(since * RATE) else 0
        while start > position + slack:
            position += len(silence := np.zeros((min(start - position, RATE // 10), 2), np.int16))
            yield silence
        if len(block := block[position - start :] if start < position - slack else block):
            position += len(block)
            yield block


def _decoded(path: Path, since: float) -> Iterator[tuple[int, np.ndarray]]:
    """Each block with the number of its first sample."""
    with closing(Demuxer(path, sound=True)) as demuxer:
        layout, resampler, start = None, av.AudioResampler(), 0
        for packet in (packet for gop in demuxer.gops(since) for packet in gop.packets):
            with suppress(av.FFmpegError):
                for frame in demuxer.stream.decode(packet.data):
                    # A broadcast may go from stereo to surround sound at any point.
                    if layout != (layout := (frame.layout.name, frame.rate, frame.format.name)):
                        resampler = av.AudioResampler("s16", "stereo", RATE)
                    if frame.pts is not None:
                        start = round(frame.pts * demuxer.stream.time_base * RATE)
                    for stereo in resampler.resample(frame):
                        yield start, stereo.to_ndarray().reshape(-1, 2)
                        start += stereo.samples


class Sound:
    """It plays from `since` until it is closed. Without a sound device it does nothing."""

    def __init__(self, path: Path, since: float, volume: float) -> None:
        self.volume = volume
        """From 0 to 1, as it is heard."""
        self._since, self._is_closed = since, False
        self._heard: tuple[float, float] | None = None
        """A time in the file, and the moment at which it is heard."""
        self._blocks: queue.Queue[np.ndarray] = queue.Queue(_BLOCKS_AHEAD)
        self._device = _open_device()
        if self._device:
            # The device's own thread must never wait for the disk.
            threading.Thread(target=self._read, args=(path,), daemon=True).start()
            next(feeder := self._feed())
            with suppress(miniaudio.MiniaudioError):
                self._device.start(feeder)

    def time(self) -> float | None:
        """The time in the file that is being heard, if any is."""
        if not self._heard or (ago := time.monotonic() - self._heard[1]) > 0.5:
            return None
        return self._heard[0] + ago

    def close(self) -> None:
        self._is_closed = True
        if self._device:
            self._device.close()

    def _read(self, path: Path) -> None:
        with suppress(UnreadableMedia), closing(sound_blocks(path, self._since)) as blocks:
            for block in blocks:
                while self._blocks.full() and not self._is_closed:
                    time.sleep(0.05)
                if self._is_closed:
                    return
                self._blocks.put(block)

    def _feed(self) -> Generator[np.ndarray, int, None]:
        """It is sent how many samples the device wants. What it cannot give is silence."""
        waiting, n_played = np.zeros((0, 2), np.int16), 0
        wanted = yield waiting
        while True:
            while len(waiting) < wanted and not self._blocks.empty():
                waiting = np.concatenate([waiting, self._blocks.get()])
            given, waiting = waiting[:wanted], waiting[wanted:]
            if len(given):
                latency = (_PERIODS - 1) * _PERIOD_MILLISECONDS / 1000
                self._heard = self._since + n_played / RATE, time.monotonic() + latency
                n_played += len(given)
            # Loudness is heard roughly as the root of the amplitude.
            wanted = yield (given * self.volume**2).astype(np.int16)


def _open_device() -> miniaudio.PlaybackDevice | None:
    try:
        return miniaudio.PlaybackDevice(
            sample_rate=RATE,
            buffersize_msec=_PERIOD_MILLISECONDS,
            callback_periods=_PERIODS,
            app_name="Subspace",
        )
    except miniaudio.MiniaudioError:
        return None
