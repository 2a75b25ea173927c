"""`refined` beside exact search, and its codes beside faiss's ITQ and RaBitQ at 32 bytes an item.

Run: python -m benchmarks.scale.shortlists SIZE [KIND...]

Tuning used seeds 0 and 1, and the even-numbered query pictures. This uses seed 2 and the odd ones.
"""

import shutil
import sys
import time
from functools import reduce

import faiss
import numpy as np

from benchmarks.accuracy import in_scratch
from benchmarks.scale.libraries import FRAMES, make_library, make_pool
from benchmarks.scale.plain_vectors import PLAIN, QUERIES, make_plain_library
from subspace_gui import Library
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing.asymmetric import signs_of
from subspace_gui.indexes.describer import Description, Variant
from subspace_gui.indexes.index import describer_for, index_named
from subspace_gui.indexes.queries import Query
from subspace_gui.indexes.scenes.segments import segment_axes
from subspace_gui.library import hashers, items, spaces, vectors
from subspace_gui.library.hashers import CodeCache
from subspace_gui.library.items import Filter
from subspace_gui.library.opening import connect
from subspace_gui.search.candidates import candidates, compare
from subspace_gui.search.results import DescribedQuery, SearchOptions
from subspace_gui.search.searcher import Searcher

SEED = 2
TIMED_QUERIES = 40
BYTES = 32
# RaBitQ keeps two floats beside each item's bits.
RABITQ_BITS = 8 * (BYTES - 8)
LARGEST_FOR_RIVALS = 100_000
DEEPEST = 20_000
# Items whose similarities differ by less than this are equally good answers.
TIE = 1e-5


def timed(call, *arguments):
    began = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - began, result


def build(folder, data, kind, size):
    """A trained library. Returns the frames (n, frames, features) of each sort of query."""
    if kind in PLAIN:
        queries = {"new": make_plain_library(folder, data, kind, size, SEED)}
    else:
        pool = make_pool(data, "faces" if kind == "faces" else "scenes")
        make_library(folder, pool, size, SEED)
        others, edits = pool.outside[1::2], pool.unseen_edits[1::2]
        queries = {"other": np.vstack(others.swapaxes(0, 1))[:, None], "edit": edits[:, :1]}
        if kind == "segments":
            queries["excerpt"] = np.concatenate([others[:, :FRAMES], others[:, -FRAMES:]])
    with Library(folder) as library:
        library.train(bits=8 * BYTES, seed=SEED)
    return {name: frames[:QUERIES] for name, frames in queries.items()}


def description_of(describer, frames):
    """As the app makes it, with the mirror image. Several frames are an excerpt."""
    sides = [side for side in (frames, describer.mirrored(frames)) if side is not None]
    if len(frames) == 1:
        return Description(describer, tuple(Variant(side, side) for side in sides))
    views = tuple(Variant(segment_axes(side), side, (segment_axes(side),)) for side in sides)
    return Description(describer, views, times=2.0 * np.arange(len(frames)), duration=4.0)


class Opened:
    """A library as a search sees it, and all of its subspaces in memory for exact search."""

    def __init__(self, folder):
        self.db, cache = connect(folder), CodeCache()
        self.searcher = Searcher(self.db, cache)
        self.searcher.warm_up()
        (self.space,) = spaces.filled_spaces(self.db)
        self.codes = cache.codes(self.db, self.space, hashers.active_hasher(self.db, self.space.id))
        size = self.space.describer.n_features
        self.gallery = vectors.load_subspaces(self.db, self.codes.item_ids, size)

    def describe(self, queries):
        """Their descriptions, and the subspaces that stand for each."""
        describer = describer_for(self.space.describer)
        described = [description_of(describer, frames) for frames in queries]
        kinds = items.kinds_in(self.db, self.space.id)
        return described, [each.subspaces_for(kinds) for each in described]

    def refined(self, subspaces):
        """How many items were compared, and the ten best scores."""
        margins = self.codes.hasher.margins(subspaces)
        ids = candidates(self.db, self.space, self.codes, margins, "refined", Filter(), 10)
        table = compare(self.db, self.space, self.codes, subspaces, ids, 10)
        return len(ids), best_ten(np.ascontiguousarray(table.T).max(axis=0))


def best_ten(scores):
    count = min(10, scores.shape[-1])
    return np.sort(np.partition(scores, -count)[..., -count:])[..., ::-1]


