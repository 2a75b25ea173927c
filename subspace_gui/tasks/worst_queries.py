"""The queries that an evaluation answered worst, to look at."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.errors import UnreadableMedia
from subspace_gui.evaluation.results import Cell, Evaluation
from subspace_gui.library import items, pieces
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.media.arrays import as_picture, read_dataset
from subspace_gui.media.pictures import thumbnail
from subspace_gui.wording import printable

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
        item.piece_id: Shown(
            printable(item.file.name) + (f", row {item.row}" if item.row is not None else ""),
            item.labels,
            pieces.thumbnail(db, item.piece_id),
            item,
        )
        for item in items.items_at(db, piece_ids)
    }


def _rows_shown(path: Path, rows: list[int]) -> dict[int, Shown]:
    try:
        dataset = read_dataset(path)
    except UnreadableMedia:
        return {row: Shown(f"Row {row}") for row in rows}
    are_pictures = dataset.rows.ndim > 2
    return {
        row: Shown(
            f"Row {row}",
            dataset.labels[row],
            thumbnail(as_picture(dataset.rows[row])) if are_pictures else None,
        )
        for row in rows
        if row < len(dataset.rows)
    }
