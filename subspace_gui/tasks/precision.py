"""How precise one query's hits are, judged by the best evidence that there is."""

from dataclasses import dataclass, replace

import numpy as np

from subspace_gui.evaluation.curves import (
    EXACT_NEIGHBOURS,
    agreement_at_k,
    precision_at_k,
    precision_recall,
)
from subspace_gui.library import items, labels, marks
from subspace_gui.tasks.hits import Results
from subspace_gui.tasks.queries import Query
from subspace_gui.tasks.search import Searcher, SearchOptions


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


def measure_precision(
    searcher: Searcher, query: Query, options: SearchOptions, results: Results
) -> Precision:
    """By the query's label, else the user's marks, else the best hit's label, else exact search."""
    found = [hit.item.id for hit in results.hits]
    marked = marks.marks_for(searcher.db, query.key, [hit.item for hit in results.hits])
    known = set(labels.label_names(searcher.db))
    own_label = next((hint for hint in query.label_hints if hint in known), None)
    best_label = results.hits[0].label if results.hits and not query.item else None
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
    ids, distances = searcher.all_distances(results.query)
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
    searcher: Searcher, query: Query, options: SearchOptions, label: str | None
) -> set[int]:
    """The items with the label that the search could have found."""
    if label is None or options.only.label not in (None, label):
        return set()
    only = replace(options.only, label=label)
    ids = {int(id_) for space in query.probes for id_ in items.item_ids(searcher.db, space, only)}
    return ids - {query.item.id} if query.item else ids
