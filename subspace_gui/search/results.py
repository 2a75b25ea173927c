"""What a search returns, and saving it as CSV or JSON."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from subspace_gui.core import wording
from subspace_gui.core.boxes import Box
from subspace_gui.core.choices import DEFAULT_TOP, RANKINGS, check_choice
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.exports import export_format, write_csv, write_file
from subspace_gui.core.records import Kind
from subspace_gui.core.wording import count_of, full_timecode
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.indexes.describer import Description
from subspace_gui.indexes.index import Index
from subspace_gui.indexes.queries import ClipQuery, ItemQuery, PictureQuery, Query
from subspace_gui.library.items import Filter, Item
from subspace_gui.matching.match import Certainty, Match

_TIMES = ("time", "start", "end")
_COLUMNS = (
    "query", "rank", "path", *(f"{name}_timecode" for name in _TIMES), *_TIMES,
    "similarity", "hamming", "labels", "row", "same", "certainty", "frame", "timecode",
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
    box: tuple[float, ...] | None = None
    """Where the face is at `time`: left, top, width and height, as fractions of the picture."""
    same: bool | None = None
    """Whether it is the same footage. None where that cannot be checked, or has not been yet."""
    match: Match | None = None
    """What comparing pixels found, if it is or may be the same."""

    @property
    def certainty(self) -> Certainty | None:
        return self.match.certainty if self.match else None

    @property
    def frame(self) -> int | None:
        """The number of the frame at `time`, counted from 0."""
        return self.match.frame if self.match else None

    @property
    def timecode(self) -> str | None:
        """That of `frame`, counted from the file's own start timecode, or else from zero."""
        return self.match.timecode if self.match else None

    @property
    def moment(self) -> str:
        """For people: the timecode of a frame that is proved, and otherwise the rough time."""
        return self.timecode or ("" if self.time is None else wording.timecode(self.time))

    @property
    def region(self) -> Box | None:
        """Where the source lies in the query: left, top, width and height, as fractions."""
        return self.match.region if self.match else None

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
            "same": self.same,
            "certainty": self.certainty,
            "frame": self.frame,
            "timecode": self.timecode,
            "region": self.region and [round(part, 4) for part in self.region],
        }


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    milliseconds: float
    ranking: str
    """The one that was used: `exact` while there is no hasher."""
    hasher: TrainingSettings | None
    options: SearchOptions
    asked: DescribedQuery
    matched: DescribedQuery
    """As it was finally asked, which may be of another hasher."""
    is_checked: bool = False
    """Whether every hit has its verdict."""
    alike: list[Hit] | None = None
    """Once verdicts have changed `hits`: those that codes and subspaces alone gave."""

    @property
    def can_be_proved(self) -> bool:
        """Whether the query is one picture or one stretch of footage, in an index of such."""
        match query := self.asked.query:
            case ItemQuery(item):
                is_footage = item.kind in (Kind.PHOTO, Kind.SEGMENT) and not item.offline
            case _:
                is_footage = isinstance(query, PictureQuery | ClipQuery)
        has_pictures = any(hit.item.kind != Kind.ROWS for hit in self.hits)
        return is_footage and has_pictures and self.asked.index.has_footage

    @property
    def good_match(self) -> bool | None:
        """Whether any hit is the same footage or photo. None where that cannot be told."""
        if any(hit.same for hit in self.hits):
            return True
        return False if self.is_checked and all(hit.same is False for hit in self.hits) else None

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
