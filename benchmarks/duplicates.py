"""Whether planted copies are grouped, and nothing else.

Run: python -m benchmarks.duplicates [--tuning] [--variants]
"""

import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage
from benchmarks.assets import require_data
from benchmarks.edits import added_bars, mirror, small_jpeg, third_of_the_area_cropped
from benchmarks.footage import duration_of, ffmpeg
from subspace_gui import Library
from tests.made_media import write_picture

PARTS = 6
PHOTO_EDITS = small_jpeg, mirror, added_bars, third_of_the_area_cropped, lambda p, _: np.rot90(p)
FILTERS = {
    "smaller": "scale=-2:180",
    "mirrored": "scale=-2:240,hflip",
    "barred": "scale=-2:240,pad=iw:ih+80:0:40",
    "turned": "scale=-2:240,transpose=1",
    "cropped": "crop=iw*0.75:ih*0.85:iw*0.05:0,scale=-2:240",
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
        edit = PHOTO_EDITS[n % len(PHOTO_EDITS)]
        copy = write_picture(folder / f"{n}.jpg", edit(cv2.imread(str(path)), rng))
        planted[copy] = "photo", path, None
    return planted


def accuracy(data, videos, others, work):
    (work / "copies").mkdir()
    photos = sorted(data.resolve().glob("lfw/gallery/*/*"))
    planted = plant(videos, photos[:: len(photos) // 60], work / "copies")
    with Library(work / "library") as library:
        library.index(*videos, *others, data / "lfw/gallery", work / "copies", train=False)
        report(library, planted)
    if "--variants" not in sys.argv:
        return
    planted = {copy: facts for copy, facts in planted.items() if facts[0] != "photo"}
    for name, value in (("sampling", "quick"), ("scene_features", "dinov2")):
        print(f"With {name} {value}")
        with Library(work / value) as library:
            library.index(*videos, *planted, train=False, **{name: value})
            report(library, planted)


def report(library, planted):
    began, groups = time.perf_counter(), library.duplicates()
    print(f"  {time.perf_counter() - began:.0f} s")
    pairs = [pair for group in groups for pair in combinations(group, 2)]
    found = {
        (a.path, b.path): (b.start or 0) - (a.start or 0) for p in pairs for a, b in (p, p[::-1])
    }
    for kind in (*FILTERS, "photo"):
        own = [(copy, path, start) for copy, (k, path, start) in planted.items() if k == kind]
        errors = [abs(found.get((copy, path), np.inf) - (start or 0)) for copy, path, start in own]
        wholes = {each.path for group in groups for each in group if each.is_whole}
        missed = [
            f"{p.name} {c.name}"
            for (c, p, _), error in zip(own, errors, strict=True)
            if error > 1.5
        ]
        exact = sum(
            error <= 0.25 and each[0] in wholes for each, error in zip(own, errors, strict=True)
        )
        print(
            f"  {kind:9} {len(own) - len(missed)} of {len(own)}; {exact} whole, to 0.25 s", missed
        )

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
