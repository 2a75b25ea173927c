"""A copy as it is listed, and saving the list. Nothing is ever deleted."""

import json
import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from subspace_gui.core.exports import export_format, write_csv, write_file
from subspace_gui.core.wording import time_range
from subspace_gui.library.items import Item

_COLUMNS = (
    "group", "path", "keep", "kind", "redundant", "proved", "start", "end", "whole", "offline",
    "bytes", "width", "height", "codec", "duration", "has_sound",
)  # fmt: skip


class CopyKind(StrEnum):
    """How a copy relates to its group's keeper. The first that applies is given."""

    PART = "part"
    IDENTICAL = "identical"
    CROPPED = "cropped"
    TURNED = "turned"
    EDITED = "edited"
    CONVERTED = "converted"


_PHRASES = {
    None: "Suggested to keep",
    CopyKind.PART: "Shares this part",
    CopyKind.IDENTICAL: "Identical file",
    CopyKind.CROPPED: "Cropped differently",
    CopyKind.TURNED: "Turned or mirrored",
    CopyKind.EDITED: "Other colours, or a caption",
    CopyKind.CONVERTED: "Another size or encoding",
}


@dataclass(frozen=True)
class Copy:
    """A photo, or a stretch of a video."""

    item: Item
    """A piece of it, for its thumbnail and its file's facts."""
    start: float | None
    end: float | None
    is_whole: bool
    kind: CopyKind | None
    """None for the keeper."""
    is_proved: bool
    """If not, a file was offline, and only its stored pictures could be compared."""
    is_redundant: bool
    """Whether the keeper shows all of this file as it is, as sharply, and has sound if it has."""

    @property
    def path(self) -> Path:
        return self.item.file

    @property
    def is_keeper(self) -> bool:
        return self.kind is None

    @property
    def length(self) -> float:
        return (self.end or 0) - (self.start or 0)

    @property
    def is_offline(self) -> bool:
        """Checked now, because someone may delete the other copies on the strength of this one."""
        return self.item.offline or not os.path.exists(self.path)

    @property
    def extent(self) -> str:
        what = "Photo"
        if self.start is not None and self.end is not None:
            what = time_range(self.start, self.end) + (", all of it" if self.is_whole else "")
        return f"{what}, offline" if self.is_offline else what

    @property
    def relation(self) -> str:
        is_cut_out = self.kind == CopyKind.PART and self.is_whole
        phrase = "Cut from a longer one" if is_cut_out else _PHRASES[self.kind]
        return phrase if self.is_proved else f"{phrase}, by stored pictures"

    def as_record(self) -> dict[str, object]:
        facts = self.item.facts
        times = {"start": self.start, "end": self.end, "duration": self.item.duration}
        return {
            "path": str(self.path),
            **{name: None if time is None else round(time, 3) for name, time in times.items()},
            "whole": self.is_whole,
            "offline": self.is_offline,
            "keep": self.is_keeper,
            "kind": self.kind,
            "redundant": self.is_redundant,
            "proved": self.is_proved,
            "bytes": self.item.bytes,
            **{
                name: facts and getattr(facts, name)
                for name in ("width", "height", "codec", "has_sound")
            },
        }


def freeable_bytes(*groups: list[Copy]) -> int:
    """The size of the redundant files. One that is redundant in several groups counts once."""
    redundant = (copy for group in groups for copy in group if copy.is_redundant)
    return sum({copy.item.file_id: copy.item.bytes for copy in redundant}.values())


def export_duplicates(path: Path, groups: list[list[Copy]]) -> None:
    """A record for each copy, in the format that the file's ending names."""
    records = [
        {"group": number, **copy.as_record()}
        for number, group in enumerate(groups, start=1)
        for copy in group
    ]
    if export_format(path, "Duplicates") == "csv":
        write_csv(path, _COLUMNS, ([record[name] for name in _COLUMNS] for record in records))
    else:
        write_file(path, (json.dumps(records, indent=2) + "\n").encode())
