"""Training and search times by library size, through the API and the command line.

Run: python -m tests.benchmarks.speed [SIZE...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.assets import require_data
from tests.benchmarks.libraries import real_pictures, segment_library
from tests.made_media import write_picture


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def command(*arguments):
    program = [sys.executable, "-m", "subspace_gui", *map(str, arguments)]
    subprocess.run(program, check=True, capture_output=True)


def measure(work, pictures, size):
    queries = [write_picture(work / f"{n}.png", pictures[n]) for n in range(30)]
    folder = work / "library"
    with segment_library(folder, pictures[30:], size) as library:
        training = seconds(lambda: command("train", folder))
        refined, exact = (
            np.median([library.query(path, ranking=ranking).milliseconds for path in some])
            for ranking, some in (("refined", queries), ("exact", queries[:5]))
        )
    whole = np.median([seconds(lambda: command("query", folder, queries[0])) for _ in range(5)])
    print(f"{size:9,} {training:9.1f} {refined:12.1f} {exact:10.1f} {whole:17.2f}", flush=True)


def main():
    pictures = real_pictures(require_data())
    print("    items  train, s  refined, ms  exact, ms  query command, s")
    for size in map(int, sys.argv[1:] or (40, 2_000, 100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as work:
            measure(Path(work), pictures, size)


if __name__ == "__main__":
    main()
