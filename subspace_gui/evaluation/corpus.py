"""What is evaluated on, wherever it came from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Example:
    """An item: a vector, a picture, a set, a clip, a segment or a track."""

    frames: np.ndarray
    """(n_frames, n_features), each of length 1."""
    origins: np.ndarray
    """For each frame, what it is shown by: a library's piece id, or an array's row."""
    labels: tuple[str, ...]
    source: int
    """Examples from one video or photo share it, and stay on one side of a split."""
    is_picture_set: bool = False
    """Whether its frames are separate pictures, which may go to different sides."""
    weight_power: float = 1.0


@dataclass(frozen=True)
class Corpus:
    examples: list[Example]
    held_out_share: float
    are_plain_vectors: bool = False

    @property
    def has_labels(self) -> bool:
        return any(example.labels for example in self.examples)
