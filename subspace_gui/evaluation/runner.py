"""Comparing methods on a library or an array file: every method, length and seed of a plan."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from subspace_gui.core.choices import EXACT_NEIGHBOURS, check_choice
from subspace_gui.core.errors import CannotTrain, SubspaceError, UnreadableMedia
from subspace_gui.core.progress import Progress, Result, Task
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.evaluation.corpus import (
    Corpus,
    Side,
    Split,
    array_corpus,
    library_corpus,
    split_corpus,
)
from subspace_gui.evaluation.metrics import Ranking
from subspace_gui.evaluation.plan import USUAL_METHODS, Plan
from subspace_gui.evaluation.results import DEPTHS, RECALLS, Cell, Evaluation
from subspace_gui.hashing import hamming
from subspace_gui.hashing.hasher import Hasher, choose_training_set, hasher_class
from subspace_gui.hashing.methods import ALL_TITLES, EXACT, METHOD_TITLES, TrainingSettings
from subspace_gui.indexes.index import choose_index
from subspace_gui.indexes.registry import ARRAY_FEATURES
from subspace_gui.library import evaluations, spaces
from subspace_gui.library.database import Database

Score = tuple[dict[str, Any], np.ndarray]
"""The measures, and for each query its origin, its first hit's, and its average precision."""

_RADIUS = 2
_BATCH = 50
_ENCODING_BATCH = 2000
_TIMED_QUERIES = 25


def evaluate_corpus(corpus: Corpus, plan: Plan) -> Task[Evaluation]:
    def is_possible(method: str) -> bool:
        return (
            corpus.has_labels
            or method == EXACT
            or not hasher_class(TrainingSettings(method)).supervised
        )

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


def evaluate_library(db: Database, index: str | None, plan: Plan) -> Task[Evaluation]:
    """If the index has several describers, the one that made most of it."""
    space = spaces.filled_spaces(db, index := choose_index(db, index).name)[0]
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


def save_run(db: Database, outcome: Evaluation) -> Evaluation:
    with db.transaction():
        run = evaluations.save(db, outcome.settings(), outcome.results_as_bytes())
    return replace(outcome, run=run)


