"""The `subspace-gui` program: a command if the first argument names one, or else the window."""

import atexit
import gc
import io
import logging
import os
import sys
from pathlib import Path

import click

from subspace_gui import __version__
from subspace_gui.cli import evaluate  # noqa: F401  (It adds its command.)
from subspace_gui.cli.commands import PATH_TYPE, program
from subspace_gui.core.choices import WORKER_ARGUMENT
from subspace_gui.core.folders import LogFile


@program.command("open")
@click.argument("paths", metavar="[LIBRARY | FILE...]", nargs=-1, type=PATH_TYPE)
@click.option(
    "--screenshot", type=PATH_TYPE, metavar="FILE.png", help="Save a picture of it, and quit."
)
def open_window(paths: tuple[Path, ...], screenshot: Path | None) -> None:
    """Open the window on a library, or to search with files."""
    # Imported here because commands never load Qt.
    from subspace_gui.ui.application import run

    raise SystemExit(run(list(paths), screenshot))


def main() -> None:
    if sys.argv[1:] == [WORKER_ARGUMENT]:
        from subspace_gui.core.worker import serve

        serve()
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows would get a code page that lacks most of the world's file names.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log = logging.getLogger("subspace_gui")
    log.addHandler(LogFile(__version__))
    log.addHandler(logging.StreamHandler())
    sys.excepthook = lambda *error: log.error("Unexpected error", exc_info=error)
    # OpenBLAS's idle threads would spin for a tenth of a second after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Collecting on the way out frees nothing that the system would not.
    atexit.register(gc.freeze)
    program(prog_name="subspace-gui")


if __name__ == "__main__":
    main()
