"""What the matcher says about one place in one file."""

from dataclasses import dataclass
from enum import StrEnum

from subspace_gui.core.boxes import Box


class Certainty(StrEnum):
    PROVED = "proved"
    """By the file's own frames."""
    LIKELY = "likely"
    """The file cannot be read, and a picture that the library stores of it is the same."""
    POSSIBLE = "possible"
    """The file cannot be read, and its stored picture shows the scene at another moment."""


@dataclass(frozen=True)
class Match:
    certainty: Certainty
    region: Box
    """Where the source lies in the query."""
    score: float
    """How closely the pixels agree, and in how much of the query."""
    thumbnail: bytes
    """Of the source's frame at `time`."""
    time: float = 0.0
    """Of the frame that a still shows, or that an excerpt starts on."""
    start: float = 0.0
    end: float = 0.0
    frame: int | None = None
    timecode: str | None = None
    query_span: tuple[float, float] | None = None
    """The part of an excerpt that matches."""
    speed: float = 1.0
    is_mirrored: bool = False

    @property
    def merit(self) -> tuple[bool, int, float]:
        """More of the query comes first, and a source before its own mirror image."""
        first, last = self.query_span or (0, 0)
        score = self.score * (0.8 if self.is_mirrored else 1)
        return self.is_sure, round(2 * (last - first)), score

    @property
    def is_sure(self) -> bool:
        return self.certainty != Certainty.POSSIBLE

    def covers(self, query_time: float) -> bool:
        return not self.query_span or self.query_span[0] <= query_time <= self.query_span[1]
