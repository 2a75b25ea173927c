"""The two papers' protocols, on the data that there is, and their claims about speed.

Run: python -m benchmarks.papers [mnist cifar eth yale weizmann lfw query_speed fssh_speed]
"""

import sys
import time
import zipfile
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.accuracy import in_scratch
from benchmarks.assets import face_network
from benchmarks.footage import frames_of
from subspace_gui import Library, evaluate
from subspace_gui.core.metrics import Ranking
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import Subspaces, unit_rows
from subspace_gui.evaluation.corpus import Example, library_corpus, make_split
from subspace_gui.evaluation.plan import Plan
from subspace_gui.evaluation.runner import run_plan
from subspace_gui.hashing import hamming
from subspace_gui.hashing.fssh import FsshTwoStep
from subspace_gui.hashing.hasher import TrainingSet, hasher_class
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.indexes.faces.builtin import FaceBuiltin
from subspace_gui.indexes.index import describer_named
from subspace_gui.library import spaces
from subspace_gui.library.opening import connect

UNSUPERVISED = ("hss-ksmm", "hss-smm", "exact", "bss", "glh", "itq", "lsh")


def show(outcome, measure):
    rows = {}
    for cell in outcome.cells:
        spread = cell.spread(measure)
        text = f"{cell.mean(measure):.4f}" + (f"±{spread:.3f}" if spread is not None else "")
        rows.setdefault(cell.title, []).append(f"{cell.bits or ''}b {cell.query_dim}d {text}")
    for title, cells in rows.items():
        print(f"  {title:26}", " | ".join(cells), flush=True)


def protocol(divide, plan):
    """`divide` takes a random generator, and returns the gallery and the held-out examples."""

    def split_for(seed):
        rng = np.random.default_rng(seed)
        return make_split(*divide(rng), plan.query_dims, rng)

    return finish(run_plan(split_for, plan))


def pixel_set(pictures, side, label):
    grey = [cv2.resize(p, (side, side), interpolation=cv2.INTER_AREA) for p in pictures]
    frames = unit_rows(np.reshape(grey, (len(grey), -1)))
    return Example(frames, np.arange(len(frames)), (label,), 0, weight_power=0)


def some_of(example, frames):
    return replace(example, frames=example.frames[frames], origins=example.origins[frames])


def mnist(data, work):
    options = {"methods": ["fssh-ts"], "seeds": 5, "seed": 1}
    print("Raw pixels, mAP")
    show(
        evaluate(
            data / "mnist.npz",
            scene_features="pixels",
            bits=[16, 32, 64, 96],
            variant="both",
            **options,
        ),
        "map",
    )
    print("Defaults, mAP")
    show(evaluate(data / "mnist.npz", bits=[32], **options), "map")


def cifar(data, work):
    zipfile.ZipFile(data / "cifar-10.zip").extractall(work / "pictures")
    with Library(work / "library") as library:
        library.index(work / "pictures", labels="folders", scene_features="dinov2", train=False)
    show(
        evaluate(work / "library", methods=["fssh-deep", "fssh-ts"], bits=[24, 32, 48], seeds=3),
        "map",
    )


def eth(data, work, seeds=range(20, 25)):
    """FSSH is taught ETH-80's objects, and is also judged by their categories, which it is not.

    Each split has 1,000 of the 3,280 photos as queries. Seeds under 20 were used for tuning.
    """
    paths, describer = sorted(data.glob("eth-80/*/*/*")), describer_named("scenes", None)
    photos = Subspaces.of_lines(np.array([describer.describe(cv2.imread(p)) for p in paths]))
    objects = np.unique([str(path.parent) for path in paths], return_inverse=True)[1]
    categories = np.array([path.parent.parent.name for path in paths])

    def mean_average_precisions(settings):
        order = np.random.default_rng(settings.seed).permutation(len(paths))
        queries, gallery = order[:1000], order[1000:]
        none, labels = np.arange(0), objects[gallery, None].tolist()
        taught = TrainingSet(photos.take(gallery), photos.take(none), none, labels)
        hasher, codes = finish(hasher_class(settings).train(taught, settings))
        scores = [
            Ranking.by_distance(
                hamming.distances(code[None], codes), truth[gallery] == truth[query]
            ).average_precision()
            for query, code in zip(queries, hasher.encode(photos.take(queries)), strict=True)
            for truth in (objects, categories)
        ]
        return np.reshape(scores, (-1, 2)).mean(axis=0)

    print("mAP by object (by category)")
    for method in ("fssh-ts", "fssh-os", "fssh-deep"):
        cells = []
        for bits in (16, 32, 64):
            runs = [mean_average_precisions(TrainingSettings(method, bits, seed)) for seed in seeds]
            cells.append("{}b {:.3f} ({:.3f})".format(bits, *np.mean(runs, axis=0)))
        print(f"  {method:10}", " | ".join(cells), flush=True)


def yale_sets(data, describer=None):
    """Twenty gallery sets a person from half of their pictures, and five queries from the rest."""
    people = []
    for person in sorted((data / "yale-b").iterdir()):
        paths = sorted(person.iterdir())
        people.append(pixel_set([cv2.imread(path, 0) for path in paths], 32, person.name))
        if describer:
            frames = np.array([describer.describe(cv2.imread(path)) for path in paths])
            people[-1] = replace(people[-1], frames=frames, weight_power=describer.set_weight_power)

    def divide(rng):
        sides = [], []
        for person in people:
            halves = np.array_split(rng.permutation(len(person.frames)), 2)
            for side, half, count in zip(sides, halves, (20, 5), strict=True):
                side += [some_of(person, rng.permutation(half)[:16]) for _ in range(count)]
        return sides

    return divide


