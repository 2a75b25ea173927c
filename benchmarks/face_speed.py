"""Photos per CPU second beside `face_recognition`, and the People page's work on 100,000 faces.

Run: python -m benchmarks.face_speed
"""

import json
import resource
import subprocess
import sys
import time

import cv2
import numpy as np
import psutil

from benchmarks import crowds
from benchmarks.accuracy import in_scratch
from benchmarks.assets import face_network
from benchmarks.people import pair_scores
from subspace_gui import Library
from subspace_gui.core.records import Kind, Piece
from subspace_gui.core.subspace import unit_rows
from subspace_gui.library import files, pieces, roots, spaces, vectors
from subspace_gui.library.opening import connect
from subspace_gui.media.files import FoundFile

PEER = """
import sys, face_recognition as peer
count = 0
for path in sys.argv[2:]:
    picture = peer.load_image_file(path)
    count += len(peer.face_encodings(picture, peer.face_locations(picture, int(sys.argv[1]))))
print(count)
"""


def cpu_seconds(*command):
    """Of the command and all of its workers, and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def race(work, folder, upsamplings):
    photos, library = sorted(folder.rglob("*.jpg")), work / f"library-{folder.name}"
    command = sys.executable, "-m", "subspace_gui"
    options = "--find", "faces", "--face-features", face_network(), "--no-train"
    ours, _ = cpu_seconds(*command, "index", library, folder, *options)
    faces = json.loads(cpu_seconds(*command, "status", library, "--json")[1])["items"]["faces"]
    print(f"{folder.name}: {len(photos) / ours:.2f} photos a CPU second, {faces} faces")
    for upsampling in upsamplings:
        theirs, found = cpu_seconds(sys.executable, "-c", PEER, upsampling, *photos)
        print(
            f"  face_recognition, upsampling {upsampling}: {len(photos) / theirs:.2f}, "
            f"{int(found)} faces; ours is {theirs / ours:.1f} times as fast"
        )


def photos(data, work):
    rng = np.random.default_rng(0)
    portraits = sorted(data.glob("lfw/queries/*/*.jpg"))[200:]
    (groups := work / "groups").mkdir()
    for n in range(40):
        picture, _ = crowds.group_photo(rng.permutation(portraits)[:10], rng)
        cv2.imwrite(str(groups / f"{n}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 92])
    print("40 group photos of 10 people each")
    race(work, groups, (0, 1))
    race(work, data / "lfw/gallery", (1,))


def crowded_library(data, work, count):
    """Made-up people with the statistics of LFW's vectors. A few of them have thousands of faces.

    Each face is in a folder named for its person.
    """
    folder, rng = work / "library", np.random.default_rng(0)
    with Library(folder) as library:
        library.index(data / "lfw", find="faces", face_features=face_network(), train=False)
    db = connect(folder)
    (space,) = spaces.filled_spaces(db)
    rows = db.execute(
        "SELECT item_id, path FROM pieces JOIN files ON files.id = file_id WHERE prominent"
    ).fetchall()
    real = vectors.load_frames(db, [row[0] for row in rows], 128).vectors
    _, who, sizes = np.unique([row[1].split(b"/")[1] for row in rows], False, True, True)
    centres = np.array([real[who == n].mean(axis=0) for n in range(len(sizes))])
    variations = (real - centres[who])[sizes[who] > 1]

    owners = np.minimum(rng.zipf(1.1, 4 * count), count)
    owners = owners[owners < count][:count]
    made_up = rng.multivariate_normal(
        real.mean(axis=0), np.cov(real.T) - np.cov(variations.T) * 0.7, count, check_valid="ignore"
    )
    faces = unit_rows(
        made_up[owners] + rng.multivariate_normal(np.zeros(128), np.cov(variations.T), count)
    )
    box = np.float32([[0.3, 0.3, 0.4, 0.4]])
    with db.transaction():
        db.execute("DELETE FROM files")
        root = roots.all_roots(db)[0]
        places = [
            files.Place(root, FoundFile(f"{owner}/{n}.jpg")) for n, owner in enumerate(owners)
        ]
        for file_id, face in zip(files.add_files(db, places), faces[:, None], strict=True):
            pieces.add_piece(db, file_id, space.id, Piece(Kind.FACE, face, axes=face, boxes=box))
    db.close()
    return folder


def grouping(data, work, count):
    folder = crowded_library(data, work, count)
    with (work / "groups.json").open("wb") as output:
        began, peak = time.perf_counter(), 0
        command = psutil.Popen(
            [sys.executable, "-m", "subspace_gui", "people", folder, "--json"],
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        while command.poll() is None:
            peak = max(peak, command.memory_info().rss)
            time.sleep(0.02)
    print(
        f"{count:,} faces: `people` takes {time.perf_counter() - began:.1f} s, {peak / 1e6:.0f} MB"
    )
    with Library(folder) as library:
        groups = library.people()
        print(
            "  precision and recall:",
            pair_scores([[f.path.parent.name for f in g.faces] for g in groups]),
        )
        for name, step in (
            (f"naming {len(groups[0].faces):,} faces", lambda: library.name(groups[0].faces, "A")),
            ("listing everyone and suggesting more", lambda: library.suggestions("A")),
        ):
            began = time.perf_counter()
            step()
            print(f"  {name}: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    for size in (10_000, 100_000):
        in_scratch(grouping, size)
    in_scratch(photos)
