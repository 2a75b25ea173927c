"""Training and search times by library size, through the API and the command line.

Run: python -m tests.benchmarks.speed [SIZE...]
"""

import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from tests.benchmarks.assets import require_data
from tests.benchmarks.libraries import random_segments, real_pictures, segment_library
from tests.made_media import write_picture


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def command(*arguments):
    program = [sys.executable, "-m", "subspace_gui", *map(str, arguments)]
    subprocess.run(program, check=True, capture_output=True)


def measure(work, pictures, size):
    folder = work / "library"
    strangers = [write_picture(work / f"{n}.png", pictures[n]) for n in range(10)]
    with segment_library(folder, pictures[10:], size) as library:
        stored = islice(random_segments(pictures[10:], np.random.default_rng(0)), 20)
        known = [work / f"{n}.npy" for n in range(20)]
        for path, piece in zip(known, stored, strict=True):
            np.save(path, piece.vectors[1])
        cells = [f"{seconds(lambda: command('train', folder)):.1f}"]
        for ranking, paths in (("refined", known), ("exact", known[:3]), ("refined", strangers)):
            times = [library.query(path, ranking=ranking).milliseconds for path in paths]
            cells.append(f"{np.median(times):.0f}")
        whole = [seconds(lambda: command("query", folder, known[0])) for _ in range(3)]
        cells.append(f"{np.median(whole):.2f}")
        if size <= 100_000:
            cells.append(f"{seconds(library.duplicates):.1f}")
    print(f"{size:,}", *cells, sep="\t", flush=True)


def main():
    pictures = real_pictures(require_data())
    print("items; train, s; refined, exact and unmatched, ms; query command, s; duplicates, s")
    for size in map(int, sys.argv[1:] or (40, 2_000, 100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as work:
            measure(Path(work), pictures, size)


if __name__ == "__main__":
    main()