def yale(data, work):
    divide, plan = yale_sets(data), Plan(UNSUPERVISED, (32,), seed=1, seeds=3, variant="both")
    show(protocol(divide, plan), "top1")
    show(protocol(divide, replace(plan, methods=("bss",), bits=(2000,))), "top1")
    print("With the builtin face describer")
    show(protocol(yale_sets(data, FaceBuiltin()), replace(plan, methods=("hss-ksmm",))), "top1")


def weizmann_takes(data):
    """Pairs of clips, as grey frames and a label. Clip 2n + 1 mirrors clip 2n."""
    paths = sorted(data.glob("actions/weizmann/*/*.mp4"), key=lambda path: int(path.stem))
    clips = [
        (
            [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames_of(path, 0, 60)],
            path.parent.name,
        )
        for path in paths
    ]
    return list(zip(clips[::2], clips[1::2], strict=True))


def weizmann(data, work):
    def middle(frames, label):
        first = max(0, len(frames) // 2 - 15)
        return pixel_set(frames[first : first + 30], 20, label)

    takes = [[middle(*clip) for clip in take] for take in weizmann_takes(data)]

    def divide(rng):
        gallery, held_out = [], []
        for label in sorted({take[0].labels for take in takes}):
            own = [take for take in takes if take[0].labels == label]
            for place, number in enumerate(rng.permutation(len(own))):
                (gallery if place < 6 else held_out).extend(own[number])
        return gallery, held_out

    plan = Plan(UNSUPERVISED, (64,), (4, 9, 13), seed=1, seeds=10, variant="both")
    show(protocol(divide, plan), "top1")
    show(protocol(divide, replace(plan, methods=("bss",), bits=(3000,))), "top1")


def lfw(data, work):
    """300 gallery items, as in Table 7: the 79 sets, and 221 of the people with one photo."""
    sides = []
    for name in ("gallery", "queries"):
        with Library(work / name) as library:
            options = {"find": "faces", "sets": True, "labels": "folders", "train": False}
            library.index(data / "lfw" / name, face_features=face_network(), **options)
        db = connect(work / name)
        corpus = finish(library_corpus(db, spaces.filled_spaces(db)[0]))
        sides.append([example for example in corpus.examples if example.labels])
        db.close()
    sets, others = ([e for e in sides[0] if e.labels[0][0] == kind] for kind in "po")

    def divide(rng):
        return sets + [others[n] for n in rng.permutation(len(others))[:221]], sides[1]

    plan = Plan(UNSUPERVISED, (16, 32, 64, 128), (1, 5), seed=1, seeds=3, variant="both")
    show(protocol(divide, plan), "map")


def query_speed(data, work):
    """3,000 sets of 30 frames at 20×20, from random crops and stretches of the Weizmann clips."""
    clips = [clip for take in weizmann_takes(data) for clip in take]

    def divide(rng):
        examples = []
        for number in rng.integers(len(clips), size=3050):
            frames, label = clips[number]
            first, (top, left) = rng.integers(max(1, len(frames) - 29)), rng.integers(0, 20, 2)
            examples.append(
                pixel_set([f[top:, left:] for f in frames[first : first + 30]], 20, label)
            )
        return examples[:3000], examples[3000:]

    times = [
        protocol(divide, Plan((method,), (bits,), (9,))).cells[0].mean("query_ms")
        for method, bits in (("hss-ksmm", 64), ("bss", 3000), ("exact", 1))
    ]
    print("  HSS-KSMM {:.3f} ms, BSS {:.1f} ms, exact {:.1f} ms:".format(*times), end=" ")
    print(f"{times[1] / times[0]:.0f} times as fast as BSS")


def fssh_speed(data, work):
    """Against the products alone, in float32 and into memory that is already there. Best of 3."""
    arrays, settings = np.load(data / "mnist.npz"), TrainingSettings("fssh-ts", 32)
    x, y = unit_rows(arrays["x"].reshape(-1, 784)), arrays["y"].tolist()

    def best(work):
        times = []
        for _ in range(3):
            began = time.perf_counter()
            work()
            times.append(time.perf_counter() - began)
        return min(times)

    for n in (17_250, 34_500, 69_000):
        lines, features = Subspaces.of_lines(x[:n]), np.ones((n, settings.anchors), np.float32)
        data = TrainingSet(
            lines, lines.take(np.arange(0)), np.arange(0), [[k] for k in y[:n]], True
        )
        whole = best(lambda data=data: finish(FsshTwoStep.fit(data, settings)))
        floor = best(
            lambda n=n, out=features: np.matmul(x[:n], x[: settings.anchors].T, out=out).T @ out
        )
        print(f"  {n:,}: {whole:.2f} s, products {floor:.2f} s, ratio {whole / floor:.2f}")


if __name__ == "__main__":
    for each in (mnist, cifar, eth, yale, weizmann, lfw, query_speed, fssh_speed):
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(each.__name__, flush=True)
            in_scratch(each)
