"""Whether reused footage is found, proved and placed, and nothing else. Needs FFmpeg, and `vpdq`.

Run: python -m benchmarks.proof [--tuning] [FOLDER] [stills] [excerpts] [strangers] [takes]
Given a FOLDER, the library is kept there for the next run.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from benchmarks import reuse
from benchmarks.assets import require_data
from benchmarks.footage import duration_of, encode, frames_of
from benchmarks.vpdq_peer import Vpdq
from subspace_gui import Library
from subspace_gui.media.video import Video

EXCERPT_SECONDS = 3
# In levels, on average. Frames that are closer than this are repeats, which nothing can tell apart.
REPEAT = 0.05


def all_videos(data):
    folders = ("footage", "actions/ucf", "face-videos")
    return sorted(path for name in folders for path in (data / name).rglob("*") if path.is_file())


def sources(data, is_tuning):
    """Alternate videos, and four of the signs each. The matcher was tuned on the second half."""
    signs = sorted(data.glob("face-videos/signs/*"))[:8]
    others = [path for path in all_videos(data) if "signs" not in path.parts]
    return others[is_tuning::2] + signs[is_tuning::2]


def absent_pictures(data):
    return sorted(data.glob("photos/*"))[1::2], sorted(data.glob("lfw/queries/*/*"))


@cache
def opened(folder):
    return Library(folder)


def drawn(data, edit, *seed):
    rng, photos = np.random.default_rng([*seed, *edit.__name__.encode()]), absent_pictures(data)[0]
    return rng, edit(rng, cv2.imread(str(photos[rng.integers(len(photos))])))


def ask(work, query, path, start, interval):
    """First, also proved, within a frame, another file proved, and the seconds that it took."""
    began = time.perf_counter()
    hits = opened(work / "library").query(query).hits
    is_first = hits[0].path == path
    is_on_frame = is_first and abs(hits[0].time - start) < 1.5 * interval
    is_wrong = any(hit.same and hit.path != path for hit in hits)
    return (
        is_first,
        is_first and bool(hits[0].same),
        is_on_frame,
        is_wrong,
        time.perf_counter() - began,
    )


def one_still(data, work, job):
    edit, (number, path) = job
    rng, apply = drawn(data, edit, number)
    with Video(path) as video:
        moment = rng.uniform(0.2, video.duration() - 0.2)
        around = []
        for step in (-2, 0, 2):
            video.seek(moment + step * video.frame_interval)
            around.append(video.frame(1280))
    query = work / f"{edit.__name__}-{number}.jpg"
    cv2.imwrite(
        str(query), np.ascontiguousarray(apply(around[1].picture)), [cv2.IMWRITE_JPEG_QUALITY, 85]
    )
    row = list(ask(work, query, path, around[1].time, video.frame_interval))
    if min(cv2.absdiff(each.picture, around[1].picture).mean() for each in around[::2]) < REPEAT:
        row[2] = np.nan
    return query, path, row


def one_excerpt(data, work, job):
    edit, (number, path) = job
    rng, apply = drawn(data, edit, number, 1)
    with Video(path) as video:
        seconds = min(EXCERPT_SECONDS, video.duration() - 0.4)
        video.seek(rng.uniform(0, video.duration() - seconds - 0.1))
    frames = (
        np.ascontiguousarray(apply(each)) for each in frames_of(path, video.time, seconds, 960)
    )
    query = encode(
        work / f"{edit.__name__}-{number}.mp4", frames, "-preset", "ultrafast", "-crf", 25
    )
    return query, path, ask(work, query, path, video.time, video.frame_interval)


def table(pool, one, edits, videos, peer):
    print("  first, proved, within a frame, another proved, seconds (median), vPDQ first")
    for title, kinds in edits.items():
        everything = []
        for edit in kinds:
            answers = list(pool.map(one, product([edit], enumerate(videos))))
            rows = [(*row, peer.best_file(query) == path) for query, path, row in answers]
            print_row(edit.__name__, rows)
            everything += rows
        if len(kinds) > 1:
            print_row(title, everything)


def print_row(name, rows):
    figures = np.nanmean(rows, axis=0)
    figures[4] = np.median(np.array(rows)[:, 4])
    print(f"  {name:28} {len(rows):4}", *(f"{figure:.3f}" for figure in figures), flush=True)


def stills(pool, data, work, videos):
    one = partial(one_still, data, work)
    table(pool, one, {"": [reuse.untouched]}, videos * 4, peer_of(data))
    table(pool, one, {"ALL REUSES": reuse.REUSES}, videos * 2, peer_of(data))
    table(pool, one, {"ALL OTHERS": reuse.OTHER_EDITS}, videos, peer_of(data))


def excerpts(pool, data, work, videos):
    edits = {"": [reuse.untouched], "ALL REUSES": reuse.REUSES, " ": [reuse.filmed_screen]}
    table(pool, partial(one_excerpt, data, work), edits, videos, peer_of(data))


@cache
def peer_of(data):
    return Vpdq(all_videos(data))


def proved_in(folder, query, span=None):
    return [hit.path.name for hit in opened(folder).query(query, span=span).hits if hit.same]


def strangers(pool, data, work, videos):
    """LFW's queries show people who are in the library, in other photos."""
    photos, portraits = absent_pictures(data)
    queries = photos + portraits[: 500 - len(photos)]
    answers = zip(queries, pool.map(partial(proved_in, work / "library"), queries), strict=True)
    wrong = {str(query.relative_to(data)): names for query, names in answers if names}
    print(f"  wrongly proved: {len(wrong)} of {len(queries)}", wrong)


def takes(pool, data, work, videos):
    """Each half of the takes is searched for in a library of the other half."""
    signs = sorted(data.glob("face-videos/signs/*"))
    # Weizmann's odd clips are the mirror images of the even ones.
    walks = sorted(data.glob("actions/weizmann/*/*"), key=lambda path: int(path.stem))[::2]
    for name, clips in (("signs", signs), ("Weizmann", walks)):
        wrong, count = {}, 0
        for half in (0, 1):
            with Library(folder := work / f"{name}-{half}") as library:
                library.index(*clips[half::2])
            jobs = [(path, span) for path in clips[1 - half :: 2] for span in spans_of(path)]
            answers = pool.map(partial(proved_in, folder), *zip(*jobs, strict=True))
            wrong |= {
                (p.name, s): names for (p, s), names in zip(jobs, answers, strict=True) if names
            }
            count += len(jobs)
        print(f"  {name}: wrongly proved {len(wrong)} of {count}", wrong, flush=True)


def spans_of(path):
    """All of it, its start and its end, where people stand most alike."""
    duration = round(duration_of(path), 2)
    return (0, duration), (0, 1), (duration - 1, duration)


def main(arguments, work):
    data, parts = require_data().resolve(), (stills, excerpts, strangers, takes)
    with Library(work / "library") as library:
        folders = "footage", "actions", "face-videos", "yale-b", "eth-80", "lfw/gallery"
        library.index(*(data / name for name in folders), *sorted(data.glob("photos/*"))[::2])
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for part in [each for each in parts if each.__name__ in arguments] or parts:
            print(part.__name__)
            part(pool, data, work, sources(data, "--tuning" in arguments))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folders = [argument for argument in sys.argv[1:] if Path(argument).is_dir()]
        main(sys.argv[1:], Path([*folders, scratch][0]).resolve())
