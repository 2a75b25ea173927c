"""Listing a library's files with their facts and people, and copying them out."""

import filecmp
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import Facts
from subspace_gui.core.times import from_timestamp
from subspace_gui.library import items
from subspace_gui.library.database import Database
from subspace_gui.library.items import Filter


@dataclass(frozen=True)
class MediaFile:
    path: Path
    bytes: int
    facts: Facts | None
    """None for an array, or a file that could not be read."""
    people: tuple[str, ...]
    offline: bool

    @property
    def taken(self) -> datetime | None:
        taken_at = self.facts.taken_at if self.facts else None
        return None if taken_at is None else from_timestamp(taken_at).replace(microsecond=0)

    def as_record(self) -> dict[str, object]:
        """As `list --json` prints it."""
        names = "width", "height", "duration", "codec", "frame_rate", "has_sound", "timecode"
        values = {name: self.facts and getattr(self.facts, name) for name in names}
        return {
            "path": str(self.path),
            "taken": self.taken and self.taken.isoformat(),
            "bytes": self.bytes,
            **{name: round(v, 3) if isinstance(v, float) else v for name, v in values.items()},
            "people": list(self.people),
            "offline": self.offline,
        }


def list_files(
    db: Database, only: Filter, files_of: Mapping[str, Collection[int]], wanted: Collection[str]
) -> list[MediaFile]:
    """In order of path. `files_of` has each named person's file ids; `wanted` must all be there."""
    people = defaultdict(list)
    for name in sorted(files_of):
        for file_id in files_of[name]:
            people[file_id].append(name)
    found = [
        MediaFile(path, size, facts, tuple(people.get(file_id, ())), offline)
        for file_id, path, size, facts, offline in items.files_passing(db, only)
        if all(file_id in files_of.get(name, ()) for name in wanted)
    ]
    return sorted(found, key=lambda file: str(file.path))


@dataclass(frozen=True)
class CopyReport:
    copied: list[Path]
    """Where each file now is, whether or not it was there before."""
    skipped: list[str]
    """A sentence for each that could not be copied."""


def copy_files(files: Sequence[MediaFile], folder: Path) -> Task[CopyReport]:
    """Nothing is overwritten: another file of the same name gets a number."""
    report = CopyReport([], [])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SubspaceError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    for done, file in enumerate(files):
        yield Progress("Copying", done, len(files))
        # Another memory card may have put another file at an offline file's path.
        if file.offline:
            report.skipped.append(f"{file.path} is offline.")
            continue
        try:
            report.copied.append(_copy(file.path, folder))
        except OSError as error:
            report.skipped.append(f"{file.path} could not be copied: {error.strerror or error}.")
    return report


def _copy(source: Path, folder: Path) -> Path:
    target, numbers = folder / source.name, count(2)
    while os.path.lexists(target):
        if target.is_file() and filecmp.cmp(source, target, shallow=False):
            return target
        target = folder / f"{source.stem} ({next(numbers)}){source.suffix}"
    try:
        return Path(shutil.copy2(source, target))
    except BaseException:
        target.unlink(missing_ok=True)  # Half a file must not pass for a copy.
        raise
