"""The queries behind a cell's figures, worst first, each beside its first hit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.evaluation.arrays import joined_dataset
from subspace_gui.evaluation.results import Cell, Evaluation
from subspace_gui.library import items, pieces
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.media.arrays import as_picture
from subspace_gui.media.pictures import thumbnail

_WORST_SHOWN = 200


@dataclass(frozen=True)
class Shown:
    """A query or its first hit."""

    name: str
    labels: tuple[str, ...] = ()
    thumbnail: bytes | None = None
    item: Item | None = None


@dataclass(frozen=True)
class QueryOutcome:
    seed: int
    average_precision: float
    query: Shown
    first_hit: Shown


def worst_queries(db: Database, outcome: Evaluation, cell: Cell) -> list[QueryOutcome]:
    rows = cell.queries[np.argsort(cell.queries[:, 3], kind="stable")[:_WORST_SHOWN]]
    origins = np.unique(rows[:, 1:3]).astype(int).tolist()
    path = outcome.array_file
    shown = _rows_shown(Path(path), origins) if path else _pieces_shown(db, origins)
    gone = Shown("No longer there")
    return [
        QueryOutcome(int(seed), score, shown.get(int(query), gone), shown.get(int(hit), gone))
        for seed, query, hit, score in rows.tolist()
    ]


def _pieces_shown(db: Database, piece_ids: list[int]) -> dict[int, Shown]:
    return {
        item.piece_id: Shown(item.name, item.labels, pieces.thumbnail(db, item.piece_id), item)
        for item in items.items_at(db, piece_ids)
    }


def _rows_shown(path: Path, rows: list[int]) -> dict[int, Shown]:
    try:
        dataset, first_test_row = joined_dataset(path)
    except UnreadableMedia:
        return {row: Shown(f"Row {row}") for row in rows}
    shown = {}
    for row in filter(lambda row: row < len(dataset.rows), rows):
        image = thumbnail(as_picture(dataset.rows[row])) if dataset.rows.ndim > 2 else None
        name = f"Row {row}"
        if first_test_row is not None and row >= first_test_row:
            name = f"Test row {row - first_test_row}"
        shown[row] = Shown(name, dataset.labels[row], image)
    return shown
