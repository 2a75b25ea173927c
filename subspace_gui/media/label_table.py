"""A CSV file of `path, label` rows, as spreadsheets save it."""

import csv
import io
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.wording import clean_name, printable
from subspace_gui.media.files import media_type

_DELIMITERS = ",;\t|"
_LABEL_HEADINGS = ("label", "labels", "class", "person", "category", "name")


@dataclass(frozen=True)
class LabelTable:
    labels: dict[Path, set[str]]
    unmatched: list[str]
    """A sentence for each row that names no single file."""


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
    rows, path_column = max(
        (_rows_and_path_column(table, text, delimiter, finder) for delimiter in _DELIMITERS),
        key=lambda parsed: sum(bool(finder.find(row[parsed[1]])) for _, row in parsed[0]),
    )
    named = [bool(finder.find(row[path_column]) or media_type(row[path_column])) for _, row in rows]
    if not any(named):
        raise SubspaceError(f"{table} has no row with the path of one of these files.")
    first = named.index(True)
    label_column = _label_column(rows, first, path_column)

    result = LabelTable(defaultdict(set), [])
    for line, row in rows[first:]:
        name, label = row[path_column], clean_name(row[label_column])
        matches = finder.find(name)
        if len(matches) != 1:
            count = f"{len(matches)} files; give more of its path" if matches else "no file"
            result.unmatched.append(f"Line {line}: “{name}” matches {count}.")
        elif label:
            result.labels[matches[0]].add(label)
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


def _rows_and_path_column(
    table: Path, text: str, delimiter: str, finder: _FileFinder
) -> tuple[list[tuple[int, list[str]]], int]:
    """The non-empty rows with their line numbers, padded to one width."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise SubspaceError(f"{table}, line {reader.line_num}: {error}.") from error
    width = max([2, *(len(row) for _, row in rows)])
    rows = [(line, row + [""] * (width - len(row))) for line, row in rows if any(row)]
    matches = [sum(bool(finder.find(row[column])) for _, row in rows) for column in range(width)]
    return rows, matches.index(max(matches))


def _label_column(rows: list[tuple[int, list[str]]], first: int, path_column: int) -> int:
    others = [column for column in range(len(rows[0][1])) if column != path_column]
    for heading in _LABEL_HEADINGS:
        for _, row in rows[:first]:
            for column in others:
                if row[column].casefold() == heading:
                    return column
    filled = [column for column in others if any(row[column] for _, row in rows[first:])]
    return min(filled or others, key=lambda column: (column < path_column, column))
