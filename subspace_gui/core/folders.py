"""Where the app keeps what belongs to no library, and keeping its files from other users."""

import logging
import sys
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

import platformdirs

_APP_NAME = "Subspace"
_LOG_BYTES = 2_000_000
_CHUNK = 2**20


def data_folder() -> Path:
    return platformdirs.user_data_path(_APP_NAME, appauthor=False)


def preferences_file() -> Path:
    return platformdirs.user_config_path(_APP_NAME, appauthor=False) / "preferences.ini"


def log_file() -> Path:
    return platformdirs.user_log_path(_APP_NAME, appauthor=False) / "subspace.log"


def bundle_folder() -> Path | None:
    """Where an installer has put the program's own files, if one has."""
    folder = getattr(sys, "_MEIPASS", None)
    return Path(folder) if folder else None


def make_private(path: Path) -> None:
    """Take away everyone else's permissions, on a disk that has such a thing."""
    with suppress(OSError):
        path.chmod(path.stat().st_mode & 0o700)


def private_folder(folder: Path) -> Path:
    """Make it, and any that are missing above it, for the user alone."""
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir(0o700, exist_ok=True)
    make_private(folder)
    return folder


def private_file(path: Path) -> Path:
    """Make it and its folder if they are missing, so that whatever is written to it is private."""
    private_folder(path.parent)
    # A file that exists is not opened: closing it would drop this process's SQLite locks on it.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    make_private(path)
    return path


def delete_mapped(path: Path) -> None:
    try:
        path.unlink()
    except PermissionError:
        # Windows keeps a file that a search has mapped, but lets it be overwritten.
        with path.open("r+b") as file:
            for _ in range(path.stat().st_size // _CHUNK):
                file.write(bytes(_CHUNK))
            file.write(bytes(path.stat().st_size % _CHUNK))


class LogFile(RotatingFileHandler):
    """The app's log. It is made only when there is something to write."""

    def __init__(self, version: str) -> None:
        super().__init__(log_file(), "a", _LOG_BYTES, 1, "utf-8", delay=True, errors="replace")
        self.setFormatter(logging.Formatter(f"%(asctime)s, Subspace {version}: %(message)s"))

    def _open(self) -> TextIOWrapper:
        private_file(Path(self.baseFilename))
        return super()._open()
