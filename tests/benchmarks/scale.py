"""Every feature through the window, the command line and the API, at several sizes of library.

Run: xvfb-run python -m tests.benchmarks.scale [SIZE...]
It takes a quarter of an hour, 15 GB of temporary disk space and 12 GB of memory.
"""

import shutil
import subprocess
import sys
import time
from contextlib import suppress

import cv2
import numpy as np
import psutil

from subspace_gui import Library
from tests.benchmarks import scanning
from tests.benchmarks.accuracy import in_scratch
from tests.benchmarks.libraries import make_library, make_pool
from tests.benchmarks.short_clips import short_clips
from tests.benchmarks.window import private_megabytes
from tests.made_media import write_picture

# Beyond this, `duplicates` and `people` take minutes, and faiss's indexes too much memory.
LARGEST_FOR_ALL = 100_000


def command(name, *arguments):
    began, peak = time.perf_counter(), 0
    program = [sys.executable, "-m", "subspace_gui", *map(str, arguments)]
    process = psutil.Popen(program, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, private_megabytes(process))
        time.sleep(0.005)
    assert process.returncode == 0, program
    print(f"  {name}: {time.perf_counter() - began:.2f} s, {peak:.0f} MB", flush=True)


def written_megabytes():
    return psutil.Process().io_counters().write_chars / 1e6


def measure(data, work, pool, size):
    print(f"{size:,} {pool.index}", flush=True)
    folder = make_library(work / "library", pool, size)
    is_faces = pool.index == "faces"
    photo = next(data.glob("face-videos/*-male.mp4" if is_faces else "footage/bikes.mp4"))
    photo = write_picture(work / "photo.jpg", cv2.VideoCapture(photo).read()[1])
    command("train", "train", folder)
    command("query, with a picture that is not there", "query", folder, photo)
    command("status", "status", folder)
    if size <= LARGEST_FOR_ALL:
        command(*["people" if is_faces else "duplicates"] * 2, folder)
    if not is_faces:
        command("evaluate", "evaluate", folder, "--methods", "itq", "--bits", 64, "--query-dims", 1)
    scanning.against_exact(folder, pool)
    if size == LARGEST_FOR_ALL and not is_faces:
        scanning.against_faiss(folder, pool)
    with Library(folder) as library:
        missing = [library.query(photo).milliseconds for _ in range(3)]
        written = written_megabytes()
        adding, _ = scanning.timed(lambda: library.index(photo, find=pool.index))
        written = written_megabytes() - written
        present = [library.query(photo).milliseconds for _ in range(3)]
    print(
        f"  API: a picture that is not there {np.median(missing):.0f} ms; "
        f"adding it {adding:.2f} s, "
        f"writing {written:.2f} MB; finding it {np.median(present):.0f} ms",
        flush=True,
    )
    command("query, with a picture that is there", "query", folder, photo)
    if not is_faces:
        subprocess.run([sys.executable, "-m", "tests.benchmarks.window", folder], check=True)
    shutil.rmtree(folder)


def main(data, work):
    command("--help", "--help")
    for index in ("faces", "scenes"):
        pool = make_pool(data, index)
        for size in map(int, sys.argv[1:] or (1000, 10_000, 100_000, 1_000_000)):
            measure(data, work, pool, size)
    # A larger library from the same pictures has more lookalikes for each segment.
    tenth = make_library(work / "tenth", pool._replace(inside=pool.inside[::10]), 10_000)
    command("duplicates among 10,000 segments of a tenth of the pictures", "duplicates", tenth)
    short_clips(data, work)


if __name__ == "__main__":
    in_scratch(main)
