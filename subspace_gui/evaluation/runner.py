"""Comparing methods on a library or on arrays: every method, length and seed of a plan."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from subspace_gui.core.choices import check_choice
from subspace_gui.core.errors import CannotTrain, SubspaceError, UnreadableMedia
from subspace_gui.core.progress import Progress, Result, Task
from subspace_gui.evaluation.arrays import Arrays, array_corpus
from subspace_gui.evaluation.contenders import BuiltIn, Contender, Own
from subspace_gui.evaluation.corpus import Corpus, Split, library_corpus, split_corpus
from subspace_gui.evaluation.judging import Judge
from subspace_gui.evaluation.plan import USUAL_METHODS, Plan
from subspace_gui.evaluation.results import Cell, Evaluation, Interim
from subspace_gui.evaluation.trials import exact_trial, hashing_trial
from subspace_gui.hashing.hasher import hasher_class
from subspace_gui.hashing.methods import ALL_TITLES, EXACT, METHOD_TITLES, TrainingSettings
from subspace_gui.indexes.index import choose_index
from subspace_gui.indexes.registry import ARRAY_FEATURES
from subspace_gui.library import evaluations, spaces
from subspace_gui.library.database import Database

_STAGE = "Evaluating"


def evaluate_library(
    db: Database, index: str | None, plan: Plan, own: Sequence[Own] = ()
) -> Task[Evaluation]:
    """If the index has several describers, the one that made most of it."""
    space = spaces.filled_spaces(db, index := choose_index(db, index).name)[0]
    name = Path(space.describer.folder or space.describer.name).name
    corpus = yield from library_corpus(db, space)
    return (yield from _evaluate_corpus(corpus, plan, own, index=index, describer=name))


def evaluate_array(
    source: Path | Arrays, describer: str | None, plan: Plan, own: Sequence[Own] = ()
) -> Task[Evaluation]:
    check_choice("The features", describer, ARRAY_FEATURES)
    file = str(source.absolute()) if isinstance(source, Path) else None
    try:
        corpus, name = yield from array_corpus(source, describer, "fssh-deep" in plan.methods)
    except UnreadableMedia as error:
        raise SubspaceError(f"{source}: {error}" if file else str(error)) from error
    name = "pixels" if describer == "pixels" else name
    return (yield from _evaluate_corpus(corpus, plan, own, array_file=file, describer=name))


def own_contenders(estimators: Mapping[str, Any], bits: Sequence[int]) -> list[Own]:
    """An object with an `n_bits` runs at each of `bits`. Without either, it runs once, as it is."""
    return [
        Own(name, estimator, length)
        for name, estimator in estimators.items()
        for length in (sorted(bits) if bits and hasattr(estimator, "n_bits") else [None])
    ]


def save_run(db: Database, outcome: Evaluation) -> Evaluation:
    with db.transaction():
        run = evaluations.save(db, outcome.settings(), outcome.results_as_bytes())
    return replace(outcome, run=run)


def _evaluate_corpus(
    corpus: Corpus, plan: Plan, own: Sequence[Own], **about: Any
) -> Task[Evaluation]:
    def is_possible(method: str) -> bool:
        return (
            corpus.has_labels
            or method == EXACT
            or not hasher_class(TrainingSettings(method)).supervised
        )

    methods = plan.methods if plan.methods or own else tuple(filter(is_possible, USUAL_METHODS))
    if not own and not any(map(is_possible, methods)):
        raise CannotTrain(f"{ALL_TITLES[methods[0]]} needs labels, and there are none.")
    plan = replace(plan, methods=tuple(dict.fromkeys(methods)))
    about |= {"has_own_split": corpus.test is not None, "notes": corpus.notes}
    task = run_plan(lambda seed: split_corpus(corpus, plan.query_dims, seed), plan, own, **about)
    return (yield from task)


def run_plan(
    split_for: Callable[[int], Task[Split]], plan: Plan, own: Sequence[Own] = (), **about: Any
) -> Task[Evaluation]:
    """A method that cannot be trained gets cells with its error, unless none can.

    An `Interim` follows each trial. `about` holds further fields of the `Evaluation`.
    """
    contenders = [*_built_in(plan), *own]
    total, cells, finished = len(contenders) * plan.seeds, dict[tuple, Cell](), list[Cell]()
    for round_ in range(plan.seeds):
        judge = Judge((yield from split_for(seed := plan.seed + round_)))
        gallery = judge.split.gallery.examples
        outcome = Evaluation(plan, [], len(gallery), any(each.labels for each in gallery), **about)
        for number, contender in enumerate(contenders):
            done = round_ * len(contenders) + number
            latest = yield from _counted(_trial(judge, contender, seed, plan), done, total)
            for cell in latest:
                key = number, cell.ranking, cell.query_dim
                cells[key] = cells[key].with_seed(cell) if key in cells else cell
            if round_ == plan.seeds - 1:
                finished += [cells[key] for key in sorted(cells) if key[0] == number]
            outcome = replace(outcome, cells=[cells[key] for key in sorted(cells)])
            if any(cell.values for cell in outcome.cells):
                step = _STAGE, done + 1, total, None, (done + 1) / total
                yield Interim(*step, outcome=outcome, latest=latest, finished=finished)
                finished = []
    if not any(cell.values for cell in outcome.cells):
        raise CannotTrain(outcome.cells[0].error)
    return outcome


def _built_in(plan: Plan) -> list[Contender | None]:
    """None stands for exact search."""
    ways = {"ours": [False], "printed": [True], "both": [False, True]}[plan.variant]
    settings: dict[str, Any] = plan.hyperparameters
    contenders: list[Contender | None] = []
    for method in plan.methods:
        if method == EXACT:
            contenders.append(None)
            continue
        for as_printed in ways if method in METHOD_TITLES else [False]:
            contenders += [
                BuiltIn(TrainingSettings(method, bits, as_printed=as_printed, **settings))
                for bits in sorted(plan.bits)
            ]
    return contenders


def _trial(judge: Judge, contender: Contender | None, seed: int, plan: Plan) -> Task[list[Cell]]:
    """Its cells, with the figures of this seed alone."""
    if contender is None:
        method, as_printed, bits, scores = EXACT, False, None, (yield from exact_trial(judge, plan))
    else:
        method, as_printed = contender.method, contender.as_printed
        try:
            scores, bits = yield from hashing_trial(judge, contender, seed, plan)
        except CannotTrain as refusal:
            return [
                Cell(method, as_printed, contender.bits, dimension, str(refusal), ranking=ranking)
                for ranking in plan.rankings
                for dimension in judge.split.queries
            ]
    return [
        Cell(method, as_printed, bits, dimension, ranking=ranking).measured(seed, *score)
        for (ranking, dimension), score in scores.items()
    ]


def _counted(task: Task[Result], done: int, total: int) -> Task[Result]:
    """Many short stages make one bar."""
    with closing(task):
        while True:
            try:
                next(task)
            except StopIteration as end:
                return end.value
            yield Progress(_STAGE, done + 1, total, share=done / total)
