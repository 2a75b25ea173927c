"""Searching an index: codes pick candidates, subspaces rank them, and frames find the moment."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from subspace_gui.choices import RANKINGS, check_choice
from subspace_gui.errors import SubspaceError
from subspace_gui.features.probes import Probe
from subspace_gui.hashing import hamming
from subspace_gui.library import items, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Filter, Item
from subspace_gui.library.spaces import Space
from subspace_gui.records import Kind
from subspace_gui.subspace import Subspaces, principal_angles, similarities
from subspace_gui.tasks.code_cache import CodeCache, Codes
from subspace_gui.tasks.hits import Hit, Results
from subspace_gui.tasks.moments import locate
from subspace_gui.tasks.queries import Query

SHORTLIST = 2000
# How many of the most similar subspaces have their frames looked at.
_FINALISTS = 100


@dataclass(frozen=True)
class SearchOptions:
    top: int = 10
    ranking: str | None = None
    """None means `hamming` for a supervised hasher, and `refined` otherwise."""
    only: Filter = field(default_factory=Filter)

    def __post_init__(self) -> None:
        check_choice("The ranking", self.ranking, RANKINGS)
        if self.top < 1:
            raise SubspaceError(f"The number of hits must be at least 1, not {self.top}.")


@dataclass(frozen=True)
class Comparison:
    """Why an item is a hit."""

    angles: np.ndarray
    """The principal angles, in degrees."""
    query_bits: np.ndarray | None
    hit_bits: np.ndarray | None


class Searcher:
    """Belongs to one connection, and so to one thread."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._cache = CodeCache()

    def warm_up(self) -> None:
        """Load ahead of time what the first search would wait for."""
        with self.db.snapshot():
            for space in spaces.filled_spaces(self.db):
                if codes := self._cache.codes(self.db, space):
                    hamming.shortlist(codes.codes[:1], codes.codes, SHORTLIST)

    def search(self, query: Query, options: SearchOptions) -> Results:
        with self.db.snapshot():
            searched = self._spaces(query)
            began = time.perf_counter()
            main = searched[0][1] if searched else None
            ranking = options.ranking or (
                "hamming" if main and main.hasher.supervised else "refined"
            )
            if not all(codes for _, codes in searched):
                ranking = "exact"
            hits = [
                hit
                for space, codes in searched
                for hit in self._search_space(
                    query, space, codes, replace(options, ranking=ranking)
                )
            ]
        hits.sort(key=lambda hit: (hit.hamming if ranking == "hamming" else 0, -hit.similarity))
        hits = [replace(hit, rank=rank) for rank, hit in enumerate(hits[: options.top], start=1)]
        milliseconds = 1000 * (time.perf_counter() - began)
        return Results(hits, milliseconds, ranking, main.stored.settings if main else None)

    def compare(self, query: Query, item: Item) -> Comparison | None:
        """None if the item is gone."""
        with self.db.snapshot():
            for space, codes in self._spaces(query):
                ids = np.array([item.id] if space.id == item.space_id else [])
                for _, own in vectors.subspace_batches(self.db, ids, space.describer.n_features):
                    parts = self._parts(query.probes[space.id], space)
                    closest = parts.split()[similarities(own, parts).argmax()]
                    angles = np.degrees(principal_angles(closest, own.axes))
                    if codes is None:
                        return Comparison(angles, None, None)
                    query_codes, code = codes.hasher.encode(parts), codes.of(ids)
                    nearest = query_codes[hamming.distances(code, query_codes).argmin()]
                    count = codes.stored.settings.bits
                    bits = np.unpackbits(np.stack([nearest, code[0]]), axis=1, count=count)
                    return Comparison(angles, *bits)
        return None

    def all_distances(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """The ids of all other items that have codes, and their Hamming distances."""
        ids, distances = [np.empty(0, int)], [np.empty(0, int)]
        with self.db.snapshot():
            for space, codes in self._spaces(query):
                if codes:
                    query_codes = codes.hasher.encode(self._parts(query.probes[space.id], space))
                    others = codes.item_ids != (query.item.id if query.item else 0)
                    ids.append(codes.item_ids[others])
                    distances.append(hamming.distances(query_codes, codes.codes)[others])
        return np.concatenate(ids), np.concatenate(distances)

    def _spaces(self, query: Query) -> list[tuple[Space, Codes | None]]:
        return [
            (space, self._cache.codes(self.db, space))
            for space in spaces.filled_spaces(self.db, query.index)
            if space.id in query.probes
        ]

    def _parts(self, probe: Probe, space: Space) -> Subspaces:
        """The subspaces that stand for the query: like is compared with like."""
        if not probe.segments:
            return Subspaces.of([probe.whole])
        kinds = items.kinds_in(self.db, space.id)
        parts = list(probe.segments) if kinds & {Kind.SEGMENT, Kind.PHOTO} else []
        return Subspaces.of(parts + [probe.whole] * bool(kinds - {Kind.SEGMENT, Kind.PHOTO}))

    def _search_space(
        self, query: Query, space: Space, codes: Codes | None, options: SearchOptions
    ) -> list[Hit]:
        probe = query.probes[space.id]
        parts = self._parts(probe, space)
        query_codes = codes.hasher.encode(parts) if codes else np.empty(0)
        n_finalists = max(_FINALISTS, 2 * options.top)
        ids = self._candidates(space, codes, query_codes, options, n_finalists + 1)
        if query.item:
            ids = ids[ids != query.item.id]
        if not len(ids):
            return []

        batches = vectors.subspace_batches(self.db, ids, space.describer.n_features)
        scores = np.concatenate([similarities(batch, parts).max(axis=1) for _, batch in batches])
        if codes and options.ranking == "hamming":
            best = np.lexsort((-scores, hamming.distances(query_codes, codes.of(ids))))
        else:
            best = np.argsort(-scores, kind="stable")
        best = best[:n_finalists]
        finalists = [
            Hit(item, float(score), item.start, item.end)
            for item, score in zip(items.load_items(self.db, ids[best]), scores[best], strict=True)
        ]
        hits = locate(self.db, space, probe, finalists)
        if codes is None:
            return hits
        found = hamming.distances(query_codes, codes.of(np.array([hit.item.id for hit in hits])))
        return [replace(hit, hamming=int(bits)) for hit, bits in zip(hits, found, strict=True)]

    def _candidates(
        self,
        space: Space,
        codes: Codes | None,
        query_codes: np.ndarray,
        options: SearchOptions,
        at_least: int,
    ) -> np.ndarray:
        """The sorted ids of the items whose subspaces are to be compared with the query."""
        if codes is None or options.ranking == "exact":
            return items.item_ids(self.db, space.id, options.only)
        ids, table = codes.item_ids, codes.codes
        if options.only != Filter():
            ids = items.item_ids(self.db, space.id, options.only)
            table = codes.of(ids)
        if options.ranking == "hamming":
            return ids[hamming.nearest_with_ties(query_codes, table, at_least)]
        return ids[hamming.shortlist(query_codes, table, max(SHORTLIST, at_least))]
