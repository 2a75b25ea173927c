"""Finding and grouping people in photos and videos, with the stand-in face network.

Run: python -m benchmarks.people
"""

import shutil
from collections import Counter

import numpy as np

from benchmarks import crowds
from benchmarks.accuracy import in_scratch
from benchmarks.assets import face_network
from benchmarks.footage import ffmpeg, frame_at
from subspace_gui import Library
from tests.made_media import write_picture, write_video

FIRST_UNTUNED = "person040"
# Model-labelled from one frame of each clip.
WALKING = "face-demographics-walking-and-pause.mp4"
RECURRING = (
    "again brother help no student yes",
    "bird milk please sorry thanks",
    "book learn school walk",
    "eat night sister",
    "hungry want",
)


def found_first(library, queries):
    """For each query, whether its best hit is in a folder named like its own."""

    def folder(path):
        return path.name if path.is_dir() else path.parent.name

    return np.array([folder(library.query(q, top=1).hits[0].path) == folder(q) for q in queries])


def top1(data, work, sets, every=1):
    """The share of single photos and of sets of five: for everyone, and for the untuned people."""
    people = sorted((data / "lfw/queries").iterdir())[::every]
    is_untuned = np.array([person.name >= FIRST_UNTUNED for person in people])
    with Library(work / "library") as library:
        library.index(data / "lfw/gallery", find="faces", sets=sets, face_features=face_network())
        one = found_first(library, [p for person in people for p in sorted(person.iterdir())])
        five = found_first(library, people)
    untuned = one.reshape(-1, 5)[is_untuned].mean(), five[is_untuned].mean()
    return np.round([one.mean(), five.mean(), *untuned], 3).tolist()


def is_main_face(face):
    """LFW says who is in the middle of a photo, and nothing about bystanders."""
    return bool(np.all((face.box[:2] < 0.5) & (face.box[:2] + face.box[2:] > 0.5)))


def pair_scores(groups):
    """Precision and recall over pairs of faces. A group is a list of who each face really is."""

    def pairs(names):
        return sum(n * (n - 1) // 2 for n in Counter(names).values())

    right = sum(map(pairs, groups))
    grouped = sum(pairs([0] * len(group)) for group in groups)
    return round(right / grouped, 3), round(right / pairs(n for g in groups for n in g), 3)


def grouping(data, work, folder="lfw"):
    with Library(work / "library") as library:
        library.index(data / folder, find="faces", face_features=face_network(), train=False)
        groups = [
            [face.path.parent.name for face in group.faces if is_main_face(face)]
            for group in library.people()
        ]
    untuned = [[n for n in group if n[0] == "o" or n >= FIRST_UNTUNED] for group in groups]
    return pair_scores(groups), pair_scores(untuned)


def naming(data, work):
    """Top-1 of one photo before and after FSSH has learned some names, and held-out precision."""
    people = sorted((data / "lfw/queries").iterdir())[::-1]
    queries = [photo for person in people for photo in sorted(person.iterdir())]
    with Library(work / "plain") as library:
        library.index(data / "lfw/gallery", find="faces", face_features=face_network())
        faces = [face for group in library.people() for face in group.faces if is_main_face(face)]
        before = found_first(library, queries)
    for count in (3, 10, 40):
        with Library(shutil.copytree(work / "plain", work / str(count))) as library:
            for person in people[:count]:
                library.name([f for f in faces if f.path.parent.name == person.name], person.name)
            report = library.learn_names()
            after = found_first(library, queries)
        for who, part in (("named", np.s_[: 5 * count]), ("others", np.s_[5 * count :])):
            print(f"  {count} names, {who}: {before[part].mean():.3f} -> {after[part].mean():.3f}")
        print(f"  {report.summary}")


def clips(data, work):
    """Of the other clips of a person, how many come before any clip of someone else."""
    found = total = 0
    with Library(work / "library") as library:
        library.index(data / "face-videos", find="faces", face_features=face_network())
        casts = [[f"signs/{name}.mkv" for name in cast.split()] for cast in RECURRING]
        pose = "head-pose-face-detection-{}.mp4".format
        casts.append([pose("male"), pose("female-and-male")])
        casts.append([pose("female"), pose("female-and-male"), WALKING])
        for cast in casts:
            paths = [(data / "face-videos" / name).resolve() for name in cast]
            for path in paths if "signs" in cast[0] else paths[:1]:
                photo = write_picture(work / "photo.jpg", frame_at(path, 0.3))
                hits = library.query(photo, top=len(paths)).hits
                others = {hit.path for hit in hits if hit.start <= hit.time <= hit.end} - {path}
                found, total = found + len(others & set(paths)), total + len(paths) - 1
    return found, total


def long_film(data, work, people=None, strangers=100, seed=0):
    """Each person appears three times, and is looked for with a photo that is not in the film."""
    rng = np.random.default_rng(seed)
    folders = sorted((data / "lfw/gallery").glob("person*"))
    folders = [folder for folder in folders if folder.name >= FIRST_UNTUNED][:people]
    portraits = [folder / f"{n}.jpg" for folder in folders for n in range(3)]
    portraits += sorted((data / "lfw/gallery").glob("other*/*"))[:strangers]
    frames, appearances = crowds.film(rng.permutation(portraits), rng)
    ffmpeg(
        "-i",
        write_video(work / "raw.mp4", frames, crowds.RATE),
        "-preset",
        "veryfast",
        work / "film.mp4",
    )
    found = {"in the first 10 hits": [], "in the first 3": []}
    with Library(work / "library") as library:
        library.index(work / "film.mp4", find="faces", face_features=face_network())
        tracks = [face for group in library.people() for face in group.faces]
        for folder in folders:
            hits = library.query(data / "lfw/queries" / folder.name / "5.jpg").hits
            for seen in (each for each in appearances if each.person == folder.name):
                ranks = [hit.rank for hit in hits if _is_at(hit, seen)]
                found["in the first 10 hits"].append(bool(ranks))
                found["in the first 3"].append(min(ranks, default=99) <= 3)
    strays = [track for track in tracks if not any(_lies_in(track, seen) for seen in appearances)]
    return {
        "seconds": round(appearances[-1].end),
        "appearances": len(appearances),
        "tracks": len(tracks),
        "tracks that outlast every appearance": len(strays),
        **{name: round(float(np.mean(values)), 3) for name, values in found.items()},
    }


def _is_at(hit, seen):
    return seen.start - 0.05 <= hit.time <= seen.end and _lies_in(hit, seen)


def _lies_in(track, seen):
    return seen.start - 0.05 <= track.start and track.end <= seen.end + 0.55


def main():
    print("LFW top-1: one photo, five; then the same for the untuned people")
    for sets in (False, True):
        print(f"  gallery as {'sets' if sets else 'photos'}:", in_scratch(top1, sets))
    print("Groups, pair precision and recall: everyone, then without the tuned people")
    for folder in ("lfw", "lfw/gallery"):
        print(f"  {folder}:", in_scratch(grouping, folder))
    print("Top-1 with names")
    in_scratch(naming)
    print("Other clips found: {} of {}".format(*in_scratch(clips)))
    print("Film:", in_scratch(long_film))


if __name__ == "__main__":
    main()
