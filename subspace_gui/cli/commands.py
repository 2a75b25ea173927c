"""The commands and their options. Heavy modules load only once a command runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import click

import subspace_gui
from subspace_gui.cli import output
from subspace_gui.cli.output import shown
from subspace_gui.core.choices import DEFAULT_TOP, FACES, MATCHER, RANKINGS, SAMPLING, SCENES
from subspace_gui.core.errors import LibraryError, SubspaceError
from subspace_gui.core.exports import export_format
from subspace_gui.core.progress import finish
from subspace_gui.core.wording import count_of
from subspace_gui.hashing.methods import LIMITS, METHOD_TITLES, TrainingSettings
from subspace_gui.indexes.registry import FIND, INDEXES, describer_names

PATH_TYPE = click.Path(path_type=Path, readable=False)
DATE_TYPE = click.DateTime(["%Y-%m-%d"])
library_argument = click.argument("folder", metavar="LIBRARY", type=PATH_TYPE)
index_option = click.option(
    "--in", "index", type=click.Choice(INDEXES), help="Needed if both indexes are filled."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


@contextmanager
def opened(folder: Path, *, create: bool = False) -> Iterator["subspace_gui.Library"]:
    """The library, with its progress on standard error."""
    with (
        output.progress_bar() as show,
        subspace_gui.Library(folder, create=create, on_progress=show) as library,
    ):
        yield library


class _Program(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_option = bool(args) and args[0].startswith("-")
        if len(args) <= 1 and not is_option and not set(args) & set(self.commands):
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SubspaceError as error:
            raise click.ClickException(output.shown(error)) from error


@click.group(
    cls=_Program,
    subcommand_metavar="[LIBRARY] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(subspace_gui.__version__, message="Subspace %(version)s")
def program() -> None:
    """Find where a clip, a screenshot or a face appears in your videos and photos.

    Without a command, opens the window on LIBRARY, or on the library that was last used.
    """


@program.command("index")
@library_argument
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH_TYPE)
@click.option("--find", type=click.Choice(FIND), help="What to index.  [default: scenes]")
@click.option(
    "--sets/--no-sets", default=None, help="One subspace for each folder of pictures and each clip."
)
@click.option(
    "--labels",
    metavar="folders|FILE.csv",
    help="Label by the first folder below PATH, or by rows of “path, label”.",
)
@click.option(
    "--sampling",
    type=click.Choice(SAMPLING),
    help="Of videos. quick: keyframes only. thorough: every half second.  [default: auto]",
)
@click.option(
    "--scene-features", type=click.Choice(describer_names(SCENES)), help="Scene describer."
)
@click.option(
    "--face-features",
    metavar="|".join([*describer_names(FACES), "FOLDER"]),
    help="Face describer. A FOLDER holds model.onnx and model.toml.  [default: sface]",
)
@click.option("--no-train", is_flag=True, help="Do not train, even if it is due.")
@click.option("--retry", is_flag=True, help="Read the files that gave problems again.")
@click.option("--verify", is_flag=True, help="Compare files' content, not just sizes and dates.")
def index_command(folder: Path, paths: tuple[Path, ...], no_train: bool, **options: Any) -> None:
    """Create or update a library, then train if it is due.

    Without a PATH, rescans. --find, --sets, --labels and --sampling are remembered for each PATH.
    """
    if missing := [path for path in paths if not path.exists()]:
        raise SubspaceError(f"There is nothing at {missing[0]}.")
    with opened(folder, create=bool(paths)) as library:
        report, status = library.index(*paths, train=not no_train, **options), library.status()
    output.print_indexed(report, status)


@program.command("remove")
@library_argument
@click.argument("path", type=PATH_TYPE, required=False)
@click.option("--missing", is_flag=True, help="Rescan, then remove every file that is offline.")
def remove_command(folder: Path, path: Path | None, missing: bool) -> None:
    """Take a file or folder out of the library, and keep it out. The media is not touched."""
    if missing == bool(path):
        raise click.UsageError("Give either a PATH or --missing.")
    with opened(folder) as library:
        count = library.remove(path) if path else library.remove_missing()
    click.echo(f"Removed {count_of(count, 'file')}.")


@program.command("relocate")
@library_argument
@click.argument("old", type=PATH_TYPE)
@click.argument("new", type=PATH_TYPE)
def relocate_command(folder: Path, old: Path, new: Path) -> None:
    """Point a PATH that was indexed at its new place."""
    with opened(folder) as library:
        report, status = library.relocate(old, new), library.status()
    output.print_indexed(report, status)


@program.command("train")
@library_argument
@index_option
@click.option("--method", type=click.Choice(list(METHOD_TITLES)), default=TrainingSettings.method)
@click.option("--bits", type=click.IntRange(*LIMITS["bits"]), default=TrainingSettings.bits)
@click.option("--seed", type=click.IntRange(*LIMITS["seed"]), default=TrainingSettings.seed)
@click.option("--as-printed", is_flag=True, help="Without our changes to the method.")
def train_command(folder: Path, **options: Any) -> None:
    """Train a hasher and make it the active one."""
    with opened(folder) as library:
        report = library.train(**options)
    output.print_training(report)


@program.command("query")
@library_argument
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True, type=PATH_TYPE)
@index_option
@click.option(
    "--top", type=click.IntRange(min=1), default=DEFAULT_TOP, help="How many hits to list."
)
@click.option(
    "--ranking", type=click.Choice(RANKINGS), help="[default: hamming with FSSH, otherwise refined]"
)
@click.option("--export", type=PATH_TYPE, metavar="FILE.csv|FILE.json", help="Also save the hits.")
@click.option(
    "--prove/--no-prove",
    default=True,
    help="Compare pixels, to tell the same footage from the alike.",
)
@json_option
def query_command(
    folder: Path, queries: tuple[Path, ...], export: Path | None, as_json: bool, **options: Any
) -> None:
    """Search with pictures, videos, folders of pictures or .npy vectors."""
    from subspace_gui.core.isolation import start_ahead

    start_ahead(MATCHER)  # It loads while this process does.
    from subspace_gui.api import export_hits

    if export:
        export_format(export, "Hits")
    answers = []
    with subspace_gui.Library(folder, create=False) as library:
        for query in queries:
            try:
                results = library.query(query, **options)
            except LibraryError:
                raise
            except SubspaceError as error:
                output.print_refusal(query, error, as_json)
            else:
                output.print_results(query, results, as_json)
                answers.append((str(query.absolute()), results.hits))
    if not answers:
        raise SystemExit(1)
    if export:
        export_hits(export, answers)


@program.command("duplicates")
@library_argument
@click.option("--export", type=PATH_TYPE, metavar="FILE.csv|FILE.json", help="Also save the list.")
@json_option
def duplicates_command(folder: Path, export: Path | None, as_json: bool) -> None:
    """List copies and shared parts that are proved, in groups. Nothing is deleted."""
    from subspace_gui.api import export_duplicates

    if export:
        export_format(export, "Duplicates")
    with opened(folder) as library:
        groups = library.duplicates()
    output.print_duplicates(groups, as_json)
    if export:
        export_duplicates(export, groups)


@program.command("sample")
@click.argument("folder", type=PATH_TYPE)
def sample_command(folder: Path) -> None:
    """Draw a few sample videos into a new FOLDER."""
    from subspace_gui.api import make_sample

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SubspaceError(f"{folder} is not a new or empty folder.")
    with output.progress_bar() as show:
        finish(make_sample(folder), show)


@program.command("status")
@library_argument
@json_option
def status_command(folder: Path, as_json: bool) -> None:
    """Show what a library holds, and the files that gave problems."""
    with subspace_gui.Library(folder, create=False) as library:
        output.print_status(library.status(), as_json)


@program.command("list")
@library_argument
@click.option(
    "--person", "people", metavar="NAME", multiple=True, help="Repeat it for several together."
)
@click.option("--since", type=DATE_TYPE, metavar="YYYY-MM-DD", help="Taken on or after this day.")
@click.option("--until", type=DATE_TYPE, metavar="YYYY-MM-DD", help="Taken on or before this day.")
@click.option("--folder", "inside", type=PATH_TYPE, metavar="PATH", help="In or below this folder.")
@click.option("--copy-to", type=PATH_TYPE, metavar="FOLDER", help="Also copy the files there.")
@json_option
def list_command(
    folder: Path,
    people: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    inside: Path | None,
    copy_to: Path | None,
    as_json: bool,
) -> None:
    """List files with their dates, formats and people."""
    if since and until and since > until:
        raise click.UsageError("--since is after --until.")
    only = subspace_gui.Filter(
        folder=inside, since=since and since.date(), until=until and until.date()
    )
    with opened(folder) as library:
        found = library.files(only, people)
        report = library.copy_files(found, copy_to) if copy_to else None
    output.print_files(found, as_json)
    if report:
        for line in (
            f"Copied {count_of(len(report.copied), 'file')} to {copy_to}.",
            *report.skipped,
        ):
            click.echo(shown(line), err=True)
        raise SystemExit(1 if report.skipped else 0)


@program.command("people")
@library_argument
@json_option
def people_command(folder: Path, as_json: bool) -> None:
    """List people and groups of faces, largest first."""
    with opened(folder) as library:
        groups = library.people()
    output.print_people(groups, as_json)


@program.command("name")
@library_argument
@click.argument("group", type=int)
@click.argument("name")
def name_command(folder: Path, group: int, name: str) -> None:
    """Name a GROUP, by the number that `people` gives it."""
    with opened(folder) as library:
        faces = next((g.faces for g in library.people() if g.id == group), None)
        if faces is None:
            raise SubspaceError(f"There is no group {group}. The `people` command lists them.")
        library.name(faces, name)
    click.echo(f"Named {count_of(len(faces), 'face')}.")


@program.command("learn-names")
@library_argument
def learn_command(folder: Path) -> None:
    """Train FSSH on the names, and measure the gain."""
    with opened(folder) as library:
        report = library.learn_names()
    click.echo(report.summary)


@program.command("export-names")
@library_argument
@click.argument("target", metavar="FILE.csv|FOLDER", type=PATH_TYPE)
def export_command(folder: Path, target: Path) -> None:
    """Save the names as a table, or as XMP sidecars."""
    with opened(folder) as library:
        report = library.export_names(target)
    for line in (report.summary, *report.skipped[1:]):
        click.echo(shown(line))


@program.command("forget")
@library_argument
@click.argument("name")
def forget_command(folder: Path, name: str) -> None:
    """Delete a person's name, vectors and thumbnails. The media is not touched."""
    with opened(folder) as library:
        library.forget(name)
