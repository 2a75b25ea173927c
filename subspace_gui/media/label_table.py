"""A CSV file with a column of paths and a column of labels, as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.wording import clean_name, printable
from subspace_gui.media.files import media_type

_DELIMITERS = ",;\t|"
# The surest first: beside a column of people, "name" may well be the photo's title.
_LABEL_HEADINGS = (
    {"label", "labels"},
    {"class", "classes", "category", "person", "persons", "people", "who", "identity"},
    {"name", "names", "subject", "tag", "tags"},
)


@dataclass(frozen=True)
class LabelTable:
    labels: dict[Path, set[str]]
    unmatched: list[str]
    """A sentence for each row that names no single file."""


class _Row(NamedTuple):
    line: int
    """The one on which it starts."""
    cells: list[str]
    text: str
    """As it stands in the file."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def table_text(table: Path) -> str:
    try:
        return table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SubspaceError(f"{table} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except OSError as error:
        raise SubspaceError(f"{table} cannot be read: {error.strerror}.") from error


def read_label_table(table: Path, files: Iterable[Path]) -> LabelTable:
    """Labels for `files`. A row's path may be absolute, or any ending that only one file has."""
    text = table_text(table)
    finder = _FileFinder(files)
    # The right delimiter is the one that makes cells name files; titles do not fool that.
    parsed = {delimiter: _rows(table, text, delimiter) for delimiter in _DELIMITERS}
    counts = {delimiter: _paths_by_column(rows, finder) for delimiter, rows in parsed.items()}
    delimiter = max(counts, key=lambda each: max(counts[each]))
    rows, path_column = parsed[delimiter], counts[delimiter].index(max(counts[delimiter]))
    for row in rows:
        _check_quoting(table, row, delimiter)
    first = next((n for n, row in enumerate(rows) if media_type(row.cell(path_column))), None)
    if first is None:
        raise SubspaceError(f"{table} has no row with the path of one of these files.")
    label_columns = _label_columns(table, rows[:first], rows[first:], path_column)

    result = LabelTable(defaultdict(set), [])
    for row in rows[first:]:
        matches = finder.find(name := row.cell(path_column))
        if len(matches) != 1:
            count = f"{len(matches)} files; give more of its path" if matches else "no file"
            result.unmatched.append(f"Line {row.line}: “{name}” matches {count}.")
        elif labels := {clean_name(row.cell(column)) for column in label_columns} - {""}:
            result.labels[matches[0]].update(labels)
    if not result.labels and not result.unmatched:
        raise SubspaceError(f"{table} has paths, but no label beside them.")
    return result


class _FileFinder:
    def __init__(self, files: Iterable[Path]) -> None:
        self._by_name: dict[str, list[tuple[list[str], Path]]] = defaultdict(list)
        for file in files:
            parts = _parts(printable(file))
            self._by_name[parts[-1].casefold()].append((parts, file))

    def find(self, name: str) -> list[Path]:
        """The files that share the longest ending with `name`."""
        wanted = _parts(name)
        is_absolute = name[:1] in ("/", "\\") or name[1:2] == ":"
        scored = defaultdict(list)
        for parts, file in self._by_name.get(wanted[-1].casefold(), []) if wanted else []:
            pairs = list(zip(reversed(wanted), reversed(parts), strict=False))
            shared = [*(a.casefold() == b.casefold() for a, b in pairs), False].index(False)
            # An absolute path may be from another computer, so only its ending has to agree.
            if shared == len(wanted) or (is_absolute and shared > 1):
                same_case = all(a == b for a, b in pairs[:shared])
                scored[shared, same_case, -len(parts)].append(file)
        if not scored:
            return []
        best = max(scored)
        if len(wanted) > 1:
            return scored[best]
        return [file for key, files in scored.items() if key[:2] == best[:2] for file in files]


def _parts(path: str) -> list[str]:
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".", "..")]


def _rows(table: Path, text: str, delimiter: str) -> list[_Row]:
    """Those that are not empty."""
    lines, rows, done = io.StringIO(text).readlines(), [], 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(_Row(done + 1, stripped, "".join(lines[done : reader.line_num])))
            done = reader.line_num
    except csv.Error as error:
        # A cell can only outgrow the reader's limit by swallowing the rows after it.
        raise _broken_quoting(table, done + 1) from error
    return rows


def _paths_by_column(rows: list[_Row], finder: _FileFinder) -> list[int]:
    width = max((len(row.cells) for row in rows), default=1)
    return [sum(bool(finder.find(row.cell(column))) for row in rows) for column in range(width)]


def _check_quoting(table: Path, row: _Row, delimiter: str) -> None:
    """A lone quotation mark makes one cell of all that follows, up to the next mark."""
    if '"' not in row.text:
        return
    # A note may well run over several lines, but those do not look like rows of their own.
    has_swallowed_a_row = any(
        delimiter in cell and "\n" in cell and any(map(media_type, _pieces(cell, delimiter)))
        for cell in row.cells
    )
    if row.text.count('"') % 2 or has_swallowed_a_row:
        raise _broken_quoting(table, row.line)


def _pieces(cell: str, delimiter: str) -> list[str]:
    return [piece.strip(' "') for piece in cell.replace("\n", delimiter).split(delimiter)]


def _broken_quoting(table: Path, line: int) -> SubspaceError:
    return SubspaceError(
        f"{table}, line {line}: a quotation mark is not closed. Put a mark at both ends of the "
        "cell, and double any mark that is part of its text."
    )


def _label_columns(table: Path, above: list[_Row], rows: list[_Row], path_column: int) -> list[int]:
    """`above` holds any titles and header. Among several columns, only the header can choose."""
    filled = {n for row in rows for n, cell in enumerate(row.cells) if cell and n != path_column}
    headers = [row for row in above if sum(map(bool, row.cells)) > 1]
    for header in reversed(headers):
        if columns := _headed_columns(table, header, path_column):
            for row in rows:
                if any(row.cells[len(header.cells) :]):
                    raise SubspaceError(
                        f"{table}, line {row.line}: there are more cells than the header has. "
                        "Put quotation marks around text that holds the separator."
                    )
            return columns
    if len(filled) > 1:
        row = max(rows, key=lambda row: sum(map(bool, row.cells)))
        beside = [cell for n, cell in enumerate(row.cells) if cell and n != path_column]
        raise SubspaceError(
            f"{table} has several columns that could hold the labels: line {row.line} has "
            f"{_listed(beside)}. Head the right column “label”, and put quotation marks around "
            "text that holds the separator."
        )
    return list(filled)


def _headed_columns(table: Path, header: _Row, path_column: int) -> list[int]:
    """Numbered headings, such as "Person 1" and "Person 2", all count."""
    headings = {n: _plain_heading(cell) for n, cell in enumerate(header.cells) if n != path_column}
    for known in _LABEL_HEADINGS:
        columns = [column for column, heading in headings.items() if heading in known]
        if len({headings[column] for column in columns}) > 1:
            raise SubspaceError(
                f"{table} has several columns that could hold the labels: "
                f"{_listed(map(header.cell, columns))}. Head the right one “label”."
            )
        if columns:
            return columns
    return []


def _plain_heading(cell: str) -> str:
    """Its words alone, so that "Who?", "Label_2" and "class_name" are known too."""
    return " ".join(re.findall(r"[^\W\d_]+", cell.casefold())).removesuffix(" name")


def _listed(cells: Iterable[str]) -> str:
    return ", ".join(f"“{cell}”" for cell in cells)
