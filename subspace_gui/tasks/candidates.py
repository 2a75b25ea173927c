"""The first two stages of a search: codes pick candidates, and their subspaces pick finalists."""

import numpy as np

from subspace_gui.features.probes import Probe
from subspace_gui.hashing import hamming
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Filter
from subspace_gui.library.spaces import Space
from subspace_gui.records import Kind
from subspace_gui.subspace import Subspaces, similarities
from subspace_gui.tasks.code_cache import Codes
from subspace_gui.tasks.hits import Hit

SHORTLIST = 2000
"""For each code of a query that has one or two. A query with more shares twice this out."""

_SHORTEST_SHORTLIST = 200
# How many of the most similar subspaces have their frames looked at.
_FINALISTS = 100
_FINALISTS_PER_PART = 8


def query_parts(db: Database, probe: Probe, space: Space) -> Subspaces:
    """The subspaces that stand for the query: like is compared with like."""
    wholes = [view.whole for view in probe.views]
    if not probe.is_excerpt:
        return Subspaces.of(wholes)
    kinds, moments = items.kinds_in(db, space.id), {Kind.SEGMENT, Kind.PHOTO}
    segments = [axes for view in probe.views for axes in view.segments]
    return Subspaces.of(segments * bool(kinds & moments) + wholes * bool(kinds - moments))


def candidates(
    db: Database,
    space: Space,
    codes: Codes | None,
    query_codes: np.ndarray,
    ranking: str,
    only: Filter,
    top: int,
) -> np.ndarray:
    """The sorted ids of the items whose subspaces are to be compared with the query."""
    if codes is None or ranking == "exact":
        return items.item_ids(db, space.id, only)
    ids, table = codes.item_ids, codes.codes
    if only != Filter():
        ids = items.item_ids(db, space.id, only)
        table = codes.of(ids)
    if ranking == "hamming":
        return ids[hamming.nearest_with_ties(query_codes, table, _finalist_count(top) + 1)]
    share = min(SHORTLIST, 2 * SHORTLIST // len(query_codes))
    return ids[hamming.shortlist(query_codes, table, max(share, _SHORTEST_SHORTLIST, 2 * top + 1))]


def finalists(
    db: Database,
    space: Space,
    parts: Subspaces,
    ids: np.ndarray,
    distances: np.ndarray | None,
    top: int,
) -> list[Hit]:
    """The best by similarity, or given Hamming `distances`, by those first."""
    scores, best_of_parts = [], []
    for batch_ids, batch in vectors.subspace_batches(db, ids, space.describer.n_features):
        table = similarities(batch, parts)
        scores.append(table.max(axis=1))
        leaders = _leaders(table)
        best_of_parts.append((batch_ids[leaders], np.take_along_axis(table, leaders, axis=0)))
    score = np.concatenate(scores)
    order = (
        np.argsort(-score, kind="stable") if distances is None else np.lexsort((-score, distances))
    )
    chosen = set(order[: _finalist_count(top)].tolist())
    if distances is None and len(chosen) < len(ids):
        # One long, unchanging video must not crowd out the other files...
        runners_up = order[:SHORTLIST]
        _, firsts = np.unique(items.file_ids(db, ids[runners_up]), return_index=True)
        chosen.update(runners_up[np.sort(firsts)[:top]].tolist())
        # ...nor an intro that many files share the rest of an excerpt.
        part_ids, part_scores = (np.concatenate(each) for each in zip(*best_of_parts, strict=True))
        leading_ids = np.take_along_axis(part_ids, _leaders(part_scores), axis=0)
        chosen.update(np.searchsorted(ids, leading_ids.ravel()).tolist())
    positions = sorted(chosen)
    return [
        Hit(item, float(score[position]), item.start, item.end)
        for item, position in zip(items.load_items(db, ids[positions]), positions, strict=True)
    ]


def _finalist_count(top: int) -> int:
    return max(_FINALISTS, 2 * top)


def _leaders(table: np.ndarray) -> np.ndarray:
    """The rows of each column's highest scores."""
    count = min(_FINALISTS_PER_PART, len(table))
    return np.argpartition(-table, count - 1, axis=0)[:count]
