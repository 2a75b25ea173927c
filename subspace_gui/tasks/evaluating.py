"""Comparing methods on a library or an array file, and looking into the outcome."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from subspace_gui.choices import ARRAY_FEATURES, check_choice
from subspace_gui.errors import SubspaceError, UnreadableMedia
from subspace_gui.evaluation.plan import Plan
from subspace_gui.evaluation.results import Cell, Evaluation
from subspace_gui.evaluation.runner import evaluate_corpus
from subspace_gui.library import evaluations, items, pieces, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item
from subspace_gui.media.arrays import as_picture, read_dataset
from subspace_gui.media.files import printable
from subspace_gui.media.pictures import thumbnail
from subspace_gui.progress import Task
from subspace_gui.tasks.corpora import array_corpus, library_corpus
from subspace_gui.tasks.export import write_csv, write_file
from subspace_gui.tasks.status import choose_index

_WORST_SHOWN = 200


@dataclass(frozen=True)
class Shown:
    """A query or its first hit."""

    name: str
    labels: tuple[str, ...] = ()
    thumbnail: bytes | None = None
    item: Item | None = None


@dataclass(frozen=True)
class Outcome:
    seed: int
    average_precision: float
    query: Shown
    first_hit: Shown


def evaluate_library(db: Database, index: str | None, plan: Plan) -> Task[Evaluation]:
    """If the index has several describers, the one that made most of it."""
    space = spaces.filled_spaces(db, index := choose_index(db, index))[0]
    outcome = yield from evaluate_corpus((yield from library_corpus(db, space)), plan)
    name = Path(space.describer.folder or space.describer.name).name
    return replace(outcome, index=index, describer=name)


def evaluate_array(path: Path, describer: str | None, plan: Plan) -> Task[Evaluation]:
    check_choice("The features", describer, ARRAY_FEATURES)
    try:
        corpus, name = yield from array_corpus(path, describer, "fssh-deep" in plan.methods)
    except UnreadableMedia as error:
        raise SubspaceError(f"{path}: {error}") from error
    outcome = yield from evaluate_corpus(corpus, plan)
    name = "pixels" if describer == "pixels" else name
    return replace(outcome, array_file=str(path.absolute()), describer=name)


def repeat_run(db: Database, earlier: Evaluation) -> Task[Evaluation]:
    if earlier.array_file is None:
        return evaluate_library(db, earlier.index, earlier.plan)
    describer = earlier.describer if earlier.describer in ARRAY_FEATURES else None
    return evaluate_array(Path(earlier.array_file), describer, earlier.plan)


def and_save(db: Database, task: Task[Evaluation]) -> Task[Evaluation]:
    outcome = yield from task
    with db.transaction():
        run = evaluations.save(db, outcome.settings(), outcome.results_as_bytes())
    return replace(outcome, run=run)


def load_run(db: Database, run: int) -> Evaluation:
    return Evaluation.from_saved(run, *evaluations.load(db, run))


def check_export_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise SubspaceError(f"Figures are saved as .csv or .json, so {path.name} will not do.")
    if not path.absolute().parent.is_dir():
        raise SubspaceError(f"{path} cannot be written: there is no folder {path.parent}.")


def export_evaluation(path: Path, outcome: Evaluation) -> None:
    """JSON has the curves too."""
    check_export_path(path)
    records = [cell.as_record() for cell in outcome.cells]
    if path.suffix.lower() == ".json":
        write_file(path, json.dumps(outcome.settings() | {"cells": records}, indent=2).encode())
        return
    columns = [name for name, value in records[0].items() if not isinstance(value, list)]
    settings = {"first_seed": outcome.plan.seed, "k": outcome.plan.depth}
    rows = ([*(record[name] for name in columns), *settings.values()] for record in records)
    write_csv(path, [*columns, *settings], rows)


def worst_queries(db: Database, outcome: Evaluation, cell: Cell) -> list[Outcome]:
    rows = cell.queries[np.argsort(cell.queries[:, 3], kind="stable")[:_WORST_SHOWN]]
    origins = np.unique(rows[:, 1:3]).astype(int).tolist()
    path = outcome.array_file
    shown = _rows_shown(Path(path), origins) if path else _pieces_shown(db, origins)
    gone = Shown("No longer there")
    return [
        Outcome(int(seed), score, shown.get(int(query), gone), shown.get(int(hit), gone))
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