def exact_top(gallery, starts, subspaces):
    """One query's ten best scores, by the fastest exact search that we found."""
    if len(subspaces.axes) <= 2:
        products = np.array([gallery.axes @ axis for axis in subspaces.axes])
    else:
        blocks = np.array_split(gallery.axes, len(gallery.axes) // 4096 + 1)
        products = np.hstack([subspaces.axes @ block.T for block in blocks])
    np.square(products, out=products)
    each = [own.sum(axis=0) for own in np.split(products, subspaces.starts[1:])]
    if len(starts) < len(gallery.axes):
        each = [np.add.reduceat(own, starts) for own in each]
    return best_ten(reduce(np.maximum, each))


def recall(opened, queries):
    for name, frames in queries.items():
        asked = opened.describe(frames)[1]
        joined, best = Subspaces.joined(asked), []
        for batch in opened.gallery.batches(4000):
            table = similarities(joined, batch).reshape(len(asked), -1, len(batch))
            best.append(best_ten(table.max(axis=1)))
        truth = best_ten(np.hstack(best))
        compared, scores = map(np.array, zip(*map(opened.refined, asked), strict=True))
        print(
            f"  {len(asked)} {name:8} compared {np.median(compared):,.0f}; "
            f"top hit {np.mean(scores[:, 0] >= truth[:, 0] - TIE):.3f}, "
            f"top 10 {np.mean(scores >= truth[:, -1:] - TIE):.3f}",
            flush=True,
        )


def speed(opened, queries):
    gallery, starts, space = opened.gallery, opened.gallery.starts, opened.space
    for name, frames in queries.items():
        described, asked = opened.describe(frames[:TIMED_QUERIES])
        slow = 1000 * np.median([timed(exact_top, gallery, starts, each)[0] for each in asked])
        index = index_named(space.describer.index)
        whole = [DescribedQuery(Query(), index, {space.id: each}) for each in described]
        # The first time, what it reads may have to come from the disk.
        for _ in range(2):
            fast = 1000 * np.median([timed(opened.refined, each)[0] for each in asked])
            for each in whole:
                opened.searcher.search(each, SearchOptions())
        refined, exact = (
            np.median([opened.searcher.search(each, options).milliseconds for each in some])
            for options, some in (
                (SearchOptions(), whole),
                (SearchOptions(ranking="exact"), whole[:3]),
            )
        )
        print(
            f"  {name:8} refined {fast:.2f} ms, exact in memory {slow:.1f} ms "
            f"({slow / fast:.1f} times); whole search {refined:.1f} ms, "
            f"with --ranking exact {exact:.0f} ms ({exact / refined:.0f} times)",
            flush=True,
        )


def length_for_99(weights, signs, hits):
    depths = []
    for begin in range(0, len(hits), 100):
        rows = weights[begin : begin + 100] @ signs.T
        for row, own in zip(rows, hits[begin:], strict=False):
            best = row[own].max()
            # A tie is won half of the time.
            depths.append(np.count_nonzero(row > best) + (np.count_nonzero(row == best) + 1) / 2)
    return round(np.quantile(depths, 0.99))


def beside_rivals(opened, queries):
    """The shortlist that each needs to hold exact search's top hit for 0.99 of the queries.

    ITQ and RaBitQ take a set as its first axis. Exact search ignores a vector's sign and they do
    not, so each query is given the sign that suits its hit.
    """
    gallery, codes = opened.gallery, opened.codes
    firsts, size = gallery.axes[gallery.starts], gallery.axes.shape[1]
    if len(gallery.axes) > len(gallery):
        firsts *= np.sign(firsts @ firsts[0])[:, None]
    # Short vectors are rotated into more dimensions, so that both use all of their bytes.
    longer = np.pad(firsts, ((0, 0), (0, padding := max(0, 8 * BYTES - size))))
    itq = faiss.ITQTransform(longer.shape[1], 8 * BYTES, size > 8 * BYTES)
    itq.train(longer[:10_000])
    rotation = "PCAR" if size > RABITQ_BITS else "RR"
    rabitq = faiss.index_factory(size, f"{rotation}{RABITQ_BITS},RaBitQfs")
    rabitq.train(firsts[:10_000])
    rabitq.add(firsts)
    ours, theirs = signs_of(codes.codes), np.sign(itq.apply(longer))
    for name, frames in queries.items():
        own = Subspaces.of([segment_axes(each) for each in frames])
        rows = (row for some in own.batches(100) for row in similarities(gallery, some).T)
        hits = [np.flatnonzero(row >= row.max() - TIE) for row in rows]
        asked = own.axes[own.starts]
        asked *= np.sign(np.sum(asked * firsts[[each[0] for each in hits]], axis=1))[:, None]
        depths = [
            np.argmax(np.append(np.isin(found, right), True)) + 1
            for found, right in zip(rabitq.search(asked, DEEPEST)[1], hits, strict=True)
        ]
        margins = codes.hasher.margins(own)
        by_itq = np.sign(itq.apply(np.pad(asked, ((0, 0), (0, padding)))))
        print(
            f"  {name:8} 0.99 needs {length_for_99(codes.calibration.weights(margins), ours, hits)}"
            f", by Hamming distance {length_for_99(np.sign(margins), ours, hits)}"
            f", ITQ {length_for_99(by_itq, theirs, hits)}"
            f", RaBitQ {round(np.quantile(depths, 0.99))}",
            flush=True,
        )


def main(data, work):
    size = int(sys.argv[1])
    for kind in sys.argv[2:] or ["segments", "faces", *PLAIN]:
        print(f"{size:,} {kind}", flush=True)
        queries = build(work / "library", data, kind, size)
        opened = Opened(work / "library")
        recall(opened, queries)
        speed(opened, queries)
        if size <= LARGEST_FOR_RIVALS:
            beside_rivals(opened, queries)
        opened.db.close()
        shutil.rmtree(work / "library")


if __name__ == "__main__":
    in_scratch(main)
