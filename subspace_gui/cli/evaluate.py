"""The commands for researchers: comparing methods, and exporting arrays."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import subspace_gui
from subspace_gui.cli.commands import (
    PATH_TYPE,
    index_option,
    json_option,
    library_argument,
    opened,
    program,
)
from subspace_gui.cli.output import progress_bar, shown
from subspace_gui.core.exports import export_format
from subspace_gui.core.progress import Progress
from subspace_gui.core.wording import count_of
from subspace_gui.evaluation.plan import (
    EVALUATED_RANKINGS,
    USUAL_METHODS,
    VARIANTS,
    Plan,
    parse_hyperparameters,
)
from subspace_gui.hashing.methods import ALL_TITLES, HYPERPARAMETERS, LIMITS
from subspace_gui.indexes.registry import ARRAY_FEATURES

if TYPE_CHECKING:
    from subspace_gui.api import Cell, Evaluation, Interim

_COLUMNS = {
    "top1": "top-1",
    "map": "mAP",
    "map_at_k": "mAP@K",
    "precision_at_n": "P@N",
    "precision_in_radius_2": "P r≤2",
    "train_seconds": "train s",
    "query_ms": "query ms",
}


class _Several(click.ParamType):
    name = "list"

    def __init__(self, each: click.ParamType) -> None:
        self._each = each

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, tuple):
            return value
        return tuple(self._each.convert(part.strip(), param, ctx) for part in value.split(","))


@program.command("evaluate")
@click.argument("source", type=PATH_TYPE)
@index_option
@click.option(
    "--methods",
    type=_Several(click.Choice(list(ALL_TITLES))),
    metavar="M,M",
    help=f"Of {', '.join(ALL_TITLES)}.  [default: {','.join(USUAL_METHODS)}]",
)
@click.option(
    "--bits",
    type=_Several(click.IntRange(*LIMITS["bits"])),
    metavar="N,N",
    default=",".join(map(str, Plan.bits)),
)
@click.option(
    "--query-dims",
    type=_Several(click.IntRange(min=1)),
    metavar="N,N",
    default=",".join(map(str, Plan.query_dims)),
)
@click.option("--seed", type=click.IntRange(*LIMITS["seed"]), default=Plan.seed, help="The first.")
@click.option("--seeds", type=click.IntRange(min=1), default=Plan.seeds, help="How many.")
@click.option(
    "--variant",
    type=click.Choice(VARIANTS),
    default=Plan.variant,
    help="HSS and FSSH with our changes, as printed in the papers, or both.",
)
@click.option("--depth", type=click.IntRange(min=1), default=Plan.depth, help="K in mAP@K and P@N.")
@click.option(
    "--ranking",
    type=click.Choice(EVALUATED_RANKINGS),
    default=Plan.ranking,
    help="By Hamming distance alone, re-ranked as in a search, or both.",
)
@click.option(
    "--hyperparameters",
    metavar="NAME=N,NAME=N",
    multiple=True,
    help=f"Of {', '.join(HYPERPARAMETERS)}.",
)
@click.option(
    "--scene-features", type=click.Choice(ARRAY_FEATURES), help="For an array's pictures."
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 2**31),
    metavar="RUN",
    help="Run one that the library has saved again.",
)
@click.option(
    "--export", type=PATH_TYPE, metavar="FILE.csv|.json|.tex", help="Also save the figures."
)
@json_option
def evaluate_command(source: Path, export: Path | None, as_json: bool, **options: Any) -> None:
    """Compare methods on a library, an .npz or a .mat file."""
    from subspace_gui.api import FIGURE_FORMATS, Interim, export_evaluation

    context = click.get_current_context()
    given = {
        name for name in options if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    if "repeat" in given and len(given) > 1:
        raise click.UsageError("--repeat uses the saved run's settings, and takes no others.")
    if export:
        export_format(export, "Figures", FIGURE_FORMATS)
    options["hyperparameters"] = parse_hyperparameters(",".join(options["hyperparameters"]))
    printer = _Printer(as_json)
    with progress_bar() as show:

        def report(step: Progress) -> None:
            show(step)
            if isinstance(step, Interim):
                printer.print(step)

        outcome = subspace_gui.evaluate(source, on_progress=report, **options)
    if outcome.run and not as_json:
        click.echo(f"Saved as run {outcome.run}.")
    if export:
        export_evaluation(export, outcome)


@program.command("export")
@library_argument
@click.argument("target", metavar="FILE.npz", type=PATH_TYPE)
@index_option
def export_command(folder: Path, target: Path, index: str | None) -> None:
    """Save an index's vectors, subspaces and codes as NumPy arrays."""
    with opened(folder) as library:
        count = library.export_arrays(target, index=index)
    click.echo(shown(f"Saved {count_of(count, 'item')} in {target}."))


class _Printer:
    """Prints each cell once it has all its seeds, and before that each seed's as progress."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._width: int | None = None

    def print(self, step: Interim) -> None:
        from tqdm import tqdm

        # This takes the progress bar away while the lines are written.
        with tqdm.external_write_mode():
            if self._width is None:
                self._begin(step.outcome)
            for cell in step.finished:
                click.echo(json.dumps(cell.as_record()) if self._as_json else self._line(cell))
            for cell in [] if step.finished else step.latest:
                if cell.values:
                    click.echo(f"{self._line(cell)}  (seed {cell.queries[0, 0]:.0f})", err=True)

    def _begin(self, outcome: Evaluation) -> None:
        plan = outcome.plan
        self._width = max(len(ALL_TITLES[method]) for method in ("exact", *plan.methods))
        if plan.variant != "ours":
            self._width += len(", as printed")
        if plan.ranking != "hamming":
            self._width += len(", refined")
        for note in outcome.notes:
            click.echo(note, err=True)
        if not self._as_json:
            headings = "".join(f"{heading:>9}" for heading in _COLUMNS.values())
            click.echo(shown(f"{outcome.summary}."))
            click.echo(f"{'method':{self._width}}  bits  dim{headings}        bytes")

    def _line(self, cell: Cell) -> str:
        return f"{cell.title:{self._width}} {cell.bits or '':5} {cell.query_dim:4}{_figures(cell)}"


def _figures(cell: Cell) -> str:
    if not cell.values:
        return f"  {cell.error}"
    values = (cell.mean(name) for name in _COLUMNS)
    figures = "".join(" " * 9 if value is None else f"{value:9.4f}" for value in values)
    return f"{figures} {cell.mean('bytes'):12,.0f}"
