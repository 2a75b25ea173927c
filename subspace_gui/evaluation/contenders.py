"""Training a method on a split's gallery: one of ours, or any object with fit and transform."""

import copy
import inspect
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from subspace_gui.core.errors import CannotTrain, SubspaceError
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import unit_rows
from subspace_gui.evaluation.corpus import Side
from subspace_gui.evaluation.judging import Judge
from subspace_gui.hashing.asymmetric import signs_of
from subspace_gui.hashing.estimators import HashingEstimator
from subspace_gui.hashing.hasher import choose_training_set, hasher_class, pack
from subspace_gui.hashing.methods import ALL_TITLES, InvalidInput, TrainingSettings

_ENCODING_BATCH = 2000


@dataclass(frozen=True)
class Trained:
    codes: np.ndarray
    """The gallery's, packed."""
    n_bits: int
    margins: Callable[[Side], np.ndarray]
    """Gives (n, n_bits), positive where a bit is set."""
    was_trained_on: np.ndarray
    """For each item of the gallery."""
    seconds: float
    model_bytes: int | None


class Contender(ABC):
    """One method at one code length."""

    method: str
    as_printed: bool
    bits: int | None
    """None where the method decides that itself."""

    @abstractmethod
    def train(self, judge: Judge, seed: int) -> Task[Trained]: ...


class BuiltIn(Contender):
    def __init__(self, settings: TrainingSettings) -> None:
        self._settings = settings
        self.method, self.as_printed, self.bits = (
            settings.method,
            settings.as_printed,
            settings.bits,
        )

    def train(self, judge: Judge, seed: int) -> Task[Trained]:
        """The time leaves out choosing the sample, and encoding the items that were not in it."""
        gallery, settings = judge.split.gallery, replace(self._settings, seed=seed)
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
        return Trained(
            codes,
            settings.bits,
            lambda side: hasher.margins(side.subspaces),
            np.isin(everything, chosen),
            seconds,
            sum(array.nbytes for array in hasher.arrays().values()),
        )


class Own(Contender):
    """A caller's object. Each trial fits a copy, with its `n_bits` and `random_state` set."""

    as_printed = False

    def __init__(self, name: str, estimator: Any, bits: int | None) -> None:
        self.method, self._estimator, self.bits = name, estimator, bits

    def train(self, judge: Judge, seed: int) -> Task[Trained]:
        yield Progress("Fitting")
        split, estimator = judge.split, copy.deepcopy(self._estimator)
        for name, value in (("n_bits", self.bits), ("random_state", seed)):
            if value is not None and hasattr(estimator, name):
                setattr(estimator, name, value)
        sides = split.gallery, *split.queries.values()
        are_sets = any(len(side.subspaces.axes) > len(side.examples) for side in sides)
        X, count = _as_input(split.gallery, are_sets), len(split.gallery.examples)
        y = [_as_targets(judge.label_ids, count)] if _takes_labels(estimator.fit) else []
        began = time.perf_counter()
        try:
            estimator.fit(X, *y)
        except InvalidInput as refusal:
            raise CannotTrain(str(refusal)) from refusal
        seconds = time.perf_counter() - began

        signs = self._signs(estimator.transform(X), count, getattr(estimator, "n_bits", None))
        codes, n_bits, was_trained_on = pack(signs), signs.shape[1], np.ones(count, bool)
        model_bytes = None
        if isinstance(estimator, HashingEstimator):
            codes[estimator.training_indices_] = estimator.training_codes_
            was_trained_on = np.isin(np.arange(count), estimator.training_indices_)
            model_bytes = sum(array.nbytes for array in estimator.hasher_.arrays().values())

        def margins(side: Side) -> np.ndarray:
            encode = getattr(estimator, "margins", estimator.transform)
            found = self._signs(encode(_as_input(side, are_sets)), len(side.examples), n_bits)
            if found.shape[1] != n_bits:
                raise SubspaceError(f"{self.method} gave the queries codes of another length.")
            return found

        return Trained(codes, n_bits, margins, was_trained_on, seconds, model_bytes)

    def _signs(self, output: Any, count: int, n_bits: int | None) -> np.ndarray:
        """Margins from packed bytes, from bits as 0 and 1, or from numbers whose signs are bits."""
        values = np.asarray(output)
        is_table = values.ndim == 2 and len(values) == count and values.size
        if not is_table or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise SubspaceError(
                f"{self.method} must give a row of finite numbers for each of {count:,} items, "
                f"not {values.dtype} {values.shape}."
            )
        if values.dtype == np.uint8:
            # A few packed codes may hold nothing above 1, so a known length decides first.
            is_narrower = n_bits is not None and values.shape[1] == -(-n_bits // 8) < n_bits
            if is_narrower or values.max() > 1:
                return signs_of(values)[:, :n_bits]
        are_bits = np.isin(values, (0, 1)).all()
        return (2.0 * values - 1 if are_bits else values).astype(np.float32)


def sort_methods(methods: Any) -> tuple[tuple[str, ...], dict[str, Any]]:
    """The names of built-in methods, and the caller's objects by name. One stands for a list."""
    names, own = [], dict[str, Any]()
    is_one = (
        isinstance(methods, str) or hasattr(methods, "fit") or not isinstance(methods, Iterable)
    )
    for method in () if methods is None else [methods] if is_one else methods:
        if isinstance(method, str):
            names.append(str(method))
            continue
        is_named = isinstance(method, tuple) and len(method) == 2
        name, estimator = method if is_named else (type(method).__name__, method)
        can_hash = all(callable(getattr(estimator, each, None)) for each in ("fit", "transform"))
        if not can_hash or isinstance(estimator, type):
            raise SubspaceError(
                f"A method is a name, or an object with fit and transform, not {estimator!r}."
            )
        if (name := str(name)) in own or name in ALL_TITLES:
            raise SubspaceError(f"The name {name} is taken. Give another, as (name, object).")
        own[name] = estimator
    return tuple(names), own


def _takes_labels(fit: Callable) -> bool:
    try:
        inspect.signature(fit).bind("X", "y")
    except TypeError:
        return False
    return True


def _as_input(side: Side, are_sets: bool) -> np.ndarray | list[np.ndarray]:
    """As the estimators take it. A query that was cut to a dimension keeps only that much."""
    if not are_sets:
        return side.subspaces.axes.copy()
    sets = []
    for example, axes in zip(side.examples, side.subspaces.split(), strict=True):
        frames, basis = example.frames, unit_rows(axes)
        is_cut = side.is_cut and len(frames) > len(basis)
        sets.append(frames @ basis.T @ basis if is_cut else frames.copy())
    return sets


def _as_targets(label_ids: dict[int, list[int]], count: int) -> np.ndarray | None:
    """A class number for each item, or a 0/1 column for each label if some have several or none."""
    if not label_ids:
        return None
    if len(label_ids) == count and all(len(own) == 1 for own in label_ids.values()):
        return np.concatenate(list(label_ids.values()))
    table = np.zeros((count, 1 + max(map(max, label_ids.values()))), int)
    for position, own in label_ids.items():
        table[position, own] = 1
    return table
