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

    @property
    def examples(self) -> Subspaces:
        return self.items + self.frames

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
    """The same for items and frames together."""

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet, settings: TrainingSettings) -> Task[tuple[Self, np.ndarray]]:
        """Returns the hasher, and the packed codes that it learned for `data.items`."""

    @abstractmethod
    def margins(self, subspaces: Subspaces) -> np.ndarray:
        """(n, n_bits): a bit is set where its margin is positive."""

    def encode(self, subspaces: Subspaces) -> np.ndarray:
        """(n, n_bytes) packed codes."""
        batches = subspaces.batches(_ENCODING_BATCH)
        return np.concatenate([pack(self.margins(batch)) for batch in batches])

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **{field.name: getattr(self, field.name) for field in fields(self)})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        with np.load(io.BytesIO(saved), allow_pickle=False) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})


def pack(signs: np.ndarray) -> np.ndarray:
    """Eight bits to a byte, set where `signs` (n, n_bits) is positive."""
    return np.packbits(signs > 0, axis=1)
