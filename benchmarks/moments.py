"""Finding edited stills and excerpts in footage, and their times. Needs FFmpeg, and `vpdq`.

Run: python -m benchmarks.moments [--tuning] [edits] [cuts] [filmed]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage
from benchmarks.assets import require_data
from benchmarks.edits import EDITS, filmed_off_a_screen
from benchmarks.footage import RATE, duration_of, encode, ffmpeg, frame_at, frames_of
from subspace_gui import Library
from tests.made_media import write_picture

STILLS_PER_VIDEO = 6


def random_stills(videos, rng, count=STILLS_PER_VIDEO):
    times = ((path, rng.uniform(0.1, duration_of(path) - 0.2)) for path in videos * count)
    return [(path, frame_at(path, time)) for path, time in times]


class Vpdq:
    """Meta's vPDQ with a hash every half second, asked about a still and its mirror image."""

    def __init__(self, videos, work):
        self._work = work
        hashes = [self._hash(path, 0.5) for path in videos]
        self._paths = [path for path, own in zip(videos, hashes, strict=True) for _ in own]
        self._hashes = np.concatenate(hashes)

    def _hash(self, path, every):
        import vpdq

        features = vpdq.computeHash(input_video_filename=str(path), seconds_per_hash=every)
        return np.array([list(bytes.fromhex(_text(feature.hex))) for feature in features], np.uint8)

    def best_file(self, picture):
        path = self._work / "vpdq.avi"
        size = picture.shape[1] // 2 * 2, picture.shape[0] // 2 * 2
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 1, size)
        for side in (picture, picture[:, ::-1]):
            writer.write(cv2.resize(side, size))
        writer.release()
        distances = np.bitwise_count(self._hashes[:, None] ^ self._hash(path, 0)).sum(axis=2)
        return self._paths[distances.min(axis=1).argmin()]


def _text(value):
    return value.decode() if isinstance(value, bytes) else value


def edits(data, videos, strangers, work):
    for tone in ("colour", "grey"):
        rng, photos = np.random.default_rng(1), data / "lfw/gallery"
        if tone == "grey":
            greys = [work / f"{n}.mp4" for n in range(len(videos))]
            for path, grey in zip(videos, greys, strict=True):
                ffmpeg("-i", path, "-an", "-vf", "hue=s=0", "-preset", "veryfast", grey)
            for n, photo in enumerate(photos.glob("*/*")):
                write_picture(work / f"photos/{n}.jpg", cv2.imread(str(photo), 0))
            videos, photos = greys, work / "photos"
        stills, peer = random_stills(videos, rng), Vpdq(videos, work)
        print(f"{len(stills)} {tone} stills: right file first, called good, vPDQ, median ms")
        with Library(work / tone) as library:
            library.index(*videos, photos)

            def ask(picture, library=library):
                return library.query(write_picture(work / "query.png", picture))

            for edit in EDITS:
                rows = []
                for path, still in stills:
                    results = ask(picture := edit(still, rng))
                    is_first, by_peer = (
                        results.hits[0].path == path,
                        peer.best_file(picture) == path,
                    )
                    rows.append((is_first, results.good_match, by_peer, results.milliseconds))
                shares = (f"{share:.3f}" for share in np.mean(rows, axis=0)[:3])
                print(
                    f"  {edit.__name__:27}",
                    *shares,
                    f"{np.median(rows, axis=0)[3]:3.0f}",
                    flush=True,
                )
            unknown = [still for _, still in random_stills(strangers, rng)]
            if tone == "grey":
                unknown = [cv2.cvtColor(still, cv2.COLOR_BGR2GRAY) for still in unknown]
            wrongly = sum(ask(still).good_match for still in unknown)
            print(f"  stills from elsewhere called good: {wrongly} of {len(unknown)}")


def cuts(data, videos, strangers, work):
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


def filmed(data, videos, strangers, work):
    rng = np.random.default_rng(3)
    rooms = [still for _, still in random_stills(strangers, rng, 1)]
    queries = {area: [] for area in (0.25, 0.4, 0.7)}
    for area, own in queries.items():
        for n, path in enumerate(videos):
            frames = frames_of(path, rng.uniform(0, max(0, duration_of(path) - 3)), 3, 480)
            view = filmed_off_a_screen(
                list(frames)[::3], rooms[rng.integers(len(rooms))], area, rng
            )
            repeated = (frame for frame in view for _ in range(3))
            own.append((path, encode(work / f"{area}/{n}.mp4", repeated, "-preset", "ultrafast")))
    print(f"{len(videos)} excerpts filmed off a screen: source first, called good, median ms")
    for describer in ("dinov2", "builtin"):
        with Library(work / describer) as library:
            library.index(*videos, data / "lfw/gallery", scene_features=describer)
            for area, own in queries.items():
                answers = [(path, library.query(query)) for path, query in own]
                rows = [
                    (r.hits[0].path == path, r.good_match, r.milliseconds) for path, r in answers
                ]
                shares = (f"{share:.3f}" for share in np.mean(rows, axis=0)[:2])
                took = f"{np.median(rows, axis=0)[2]:4.0f}"
                print(f"  {describer:8} screen fills {area:4}", *shares, took, flush=True)
            wrongly = sum(library.query(write_picture(work / "q.png", r)).good_match for r in rooms)
            print(f"  {describer:8} stills from elsewhere called good: {wrongly} of {len(rooms)}")
        shutil.rmtree(work / describer)


def main(arguments):
    data = require_data()
    sets = footage.reporting_videos(data), footage.tuning_videos(data)
    videos, strangers = sets[::-1] if "--tuning" in arguments else sets
    for part in [p for p in (edits, cuts, filmed) if p.__name__ in arguments] or (
        edits,
        cuts,
        filmed,
    ):
        with tempfile.TemporaryDirectory() as work:
            part(data, videos, strangers, Path(work))


if __name__ == "__main__":
    main(sys.argv[1:])
