"""Searching an index: codes pick candidates, subspaces rank them, and frames find the moment."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from subspace_gui.choices import DEFAULT_TOP, FACES, RANKINGS, check_choice
from subspace_gui.errors import SubspaceError
from subspace_gui.features.face_describer import FaceDescriber
from subspace_gui.hashing import hamming
from subspace_gui.library import hashers, items, labels, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Filter, Item
from subspace_gui.library.spaces import Space
from subspace_gui.records import Kind
from subspace_gui.subspace import principal_angles, similarities
from subspace_gui.tasks.candidates import SHORTLIST, candidates, compare, finalists, query_parts
from subspace_gui.tasks.code_cache import CodeCache, Codes
from subspace_gui.tasks.hits import Hit, Results
from subspace_gui.tasks.moments import locate
from subspace_gui.tasks.people import People
from subspace_gui.tasks.queries import Query

# A query that matches this well as it is has not been edited.
_AS_IT_IS = 0.93
# Retouching flatters any still a little; its hits are shown only if they gain more than that.
_WORTH_RETOUCHING = 0.1


@dataclass(frozen=True)
class SearchOptions:
    top: int = DEFAULT_TOP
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
        self.people = People(db, self._cache)

    def warm_up(self) -> None:
        """Load ahead of time what the first search would wait for."""
        with self.db.snapshot():
            for space in spaces.filled_spaces(self.db):
                if codes := self._codes(space, is_stranger=False):
                    hamming.shortlist(codes.codes[:1], codes.codes, SHORTLIST)
                    if codes.rough:
                        codes.rough.touch()

    def search(self, query: Query, options: SearchOptions) -> Results:
        with self.db.snapshot():
            names = self._partly_known(query) if options.ranking != "hamming" else set()
            query = replace(query, is_stranger=bool(names))
            self._spaces(query)  # Loading the codes is not part of the time.
            began = time.perf_counter()
            results = self._search(query, options)
            if names and options.ranking is None:
                results = self._by_name_if_sure(results, names, options)
            if results.good_match is not None and _best(results) < _AS_IT_IS:
                results = self._search_retouched(results, options)
        return replace(results, milliseconds=1000 * (time.perf_counter() - began))

    def compare(self, query: Query, item: Item) -> Comparison | None:
        """None if the item is gone."""
        with self.db.snapshot():
            for space, codes in self._spaces(query):
                ids = np.array([item.id] if space.id == item.space_id else [])
                for _, own in vectors.subspace_batches(self.db, ids, space.describer.n_features):
                    parts = query_parts(self.db, query.probes[space.id], space)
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
                    query_codes = codes.hasher.encode(
                        query_parts(self.db, query.probes[space.id], space)
                    )
                    others = codes.item_ids != (query.item.id if query.item else 0)
                    ids.append(codes.item_ids[others])
                    distances.append(hamming.distances(query_codes, codes.codes)[others])
        return np.concatenate(ids), np.concatenate(distances)

    def _spaces(self, query: Query) -> list[tuple[Space, Codes | None]]:
        return [
            (space, self._codes(space, query.is_stranger))
            for space in spaces.filled_spaces(self.db, query.index)
            if space.id in query.probes
        ]

    def _codes(self, space: Space, is_stranger: bool) -> Codes | None:
        stored = hashers.unsupervised_hasher(self.db, space.id) if is_stranger else None
        stored = stored or hashers.active_hasher(self.db, space.id)
        return self._cache.codes(self.db, space, stored) if stored else None

    def _partly_known(self, query: Query) -> set[str | None]:
        """The names that FSSH has learned, if it is active among faces that it has not seen."""
        label_ids: set[int] = set()
        for space, codes in self._spaces(replace(query, is_stranger=False)):
            if query.index == FACES and codes and codes.stored.taught_count < space.item_count:
                label_ids |= codes.stored.taught_labels
        known = labels.all_labels(self.db) if label_ids else {}
        # A name that has been changed since leaves None, which is nobody's.
        return {known.get(label_id, (None,))[0] for label_id in label_ids}

    def _by_name_if_sure(
        self, plain: Results, names: set[str | None], options: SearchOptions
    ) -> Results:
        """FSSH gives every face the code of some name, so it ranks only if both searches agree."""
        best = plain.hits[0] if plain.hits else None
        if best is None or best.label is None or best.label not in names:
            return plain
        describer = plain.query.probes[best.item.space_id].describer
        if (
            not isinstance(describer, FaceDescriber)
            or best.similarity < describer.same_person_cosine**2
        ):
            return plain
        by_name = self._search(replace(plain.query, is_stranger=False), options)
        return by_name if by_name.hits and by_name.hits[0].label == best.label else plain

    def _search_retouched(self, plain: Results, options: SearchOptions) -> Results:
        """The query may be cropped, captioned or filmed off a screen."""
        query = plain.query
        probes = {space: probe.with_every_retouch() for space, probe in query.probes.items()}
        results = self._search(replace(query, probes=probes), options)
        is_excerpt = any(probe.is_excerpt for probe in probes.values())
        if results.hits and is_excerpt:
            hit = max(results.hits, key=lambda hit: hit.similarity)
            if (retouch := probes[hit.item.space_id].views[hit.view].retouch) is None:
                return plain
            probes = {space: probe.retouched([retouch]) for space, probe in query.probes.items()}
            results = self._search(replace(query, probes=probes), options)
        gain = _best(results) - _best(plain)
        return (
            results
            if gain > (0 if results.good_match or is_excerpt else _WORTH_RETOUCHING)
            else plain
        )

    def _search(self, query: Query, options: SearchOptions) -> Results:
        searched = self._spaces(query)
        main = searched[0][1] if searched else None
        ranking = options.ranking or ("hamming" if main and main.hasher.supervised else "refined")
        knows_names_only = query.is_stranger and main and main.hasher.supervised
        if knows_names_only or not all(codes for _, codes in searched):
            ranking = "exact"
        hits = [
            hit
            for space, codes in searched
            for hit in self._search_space(query, space, codes, ranking, options)
        ]
        hits.sort(key=lambda hit: (hit.hamming if ranking == "hamming" else 0, -hit.similarity))
        hits = [
            replace(hit, rank=rank, box=items.box_at(self.db, hit.item, hit.time))
            for rank, hit in enumerate(hits[: options.top], start=1)
        ]
        hasher = main.stored.settings if main else None
        return Results(hits, 0.0, ranking, hasher, _has_good_match(query, hits), query)

    def _search_space(
        self, query: Query, space: Space, codes: Codes | None, ranking: str, options: SearchOptions
    ) -> list[Hit]:
        db, probe = self.db, query.probes[space.id]
        parts = query_parts(db, probe, space)
        query_codes = codes.hasher.encode(parts) if codes else np.empty(0)
        ids = candidates(db, space, codes, query_codes, ranking, options.only, options.top)
        if query.item:
            ids = ids[ids != query.item.id]
        if not len(ids):
            return []
        by_codes = codes if ranking == "hamming" else None
        distances = hamming.distances(query_codes, by_codes.of(ids)) if by_codes else None
        table = compare(db, space, codes if ranking == "refined" else None, parts, ids, options.top)
        hits = locate(db, space, probe, finalists(db, space, ids, table, distances, options.top))
        if codes is None:
            return hits
        # A hit that stands for several segments is as near as the nearest of them.
        members = [(hit.item.id, *hit.merged) for hit in hits]
        found = hamming.distances(query_codes, codes.of(np.concatenate(members)))
        nearest = np.minimum.reduceat(found, np.cumsum([0, *map(len, members[:-1])]))
        return [replace(hit, hamming=int(bits)) for hit, bits in zip(hits, nearest, strict=True)]


def _best(results: Results) -> float:
    return max((hit.similarity for hit in results.hits), default=0.0)


def _has_good_match(query: Query, hits: list[Hit]) -> bool | None:
    """Only a still, or an excerpt against segments, is scored on a scale that says."""
    verdicts = [
        hit.similarity >= probe.describer.good_match
        for hit in hits
        if (probe := query.probes[hit.item.space_id]).pictures
        and probe.describer.good_match is not None
        and (probe.is_still or hit.item.kind in (Kind.SEGMENT, Kind.PHOTO))
    ]
    return any(verdicts) if verdicts else None
