"""Rescanning, cancelling, and very large or long files.

Run: python -m benchmarks.robustness
"""

import itertools
import sys
import time

import psutil
from PIL import Image

from benchmarks.accuracy import in_scratch
from benchmarks.footage import ffmpeg
from subspace_gui import Library
from subspace_gui.indexing.watch import Watch
from tests.made_media import still, write_picture


def command(*arguments):
    """Seconds, and the peak megabytes of the command or any of its workers."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "subspace_gui", *arguments], stdout=-3, stderr=-3)
    while process.poll() is None:
        try:
            peak = max(peak, *(p.memory_info().rss for p in (process, *process.children())))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    assert process.returncode == 0
    return f"{time.perf_counter() - began:.2f} s, {peak / 1e6:.0f} MB"


def rescan(data, work):
    pictures = [write_picture(work / f"{n}.jpg", still(n)).read_bytes() for n in range(200)]
    for n in range(100_000):
        (folder := work / f"media/{n // 5000}/{n // 50}").mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.jpg").write_bytes(pictures[n % 200] + b"%d" % n)
    print(
        "Reading 100,000 small photos:",
        command("index", work / "library", work / "media", "--no-train"),
    )
    print("Rescanning them:", command("index", work / "library", "--no-train"))
    time.sleep(120)
    watch = Watch()
    for name in ("first", "next"):
        began = time.perf_counter()
        watch.changed_roots([work / "media"], lambda: None)
        print(f"The window's {name} look for changes: {time.perf_counter() - began:.3f} s")


def cancelling(data, work):
    """A cancel waits for the next step, so the longest gap between steps is the longest wait."""
    with Library(work / "library") as library:
        steps = [(time.perf_counter(), "")]
        library.index(
            data / "footage",
            data / "lfw",
            on_progress=lambda step: steps.append((time.perf_counter(), step.stage)),
        )
        gap, stage = max((b[0] - a[0], a[1]) for a, b in itertools.pairwise(steps))
        print(f"Longest wait for a cancel during import and training: {gap:.2f} s, in {stage}")

        def cancel(step):
            if step.stage == "Reading" and step.done:
                steps.append(time.perf_counter())
                raise KeyboardInterrupt

        try:
            library.index(sampling="thorough", on_progress=cancel)
        except KeyboardInterrupt:
            left = psutil.Process().children()
            print(
                f"Stopping the workers: {time.perf_counter() - steps[-1]:.3f} s, {len(left)} left"
            )


def large_files(data, work):
    scan = Image.fromarray(still(0)).resize((24_000, 15_000))
    for suffix in ("jpg", "png", "tif"):
        scan.save(path := work / f"scan.{suffix}", compress_level=1)
        print(f"360 megapixels, {suffix}:", command("index", work / suffix, path, "--no-train"))
        with Library(work / suffix) as library:
            assert library.query(write_picture(work / "q.png", still(0)[..., ::-1])).good_match
    ffmpeg(
        "-stream_loop",
        -1,
        "-i",
        data / "footage/bikes.mp4",
        "-t",
        3 * 3600,
        "-c",
        "copy",
        work / "long.mp4",
    )
    print("Three hours:", command("index", work / "long", work / "long.mp4", "--no-train"))
    with Library(work / "long") as library:
        print(" ", library.status().items, library.status().problems)


if __name__ == "__main__":
    for each in (cancelling, large_files, rescan):
        in_scratch(each)
