"""CPU time of indexing video, beside vPDQ, and library size. Needs FFmpeg, and `vpdq`.

Run: python -m benchmarks.indexing [FOLDER] [h264] [phones] [size]
The test films take minutes to encode. Given a FOLDER, they are kept there for the next run.
"""

import compileall
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

import subspace_gui
from benchmarks import footage
from benchmarks.assets import require_data
from subspace_gui import Library
from subspace_gui.core.records import KEYPOINT

# Upscaled footage is smoother than a camera's, so there is also a version with grain.
_ENCODINGS = {"plain": (), "grainy": ("-vf", "noise=alls=4:allf=t", "-b:v", "6M")}
_TO_HLG = "zscale=tin=bt709:pin=bt709:min=bt470bg:t=arib-std-b67:p=bt2020:m=bt2020nc:npl=203"
_HLG_TAGS = "-color_trc", "arib-std-b67", "-color_primaries", "bt2020", "-colorspace", "bt2020nc"
_INDEXED_KEYPOINT_BYTES = 16
_VPDQ = "import sys, vpdq; vpdq.computeHash(input_video_filename=sys.argv[1], seconds_per_hash=1)"


def film(path, videos, shot_seconds, *options):
    if not path.exists():
        frames = (frame for video in videos for frame in footage.long_shot(video, shot_seconds))
        footage.encode(path, frames, "-preset", "veryfast", *options, size=(1920, 1080))
    return path


def phone_clip(path, videos, lines, is_hdr):
    """12 s as a phone records it: HEVC with a keyframe each second, and 10 bits for HDR."""
    if not path.exists():
        frames = (frame for video in videos[:2] for frame in footage.long_shot(video, 6))
        steps = [f"format=yuv420p10,{_TO_HLG}"] if is_hdr else []
        steps += [f"scale=-2:{lines}", f"format=yuv420p{10 if is_hdr else ''}"]
        footage.encode(
            path,
            frames,
            *("-vf", ",".join(["noise=alls=6:allf=t", *steps]), *(_HLG_TAGS if is_hdr else ())),
            *("-c:v", "libx265", "-preset", "ultrafast", "-b:v", {1080: "8M", 2160: "24M"}[lines]),
            *("-x265-params", "keyint=30:scenecut=0:log-level=0"),
            *("-pix_fmt", "yuv420p10le" if is_hdr else "yuv420p"),
            size=(960, 540),
        )
    return path


def timed(*arguments):
    """CPU seconds, of the command and of every process that it waited for, and wall seconds."""

    def cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, began = cpu(), time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return cpu() - before, time.perf_counter() - began


def index(library, path, *options):
    shutil.rmtree(library, ignore_errors=True)
    return timed("-m", "subspace_gui", "index", library, path, "--no-train", *options)


def size_of(library):
    return sum(path.stat().st_size for path in library.iterdir())


def h264(videos, work):
    library = work / "library"
    print("180 s in 12-s shots: CPU seconds, times vPDQ's speed, cores busy (median of 3)")
    for (name, encoding), gap in product(_ENCODINGS.items(), (2, 10)):
        options = *encoding, *footage.fixed_keyframes(gap)
        path = film(work / f"{name}-{gap}.mp4", videos[::2][:15], 12.1, *options)
        peer, _ = timed("-c", _VPDQ, path)
        print(f"  {name}, keyframes every {gap} s: vPDQ {peer:.1f}")
        for mode in ("quick", "auto"):
            cpu, wall = statistics.median_low(
                index(library, path, "--sampling", mode) for _ in range(3)
            )
            print(f"    {mode:9} {cpu:5.2f} {peer / cpu:5.1f} {cpu / wall:4.1f}", flush=True)


def phones(videos, work):
    print("12 s of HEVC: CPU seconds for SDR and HDR, and their ratio (median of 3)")
    for lines in (1080, 2160):
        clips = (phone_clip(work / f"{lines}-{hdr}.mp4", videos, lines, hdr) for hdr in (0, 1))
        sdr, hdr = (
            statistics.median(index(work / "library", path)[0] for _ in range(3)) for path in clips
        )
        print(f"  {lines}p {sdr:5.2f} {hdr:5.2f} {hdr / sdr:5.2f}", flush=True)


def size(videos, work):
    library = work / "library"
    path = film(work / "shots.mp4", videos, 4, *_ENCODINGS["grainy"])
    hours = footage.duration_of(path) / 3600
    shutil.rmtree(library, ignore_errors=True)
    Library(library).close()
    empty = size_of(library)
    index(library, path)
    indexed = size_of(library)
    with Library(library) as opened:
        opened.train()
    hasher = size_of(library) - indexed
    # A film this short gets no file for its keypoints' index, so that is reckoned in.
    with closing(sqlite3.connect(library / "library.sqlite")) as db:
        (stored,) = db.execute("SELECT sum(length(records)) FROM keypoints").fetchone()
    grown = indexed - empty + stored // KEYPOINT.itemsize * _INDEXED_KEYPOINT_BYTES
    print(f"4-s shots: {grown / 1e6 / hours:.1f} MB an hour")
    print(f"  and once: {empty / 1e6:.2f} MB for the tables, {hasher / 1e6:.2f} MB for the hasher")


if __name__ == "__main__":
    # As installing does. Otherwise each process might spend a tenth of a second compiling.
    compileall.compile_dir(Path(subspace_gui.__file__).parent, quiet=1)
    parts = {part.__name__: part for part in (h264, phones, size)}
    folders = [argument for argument in sys.argv[1:] if argument not in parts]
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in sys.argv[1:] if name in parts] or parts:
            parts[name](footage.reporting_videos(require_data()), Path([*folders, scratch][0]))
