"""What a search returns."""

from dataclasses import dataclass
from pathlib import Path

from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.library.items import Item
from subspace_gui.tasks.queries import Query
from subspace_gui.wording import count_of


@dataclass(frozen=True)
class Hit:
    item: Item
    similarity: float
    start: float | None
    end: float | None
    time: float | None = None
    """The best-matching moment, or where an excerpt starts."""
    hamming: int | None = None
    rank: int = 0
    merged: tuple[int, ...] = ()
    """The ids of the neighbouring segments that this hit stands for too."""
    view: int = 0
    """Which of the query's views matched."""
    box: tuple[float, ...] | None = None
    """Where the face is at `time`: left, top, width and height, as fractions of the picture."""

    @property
    def path(self) -> Path:
        return self.item.path

    @property
    def labels(self) -> tuple[str, ...]:
        return self.item.labels

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None

    @property
    def row(self) -> int | None:
        return self.item.row

    def as_record(self) -> dict[str, object]:
        """The hit as `query --json` prints it."""
        times = {"start": self.start, "end": self.end, "time": self.time}
        return {
            "rank": self.rank,
            "path": str(self.path),
            **{name: None if time is None else round(time, 3) for name, time in times.items()},
            "label": self.label,
            "labels": list(self.labels),
            "hamming": self.hamming,
            "similarity": round(self.similarity, 6),
            "row": self.row,
            "box": self.box and [round(part, 5) for part in self.box],
        }


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    milliseconds: float
    ranking: str
    """The one that was used: `exact` while there is no hasher."""
    hasher: TrainingSettings | None
    good_match: bool | None
    """Whether any hit is the same footage or photo. None where there is no such thing to tell."""
    query: Query
    """As it was finally asked, which may be retouched."""

    @property
    def summary(self) -> str:
        how = self.hasher.title if self.hasher and self.ranking != "exact" else "exact search"
        return f"{count_of(len(self.hits), 'hit')} in {max(1, self.milliseconds):.0f} ms · {how}"
