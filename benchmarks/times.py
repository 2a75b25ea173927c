"""Whether frames have the times that the `ffmpeg` command gives them. Needs FFmpeg.

Run: python -m benchmarks.times
"""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage
from benchmarks.assets import require_data
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.media.files import MediaType, media_type
from subspace_gui.media.sampling import sample
from subspace_gui.media.video import Video

SIDE = 48
SEEKS = 8


def by_ffmpeg(path, stream):
    """The time and a small grey copy of every frame."""
    shrink = f"showinfo=checksum=0,scale={SIDE}:{SIDE}:flags=area,format=gray"
    picture = (
        "-map",
        f"0:{stream}",
        "-vf",
        shrink,
        "-fps_mode",
        "passthrough",
        "-f",
        "rawvideo",
        "-",
    )
    # With the sound left out, FFmpeg would count a broadcast's time from its first picture.
    sound = "-map", "0:a?", "-map", f"0:{stream}", "-c", "copy", "-f", "null", "-"
    done = subprocess.run(["ffmpeg", "-nostdin", "-i", path, *picture, *sound], capture_output=True)
    times = np.array(re.findall(rb"pts_time:(\S+)", done.stderr), float)
    return times, np.frombuffer(done.stdout, np.uint8).reshape(len(times), -1)


def standardised(pictures):
    """So that range and tone mapping, in which FFmpeg's plain scaling differs, count for little."""
    centred = pictures - pictures.mean(axis=-1, keepdims=True)
    return centred / (centred.std(axis=-1, keepdims=True) + 1)


def errors_in_frames(path, rng):
    """For frames found by seeking and by sampling: how far their time is from FFmpeg's."""
    with Video(path) as video:
        times, pictures = by_ffmpeg(path, video.demuxer.stream.index)
        frames = list(sample(video, 4096, "quick"))[:40]
        for time in rng.choice(times, SEEKS):
            video.seek(time)
            frames.append(video.frame(4096))
    pictures = standardised(pictures)
    for frame in frames:
        grey = cv2.cvtColor(frame.picture, cv2.COLOR_BGR2GRAY)
        own = standardised(cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel())
        unlikeness = np.abs(pictures - own).mean(axis=1)
        # Frames that look the same cannot be told apart, so any of them is right.
        same = times[unlikeness <= 1.1 * unlikeness.min() + 1e-3]
        yield np.abs(same - frame.time).min() / video.frame_interval


def main(work):
    data, rng = require_data(), np.random.default_rng(0)
    with tarfile.open(data / "awkward.tar") as archive:
        archive.extractall(work, filter="data")
    awkward = sorted(p for p in work.glob("*/media/**/[!.]*") if media_type(p) == MediaType.VIDEO)
    for name, paths in (("footage", footage.reporting_videos(data)), ("awkward.tar", awkward)):
        errors = {}
        for path in paths:
            try:
                errors[path] = np.array(list(errors_in_frames(path, rng)))
            except UnreadableMedia as error:
                print(f"  {path.name}: {error}")
        every = np.concatenate(list(errors.values()))
        print(f"{name}: {len(errors)} videos, {len(every)} frames", end=", ")
        print(f"{np.sum(every < 0.1)} on the frame, {np.sum(every <= 1.01)} within one", flush=True)
        for path, own in errors.items():
            if own.max() >= 0.1:
                print(f"  {path.name}: up to {own.max():.1f} frames off")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
