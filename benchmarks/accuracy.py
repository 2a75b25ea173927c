"""Top-1 accuracy on real face sets, object sets and footage, with default settings.

Run: python -m benchmarks.accuracy
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.assets import require_data
from benchmarks.footage import duration_of, ffmpeg
from subspace_gui import Library
from subspace_gui.media.files import walk

SET_SIZES = (1, 4, 9, 13)


def copy_into(folder, files):
    folder.mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)
    return folder


def top1(library, queries, **options):
    """`queries` are pairs of a path and its label."""
    found = [library.query(path, top=1, **options).hits[0].label == y for path, y in queries]
    return float(np.mean(found))


def yale(data, work, seed):
    """Half of each person's pictures as one set; the rest as queries of each size."""
    rng = np.random.default_rng(seed)
    queries = {size: [] for size in SET_SIZES}
    for person in sorted((data / "yale-b").iterdir()):
        pictures = rng.permutation(sorted(person.iterdir()))
        gallery, rest = np.split(pictures, [len(pictures) // 2])
        copy_into(work / "gallery" / person.name, gallery)
        queries[1] += [(picture, person.name) for picture in rest]
        for size in SET_SIZES[1:]:
            for begin in range(0, len(rest) - size + 1, size):
                folder = work / "queries" / f"{person.name}-{size}-{begin}"
                queries[size].append((copy_into(folder, rest[begin : begin + size]), person.name))
    with Library(work / "library") as library:
        library.index(
            work / "gallery", find="faces", sets=True, labels="folders", face_features="builtin"
        )
        scores = {"default": [top1(library, queries[size]) for size in SET_SIZES]}
        for method in ("hss-ksmm", "fssh-os", "fssh-ts"):
            library.train(method, bits=32, seed=seed)
            scores[method] = [hamming_top1(library, queries[size]) for size in SET_SIZES]
    return scores


def hamming_top1(library, queries):
    """Similarity breaks no ties here: a tie scores the share of it that is right."""
    scores = []
    for path, label in queries:
        hits = library.query(path, top=26, ranking="hamming").hits
        scores.append(np.mean([h.label == label for h in hits if h.hamming == hits[0].hamming]))
    return float(np.mean(scores))


def eth(data, work, seed=None, describer=None):
    """Five objects of each class as sets, and five as queries. Without a seed: 1-5 and 6-10."""
    rng = np.random.default_rng(seed)
    queries = []
    for category in sorted((data / "eth-80").iterdir()):
        numbers = np.arange(1, 11) if seed is None else rng.permutation(10) + 1
        for number in map(str, numbers[:5]):
            copy_into(work / "gallery" / category.name / number, (category / number).iterdir())
        queries += [(category / str(number), category.name) for number in numbers[5:]]
    with Library(work / "library") as library:
        library.index(work / "gallery", sets=True, labels="folders", scene_features=describer)
        return top1(library, queries)


def footage(data, work, seed, per_file):
    """The share of screenshots, and of re-encoded 3-s excerpts, whose file comes first."""
    rng = np.random.default_rng(seed)
    root = (data / "footage").resolve()
    found = {"screenshot": [], "excerpt": []}
    with Library(work / "library") as library:
        library.index(root)
        for path in (root / file.relative for file in walk(root)):
            duration = duration_of(path)
            for _ in range(per_file):
                still, excerpt = work / "still.jpg", work / "excerpt.mp4"
                ffmpeg("-ss", rng.uniform(0.1, duration - 0.2), "-i", path, "-frames:v", 1, still)
                ffmpeg(
                    *("-ss", rng.uniform(0, max(0, duration - 3)), "-i", path, "-t", 3, "-an"),
                    *("-vf", "scale=-2:240", "-preset", "ultrafast", "-crf", 28, excerpt),
                )
                found["screenshot"].append(library.query(still).hits[0].path == path)
                found["excerpt"].append(library.query(excerpt).hits[0].path == path)
    return {kind: float(np.mean(hits)) for kind, hits in found.items()}


def in_scratch(measure, *arguments):
    with tempfile.TemporaryDirectory() as work:
        return measure(require_data(), Path(work), *arguments)


def main():
    runs = [in_scratch(yale, seed) for seed in range(1, 6)]
    print(f"Yale B, queries of {SET_SIZES} pictures: mean (worst) of 5 splits")
    for name in runs[0]:
        scores = np.array([run[name] for run in runs])
        cells = [f"{column.mean():.3f} ({column.min():.3f})" for column in scores.T]
        print(f"  {name:9}", *cells)
    for describer in ("builtin", "dinov2"):
        fixed, *scores = (in_scratch(eth, seed, describer) for seed in (None, *range(4)))
        print(
            f"ETH-80 with {describer}: objects 6-10 against 1-5 {fixed:.3f}, "
            f"4 random splits {np.mean(scores):.3f} ({min(scores):.3f})"
        )
    print("Footage, 5 queries of each kind a file:", in_scratch(footage, 1, 5))


if __name__ == "__main__":
    main()
