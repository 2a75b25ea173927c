"""The outcome of an evaluation: its saved form, its export, and its worst queries."""

import io
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.exports import export_format, write_csv, write_file
from subspace_gui.evaluation.plan import Plan
from subspace_gui.hashing.methods import ALL_TITLES
from subspace_gui.library import items, pieces
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.media.arrays import as_picture, read_dataset
from subspace_gui.media.pictures import thumbnail

MEASURES = {
    "top1": "Top-1",
    "map": "mAP",
    "map_at_k": "mAP@K",
    "precision_at_n": "Precision at N",
    "precision_in_radius_2": "Precision within radius 2",
    "train_seconds": "Training time, s",
    "query_ms": "Query time, ms",
    "bytes": "Index size, bytes",
    "model_bytes": "Hasher size, bytes",
}
DEPTHS = np.array([1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000])
RECALLS = np.linspace(0.05, 1, 20)
_WORST_SHOWN = 200


@dataclass
class Cell:
    """One method at one code length and query dimension."""

    method: str
    as_printed: bool
    bits: int | None
    query_dim: int
    error: str | None = None
    values: dict[str, list[Any]] = field(default_factory=dict)
    """For each seed: each of `MEASURES`, and the curves `at_depths` and `at_recalls`."""
    queries: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """Rows of seed, the query's origin, the origin of its first hit, and its average precision."""

    @property
    def title(self) -> str:
        return ALL_TITLES[self.method] + ", as printed" * self.as_printed

    def mean(self, name: str) -> Any:
        return np.mean(self.values[name], axis=0).tolist() if name in self.values else None

    def spread(self, name: str) -> Any:
        """The standard deviation over seeds."""
        values = self.values.get(name, [])
        return np.std(values, axis=0, ddof=1).tolist() if len(values) > 1 else None

    def points(self, curve: str) -> np.ndarray:
        """The depths or recalls at which a curve was measured."""
        return (DEPTHS if curve == "at_depths" else RECALLS.round(2))[: len(self.mean(curve) or [])]

    def as_record(self) -> dict[str, Any]:
        """As `evaluate --json` prints it."""
        record: dict[str, Any] = {
            "method": self.method,
            "as_printed": self.as_printed,
            "bits": self.bits,
            "query_dim": self.query_dim,
        }
        for name in MEASURES:
            record[name], record[f"{name}_sd"] = self.mean(name), self.spread(name)
        seeds = len(self.values.get("map", []))
        record |= {"seeds": seeds, "queries": len(self.queries) // max(seeds, 1)}
        for name, curve in (("depth", "at_depths"), ("recall", "at_recalls")):
            pairs = zip(self.points(curve).tolist(), self.mean(curve) or [], strict=True)
            record[f"precision_by_{name}"] = list(map(list, pairs))
        return record | {"error": self.error}


@dataclass(frozen=True)
class Evaluation:
    plan: Plan
    cells: list[Cell]
    gallery_size: int
    has_labels: bool
    array_file: str | None = None
    """What was evaluated, unless it was the library."""
    index: str | None = None
    describer: str | None = None
    run: int | None = None
    """The number under which a library has saved it."""

    @property
    def summary(self) -> str:
        truth = "labels" if self.has_labels else "exact search"
        seeds = f", {self.plan.seeds} seeds" * (self.plan.seeds > 1)
        features = "given vectors" if self.describer == "vectors" else self.describer
        return f"Gallery of {self.gallery_size:,} ({features}){seeds}, judged by {truth}"

    def settings(self) -> dict[str, Any]:
        return {**vars(self), "plan": asdict(self.plan), "cells": None}

    def results_as_bytes(self) -> bytes:
        facts = json.dumps([{**vars(cell), "queries": None} for cell in self.cells])
        arrays = [np.frombuffer(facts.encode(), np.uint8), *(cell.queries for cell in self.cells)]
        np.savez_compressed(buffer := io.BytesIO(), *arrays)
        return buffer.getvalue()

    @classmethod
    def from_saved(cls, run: int, settings: dict[str, Any], results: bytes | None = None) -> Self:
        plan: dict = {
            k: tuple(v) if isinstance(v, list) else v for k, v in settings["plan"].items()
        }
        cells = []
        if results:
            with np.load(io.BytesIO(results), allow_pickle=False) as arrays:
                facts, *queries = arrays.values()
            for own, rows in zip(json.loads(facts.tobytes()), queries, strict=True):
                cells.append(Cell(**own | {"queries": rows}))
        loaded: dict = {"plan": Plan(**plan), "cells": cells, "run": run}
        return cls(**settings | loaded)


def export_evaluation(path: Path, outcome: Evaluation) -> None:
    """JSON has the curves too."""
    records = [cell.as_record() for cell in outcome.cells]
    if export_format(path, "Figures") == "json":
        write_file(path, json.dumps(outcome.settings() | {"cells": records}, indent=2).encode())
        return
    columns = [name for name, value in records[0].items() if not isinstance(value, list)]
    settings = {"first_seed": outcome.plan.seed, "k": outcome.plan.depth}
    rows = ([*(record[name] for name in columns), *settings.values()] for record in records)
    write_csv(path, [*columns, *settings], rows)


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
        dataset = read_dataset(path)
    except UnreadableMedia:
        return {row: Shown(f"Row {row}") for row in rows}
    shown = {}
    for row in filter(lambda row: row < len(dataset.rows), rows):
        image = thumbnail(as_picture(dataset.rows[row])) if dataset.rows.ndim > 2 else None
        shown[row] = Shown(f"Row {row}", dataset.labels[row], image)
    return shown
