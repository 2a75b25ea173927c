"""Searching an index: codes pick candidates, subspaces rank them, and frames find the moment."""

import time
from dataclasses import dataclass, replace

import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import Checkpoint
from subspace_gui.core.subspace import Subspaces, principal_angles, similarities
from subspace_gui.hashing import hamming
from subspace_gui.hashing.hasher import pack
from subspace_gui.indexes.describer import Description, Variant
from subspace_gui.indexes.index import Index, choose_index, describer_for
from subspace_gui.indexes.queries import ItemQuery, Query, VectorsQuery
from subspace_gui.library import hashers, items, labels, pieces, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import CodeCache, Codes
from subspace_gui.library.items import Filter
from subspace_gui.library.keypoint_index import KeypointIndex
from subspace_gui.library.spaces import Space
from subspace_gui.media.arrays import read_vectors
from subspace_gui.search.candidates import candidates, compare, finalists
from subspace_gui.search.moments import locate
from subspace_gui.search.results import DescribedQuery, Hit, Results, SearchOptions


@dataclass(frozen=True)
class Comparison:
    """Why an item is a hit."""

    angles: np.ndarray
    """The principal angles, in degrees."""
    query_bits: np.ndarray | None
    hit_bits: np.ndarray | None


class Searcher:
    """Belongs to one connection, and so to one thread."""

    def __init__(self, db: Database, codes: CodeCache) -> None:
        self.db, self._cache = db, codes
        self.keypoints = KeypointIndex()
        self._last: tuple[object, DescribedQuery] | None = None

    def warm_up(self) -> None:
        """Load ahead of time what the first search would wait for."""
        with self.db.snapshot():
            for space in spaces.filled_spaces(self.db):
                if codes := self._codes(space, is_stranger=False):
                    margins = np.ones((1, codes.stored.settings.bits), np.float32)
                    ranking = _usual_ranking(codes)
                    candidates(self.db, space, codes, margins, ranking, Filter(), top=1)
                    if codes.rough:
                        codes.rough.touch()

    def warm_up_proof(self) -> None:
        with self.db.snapshot():
            self.keypoints.refresh(self.db)
            for space in spaces.filled_spaces(self.db, SCENES):
                self._codes(space, is_stranger=False)

    def describe(
        self, query: Query, index_name: str | None, checkpoint: Checkpoint
    ) -> DescribedQuery:
        """A space that cannot take the query is left out, unless none can.

        Asking the last query again, as with other options, does not read its files again.
        """
        index = choose_index(self.db, query.index or index_name)
        filled = spaces.filled_spaces(self.db, index.name)
        state = query, {space.id: space.removed_count for space in filled}
        if not self._last or self._last[0] != state:
            descriptions, refusals = {}, []
            for space in filled:
                try:
                    descriptions[space.id] = self._describe(query, index, space, checkpoint)
                except UnreadableMedia as refusal:
                    refusals.append(refusal)
            if not descriptions:
                raise refusals[0]
            self._last = state, DescribedQuery(query, index, descriptions)
        return self._last[1]

    def _describe(
        self, query: Query, index: Index, space: Space, checkpoint: Checkpoint
    ) -> Description:
        describer, size = describer_for(space.describer), space.describer.n_features
        if isinstance(query, VectorsQuery):
            if (rows := read_vectors(query.path)).shape[1] != size:
                raise UnreadableMedia(
                    f"Its vectors have {rows.shape[1]} numbers, but the library's have {size}."
                )
            return Description.of_vectors(describer, rows)
        if not isinstance(query, ItemQuery):
            return index.describe(self.db, query, space, checkpoint)
        ids = np.array([query.item.id] if query.item.space_id == space.id else [], int)
        with self.db.snapshot():
            for _, own in vectors.subspace_batches(self.db, ids, size):
                frames = vectors.load_frames(self.db, ids, size)
                return Description(describer, (Variant(own.axes, frames.vectors),))
        raise UnreadableMedia("That item is no longer in the library.")

    def search(self, query: DescribedQuery, options: SearchOptions) -> Results:
        with self.db.snapshot():
            names = self._partly_known(query) if options.ranking != "hamming" else set()
            query = replace(query, is_stranger=bool(names))
            self._spaces(query)  # Loading the codes is not part of the time.
            began = time.perf_counter()
            results = self._search(query, options)
            if names and options.ranking is None:
                results = self._by_name_if_sure(results, names, options)
        return replace(results, asked=query, milliseconds=1000 * (time.perf_counter() - began))

    def compare(self, query: DescribedQuery, hit: Hit) -> Comparison | None:
        """None if its item is gone."""
        item = hit.item
        with self.db.snapshot():
            for space, codes in self._spaces(query):
                ids = np.array([item.id] if space.id == item.space_id else [])
                for _, own in vectors.subspace_batches(self.db, ids, space.describer.n_features):
                    subspaces = self._subspaces(query, space)
                    closest = subspaces.split()[similarities(own, subspaces).argmax()]
                    angles = np.degrees(principal_angles(closest, own.axes))
                    if codes is None:
                        return Comparison(angles, None, None)
                    # The same pair of codes that the hit's Hamming distance was measured on.
                    query_codes = codes.hasher.encode(subspaces)
                    members = codes.of(codes.among([item.id, *hit.merged]))
                    code = members[hamming.distances(query_codes, members).argmin()]
                    nearest = query_codes[hamming.distances(code[None], query_codes).argmin()]
                    count = codes.stored.settings.bits
                    bits = np.unpackbits(np.stack([nearest, code]), axis=1, count=count)
                    return Comparison(angles, *bits)
        return None

    def hit_at(self, query: DescribedQuery, file_id: int, time: float) -> Hit | None:
        """For a place that the codes did not propose. None if it is gone."""
        for space, codes in self._spaces(query):
            for item in items.items_at(self.db, pieces.piece_at(self.db, file_id, space.id, time)):
                subspaces, ids = self._subspaces(query, space), np.array([item.id])
                similarity = float(compare(self.db, space, None, subspaces, ids, 1).max())
                found = [Hit(item, similarity, item.start, item.end)]
                (hit,) = locate(self.db, space, query.descriptions[space.id], found)
                if codes:
                    distance = hamming.distances(codes.hasher.encode(subspaces), codes.of(ids))
                    hit = replace(hit, hamming=int(distance[0]))
                return replace(hit, item=item, merged=())
        return None

    def all_distances(self, query: DescribedQuery, only: Filter) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the other items with codes that pass the filter, and their distances."""
        ids, distances = [np.empty(0, int)], [np.empty(0, int)]
        with self.db.snapshot():
            for space, codes in self._spaces(query):
                if codes:
                    query_codes = codes.hasher.encode(self._subspaces(query, space))
                    others = codes.item_ids != query.own_id
                    if only != Filter():
                        others &= np.isin(codes.item_ids, items.item_ids(self.db, space.id, only))
                    ids.append(codes.item_ids[others])
                    distances.append(hamming.distances(query_codes, codes.codes)[others])
        return np.concatenate(ids), np.concatenate(distances)

    def _spaces(self, query: DescribedQuery) -> list[tuple[Space, Codes | None]]:
        return [
            (space, self._codes(space, query.is_stranger))
            for space in spaces.filled_spaces(self.db, query.index.name)
            if space.id in query.descriptions
        ]

    def _subspaces(self, query: DescribedQuery, space: Space) -> Subspaces:
        return query.descriptions[space.id].subspaces_for(items.kinds_in(self.db, space.id))

    def _codes(self, space: Space, is_stranger: bool) -> Codes | None:
        stored = hashers.unsupervised_hasher(self.db, space.id) if is_stranger else None
        stored = stored or hashers.active_hasher(self.db, space.id)
        return self._cache.codes(self.db, space, stored) if stored else None

    def _partly_known(self, query: DescribedQuery) -> set[str | None]:
        """The names that FSSH has learned, if it is active among faces that it has not seen."""
        label_ids: set[int] = set()
        for space, codes in self._spaces(replace(query, is_stranger=False)):
            if query.index.has_strangers and codes and codes.stored.taught_count < space.item_count:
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
        describer = plain.matched.descriptions[best.item.space_id].describer
        if best.similarity < describer.same_class_similarity:
            return plain
        by_name = self._search(replace(plain.matched, is_stranger=False), options)
        return by_name if by_name.hits and by_name.hits[0].label == best.label else plain

    def _search(self, query: DescribedQuery, options: SearchOptions) -> Results:
        searched = self._spaces(query)
        main = searched[0][1] if searched else None
        ranking = options.ranking or _usual_ranking(main)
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
        return Results(hits, 0.0, ranking, hasher, options, query, query)

    def _search_space(
        self,
        query: DescribedQuery,
        space: Space,
        codes: Codes | None,
        ranking: str,
        options: SearchOptions,
    ) -> list[Hit]:
        db, description = self.db, query.descriptions[space.id]
        subspaces = self._subspaces(query, space)
        margins = codes.hasher.margins(subspaces) if codes else np.empty((0, 0))
        query_codes = pack(margins)
        ids = candidates(db, space, codes, margins, ranking, options.only, options.top)
        if query.own_id:
            ids = ids[ids != query.own_id]
        if not len(ids):
            return []
        by_codes = codes if ranking == "hamming" else None
        distances = hamming.distances(query_codes, by_codes.of(ids)) if by_codes else None
        table = compare(
            db, space, codes if ranking == "refined" else None, subspaces, ids, options.top
        )
        hits = locate(
            db, space, description, finalists(db, space, ids, table, distances, options.top)
        )
        if codes is None:
            return hits
        # A hit that stands for several segments is as near as the nearest of them.
        members = [(hit.item.id, *hit.merged) for hit in hits]
        found = hamming.distances(query_codes, codes.of(np.concatenate(members)))
        nearest = np.minimum.reduceat(found, np.cumsum([0, *map(len, members[:-1])]))
        return [replace(hit, hamming=int(bits)) for hit, bits in zip(hits, nearest, strict=True)]


def _usual_ranking(codes: Codes | None) -> str:
    """Re-ranking would undo what a supervised hasher has learned from the labels."""
    return "hamming" if codes and codes.hasher.supervised else "refined"
