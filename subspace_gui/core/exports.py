"""Writing the files that the user exports."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.wording import printable

TABLE_FORMATS = ("csv", "json")


def export_format(path: Path, what: str, formats: tuple[str, ...] = TABLE_FORMATS) -> str:
    """The one that the file's ending names. Call it before long work too, to refuse early."""
    if (chosen := path.suffix.lower()[1:]) not in formats:
        endings = " or ".join(f".{each}" for each in formats)
        raise SubspaceError(f"{what} are saved as {endings}, so {path.name} will not do.")
    if not path.absolute().parent.is_dir():
        raise SubspaceError(f"{path} cannot be written: there is no folder {path.parent}.")
    return chosen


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


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = "; ".join(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run a name that starts like a formula.
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    return "'" * is_formula + printable(value)
