"""Comparing methods on a library or an array file."""

import json
from dataclasses import replace
from pathlib import Path

from subspace_gui.choices import ARRAY_FEATURES, check_choice
from subspace_gui.errors import SubspaceError, UnreadableMedia
from subspace_gui.evaluation.plan import Plan
from subspace_gui.evaluation.results import Evaluation
from subspace_gui.evaluation.runner import evaluate_corpus
from subspace_gui.library import evaluations, spaces
from subspace_gui.library.database import Database
from subspace_gui.progress import Task
from subspace_gui.tasks.corpora import array_corpus, library_corpus
from subspace_gui.tasks.saving import export_format, write_csv, write_file
from subspace_gui.tasks.status import choose_index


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
