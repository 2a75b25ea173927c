"""An evaluation's figures as CSV, JSON or a LaTeX table."""

import json
import os
from pathlib import Path

from subspace_gui.core.exports import TABLE_FORMATS, export_format, write_csv, write_file
from subspace_gui.evaluation.plan import format_hyperparameters
from subspace_gui.evaluation.results import Cell, Evaluation

FIGURE_FORMATS = (*TABLE_FORMATS, "tex")

_LATEX_ESCAPES = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def export_evaluation(path: str | os.PathLike[str], outcome: Evaluation) -> None:
    """In the format that the file's ending names. JSON has the curves too."""
    chosen = export_format(path := Path(path), "Figures", FIGURE_FORMATS)
    records = [cell.as_record() for cell in outcome.cells]
    if chosen == "tex":
        write_file(path, latex_table(outcome).encode())
    elif chosen == "json":
        write_file(path, json.dumps(outcome.settings() | {"cells": records}, indent=2).encode())
    else:
        columns = [name for name, value in records[0].items() if not isinstance(value, list)]
        settings = {
            "first_seed": outcome.plan.seed,
            "k": outcome.plan.depth,
            "hyperparameters": format_hyperparameters(outcome.plan.hyperparameters),
        }
        rows = ([*(record[name] for name in columns), *settings.values()] for record in records)
        write_csv(path, [*columns, *settings], rows)


def latex_table(outcome: Evaluation) -> str:
    """One block of rows for each query dimension."""
    depth = outcome.plan.depth
    columns = {
        "top1": "Top-1",
        "map": "mAP",
        "map_at_k": f"mAP@{depth}",
        "precision_at_n": f"P@{depth}",
    }
    dimensions = sorted({cell.query_dim for cell in outcome.cells})
    caption = " ".join([f"{outcome.summary}.", *outcome.notes])
    spread = r" Means $\pm$ one standard deviation." if outcome.plan.seeds > 1 else ""
    if any(0 < cell.seed_count < outcome.plan.seeds for cell in outcome.cells):
        spread += " Some rows have fewer seeds."
    lines = [
        r"% This needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_text(caption)}{spread}}}",
        rf"\begin{{tabular}}{{lr{'r' * len(columns)}}}",
        r"\toprule",
        _row("Method", "Bits", *columns.values()),
    ]
    for dimension in dimensions:
        lines.append(r"\midrule")
        if len(dimensions) > 1:
            heading = rf"\emph{{Queries of dimension {dimension}}}"
            lines.append(_row(rf"\multicolumn{{{2 + len(columns)}}}{{l}}{{{heading}}}"))
        # The braces keep a name that starts with [ or * from being read as part of the last \\.
        lines += [
            _row(
                f"{{{_text(cell.title)}}}",
                str(cell.bits or "--"),
                *(_figure(cell, name) for name in columns),
            )
            for cell in outcome.cells
            if cell.query_dim == dimension
        ]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _figure(cell: Cell, measure: str) -> str:
    if (mean := cell.mean(measure)) is None:
        return "--"
    spread = cell.spread(measure)
    return f"${mean:.3f}$" if spread is None else rf"${mean:.3f} \pm {spread:.3f}$"


def _text(text: str) -> str:
    """A user's text, in which LaTeX will find no command."""
    return "".join(char if char.isprintable() else " " for char in text).translate(_LATEX_ESCAPES)
