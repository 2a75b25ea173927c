"""The outcome of an evaluation, and its saved form."""

import io
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from subspace_gui.evaluation.plan import Plan
from subspace_gui.hashing.settings import ALL_TITLES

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
        for name, key, points in (
            ("precision_by_depth", "at_depths", DEPTHS),
            ("precision_by_recall", "at_recalls", RECALLS.round(2)),
        ):
            record[name] = list(map(list, zip(points.tolist(), self.mean(key) or [], strict=False)))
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
