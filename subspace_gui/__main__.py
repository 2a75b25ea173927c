"""The `subspace-gui` program: a command if the first argument names one, or else the window."""

import atexit
import gc
import os
from pathlib import Path

import click

from subspace_gui.cli import evaluate, people
from subspace_gui.cli.commands import program

for command in (*people.COMMANDS, evaluate.evaluate_command):
    program.add_command(command)


@program.command("open", hidden=True)
@click.argument("library", required=False, type=click.Path(path_type=Path))
def open_window(library: Path | None) -> None:
    """Open the window."""
    # Imported here because commands never load Qt.
    from subspace_gui.ui.application import run

    raise SystemExit(run(library))


def main() -> None:
    # OpenBLAS's idle threads would spin for a tenth of a second after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Collecting on the way out frees nothing that the system would not.
    atexit.register(gc.freeze)
    program(prog_name="subspace-gui")


if __name__ == "__main__":
    main()
