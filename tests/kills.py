"""Kills real processes at seeded moments of import, training and migration, and checks the library.

Run: python -m tests.kills FOLDER FIRST_SEED COUNT. It forks, so it is not run inside pytest.
"""

import os
import random
import shutil
import signal
import sqlite3
import sys
import time
import zipfile
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

# A forked child would inherit thread pools that have no threads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

from subspace_gui import Library
from tests.made_media import shots, still, write_picture, write_video

ITEMS = """SELECT path, items.kind, items.start, items.end, frame_count, axes FROM items
JOIN files ON files.id = file_id JOIN bases ON item_id = items.id ORDER BY 1, 3"""


def rows(folder, query):
    with closing(sqlite3.connect(folder / "library.sqlite")) as db:
        return db.execute(query).fetchall()


def run_and_kill(work, seconds=None, statements=None):
    """Returns whether the kill came before the work was done."""
    if (child := os.fork()) == 0:
        if statements is not None:
            die_at_statement(statements)
        work()
        os._exit(0)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    assert status in (0, signal.SIGKILL)
    return status == signal.SIGKILL


def die_at_statement(count):
    """A migration is over too soon to be hit by the clock."""
    left = iter(range(count))

    def connect(*arguments, real=sqlite3.connect, **options):
        db = real(*arguments, **options)
        if "memory" not in str(arguments[0]):
            db.set_trace_callback(lambda _: next(left, None) is None and os.kill(os.getpid(), 9))
        return db

    sqlite3.connect = connect


def index(folder, media, train=False):
    with Library(folder) as library:
        library.index(media / "clips", train=False)
        return library.index(media / "sets", sets=True, labels="folders", train=train)


def train(folder, bits=24):
    with Library(folder) as library:
        library.train(bits=bits)


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def search(folder, media, expected=None, **options):
    assert rows(folder, "PRAGMA integrity_check") == [("ok",)]
    with Library(folder, create=False) as library:
        if any(library.status().items.values()):
            hits = library.query(media / "frame.png", **options).hits
            assert hits and expected in (None, hits[0].path.name)


def main(work, seeds):
    media, whole = work / "media", work / "whole"
    write_picture(media / "frame.png", still(1, 1))
    for n in range(12):
        write_video(
            media / f"clips/{n}.mp4", shots(2 * n, 2 * n + 1, seconds=6, width=320, height=180)
        )
    for n in range(60):
        write_picture(media / f"sets/{n % 4}/{n}.png", still(50 + n % 4, n / 4))
    import_seconds = timed(partial(index, whole, media))
    train(whole, bits=16)
    train_seconds, killed = timed(partial(train, whole)), Counter()
    for seed in seeds:
        rng, folder = random.Random(seed), work / str(seed)
        if seed % 5 < 3:
            Library(folder).close()
            killed["import"] += run_and_kill(
                partial(index, folder, media), rng.uniform(0, import_seconds)
            )
            finished = rows(folder, "SELECT id, file_id FROM pieces")
            killed["with some files finished"] += bool(finished)
            search(folder, media)
            index(folder, media)
            assert set(finished) <= set(rows(folder, "SELECT id, file_id FROM pieces"))
            assert rows(folder, ITEMS) == rows(whole, ITEMS)
        elif seed % 5 == 3:
            shutil.copytree(whole, folder)
            killed["training"] += run_and_kill(
                partial(train, folder), rng.uniform(0, train_seconds)
            )
            search(folder, media, "0.mp4", ranking="hamming", top=50)
            assert rows(folder, "SELECT count(*) FROM hashers WHERE state = 'active'") == [(1,)]
        else:
            zipfile.ZipFile(Path(__file__).with_name("fixtures") / "format-1.zip").extractall(
                folder
            )
            killed["migration"] += run_and_kill(
                partial(Library, folder), statements=rng.randrange(8, 40)
            )
            search(folder, media, "clip.mp4", index="scenes")
    print(dict(killed))


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    main(Path(sys.argv[1]), range(first, first + count))
