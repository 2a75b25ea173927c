"""Each feature on the command line and through the API. The queries lie beside the library."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from functools import partial

import numpy as np
import psutil

from benchmarks.scale.scanning import timed
from subspace_gui import Filter, Library, evaluate
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.library.opening import connect

NAMES = "Ann", "Bo", "Cy"
# Up to one file in twenty has it in its name.
NAME_PART = "77"


def private_megabytes(process):
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def command(name, *arguments, shows_first_line=False):
    """Returns the lines that it printed."""
    program, peak = [sys.executable, "-m", "subspace_gui", *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = psutil.Popen(program, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, private_megabytes(process))
            time.sleep(0.005)
        took = time.perf_counter() - began
        output.seek(0)
        lines = output.read().splitlines()
    assert process.returncode == 0, program
    first = f": {lines[0]}" if shows_first_line else ""
    print(f"  command, {name}: {took:.2f} s, {peak:.0f} MB{first}", flush=True)
    return lines


def ungroup(folder):
    """So that each interface starts with no groups, no names and no supervised hasher."""
    with closing(connect(folder)) as db, db.transaction():
        db.execute("DELETE FROM face_groups")
        db.execute("DELETE FROM labels")
        db.execute(
            "DELETE FROM hashers WHERE settings ->> 'method' != ?", [TrainingSettings.method]
        )
        db.execute("UPDATE hashers SET state = 'active'")


def on_the_command_line(folder, index):
    photo = folder.with_name("photo.jpg")
    command("status", "status", folder)
    command("query, not there", "query", folder, "--no-prove", photo)
    command("add a photo", "index", folder, photo, "--find", index)
    command("query", "query", folder, "--no-prove", photo)
    command("query, exact", "query", folder, "--no-prove", photo, "--ranking", "exact")
    command("query, excerpt", "query", folder, "--no-prove", folder.with_name("excerpt.mp4"))
    command("remove", "remove", folder, photo)
    command("evaluate", "evaluate", folder, "--methods", "itq", "--bits", 64, "--query-dims", 1)
    if index == "scenes":
        return
    lines = command("people", "people", folder)
    for name, line in zip(NAMES, lines[1:], strict=False):
        command("name", "name", folder, line.split()[0], name)
    command("learn names", "learn-names", folder)
    command("export names", "export-names", folder, folder.with_name("names.csv"))
    command("forget", "forget", folder, NAMES[0])
    ungroup(folder)


def call(name, function, repeats=1):
    times, results = zip(*(timed(function) for _ in range(repeats)), strict=True)
    print(f"  API, {name}: {np.median(times):.3f} s", flush=True)
    return results[-1]


def through_the_api(folder, index):
    photo = folder.with_name("photo.jpg")
    with Library(folder) as library:
        query = partial(library.query, photo, prove=False)
        call("train", library.train)
        call("status", library.status)
        call("query, not there", query, 3)
        written = psutil.Process().io_counters().write_chars
        call("add a photo", lambda: library.index(photo, find=index))
        written = psutil.Process().io_counters().write_chars - written
        print(f"  adding it wrote {written / 1e6:.2f} MB")
        call("query", query, 3)
        call("query, filtered", partial(query, only=Filter(NAME_PART)), 3)
        call("query, exact", partial(query, ranking="exact"))
        call(
            "query, excerpt", lambda: library.query(folder.with_name("excerpt.mp4"), prove=False), 3
        )
        call("remove", lambda: library.remove(photo))
        call("evaluate", lambda: evaluate(folder, methods=["itq"], bits=[64], query_dims=[1]))
        if index == "scenes":
            return
        for name, group in zip(NAMES, call("people", library.people), strict=False):
            call("name", partial(library.name, group.faces, name))
        call("suggestions", lambda: library.suggestions(NAMES[0]))
        call("learn names", library.learn_names)
        call("export names", lambda: library.export_names(folder.with_name("names.csv")))
        call("forget", lambda: library.forget(NAMES[0]))
    ungroup(folder)
