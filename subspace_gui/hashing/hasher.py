"""What every hashing method takes, gives and can do, and choosing a bounded set to train it on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from subspace_gui.core.choices import load
from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces
from subspace_gui.core.threads import blas_threads_for
from subspace_gui.hashing.methods import METHODS, TrainingSettings

_ENCODING_BATCH = 512
# Enough for a set's variety, and few enough that a few dozen sets train in a moment.
_FRAMES_PER_ITEM = 40
_LOADING_BATCH = 200


@dataclass(frozen=True)
class TrainingSet:
    """Items and some of their frames. A frame is taught its item's code.

    Without the frames, a hasher that has only seen 9-d subspaces fails on single pictures.
    """

    items: Subspaces
    frames: Subspaces
    frame_owners: np.ndarray
    """For each frame, the position of its item."""
    labels: Sequence[Sequence[int]] = ()
    """For each item, its label ids. Only supervised methods read them."""
    are_plain_vectors: bool = False
    """Whether they came as numbers, whose signs matter, and not from a describer."""

    @property
    def examples(self) -> Subspaces:
        return self.items + self.frames if len(self.frames) else self.items

    @property
    def example_owners(self) -> np.ndarray:
        return np.concatenate([np.arange(len(self.items)), self.frame_owners]).astype(int)


@dataclass(frozen=True)
class Hasher(ABC):
    """Turns a subspace of any dimension into a binary code. Subclasses' fields are arrays."""

    supervised: ClassVar[bool]
    max_items: ClassVar[int]
    """The largest sample of items to train on."""
    max_examples: ClassVar[int]
    """Frames are added to them up to this many examples in all."""

    @classmethod
    def example_limit(cls, settings: TrainingSettings) -> int:
        """`max_examples`, or fewer where the settings make each example costly."""
        return cls.max_examples

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        """Returns the hasher, and the packed codes that it learned for `data.items`."""

    @classmethod
    def train(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        """`fit`, on as many threads as pay."""
        with blas_threads_for(len(data.items) + len(data.frames)):
            return (yield from cls.fit(data, settings))

    @abstractmethod
    def margins(self, subspaces: Subspaces) -> np.ndarray:
        """(n, n_bits): a bit is set where its margin is positive."""

    def encode(self, subspaces: Subspaces) -> np.ndarray:
        """(n, n_bytes) packed codes."""
        if len(subspaces) <= _ENCODING_BATCH:
            return pack(self.margins(subspaces))
        batches = subspaces.batches(_ENCODING_BATCH)
        return np.concatenate([pack(self.margins(batch)) for batch in batches])

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(**arrays)


def hasher_class(settings: TrainingSettings) -> type[Hasher]:
    method = METHODS[settings.method]
    printed = method.printed_hasher if settings.as_printed else None
    return load(printed or method.hasher, __package__)


def pack(signs: np.ndarray) -> np.ndarray:
    """Eight bits to a byte, set where `signs` (n, n_bits) is positive."""
    return np.packbits(signs > 0, axis=1)


def choose_training_set(
    ids: np.ndarray,
    labels: Mapping[int, Sequence[int]],
    settings: TrainingSettings,
    *,
    load_subspaces: Callable[[np.ndarray], Subspaces],
    load_frames: Callable[[np.ndarray], list[np.ndarray]],
    are_plain_vectors: bool,
) -> Task[tuple[np.ndarray, TrainingSet]]:
    """The sorted ids that were chosen, and their data. Supervised methods need labels."""
    yield Progress("Choosing examples")
    method, rng = hasher_class(settings), np.random.default_rng(settings.seed)
    if method.supervised:
        if not labels:
            raise CannotTrain("FSSH needs items with at least two different labels; none has any.")
        ids = np.array(list(labels))
    ids = np.sort(rng.permutation(ids)[: method.max_items])
    items = load_subspaces(ids)

    room = 0 if settings.as_printed else max(0, method.example_limit(settings) - len(ids))
    per_item = min(_FRAMES_PER_ITEM, -(-2 * room // len(ids)))
    frames, owners = [items.axes[:0]], []
    for begin in range(0, len(ids) if room else 0, _LOADING_BATCH):
        yield Progress("Choosing examples", begin, len(ids))
        for position, own in enumerate(load_frames(ids[begin : begin + _LOADING_BATCH]), begin):
            # An item of one frame is that frame already.
            if len(own) > 1:
                frames.append(own[rng.permutation(len(own))[:per_item]])
                owners += [position] * len(frames[-1])
    chosen = rng.permutation(len(owners))[:room]
    return ids, TrainingSet(
        items,
        Subspaces.of_lines(np.concatenate(frames)[chosen]),
        np.array(owners, int)[chosen],
        [labels.get(id_, []) for id_ in ids.tolist()],
        are_plain_vectors,
    )
