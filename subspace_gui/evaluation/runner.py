"""Every method, code length and seed of a plan."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from subspace_gui.errors import CannotTrain
from subspace_gui.evaluation.corpus import Corpus
from subspace_gui.evaluation.plan import USUAL_METHODS, Plan
from subspace_gui.evaluation.results import Cell, Evaluation
from subspace_gui.evaluation.splits import Split, split_corpus
from subspace_gui.evaluation.trial import Judge, run_trial
from subspace_gui.hashing.methods import HASHERS
from subspace_gui.hashing.settings import ALL_TITLES, EXACT, METHOD_TITLES, TrainingSettings
from subspace_gui.progress import Progress, Result, Task


def evaluate_corpus(corpus: Corpus, plan: Plan) -> Task[Evaluation]:
    def is_possible(method: str) -> bool:
        return corpus.has_labels or method == EXACT or not HASHERS[method].supervised

    methods = dict.fromkeys(plan.methods or filter(is_possible, USUAL_METHODS))
    if not any(map(is_possible, methods)):
        raise CannotTrain(f"{ALL_TITLES[plan.methods[0]]} needs labels, and there are none.")
    plan = replace(plan, methods=tuple(methods))
    return (yield from run_plan(lambda seed: split_corpus(corpus, plan.query_dims, seed), plan))


def run_plan(split_for: Callable[[int], Task[Split]], plan: Plan) -> Task[Evaluation]:
    """A method that cannot be trained gets a cell with its error, unless none can."""
    trials, cells = _trials(plan), dict[tuple, Cell]()
    for round_, seed in enumerate(range(plan.seed, plan.seed + plan.seeds)):
        judge = Judge(split := (yield from split_for(seed)))
        for number, settings in enumerate(trials, start=round_ * len(trials)):
            bits = None if settings.method == EXACT else settings.bits
            key = settings.method, settings.as_printed, bits
            own = {dim: cells.setdefault((*key, dim), Cell(*key, dim)) for dim in split.queries}
            trial = run_trial(judge, replace(settings, seed=seed), plan.depth)
            try:
                scores = yield from _counted(trial, number, len(trials) * plan.seeds)
            except CannotTrain as refusal:
                for cell in own.values():
                    cell.error = str(refusal)
                continue
            for dimension, (measures, details) in scores.items():
                cell = own[dimension]
                for name, value in measures.items():
                    cell.values.setdefault(name, []).append(value)
                cell.queries = np.vstack([cell.queries, np.insert(details, 0, seed, axis=1)])
    if not any(cell.values for cell in cells.values()):
        raise CannotTrain(next(iter(cells.values())).error)
    gallery = split.gallery.examples
    has_labels = any(example.labels for example in gallery)
    return Evaluation(plan, list(cells.values()), len(gallery), has_labels)


def _trials(plan: Plan) -> list[TrainingSettings]:
    ways = {"ours": [False], "printed": [True], "both": [False, True]}[plan.variant]
    return [
        TrainingSettings(method, bits, as_printed=as_printed)
        for method in plan.methods
        for as_printed in (ways if method in METHOD_TITLES else [False])
        for bits in sorted(set(plan.bits))[: 1 if method == EXACT else None]
    ]


def _counted(task: Task[Result], done: int, total: int) -> Task[Result]:
    """Many short stages make one bar."""
    with closing(task):
        while True:
            try:
                next(task)
            except StopIteration as end:
                return end.value
            yield Progress("Evaluating", done + 1, total, share=done / total)