class Judge:
    """Knows which gallery items are right for each query of a split."""

    def __init__(self, split: Split) -> None:
        self.split = split
        self._with_label: dict[str, list[int]] = defaultdict(list)
        for position, example in enumerate(split.gallery.examples):
            for label in example.labels:
                self._with_label[label].append(position)
        self._known: dict[int, list[np.ndarray]] = {}

    @property
    def label_ids(self) -> dict[int, list[int]]:
        """By position in the gallery."""
        label_ids = defaultdict(list)
        for label_id, label in enumerate(sorted(self._with_label)):
            for position in self._with_label[label]:
                label_ids[position].append(label_id)
        return dict(sorted(label_ids.items()))

    def right_answers(self, dimension: int) -> list[np.ndarray]:
        """For each query, positions in the gallery."""
        if dimension not in self._known:
            self._known[dimension] = self._find(self.split.queries[dimension])
        return self._known[dimension]

    def _find(self, queries: Side) -> list[np.ndarray]:
        if not self._with_label:
            count = int(np.clip(len(self.split.gallery.examples) // 10, 1, EXACT_NEIGHBOURS))
            rows = _exact_scores(queries.subspaces, self.split.gallery.subspaces)
            return [np.flatnonzero(row >= np.partition(row, -count)[-count]) for row in rows]
        found = {
            own: np.unique(np.concatenate([self._with_label[label] for label in own]))
            for own in {example.labels for example in queries.examples}
        }
        return [found[example.labels] for example in queries.examples]


def run_trial(judge: Judge, settings: TrainingSettings, depth: int) -> Task[dict[int, Score]]:
    """By query dimension."""
    split, gallery = judge.split, judge.split.gallery.subspaces
    if settings.method == EXACT:
        hasher, codes = None, np.empty(0)
        costs = {"train_seconds": 0.0, "bytes": gallery.axes.nbytes, "model_bytes": 0}
    else:
        hasher, codes, seconds = yield from _train(judge, settings)
        model_bytes = sum(array.nbytes for array in hasher.arrays().values())
        costs = {"train_seconds": seconds, "bytes": codes.nbytes, "model_bytes": model_bytes}

    def first_hit(query: Subspaces) -> object:
        if hasher is None:
            return similarities(gallery, query).argmax()
        return hamming.distances(hasher.encode(query), codes).argmin()

    scores = {}
    for dimension, queries in split.queries.items():
        if hasher is None:
            rows = _exact_scores(queries.subspaces, gallery)
        else:
            rows = (hamming.distances(own[None], codes) for own in hasher.encode(queries.subspaces))
        measures, details = yield from _score(judge, dimension, rows, hasher is not None, depth)
        speed = {"query_ms": _median_milliseconds(first_hit, queries.subspaces)}
        scores[dimension] = measures | costs | speed, details
    return scores


def _train(judge: Judge, settings: TrainingSettings) -> Task[tuple[Hasher, np.ndarray, float]]:
    """The time leaves out choosing the sample, and encoding the items that were not in it."""
    gallery = judge.split.gallery
    everything = np.arange(len(gallery.examples))
    chosen, data = yield from choose_training_set(
        everything,
        judge.label_ids,
        settings,
        load_subspaces=gallery.subspaces.take,
        load_frames=lambda positions: [gallery.examples[n].frames for n in positions],
        are_plain_vectors=judge.split.are_plain_vectors,
    )
    began = time.perf_counter()
    hasher, learned = yield from hasher_class(settings).train(data, settings)
    seconds = time.perf_counter() - began
    codes = np.empty((len(everything), learned.shape[1]), np.uint8)
    codes[chosen] = learned
    rest = np.setdiff1d(everything, chosen)
    for begin in range(0, len(rest), _ENCODING_BATCH):
        yield Progress("Encoding", begin, len(rest))
        batch = rest[begin : begin + _ENCODING_BATCH]
        codes[batch] = hasher.encode(gallery.subspaces.take(batch))
    return hasher, codes, seconds


def _score(
    judge: Judge, dimension: int, rows: Iterator[np.ndarray], are_distances: bool, depth: int
) -> Task[Score]:
    queries, origins = judge.split.queries[dimension], judge.split.gallery.origins
    measures, details = defaultdict(list), []
    depths = np.array([1, depth, *DEPTHS[len(origins) >= DEPTHS]])
    for done, (row, right) in enumerate(zip(rows, judge.right_answers(dimension), strict=True)):
        if done % _BATCH == 0:
            yield Progress("Searching", done, len(queries.examples))
        ranking = (Ranking.by_distance if are_distances else Ranking.by_score)(row, right)
        top1, at_n, *at_depths = ranking.precision_at(depths)
        own = {
            "top1": top1,
            "map": ranking.average_precision(),
            "map_at_k": ranking.average_precision(depth),
            "precision_at_n": at_n,
            "at_depths": at_depths,
            "at_recalls": ranking.precision_at_recall(RECALLS),
        }
        if are_distances:
            own["precision_in_radius_2"] = ranking.precision_within(_RADIUS)
        for name, value in own.items():
            measures[name].append(value)
        first = row.argmin() if are_distances else row.argmax()
        details.append((queries.origins[done], origins[first], own["map"]))
    means = {name: np.mean(values, axis=0).tolist() for name, values in measures.items()}
    return means, np.array(details, float)


def _exact_scores(queries: Subspaces, gallery: Subspaces) -> Iterator[np.ndarray]:
    for batch in queries.batches(_BATCH):
        yield from similarities(batch, gallery)


def _median_milliseconds(search: Callable[[Subspaces], object], queries: Subspaces) -> float:
    """One query at a time, as a user asks them."""
    times = []
    for position in range(_TIMED_QUERIES):
        query = queries.take(np.array([position % len(queries)]))
        began = time.perf_counter()
        search(query)
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times))
