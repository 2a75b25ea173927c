"""What every hashing method takes, gives and can do."""

import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.progress import Task
from subspace_gui.subspace import Subspaces
from subspace_gui.threads import blas_threads_for

_ENCODING_BATCH = 512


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

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **self.arrays())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        with np.load(io.BytesIO(saved), allow_pickle=False) as arrays:
            return cls.from_arrays(dict(arrays))


def pack(signs: np.ndarray) -> np.ndarray:
    """Eight bits to a byte, set where `signs` (n, n_bits) is positive."""
    return np.packbits(signs > 0, axis=1)
