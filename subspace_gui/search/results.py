"""What a search returns, and saving it as CSV or JSON."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from subspace_gui.core.choices import DEFAULT_TOP, RANKINGS, check_choice
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.exports import export_format, write_csv, write_file
from subspace_gui.core.wording import count_of, full_timecode
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.indexes.describer import Description
from subspace_gui.indexes.index import Index
from subspace_gui.indexes.queries import ItemQuery, Query
from subspace_gui.library.items import Filter, Item

_TIMES = ("time", "start", "end")
_COLUMNS = (
    "query", "rank", "path", *(f"{name}_timecode" for name in _TIMES), *_TIMES,
    "similarity", "hamming", "labels", "row",
)  # fmt: skip


@dataclass(frozen=True)
class SearchOptions:
    top: int = DEFAULT_TOP
    ranking: str | None = None
    """None means `hamming` for a supervised hasher, and `refined` otherwise."""
    only: Filter = field(default_factory=Filter)

    def __post_init__(self) -> None:
        check_choice("The ranking", self.ranking, RANKINGS)
        if self.top < 1:
            raise SubspaceError(f"The number of hits must be at least 1, not {self.top}.")


@dataclass(frozen=True)
class DescribedQuery:
    query: Query
    index: Index
    descriptions: dict[int, Description]
    """By the id of the space that each is meant for."""
    is_stranger: bool = False
    """Whether to pass over a hasher that only knows the classes that have labels."""

    @property
    def own_id(self) -> int | None:
        """If the query is an item, its id."""
        return self.query.item.id if isinstance(self.query, ItemQuery) else None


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
    variant: int = 0
    """Which of the query's variants matched."""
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

    @property
    def offline(self) -> bool:
        return self.item.offline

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
            "offline": self.offline,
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
    options: SearchOptions
    asked: DescribedQuery
    matched: DescribedQuery
    """As it was finally asked, which may be retouched."""

    @property
    def summary(self) -> str:
        how = self.hasher.title if self.hasher and self.ranking != "exact" else "exact search"
        return f"{count_of(len(self.hits), 'hit')} in {max(1, self.milliseconds):.0f} ms · {how}"


def export_hits(path: Path, answers: Iterable[tuple[str, list[Hit]]]) -> None:
    """Write each query's name and hits, in the format that the file's ending names."""
    rows = [_row(query, hit) for query, hits in answers for hit in hits]
    if export_format(path, "Hits") == "csv":
        write_csv(path, _COLUMNS, (row.values() for row in rows))
    else:
        write_file(path, (json.dumps(rows, indent=2) + "\n").encode())


def _row(query: str, hit: Hit) -> dict[str, object]:
    record = {"query": query, **hit.as_record()}
    for name in _TIMES:
        seconds = getattr(hit, name)
        record[f"{name}_timecode"] = None if seconds is None else full_timecode(seconds)
    return {column: record[column] for column in _COLUMNS}
