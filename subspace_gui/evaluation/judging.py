"""Which hits are right for a split's queries, and the measures of a method's rankings."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from subspace_gui.core.choices import EXACT_NEIGHBOURS
from subspace_gui.core.metrics import Ranking
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces, similarities
from subspace_gui.evaluation.corpus import Side, Split
from subspace_gui.evaluation.results import DEPTHS, RECALLS

Score = tuple[dict[str, Any], np.ndarray]
"""The measures, and for each query its origin, its first hit's, and its average precision."""

_RADIUS = 2
_BATCH = 50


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
            rows = exact_scores(queries.subspaces, self.split.gallery.subspaces)
            return [np.flatnonzero(row >= np.partition(row, -count)[-count]) for row in rows]
        found = {
            own: np.unique([n for label in own for n in self._with_label.get(label, [])])
            for own in {example.labels for example in queries.examples}
        }
        return [found[example.labels] for example in queries.examples]


def score(
    judge: Judge, dimension: int, rows: Iterator[np.ndarray], are_distances: bool, depth: int
) -> Task[Score]:
    """`rows` holds each query's Hamming distances to the gallery, or its scores, highest best."""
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


def exact_scores(queries: Subspaces, gallery: Subspaces) -> Iterator[np.ndarray]:
    for batch in queries.batches(_BATCH):
        yield from similarities(batch, gallery)
