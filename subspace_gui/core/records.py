"""What reading a file produces and the library stores."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

KEYPOINT = np.dtype(
    [("code", "u1", 10), *((name, "u1") for name in "x y size angle moment".split())]
)
"""One as it is stored. See docs/library-format.md."""


class Kind(StrEnum):
    """What an item's subspace was made from."""

    SEGMENT = "segment"
    PHOTO = "photo"
    FACE = "face"
    TRACK = "track"
    PICTURE_SET = "picture set"
    CLIP = "clip"
    ROWS = "rows"


@dataclass
class Piece:
    """Frames of one file that belong to one item. Only picture sets and clips have several."""

    kind: Kind
    vectors: np.ndarray
    """(n_frames, n_features), each of length 1."""
    thumbnail: bytes | None = None
    axes: np.ndarray | None = None
    """The item's subspace, or None if the piece is only part of an item."""
    times: np.ndarray | None = None
    start: float | None = None
    end: float | None = None
    shot: int | None = None
    """Consecutive segments with the same number have no cut between them."""
    boxes: np.ndarray | None = None
    """(n_frames, 4): left, top, width and height, as fractions of the picture."""
    prominent: bool = True
    """Whether the file's label is about this piece. Bystanders' faces are not."""
    row: int | None = None
    labels: tuple[str, ...] = ()
    """Labels that the file itself carries."""
    is_clear: bool = True
    """False for a face that is too small or obscured to be grouped automatically."""
    keypoints: np.ndarray | None = None
    """`KEYPOINT` records, for a piece of footage or a photo."""

    def __reduce__(self) -> tuple[type, tuple]:
        # Arriving from a worker through `__init__`, which is Python code, lets the window's
        # thread run between the pieces of a huge file.
        return Piece, tuple(vars(self).values())


@dataclass(frozen=True)
class DescriberId:
    """Vectors are comparable only if all of this agrees."""

    index: str
    name: str
    version: int
    n_features: int
    folder: str | None = field(default=None, compare=False)
    """Where the user's own network was last found. Its `name` is a digest of it."""


@dataclass(frozen=True)
class Facts:
    """What a picture or video says about itself. Finding it out takes no decoding."""

    width: int
    """Upright, and with square pixels."""
    height: int
    codec: str | None
    """None, like `has_sound`, for a file of an older library that has been offline since."""
    orientation: int = 1
    """How it is turned upright from the way that it is stored, as EXIF numbers the eight ways."""
    taken_at: float | None = None
    duration: float | None = None
    frame_rate: float | None = None
    has_sound: bool | None = False
    timecode: str | None = None
    """That of its first frame. Drop-frame has a semicolon before the last number."""

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


@dataclass
class Reading:
    """Everything learned from one file. It can have both pieces and a problem."""

    pieces: dict[DescriberId, list[Piece]] = field(default_factory=dict)
    problem: str | None = None
    facts: Facts | None = None
    look: np.ndarray | None = None
    """A photo's. See `media/identity.py`."""
    frames_digest: bytes | None = None
    """A video's. It is the same after its metadata is edited."""
