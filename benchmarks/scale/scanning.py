"""A refined query beside an exact BLAS scan, and beside faiss's indexes."""

import time
from functools import reduce

import faiss
import numpy as np

from benchmarks.scale.libraries import FRAMES
from subspace_gui.indexes.describer import Description, Variant
from subspace_gui.indexes.index import index_named
from subspace_gui.indexes.queries import Query
from subspace_gui.indexes.scenes.segments import segment_axes
from subspace_gui.library import hashers, items, spaces, vectors
from subspace_gui.library.hashers import CodeCache
from subspace_gui.library.items import Filter
from subspace_gui.library.opening import connect
from subspace_gui.search.candidates import candidates, compare, shortlist_size
from subspace_gui.search.results import DescribedQuery, SearchOptions
from subspace_gui.search.searcher import Searcher

QUERIES = 100


def timed(call, *arguments):
    began = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - began, result


def description_of(describer, frames):
    """As the app makes it, with the mirror image. Several frames are an excerpt."""
    sides = [side for side in (frames, describer.mirrored(frames)) if side is not None]
    if len(frames) == 1:
        return Description(describer, tuple(Variant(side, side) for side in sides))
    views = tuple(Variant(segment_axes(side), side, (segment_axes(side),)) for side in sides)
    return Description(describer, views, times=2.0 * np.arange(len(frames)), duration=4.0)


def query_kinds(pool):
    """The last pictures were not looked at in tuning."""
    strangers, edits = pool.outside[::-1][:QUERIES], pool.unseen_edits[::-1][:QUERIES]
    if pool.index == "faces":
        twice = np.concatenate([strangers[:45, :1], strangers[:45, 1:2]])
        return {"face, other photo": twice, "face, new edit": edits[:, :1]}
    return {
        "picture, other": strangers[:, :1],
        "picture, new edit": edits[:, :1],
        "excerpt, other": strangers[:, :FRAMES],
        "excerpt, new edit": edits,
    }


def exact_top(gallery, starts, subspaces):
    """The seconds of the BLAS products alone, done the fastest way found, and the best ten."""
    if len(subspaces.axes) <= 2:
        seconds, products = timed(lambda: [gallery.axes @ axis for axis in subspaces.axes])
        products = np.array(products)
    else:
        blocks = np.array_split(gallery.axes, len(gallery.axes) // 4096 + 1)
        seconds, products = timed(lambda: [subspaces.axes @ block.T for block in blocks])
        products = np.hstack(products)
    np.square(products, out=products)
    each = [own.sum(axis=0) for own in np.split(products, subspaces.starts[1:])]
    if len(starts) < len(gallery.axes):
        each = [np.add.reduceat(own, starts) for own in each]
    return seconds, best_ten(reduce(np.maximum, each))


def best_ten(scores):
    best = np.argpartition(-scores, 10)[:10]
    return best[np.argsort(-scores[best])], np.sort(scores[best])[::-1]


def against_exact(folder, pool):
    searcher = Searcher(db := connect(folder), CodeCache())
    searcher.warm_up()
    (space,) = spaces.filled_spaces(db)
    codes = CodeCache().codes(db, space, hashers.active_hasher(db, space.id))
    if codes.rough:
        codes.rough.touch()
    gallery = vectors.load_subspaces(db, items.item_ids(db, space.id), space.describer.n_features)
    starts = gallery.starts

    def refined(subspaces):
        ids = candidates(db, space, codes, codes.hasher.encode(subspaces), "refined", Filter(), 10)
        return best_ten(
            np.ascontiguousarray(compare(db, space, codes, subspaces, ids, 10).T).max(axis=0)
        )

    for name, queries in query_kinds(pool).items():
        descriptions = [description_of(pool.describer, frames) for frames in queries]
        subspaces = [
            description.subspaces_for(items.kinds_in(db, space.id)) for description in descriptions
        ]
        exact = [timed(exact_top, gallery, starts, each) for each in subspaces]
        # The first time, what it reads may have to come from the disk.
        cold, ours = ([timed(refined, each) for each in subspaces] for _ in range(2))
        index = index_named(pool.index)
        asked = [DescribedQuery(Query(), index, {space.id: each}) for each in descriptions]
        for _ in range(2):
            whole = [searcher.search(query, SearchOptions()).milliseconds for query in asked]
        # By score, since some items are the same as others.
        scores = np.array([top[1] for _, top in ours])
        truth = np.array([top[1] for _, (_, top) in exact])
        slow, blas, first, fast = (
            1000 * np.median([seconds for seconds, _ in each])
            for each in (exact, [result for _, result in exact], cold, ours)
        )
        n_codes = len(subspaces[0])
        print(
            f"  {name:18} shortlist {n_codes}×{shortlist_size(space, n_codes, 10):,}: "
            f"{fast:.2f} ms (first {first:.1f}), exact {slow:.1f} ms, {slow / fast:.1f} times, "
            f"its products {blas:.1f} ms, {blas / fast:.1f} times; "
            f"top hit {np.mean(scores[:, 0] >= truth[:, 0] - 1e-5):.3f}, "
            f"top 10 {np.mean(scores >= truth[:, -1:] - 1e-5):.3f}; "
            f"whole search {np.median(whole):.1f} ms",
            flush=True,
        )
    db.close()


def against_faiss(folder, pool):
    """Each index holds every frame of the library, and is asked about one picture at a time."""
    db = connect(folder)
    (space,) = spaces.filled_spaces(db)
    size = space.describer.n_features
    frames = vectors.load_frames(db, items.item_ids(db, space.id), size).vectors
    queries, truth = pool.outside[::-1][:QUERIES, :1], None
    searcher, found = Searcher(db, CodeCache()), []
    searcher.warm_up()
    for recipe, options in (
        ("Flat", ""),
        ("HNSW16", "efSearch=128"),
        ("IVF1024,PQ44np", "nprobe=32"),
    ):
        index = faiss.index_factory(size, recipe)
        built = (
            timed(index.train, frames[:: len(frames) // 40_000 + 1])[0]
            + timed(index.add, frames)[0]
        )
        faiss.ParameterSpace().set_index_parameters(index, options)
        answers = [timed(index.search, query, 10) for query in queries]
        cosines = np.array(
            [frames[rows[0]] @ q[0] for q, (_, (_, rows)) in zip(queries, answers, strict=True)]
        )
        truth = cosines if truth is None else truth
        report(
            f"{recipe} {options}",
            cosines,
            truth,
            [seconds for seconds, _ in answers],
            f"built in {built:.1f} s, {len(faiss.serialize_index(index)) / 1e6:.0f} MB",
        )
    times = []
    for query in queries:
        description = Description(pool.describer, (Variant(query, query),))
        results = searcher.search(
            DescribedQuery(Query(), index_named(pool.index), {space.id: description}),
            SearchOptions(),
        )
        times.append(results.milliseconds / 1000)
        own = vectors.load_frames(
            db, [n for hit in results.hits for n in (hit.item.id, *hit.merged)], size
        )
        found.append(np.sort(own.vectors @ query[0])[::-1][:10])
    report(
        "Subspace, whole search",
        np.array(found),
        truth,
        times,
        f"{space.item_count * 40 / 1e6:.0f} MB",
    )
    db.close()


def report(name, cosines, truth, seconds, rest):
    first = np.mean(cosines[:, 0] >= truth[:, 0] - 1e-4)
    ten = np.mean(cosines >= truth[:, -1:] - 1e-4)
    print(
        f"  {name:28} top hit {first:.2f}, top 10 {ten:.2f}, "
        f"{1000 * np.median(seconds):.2f} ms, {rest}",
        flush=True,
    )
