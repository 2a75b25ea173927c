"""How precise one query's hits are, judged by the best evidence that there is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspace_gui.core.choices import EXACT_NEIGHBOURS
from subspace_gui.library import items, labels
from subspace_gui.search.marking import marks_on
from subspace_gui.search.results import DescribedQuery, Results, SearchOptions
from subspace_gui.search.searcher import Searcher


@dataclass(frozen=True)
class Precision:
    judged_by: str
    """What counts as right, as a phrase."""
    at_k: np.ndarray
    recall: np.ndarray
    at_recall: np.ndarray
    right_distances: np.ndarray
    """How many right items lie at each Hamming distance."""
    other_distances: np.ndarray
    marks: dict[int, bool]
    """The user's, by item id."""


def measure_precision(searcher: Searcher, results: Results) -> Precision:
    """By the query's label, else the user's marks, else the best hit's label, else exact search."""
    query, options = results.asked, results.options
    found = [hit.item.id for hit in results.hits]
    marked = marks_on(searcher.db, results)
    known = set(labels.label_names(searcher.db))
    own_label = next((hint for hint in query.query.label_hints() if hint in known), None)
    best_label = results.hits[0].label if results.hits and not query.own_id else None
    at_k = None
    if right := _labelled(searcher, query, options, own_label):
        judged_by = f"the label “{own_label}”"
    elif marked:
        judged_by = f"your marks on {len(marked)} of the hits"
        right = {item_id for item_id, is_right in marked.items() if is_right}
        found = [item_id for item_id in found if item_id in marked]
    elif right := _labelled(searcher, query, options, best_label):
        judged_by = f"the best hit's label, “{best_label}”"
    else:
        judged_by = "agreement with exact search"
        is_exact = results.ranking == "exact"
        exact = results if is_exact else searcher.search(query, replace(options, ranking="exact"))
        truth = [hit.item.id for hit in exact.hits]
        right, at_k = set(truth[:EXACT_NEIGHBOURS]), agreement_at_k(found, truth)

    is_right = np.isin(found, list(right))
    ids, distances = searcher.all_distances(results.matched)
    among_right = np.isin(ids, list(right))
    # A segment that a hit has taken in cannot be found again.
    n_right = len(right - {item_id for hit in results.hits for item_id in hit.merged})
    length = results.hasher.bits + 1 if results.hasher else 0
    return Precision(
        judged_by,
        precision_at_k(is_right) if at_k is None else at_k,
        *precision_recall(is_right, n_right),
        np.bincount(distances[among_right], minlength=length),
        np.bincount(distances[~among_right], minlength=length),
        marked,
    )


def _labelled(
    searcher: Searcher, query: DescribedQuery, options: SearchOptions, label: str | None
) -> set[int]:
    """The items with the label that the search could have found."""
    if label is None or options.only.label not in (None, label):
        return set()
    only = replace(options.only, label=label)
    ids = {
        int(id_) for space in query.descriptions for id_ in items.item_ids(searcher.db, space, only)
    }
    return ids - {query.own_id}


def precision_at_k(is_right: np.ndarray) -> np.ndarray:
    """For each k from 1, the share of the first k that are right."""
    return np.cumsum(is_right) / np.arange(1, len(is_right) + 1)


def precision_recall(is_right: np.ndarray, n_right: int) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision at each right answer, out of `n_right` that could have been found."""
    found = np.flatnonzero(is_right)
    return np.arange(1, len(found) + 1) / max(n_right, 1), precision_at_k(is_right)[found]


def agreement_at_k(ranking: Sequence[int], truth: Sequence[int]) -> np.ndarray:
    """For each k from 1, the share of the first k that are also among the first k of `truth`."""
    depths = range(1, min(len(ranking), len(truth)) + 1)
    return np.array([len(set(ranking[:k]) & set(truth[:k])) / k for k in depths])
