"""Whether planted copies are grouped, and nothing else.

Run: python -m tests.benchmarks.duplicates [--tuning]
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from subspace_gui import Library
from tests.benchmarks import footage
from tests.benchmarks.assets import require_data
from tests.benchmarks.edits import added_bars, mirror, small_jpeg
from tests.benchmarks.footage import duration_of, ffmpeg
from tests.made_media import write_picture

FILTERS = {
    "smaller": "scale=-2:180",
    "mirrored": "scale=-2:240,hflip",
    "barred": "scale=-2:240,pad=iw:ih+80:0:40",
    "part": "scale=-2:240",
}


def plant(videos, photos, folder):
    """Returns each copy's kind, its original, and where in the original it starts."""
    rng, planted = np.random.default_rng(0), {}
    for n, path in enumerate(videos):
        for kind, filters in FILTERS.items():
            duration = duration_of(path)
            if kind == "part" and duration < 7:
                continue
            start = rng.uniform(1, duration - 5) if kind == "part" else 0
            span = ("-ss", start, "-i", path, "-t", 4) if start else ("-i", path)
            ffmpeg(
                *span,
                "-an",
                "-vf",
                filters,
                "-preset",
                "ultrafast",
                copy := folder / f"{n}-{kind}.mp4",
            )
            planted[copy] = kind, path, start
    for n, path in enumerate(photos):
        edit = (small_jpeg, mirror, added_bars)[n % 3]
        copy = write_picture(folder / f"{n}.jpg", edit(cv2.imread(str(path)), rng))
        planted[copy] = "photo", path, None
    return planted


def accuracy(data, videos, others, work):
    (work / "copies").mkdir()
    photos = sorted(data.resolve().glob("lfw/gallery/*/*"))
    planted = plant(videos, photos[:: len(photos) // 60], work / "copies")
    with Library(work / "library") as library:
        library.index(*videos, *others, data / "lfw/gallery", work / "copies", train=False)
        groups = library.duplicates()
    pairs = [pair for group in groups for pair in combinations(group, 2)]
    found = {
        (a.path, b.path): (b.start or 0) - (a.start or 0) for p in pairs for a, b in (p, p[::-1])
    }
    for kind in (*FILTERS, "photo"):
        own = [(copy, path, start) for copy, (k, path, start) in planted.items() if k == kind]
        right = sum(
            abs(found.get((copy, path), np.inf) - (start or 0)) <= 1.5 for copy, path, start in own
        )
        print(f"  {kind:9} found, at the right time: {right} of {len(own)}")

    def original(copy):
        return planted[copy.path][1] if copy.path in planted else copy.path

    unplanned = {tuple(sorted(original(c).name for c in pair)) for pair in pairs}
    print("  other pairs:", sorted(pair for pair in unplanned if pair[0] != pair[1]))


def main(arguments):
    data = require_data()
    with tempfile.TemporaryDirectory() as work:
        # Takes from a fixed camera are the likeliest false pairs.
        if "--tuning" in arguments:
            accuracy(data, footage.tuning_videos(data), [data / "face-videos/signs"], Path(work))
            return
        accuracy(data, footage.reporting_videos(data), [data / "actions/weizmann"], Path(work))


if __name__ == "__main__":
    main(sys.argv[1:])
