"""Saving hits as CSV or JSON, with timecodes."""

import json
from collections.abc import Iterable
from pathlib import Path

from subspace_gui.tasks.hits import Hit
from subspace_gui.tasks.saving import export_format, write_csv, write_file
from subspace_gui.wording import full_timecode

_TIMES = ("time", "start", "end")
_COLUMNS = (
    "query", "rank", "path", *(f"{name}_timecode" for name in _TIMES), *_TIMES,
    "similarity", "hamming", "labels", "row",
)  # fmt: skip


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
