"""The first two stages of a search: codes pick candidates, and their subspaces pick finalists."""

import numpy as np

from subspace_gui.core.records import Kind
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.hashing import hamming
from subspace_gui.hashing.asymmetric import CodeScanner
from subspace_gui.hashing.calibration import SHORTEST
from subspace_gui.hashing.hasher import pack
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.hashers import Codes, ids_at, positions_in
from subspace_gui.library.items import Filter
from subspace_gui.library.spaces import Space
from subspace_gui.search.results import Hit

_SHORTEST_SHARE = 200
# How many of the most similar subspaces have their frames looked at.
_FINALISTS = 100
_FINALISTS_PER_SUBSPACE = 8
_ROUGH_ERROR = 0.006
# Rough costs in nanoseconds of comparing a query with one item in the database, and with one number
# of the rough bases. They are constants so that a query always gets the same answer.
_DATABASE_ITEM_COST, _ROUGH_NUMBER_COST = 1500, 0.15


def shortlist_size(codes: Codes, n_items: int, n_subspaces: int, top: int) -> int:
    """For each of the query's subspaces. More than two share out what two would get."""
    size = codes.calibration.length(n_items)
    if size == n_items:
        return size
    return max(min(size, 2 * size // n_subspaces), _SHORTEST_SHARE, 2 * top + 1)


def candidates(
    db: Database,
    space: Space,
    codes: Codes | None,
    margins: np.ndarray,
    ranking: str,
    only: Filter,
    top: int,
) -> np.ndarray:
    """The sorted ids of the items whose subspaces are to be compared with the query.

    `margins` holds the hasher's, with a row for each of the query's subspaces.
    """
    if codes is None or ranking == "exact":
        return items.item_ids(db, space.id, only)
    is_filtered = only != Filter()
    ids = items.item_ids(db, space.id, only) if is_filtered else codes.item_ids
    table = codes.of(ids) if is_filtered else codes.codes
    if ranking == "hamming":
        return ids[hamming.nearest_with_ties(pack(margins), table, _finalist_count(top) + 1)]
    size = shortlist_size(codes, len(ids), len(margins), top)
    scanner = CodeScanner(table, is_reused=False) if is_filtered else codes.scanner
    rough = codes.rough
    item_cost = _ROUGH_NUMBER_COST * rough.numbers_per_item if rough else _DATABASE_ITEM_COST
    # Comparing every item is exact, so it is done wherever a shortlist would save no time.
    if len(ids) * item_cost <= len(margins) * (scanner.cost(size) + size * item_cost):
        return ids
    return ids_at(ids, scanner.shortlist(codes.calibration.weights(margins), size))


def compare(
    db: Database, space: Space, codes: Codes | None, subspaces: Subspaces, ids: np.ndarray, top: int
) -> np.ndarray:
    """(len(ids), len(subspaces)) similarities. With `codes`, only those near the top are exact."""

    def exactly(some: np.ndarray) -> np.ndarray:
        batches = vectors.subspace_batches(db, some, space.describer.n_features)
        return np.concatenate([similarities(batch, subspaces) for _, batch in batches])

    if codes is None or codes.rough is None:
        return exactly(ids)
    # Items that were added since training come last, and are not in the file.
    known = int(np.searchsorted(ids, codes.rough.item_ids[-1], "right"))
    table = codes.rough.similarities(positions_in(codes.rough.item_ids, ids[:known]), subspaces)
    if known < len(ids):
        table = np.concatenate([table, exactly(ids[known:])])
    score = _best_of_each(table)
    best = _highest(score, 2 * _finalist_count(top))
    best = np.sort(best[score[best] >= score[best[:top][-1]] - _ROUGH_ERROR])
    table[best] = exactly(ids[best])
    return table


def finalists(
    db: Database,
    space: Space,
    ids: np.ndarray,
    table: np.ndarray,
    distances: np.ndarray | None,
    top: int,
) -> list[Hit]:
    """The best by their similarities in `table`, or given Hamming `distances`, by those first."""
    score = _best_of_each(table)
    # Nothing is left to learn from the frames of single faces and vectors.
    is_final = items.kinds_in(db, space.id) <= {Kind.FACE, Kind.ROWS}
    count = top if is_final else _finalist_count(top)
    order = _highest(score, count) if distances is None else np.lexsort((-score, distances))[:count]
    chosen = set(order.tolist())
    if distances is None and len(chosen) < len(ids) and not is_final:
        # One long, unchanging video must not crowd out the other files...
        if len(np.unique(items.file_ids(db, ids[order]))) < top:
            runners_up = _highest(score, SHORTEST)
            _, firsts = np.unique(items.file_ids(db, ids[runners_up]), return_index=True)
            chosen.update(runners_up[np.sort(firsts)[:top]].tolist())
        # ...nor an intro that many files share the rest of an excerpt.
        for column in table.T:
            chosen.update(_highest(column, _FINALISTS_PER_SUBSPACE).tolist())
    positions = sorted(chosen)
    return [
        Hit(item, float(score[position]), item.start, item.end)
        for item, position in zip(items.load_items(db, ids[positions]), positions, strict=True)
    ]


def _finalist_count(top: int) -> int:
    return max(_FINALISTS, 2 * top)


def _best_of_each(table: np.ndarray) -> np.ndarray:
    # NumPy reduces short rows slowly.
    return np.ascontiguousarray(table.T).max(axis=0)


def _highest(score: np.ndarray, count: int) -> np.ndarray:
    """Their positions, best first, and earlier before later where they tie."""
    cut = np.partition(score, -count)[-count] if count < len(score) else -np.inf
    above = np.flatnonzero(score >= cut)
    return above[np.argsort(-score[above], kind="stable")[:count]]
