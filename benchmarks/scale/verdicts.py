"""Proof in a large library: how soon verdicts come, what is still found, and memory.

Run: xvfb-run python -m benchmarks.scale.verdicts FOLDER SIZE... [duplicates]
The FOLDER keeps the test films, as for `benchmarks.indexing`.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks import footage, indexing, reuse
from benchmarks.assets import require_data
from benchmarks.scale import interfaces
from benchmarks.scale.libraries import make_library, make_pool, real_keypoints
from subspace_gui import Library
from subspace_gui.media.video import Video

QUERIES = 24


def write_queries(data, film, work):
    """Untouched and reused stills, with their times."""
    rng, photos, queries = np.random.default_rng(4), sorted(data.glob("photos/*")), []
    edits = reuse.untouched, *reuse.REUSES
    with Video(film) as video:
        for n, moment in enumerate(rng.uniform(0, video.duration(), QUERIES)):
            video.seek(moment)
            edit = edits[n % len(edits)](rng, cv2.imread(photos[n]))
            cv2.imwrite(
                path := work / f"{n}.jpg", np.ascontiguousarray(edit(video.frame(1920).picture))
            )
            queries.append(path)
    return queries


def in_the_window(folder, film, queries):
    from PySide6.QtWidgets import QApplication

    from benchmarks.window import is_idle, run_until, shown
    from subspace_gui.api import query_for
    from subspace_gui.ui.application import prepare

    prepare(QApplication([]))
    window = shown(folder)
    page, session = window.workspace.search_page, window.workspace.session
    print(f"  opened: {interfaces.private_megabytes(psutil.Process()):.0f} MB")

    def one(query):
        run_until(is_idle(session))
        before, began = page.results, time.perf_counter()
        window.workspace.search(query_for([query]))
        moments = []
        for is_done in (
            lambda: page.results is not before,
            lambda: page.results.good_match or page.results.is_checked,
            lambda: page.results.is_checked,
        ):
            run_until(is_done)
            window.repaint()
            moments.append(time.perf_counter() - began)
        page.preview.player.pause()
        return *moments, bool(page.results.good_match) and page.results.hits[0].path == film

    one(queries[0])
    rows = np.array([one(query) for query in queries])
    for name, times in zip(("hits", "first verdict", "all verdicts"), rows.T, strict=False):
        median, most = np.quantile(times, (0.5, 0.9))
        print(f"  {name}: median {median:.3f} s, nine in ten {most:.3f} s")
    print(f"  first and proved: {rows[:, 3].sum():.0f} of {len(rows)}")
    print(f"  afterwards: {interfaces.private_megabytes(psutil.Process()):.0f} MB", flush=True)
    window.close()


def main(films, sizes, work):
    data = require_data()
    videos = footage.reporting_videos(data)[::2][:15]
    film = indexing.film(films / "plain-2.mp4", videos, 12.1, *footage.fixed_keyframes(2))
    if not (kept := films / "pool.pickle").exists():
        kept.write_bytes(pickle.dumps((make_pool(data, "scenes"), real_keypoints(data))))
    (pool, keypoints), queries = pickle.loads(kept.read_bytes()), write_queries(data, film, work)
    for size in sizes:
        print(f"{size:,} segments", flush=True)
        with Library(folder := make_library(work / "library", pool, size, 0, keypoints)) as library:
            library.index(film)
        window = sys.executable, "-m", __spec__.name, "window", folder, film, *queries
        subprocess.run(window, check=True, env=os.environ | {"XDG_CONFIG_HOME": str(work)})
        interfaces.command("query", "query", folder, queries[0])
        for name in ("duplicates", "duplicates again") if "duplicates" in sys.argv else ():
            interfaces.command(name, "duplicates", folder, shows_first_line=True)
        shutil.rmtree(folder)


if __name__ == "__main__":
    if sys.argv[1] == "window":
        in_the_window(*map(Path, sys.argv[2:4]), list(map(Path, sys.argv[4:])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sizes = [int(each) for each in sys.argv[2:] if each.isdecimal()]
            main(Path(sys.argv[1]).resolve(), sizes, Path(scratch))
