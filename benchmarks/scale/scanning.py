"""A whole search beside faiss's indexes."""

import faiss
import numpy as np

from benchmarks.scale.shortlists import timed
from subspace_gui.indexes.describer import Description, Variant
from subspace_gui.indexes.index import index_named
from subspace_gui.indexes.queries import Query
from subspace_gui.library import items, spaces, vectors
from subspace_gui.library.hashers import CodeCache
from subspace_gui.library.opening import connect
from subspace_gui.search.results import DescribedQuery, SearchOptions
from subspace_gui.search.searcher import Searcher

QUERIES = 100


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
