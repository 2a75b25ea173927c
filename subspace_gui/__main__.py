"""The `subspace-gui` program: a command if the first argument names one, or else the window."""

from pathlib import Path

import click

from subspace_gui.cli.commands import program


@program.command("open", hidden=True)
@click.argument("library", required=False, type=click.Path(path_type=Path))
def open_window(library: Path | None) -> None:
    """Open the window."""
    # Imported here because commands never load Qt.
    from subspace_gui.ui.application import run

    raise SystemExit(run(library))


def main() -> None:
    program(prog_name="subspace-gui")


if __name__ == "__main__":
    main()
