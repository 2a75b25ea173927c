"""Whether sampling misses short shots: finding times in a film of many cuts. Needs FFmpeg.

Run: python -m benchmarks.moments [--tuning]
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage
from benchmarks.assets import require_data
from benchmarks.footage import RATE, duration_of, encode, frames_of
from subspace_gui import Library
from tests.made_media import write_picture


def cuts(videos, work):
    """A 720p film with one shot from each video. A third of the shots last one second."""
    rng = np.random.default_rng(2)
    shots = []
    for n, path in enumerate(rng.permutation(videos)):
        seconds = 1 if n % 3 == 0 else min(rng.uniform(2, 5), duration_of(path) - 0.2)
        start = rng.uniform(0.1, max(0.1, duration_of(path) - seconds - 0.1))
        shots.append([cv2.resize(f, (640, 360)) for f in frames_of(path, start, seconds)])
    frames = [frame for shot in shots for frame in shot]
    starts = np.cumsum([0, *map(len, shots)])
    stills = [(rng.integers(a, b), b - a <= RATE) for a, b in zip(starts, starts[1:], strict=False)]  # noqa: RUF007
    stills += [(n, False) for n in rng.integers(0, len(frames), 150)]
    excerpts = [
        (
            n,
            encode(
                work / f"{n}.mp4", frames[n : n + 3 * RATE], "-preset", "ultrafast", size=(320, 180)
            ),
        )
        for n in rng.choice(len(frames) - 3 * RATE, 60, replace=False)
    ]
    print("Time within 1.5 s: stills, stills in one-second shots, excerpts")
    for name, options in {
        "keyframes at cuts": (),
        "keyframes every 2 s": footage.fixed_keyframes(2),
        "keyframes every 10 s": footage.fixed_keyframes(10),
    }.items():
        film = encode(
            work / name / "film.mp4", frames, "-preset", "veryfast", *options, size=(1280, 720)
        )
        with Library(work / name / "library") as library:
            library.index(film)

            def is_on_time(query, n, library=library):
                return abs(library.query(query).hits[0].time - n / RATE) <= 1.5

            found = np.array(
                [is_on_time(write_picture(work / "q.jpg", frames[n]), n) for n, _ in stills]
            )
            brief = found[[is_brief for _, is_brief in stills]]
            placed = np.mean([is_on_time(path, n) for n, path in excerpts])
        print(
            f"  {name:21} {found.mean():.3f}  {brief.sum()} of {len(brief)}  {placed:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    choose = footage.tuning_videos if "--tuning" in sys.argv else footage.reporting_videos
    with tempfile.TemporaryDirectory() as work:
        cuts(choose(require_data()), Path(work))
