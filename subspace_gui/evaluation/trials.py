"""One method on one split: training it, and ranking the gallery for each query."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from subspace_gui.core.progress import Task
from subspace_gui.core.subspace import similarities
from subspace_gui.evaluation.contenders import Contender, Trained
from subspace_gui.evaluation.corpus import Side
from subspace_gui.evaluation.judging import Judge, Score, exact_scores, score
from subspace_gui.evaluation.plan import Plan
from subspace_gui.hashing import asymmetric, calibration, hamming
from subspace_gui.hashing.calibration import Calibration
from subspace_gui.hashing.hasher import pack

Scores = dict[tuple[str, int], Score]
"""By ranking and query dimension."""

_TIMED_QUERIES = 25
_BATCH = 500


def exact_trial(judge: Judge, plan: Plan) -> Task[Scores]:
    gallery, scores = judge.split.gallery.subspaces, {}
    costs = {"train_seconds": 0.0, "bytes": gallery.axes.nbytes, "model_bytes": 0}
    for dimension, queries in judge.split.queries.items():
        rows = exact_scores(queries.subspaces, gallery)
        measures, details = yield from score(judge, dimension, rows, False, plan.depth)
        speed = _speed(lambda query: similarities(gallery, query.subspaces).argmax(), queries)
        scores["exact", dimension] = measures | costs | speed, details
    return scores


def hashing_trial(
    judge: Judge, contender: Contender, seed: int, plan: Plan
) -> Task[tuple[Scores, int]]:
    """Also returns the length of the codes."""
    trained = yield from contender.train(judge, seed)
    scores = {}
    for name in plan.rankings:
        ranker = ByHamming(trained)
        if name == "refined":
            began = time.perf_counter()
            measured = yield from _calibrate(trained, judge.split.gallery, seed)
            ranker = Refined(trained, judge.split.gallery, measured)
            ranker.costs["train_seconds"] += time.perf_counter() - began
        for dimension, queries in judge.split.queries.items():
            rows, are_distances = ranker.rows(queries), name == "hamming"
            measures, details = yield from score(judge, dimension, rows, are_distances, plan.depth)
            speed = _speed(ranker.first_hit, queries)
            scores[name, dimension] = measures | ranker.costs | speed, details
    return scores, trained.n_bits


class ByHamming:
    def __init__(self, trained: Trained) -> None:
        self.trained = trained
        self.costs = {"train_seconds": trained.seconds, "bytes": trained.codes.nbytes}
        if trained.model_bytes is not None:
            self.costs["model_bytes"] = trained.model_bytes

    def rows(self, queries: Side) -> Iterator[np.ndarray]:
        """For each query, a number for each item of the gallery."""
        count = len(queries.examples)
        for begin in range(0, count, _BATCH):
            batch = queries.take(np.arange(begin, min(begin + _BATCH, count)))
            for position, margins in enumerate(self.trained.margins(batch)):
                yield self._row(batch.take(np.array([position])), margins[None])

    def _row(self, query: Side, margins: np.ndarray) -> np.ndarray:
        return hamming.distances(pack(margins), self.trained.codes)

    def first_hit(self, query: Side) -> object:
        return hamming.distances(pack(self.trained.margins(query)), self.trained.codes).argmin()


class Refined(ByHamming):
    """A shortlist by similarity, as in a search. The other items follow by their codes' scores."""

    def __init__(self, trained: Trained, gallery: Side, measured: Calibration) -> None:
        super().__init__(trained)
        self._gallery, self._calibration = gallery.subspaces, measured
        self._scanner = asymmetric.CodeScanner(trained.codes)
        self._length = measured.length(len(trained.codes))
        # Re-ranking needs the subspaces as well as the codes.
        self.costs["bytes"] += gallery.subspaces.axes.nbytes
        self.costs["shortlist"] = self._length

    def _shortlist(self, query: Side, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions in the gallery, and their similarities."""
        listed = self._scanner.shortlist(self._calibration.weights(margins), self._length)
        is_all = len(listed) == len(self._gallery)
        compared = self._gallery if is_all else self._gallery.take(listed)
        return listed, similarities(compared, query.subspaces)[:, 0]

    def _row(self, query: Side, margins: np.ndarray) -> np.ndarray:
        weights = self._calibration.weights(margins)
        row = asymmetric.scores(weights, self.trained.codes)[0].astype(float)
        # Every similarity is at least 0.
        row -= row.max() + 1
        listed, found = self._shortlist(query, margins)
        row[listed] = found
        return row

    def first_hit(self, query: Side) -> object:
        listed, found = self._shortlist(query, self.trained.margins(query))
        return listed[found.argmax()]


def _calibrate(trained: Trained, gallery: Side, seed: int) -> Task[Calibration]:
    """As training a library does, and from the gallery alone."""
    if len(trained.codes) < calibration.FEWEST_ITEMS:
        return Calibration.cautious(trained.codes, trained.n_bits)
    rng = np.random.default_rng(seed)
    chosen = calibration.choose_probes(
        trained.was_trained_on, gallery.subspaces, trained.n_bits, rng
    )
    wholes, stills, sample = map(gallery.take, chosen)
    probes = wholes + stills.one_frame_of_each(rng)
    probe_sources, sample_sources = (
        np.array([each.source for each in side.examples]) for side in (probes, sample)
    )
    return (
        yield from calibration.calibrate(
            probes.subspaces,
            trained.margins(probes),
            sample.subspaces,
            trained.codes[chosen.sample],
            (probe_sources, sample_sources),
        )
    )


def _speed(search: Callable[[Side], object], queries: Side) -> dict[str, float]:
    """The median time of one query at a time, as a user asks them."""
    times = []
    for position in range(_TIMED_QUERIES):
        query = queries.take(np.array([position % len(queries.examples)]))
        began = time.perf_counter()
        search(query)
        times.append(time.perf_counter() - began)
    return {"query_ms": 1000 * float(np.median(times))}
