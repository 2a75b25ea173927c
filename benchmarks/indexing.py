"""CPU time of indexing 1080p H.264, beside vPDQ, and library size. Needs FFmpeg, and `vpdq`.

Run: python -m benchmarks.indexing [FOLDER]
The test films take minutes to encode. Given a FOLDER, they are kept there for the next run.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from benchmarks import footage
from benchmarks.assets import require_data
from subspace_gui import Library

# Upscaled footage is smoother than a camera's, so there is also a version with grain.
_ENCODINGS = {"plain": (), "grainy": ("-vf", "noise=alls=4:allf=t", "-b:v", "6M")}
_VPDQ = "import sys, vpdq; vpdq.computeHash(input_video_filename=sys.argv[1], seconds_per_hash=1)"


def film(path, videos, shot_seconds, *options):
    if not path.exists():
        frames = (frame for video in videos for frame in footage.long_shot(video, shot_seconds))
        footage.encode(path, frames, "-preset", "veryfast", *options, size=(1920, 1080))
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


def main(work):
    videos, library = footage.reporting_videos(require_data()), work / "library"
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

    path = film(work / "shots.mp4", videos, 4, *_ENCODINGS["grainy"])
    hours = footage.duration_of(path) / 3600
    shutil.rmtree(library)
    Library(library).close()
    empty = size_of(library)
    index(library, path)
    indexed = size_of(library)
    with Library(library) as opened:
        opened.train()
    hasher = size_of(library) - indexed
    print(f"4-s shots: {(indexed - empty) / 1e6 / hours:.1f} MB an hour")
    print(f"  and once: {empty / 1e6:.2f} MB for the tables, {hasher / 1e6:.2f} MB for the hasher")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
