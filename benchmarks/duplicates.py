"""Whether planted copies are grouped, and nothing else.

Run: python -m benchmarks.duplicates [--tuning]
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage
from benchmarks.assets import require_data
from benchmarks.edits import added_bars, mirror, small_jpeg
from benchmarks.footage import duration_of, ffmpeg
from subspace_gui import Library
from tests.made_media import write_picture

PARTS = 6
FILTERS = {
    "smaller": "scale=-2:180",
    "mirrored": "scale=-2:240,hflip",
    "barred": "scale=-2:240,pad=iw:ih+80:0:40",
    "part": "scale=-2:240",
}


def plant(videos, photos, folder):
    """Returns each copy's kind, its original, and where in the original it starts."""
    rng, planted = np.random.default_rng(0), {}
    for path in videos:
        duration = duration_of(path)
        wanted = [(kind, 0) for kind in FILTERS if kind != "part"]
        if duration >= 7:
            wanted += [("part", start) for start in rng.uniform(1, duration - 5, PARTS)]
        for kind, start in wanted:
            span = ("-ss", start, "-i", path, "-t", 4) if start else ("-i", path)
            copy = folder / f"{len(planted)}-{kind}.mp4"
            ffmpeg(*span, "-an", "-vf", FILTERS[kind], "-preset", "ultrafast", copy)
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
        report(library.duplicates(), planted)
    planted = {copy: facts for copy, facts in planted.items() if facts[0] != "photo"}
    for name, value in (("sampling", "quick"), ("scene_features", "dinov2")):
        print(f"With {name} {value}")
        with Library(work / value) as library:
            library.index(*videos, *planted, train=False, **{name: value})
            report(library.duplicates(), planted)


def report(groups, planted):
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
        path = planted[copy.path][1] if copy.path in planted else copy.path
        # Weizmann's odd clips are the mirror images of the even ones.
        return f"take {int(path.stem) // 2}" if "weizmann" in path.parts else path.name

    originals = {tuple(sorted(map(original, pair))) for pair in pairs}
    takes = sum(a == b and a.startswith("take") for a, b in originals)
    print(f"  Weizmann takes grouped with their mirror images: {takes}")
    print("  wrong pairs:", sorted(pair for pair in originals if pair[0] != pair[1]))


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
