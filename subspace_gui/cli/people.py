"""The commands about people."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

import subspace_gui
from subspace_gui.cli.commands import PATH_TYPE, json_option, library_argument
from subspace_gui.cli.output import progress_bar, shown
from subspace_gui.errors import SubspaceError
from subspace_gui.wording import count_of

if TYPE_CHECKING:
    from subspace_gui.api import Group


@click.command("people")
@library_argument
@json_option
def people_command(library: Path, as_json: bool) -> None:
    """List people and groups of faces, largest first."""
    with subspace_gui.Library(library, create=False) as opened, progress_bar() as show:
        groups = opened.people(on_progress=show)
    if not groups:
        click.echo("The library has no faces. `status` says if any are waiting.", err=True)
        return
    if as_json:
        for group in groups:
            click.echo(json.dumps(_record(group)))
        return
    listed = [group for group in groups if group.name or len(group.faces) > 1]
    click.echo("  group   faces  name, or a file that shows them")
    for group in listed:
        who = shown(group.name or group.faces[0].path) + " (hidden)" * group.hidden
        click.echo(f"{group.id:7} {len(group.faces):7}  {who}")
    click.echo(f"{count_of(len(groups) - len(listed), 'face')} in no group.")


@click.command("name")
@library_argument
@click.argument("group", type=int)
@click.argument("name")
def name_command(library: Path, group: int, name: str) -> None:
    """Name a GROUP, by the number that `people` gives it."""
    with subspace_gui.Library(library, create=False) as opened, progress_bar() as show:
        faces = next((g.faces for g in opened.people(on_progress=show) if g.id == group), None)
        if faces is None:
            raise SubspaceError(f"There is no group {group}. The `people` command lists them.")
        opened.name(faces, name)
    click.echo(f"Named {count_of(len(faces), 'face')}.")


@click.command("learn-names")
@library_argument
def learn_command(library: Path) -> None:
    """Train FSSH on the names, and measure the gain."""
    with subspace_gui.Library(library, create=False) as opened, progress_bar() as show:
        report = opened.learn_names(on_progress=show)
    click.echo(report.summary)


@click.command("export-names")
@library_argument
@click.argument("target", metavar="FILE.csv|FOLDER", type=PATH_TYPE)
def export_command(library: Path, target: Path) -> None:
    """Save the names as a table, or as XMP sidecars."""
    with subspace_gui.Library(library, create=False) as opened, progress_bar() as show:
        report = opened.export_names(target, on_progress=show)
    for line in (report.summary, *report.skipped[1:]):
        click.echo(shown(line))


@click.command("forget")
@library_argument
@click.argument("name")
def forget_command(library: Path, name: str) -> None:
    """Delete a person's name, vectors and thumbnails. The media is not touched."""
    with subspace_gui.Library(library, create=False) as opened, progress_bar() as show:
        opened.forget(name, on_progress=show)


def _record(group: Group) -> dict[str, object]:
    faces = [
        {
            "path": str(face.path),
            "start": face.start and round(face.start, 3),
            "end": face.end and round(face.end, 3),
            "box": [round(part, 5) for part in face.box.tolist()],
        }
        for face in group.faces
    ]
    return {"group": group.id, "name": group.name, "hidden": group.hidden, "faces": faces}


COMMANDS = (people_command, name_command, learn_command, export_command, forget_command)
