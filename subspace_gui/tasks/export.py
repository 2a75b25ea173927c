"""Saving hits as CSV or JSON, with timecodes."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path

from subspace_gui.errors import SubspaceError
from subspace_gui.media.files import printable
from subspace_gui.tasks.hits import Hit
from subspace_gui.wording import full_timecode

_TIMES = ("time", "start", "end")
_COLUMNS = (
    "query", "rank", "path", *(f"{name}_timecode" for name in _TIMES), *_TIMES,
    "similarity", "hamming", "labels", "row",
)  # fmt: skip


def check_export_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise SubspaceError(f"Hits are saved as .csv or .json, so {path.name} will not do.")


def export_hits(path: Path, answers: Iterable[tuple[str, list[Hit]]]) -> None:
    """Write each query's name and hits, in the format that the file's ending names."""
    check_export_path(path)
    rows = [_row(query, hit) for query, hits in answers for hit in hits]
    if path.suffix.lower() == ".csv":
        write_csv(path, _COLUMNS, (row.values() for row in rows))
    else:
        write_file(path, (json.dumps(rows, indent=2) + "\n").encode())


def write_csv(path: Path, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([columns, *(map(_cell, row) for row in rows)])
    # Without the byte-order mark, Excel takes the text for another encoding.
    write_file(path, text.getvalue().encode("utf-8-sig"))


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise SubspaceError(f"{path} cannot be written: {error.strerror}.") from error


def _row(query: str, hit: Hit) -> dict[str, object]:
    record = {"query": query, **hit.as_record()}
    for name in _TIMES:
        seconds = getattr(hit, name)
        record[f"{name}_timecode"] = None if seconds is None else full_timecode(seconds)
    return {column: record[column] for column in _COLUMNS}


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = "; ".join(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run a name that starts like a formula.
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    return "'" * is_formula + printable(value)
