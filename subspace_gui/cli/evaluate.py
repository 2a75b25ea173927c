"""The command that compares methods."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import subspace_gui
from subspace_gui.cli.commands import PATH_TYPE, index_option, json_option, program
from subspace_gui.cli.output import progress_bar, shown
from subspace_gui.core.exports import export_format
from subspace_gui.evaluation.plan import USUAL_METHODS, VARIANTS, Plan
from subspace_gui.hashing.methods import ALL_TITLES, LIMITS
from subspace_gui.indexes.registry import ARRAY_FEATURES

if TYPE_CHECKING:
    from subspace_gui.api import Cell, Evaluation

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
    "--scene-features", type=click.Choice(ARRAY_FEATURES), help="For an array's pictures."
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 2**31),
    metavar="RUN",
    help="Run one that the library has saved again.",
)
@click.option(
    "--export", type=PATH_TYPE, metavar="FILE.csv|FILE.json", help="Also save the figures."
)
@json_option
def evaluate_command(source: Path, export: Path | None, as_json: bool, **options: Any) -> None:
    """Compare methods on a library, an .npz or a .mat file."""
    from subspace_gui.api import export_evaluation

    context = click.get_current_context()
    given = {
        name for name in options if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    if "repeat" in given and len(given) > 1:
        raise click.UsageError("--repeat uses the saved run's settings, and takes no others.")
    if export:
        export_format(export, "Figures")
    with progress_bar() as show:
        outcome = subspace_gui.evaluate(source, on_progress=show, **options)
    if as_json:
        for cell in outcome.cells:
            click.echo(json.dumps(cell.as_record()))
    else:
        _print_table(outcome)
    if export:
        export_evaluation(export, outcome)


def _print_table(outcome: Evaluation) -> None:
    saved = f". Saved as run {outcome.run}" if outcome.run else ""
    click.echo(shown(f"{outcome.summary}{saved}."))
    width = max(len(cell.title) for cell in outcome.cells)
    headings = "".join(f"{heading:>9}" for heading in _COLUMNS.values())
    click.echo(f"{'method':{width}}  bits  dim{headings}        bytes")
    for cell in sorted(outcome.cells, key=lambda cell: cell.query_dim):
        click.echo(f"{cell.title:{width}} {cell.bits or '':5} {cell.query_dim:4}{_figures(cell)}")


def _figures(cell: Cell) -> str:
    if not cell.values:
        return f"  {cell.error}"
    values = (cell.mean(name) for name in _COLUMNS)
    figures = "".join(" " * 9 if value is None else f"{value:9.4f}" for value in values)
    return f"{figures} {cell.mean('bytes'):12,.0f}"
