"""Real videos, and test footage cut together from them with FFmpeg."""

import subprocess

import cv2
import numpy as np

from subspace_gui.media.files import walk
from subspace_gui.media.video import Video

RATE = 30


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


def duration_of(path):
    with Video(path) as video:
        return video.duration()


def reporting_videos(data):
    """Nothing was tuned on these."""
    root = (data / "footage").resolve()
    return [root / file.relative for file in walk(root)]


def tuning_videos(data):
    """One video of each setting."""
    names = "classroom", "face-demographics-walking", "head-pose-face-detection-male"
    videos = [data / f"face-videos/{name}.mp4" for name in names]
    videos += [data / "face-videos/signs/again.mkv", min(data.glob("actions/weizmann/*/*"))]
    return [path.resolve() for path in videos + sorted(data.glob("actions/ucf/*/*_c01.avi"))]


def frames_of(path, start, seconds, side=1280):
    """At `RATE` frames a second. Fewer if the video ends first."""
    with Video(path) as video:
        for n in range(max(1, round(seconds * RATE))):
            time = start + n / RATE
            if not video.seek(time + video.frame_interval / 2):
                return
            yield video.frame(side).picture


def frame_at(path, time):
    return next(frames_of(path, time, 0))


def encode(path, frames, *options, size=None):
    """H.264, with x264's defaults unless `options` say otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    encoder = None
    for frame in frames:
        size = size or tuple(side // 2 * 2 for side in frame.shape[1::-1])
        if encoder is None:
            source = "-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "{}x{}".format(*size), "-r", RATE
            arguments = *source, "-i", "-", "-pix_fmt", "yuv420p", "-c:v", "libx264", *options, path
            command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
            encoder = subprocess.Popen(command, stdin=subprocess.PIPE)
        encoder.stdin.write(cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC).tobytes())
    encoder.stdin.close()
    assert encoder.wait() == 0
    return path


def fixed_keyframes(seconds):
    """Keyframes on the clock, and none at cuts: the hardest case for sampling."""
    return "-g", round(seconds * RATE), "-sc_threshold", 0


def long_shot(path, seconds):
    """A shot of any length from a short video: its first seconds, played back and forth."""
    frames = list(frames_of(path, 0.1, min(seconds, 4), side=960))
    there_and_back = frames + frames[-2:0:-1]
    return [there_and_back[n] for n in np.arange(round(seconds * RATE)) % len(there_and_back)]
