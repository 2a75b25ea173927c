"""How good one query's hits are, by the codes alone and re-ranked.

Precision needs someone to say what is right: the query's own label, or the user's marks. Without
either, all that is known is how much of exact search's answer is found.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from subspace_gui.core.choices import EXACT_NEIGHBOURS
from subspace_gui.core.metrics import Ranking
from subspace_gui.core.wording import count_of
from subspace_gui.library import items, labels
from subspace_gui.search.marking import marks_on
from subspace_gui.search.results import Hit, Results
from subspace_gui.search.searcher import Searcher


@dataclass(frozen=True)
class Curve:
    at_k: np.ndarray
    """For each k from 1: the precision, or with no judge, the share of exact search's first k."""
    recall: np.ndarray = field(default_factory=lambda: np.empty(0))
    at_recall: np.ndarray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Precision:
    judged_by: str | None
    """What says which hits are right, as a phrase. With None, the curves are not precision."""
    by_codes: Curve | None
    """By Hamming distance alone, averaged over the orders of ties. None without codes."""
    by_similarity: Curve | None
    """None if there are neither codes nor a judge, so that nothing can be measured."""
    is_exact: bool
    """Whether `by_similarity` is exact search's, and not a re-ranked shortlist's."""
    right_distances: np.ndarray
    """How many right items, or with no judge, first hits of exact search, lie at each distance."""
    other_distances: np.ndarray
    marks: dict[int, bool]
    """The user's, by item id."""


def measure_precision(searcher: Searcher, results: Results) -> Precision:
    marked, listed = marks_on(searcher.db, results), results.hits
    # The curves are about codes and subspaces, so they leave out what comparing pixels has done.
    results = replace(results, hits=results.alike or listed)
    ids, distances = searcher.all_distances(results.matched, results.options.only)
    # While only a part of the index has codes, they cannot rank it.
    has_codes = all(hit.hamming is not None for hit in results.hits) and len(ids) > 0

    def ranked_by(ranking: str) -> Results:
        if results.ranking == ranking:
            return results
        return searcher.search(results.asked, replace(results.options, ranking=ranking))

    by_codes = by_similarity = None
    is_exact = results.ranking == "exact"
    label, right = _own_label(searcher, results)
    if right:
        judged_by = f"the label “{label}”"
        hits = ranked_by("exact" if is_exact else "refined").hits
        # A segment that a hit has taken in cannot be found again.
        findable = right - {item_id for hit in hits for item_id in hit.merged}
        by_similarity = _listed(np.isin(_ids(hits), list(right)), len(findable))
        if has_codes:
            kept, nearest = _as_hits(ids, distances, hits)
            by_codes = _tied(nearest, np.isin(kept, list(right)), results.options.top)
    elif marked:
        judged_by = f"your {count_of(len(marked), 'mark')}"
        right = {item_id for item_id, is_right in marked.items() if is_right}
        hits = [hit for hit in listed if hit.item.id in marked]
        hits.sort(key=lambda hit: -hit.similarity)
        is_right = np.isin(_ids(hits), list(right))
        by_similarity = _listed(is_right, len(right))
        if has_codes:
            by_codes = _tied(np.array([hit.hamming for hit in hits]), is_right, len(hits))
    else:
        judged_by = None
        if has_codes:
            truth, refined = ranked_by("exact").hits, ranked_by("refined")
            right, is_exact = set(_ids(truth[:EXACT_NEIGHBOURS])), refined.ranking == "exact"
            by_similarity = Curve(agreement_at_k(_ids(refined.hits), _ids(truth)))
            by_codes = Curve(tied_agreement_at_k(*_as_hits(ids, distances, truth), _ids(truth)))

    among_right = np.isin(ids, list(right))
    length = max(results.hasher.bits, distances.max()) + 1 if results.hasher and has_codes else 0
    counts = (
        np.bincount(distances[own], minlength=length)[:length]
        for own in (among_right, ~among_right)
    )
    return Precision(
        judged_by, by_codes, by_similarity, is_exact, next(counts), next(counts), marked
    )


def _own_label(searcher: Searcher, results: Results) -> tuple[str | None, set[int]]:
    """The query's label, and the items with it that the search could have found."""
    query, only = results.asked, results.options.only
    known = set(labels.label_names(searcher.db))
    label = next((hint for hint in query.query.label_hints() if hint in known), None)
    if label is None or only.label not in (None, label):
        return None, set()
    only = replace(only, label=label)
    each = (items.item_ids(searcher.db, space, only).tolist() for space in query.descriptions)
    return label, set().union(*each) - {query.own_id}


def _ids(hits: Sequence[Hit]) -> list[int]:
    return [hit.item.id for hit in hits]


def _as_hits(
    ids: np.ndarray, distances: np.ndarray, hits: Sequence[Hit]
) -> tuple[np.ndarray, np.ndarray]:
    """Count the segments of one hit as one item, at their least distance, as its tile does."""
    taken_in = {item_id: hit.item.id for hit in hits for item_id in hit.merged}
    is_taken_in, nearest = np.isin(ids, list(taken_in)), distances.copy()
    owners = np.flatnonzero(np.isin(ids, _ids(hits)))
    position_of = dict(zip(ids[owners].tolist(), owners.tolist(), strict=True))
    for position in np.flatnonzero(is_taken_in):
        if (owner := position_of.get(taken_in[ids[position]])) is not None:
            nearest[owner] = min(nearest[owner], distances[position])
    return ids[~is_taken_in], nearest[~is_taken_in]


def _listed(is_right: np.ndarray, n_right: int) -> Curve:
    """The precision of a list, out of `n_right` items that could have been on it."""
    at_k = np.cumsum(is_right) / np.arange(1, len(is_right) + 1)
    found = np.flatnonzero(is_right)
    return Curve(at_k, np.arange(1, len(found) + 1) / max(n_right, 1), at_k[found])


def _tied(distances: np.ndarray, is_right: np.ndarray, depth: int) -> Curve:
    """The precision of the `depth` nearest, with nothing to break ties."""
    ranking = Ranking.by_distance(distances, is_right)
    at_k = ranking.precision_at(np.arange(1, min(depth, len(distances)) + 1))
    if not (found := round(at_k[-1] * len(at_k))):
        return Curve(at_k)
    recall = np.arange(1, found + 1) / np.count_nonzero(is_right)
    return Curve(at_k, recall, ranking.precision_at_recall(recall))


def agreement_at_k(ranking: Sequence[int], truth: Sequence[int]) -> np.ndarray:
    """For each k from 1, the share of the first k of `truth` that are among the first k."""
    depths = range(1, len(truth) + 1)
    return np.array([len(set(ranking[:k]) & set(truth[:k])) / k for k in depths])


def tied_agreement_at_k(ids: np.ndarray, distances: np.ndarray, truth: Sequence[int]) -> np.ndarray:
    """The same for `ids` ranked by `distances`, as the mean over every order of the ties."""
    sizes = np.bincount(distances)
    nearer = np.cumsum(sizes) - sizes
    is_true = np.isin(ids, truth)
    distance_of = dict(zip(ids[is_true].tolist(), distances[is_true].tolist(), strict=True))
    depths = np.arange(1, len(truth) + 1)
    found = np.zeros(len(truth))
    for place, item_id in enumerate(truth):
        if (own := distance_of.get(item_id)) is not None:
            # The chance that it is among the first k, for every k that asks for it.
            found[place:] += np.clip((depths[place:] - nearer[own]) / sizes[own], 0, 1)
    return found / depths
