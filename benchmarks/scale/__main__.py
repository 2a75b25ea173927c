"""Run: xvfb-run python -m benchmarks.scale [SIZE...]

It takes half an hour, 15 GB of temporary disk space and 12 GB of memory.
"""

import shutil
import subprocess
import sys

import cv2

from benchmarks.accuracy import in_scratch
from benchmarks.footage import ffmpeg
from benchmarks.scale import interfaces, scanning
from benchmarks.scale.libraries import make_library, make_pool
from benchmarks.scale.short_clips import short_clips
from tests.made_media import write_picture

SIZES = 1000, 10_000, 100_000, 1_000_000
# At a million items, each of faiss's indexes would hold over 5 GB of frames.
SIZE_FOR_FAISS = 100_000


def write_queries(data, work, index):
    video = next(data.glob("face-videos/*-male.mp4" if index == "faces" else "footage/bikes.mp4"))
    write_picture(work / "photo.jpg", cv2.VideoCapture(video).read()[1])
    ffmpeg("-i", video, "-t", 3, "-an", work / "excerpt.mp4")


def measure(work, pool, size):
    print(f"{size:,} {pool.index}", flush=True)
    folder = make_library(work / "library", pool, size)
    interfaces.command("train", "train", folder)
    if size == SIZE_FOR_FAISS and pool.index == "scenes":
        scanning.against_faiss(folder, pool)
    interfaces.on_the_command_line(folder, pool.index)
    interfaces.through_the_api(folder, pool.index)
    window = sys.executable, "-m", "benchmarks.scale.in_the_window", folder, pool.index
    subprocess.run(window, check=True)
    shutil.rmtree(folder)


def main(data, work):
    sizes = sorted(map(int, sys.argv[1:] or SIZES))
    interfaces.command("--help", "--help")
    for index in ("faces", "scenes"):
        pool = make_pool(data, index)
        write_queries(data, work, index)
        for size in sizes:
            measure(work, pool, size)
    short_clips(data, work)


if __name__ == "__main__":
    in_scratch(main)
