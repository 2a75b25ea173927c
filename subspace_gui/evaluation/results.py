"""The outcome of an evaluation: its figures, and their saved form."""

import io
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from subspace_gui.core.progress import Progress
from subspace_gui.evaluation.plan import Plan, format_hyperparameters
from subspace_gui.hashing.methods import ALL_TITLES, EXACT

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


@dataclass(frozen=True)
class Cell:
    """One method at one code length, ranking and query dimension."""

    method: str
    """A built-in method's name, or that of a caller's object."""
    as_printed: bool
    bits: int | None
    query_dim: int
    error: str | None = None
    values: dict[str, list[Any]] = field(default_factory=dict)
    """For each seed: the `MEASURES`, `shortlist`, and the curves `at_depths` and `at_recalls`."""
    queries: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """Rows of seed, the query's origin, the origin of its first hit, and its average precision."""
    ranking: str = "hamming"

    @property
    def title(self) -> str:
        parts = [ALL_TITLES.get(self.method, self.method)]
        if self.as_printed:
            parts.append("as printed")
        if self.ranking == "refined":
            parts.append("refined")
        return ", ".join(parts)

    @property
    def seed_count(self) -> int:
        return len(self.values.get("map", []))

    def measured(self, seed: int, measures: dict[str, Any], queries: np.ndarray) -> Self:
        """The cell with one seed's figures."""
        values = {name: [value] for name, value in measures.items()}
        return replace(self, values=values, queries=np.insert(queries, 0, seed, axis=1))

    def with_seed(self, other: Self) -> Self:
        """The cell with the figures of `other` added."""
        values = {
            name: self.values.get(name, []) + other.values.get(name, [])
            for name in self.values | other.values
        }
        queries = np.vstack([self.queries, other.queries])
        return replace(self, values=values, queries=queries, error=self.error or other.error)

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
            "ranking": EXACT if self.method == EXACT else self.ranking,
            "shortlist": self.mean("shortlist"),
        }
        for name in MEASURES:
            record[name], record[f"{name}_sd"] = self.mean(name), self.spread(name)
        seeds = self.seed_count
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
    has_own_split: bool = False
    notes: tuple[str, ...] = ()
    """Sentences about anything that was left out."""

    @property
    def summary(self) -> str:
        truth = "labels" if self.has_labels else "exact search"
        seeds = f", {self.plan.seeds} seeds" * (self.plan.seeds > 1)
        features = "given vectors" if self.describer == "vectors" else self.describer
        parts = [f"Gallery of {self.gallery_size:,} ({features}){seeds}", f"judged by {truth}"]
        if self.has_own_split:
            parts.insert(1, "queries from x_test")
        if self.plan.hyperparameters:
            parts.append(f"with {format_hyperparameters(self.plan.hyperparameters)}")
        return ", ".join(parts)

    @property
    def own_methods(self) -> set[str]:
        """The names of the caller's objects, which a library does not save."""
        return {cell.method for cell in self.cells} - ALL_TITLES.keys()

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
        loaded["notes"] = tuple(settings.get("notes", ()))
        return cls(**settings | loaded)


@dataclass(frozen=True, kw_only=True)
class Interim(Progress):
    """The step of progress that follows each trial: one method, at one length, with one seed."""

    outcome: Evaluation
    """All figures so far."""
    latest: list[Cell]
    """This trial's alone."""
    finished: list[Cell]
    """The cells that have got their last seed since the previous such step."""
