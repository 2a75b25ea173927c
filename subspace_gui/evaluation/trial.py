"""One method on one split: train on the gallery, search with the queries, and score."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from subspace_gui.evaluation.curves import EXACT_NEIGHBOURS
from subspace_gui.evaluation.metrics import Ranking
from subspace_gui.evaluation.results import DEPTHS, RECALLS
from subspace_gui.evaluation.splits import Side, Split
from subspace_gui.hashing import hamming
from subspace_gui.hashing.hasher import Hasher
from subspace_gui.hashing.methods import hasher_class
from subspace_gui.hashing.sampling import choose_training_set
from subspace_gui.hashing.settings import EXACT, TrainingSettings
from subspace_gui.progress import Progress, Task
from subspace_gui.subspace import Subspaces, similarities

Score = tuple[dict[str, Any], np.ndarray]
"""The measures, and for each query its origin, its first hit's, and its average precision."""

_RADIUS = 2
_BATCH = 50
_ENCODING_BATCH = 2000
_TIMED_QUERIES = 25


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
