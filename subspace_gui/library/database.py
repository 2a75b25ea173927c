"""A connection to a library, and taking turns to write to it."""

import errno
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from subspace_gui.core.errors import LibraryBusy, LibraryError
from subspace_gui.core.folders import private_file

DATABASE_NAME = "library.sqlite"
LOCK_NAME = "writer.lock"
BACKUP_NAME = "library-format-{}.backup"
BUSY_SECONDS = 30
_WIPE_DUE = "wipe due"
# Checking every page of a larger library would make a rescan slow.
_LARGEST_CHECKED = 200_000_000


class Database(sqlite3.Connection):
    """A connection that knows its library's folder."""

    folder: Path
    is_copy = False
    """Whether it is to a temporary copy of the library, which is not to be changed."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the writes inside, or none."""
        with self:
            self.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """The reads inside see one state of the library, whatever is being written meanwhile."""
        with self:
            self.execute("BEGIN")
            yield

    @contextmanager
    def sole_writer(self, patience: float = 0) -> Iterator[None]:
        """Held for all of an indexing or a training. The system frees it if the process dies."""
        # Where the file cannot be made, SQLite is about to say why.
        with suppress(OSError):
            private_file(self.folder / LOCK_NAME)
        with closing(sqlite3.connect(self.folder / LOCK_NAME, timeout=patience)) as lock:
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise
                raise LibraryBusy(
                    f"Another Subspace is updating {self.folder}. Try again when it has finished."
                ) from error
            yield

    def check_intact(self, *, thoroughly: bool = False) -> None:
        """Writing to a damaged database can only make it worse."""
        is_due = thoroughly or (self.folder / DATABASE_NAME).stat().st_size <= _LARGEST_CHECKED
        if is_due and self.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise LibraryError(f"The library at {self.folder} is damaged. It was not changed.")

    def request_wipe(self) -> None:
        """Call it in the transaction that deletes, so that not even a kill can skip the wipe."""
        self.set_setting(_WIPE_DUE, secrets.token_hex())

    def wipe_if_due(self) -> bool:
        """Deleted rows are overwritten in the database, but live on in its log and backups.

        Returns whether they are gone. They stay for as long as another connection is reading
        the library as it was, and this does not wait for that.
        """
        if self.is_copy or (request := self.setting(_WIPE_DUE)) is None:
            return True
        for backup in self.folder.glob(BACKUP_NAME.format("*")):
            backup.unlink(missing_ok=True)
        self.execute("PRAGMA busy_timeout = 0")
        try:
            is_busy = self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            self.execute(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")
        if not is_busy:
            self.execute("DELETE FROM settings WHERE (name, value) = (?, ?)", (_WIPE_DUE, request))
        return not is_busy

    def setting(self, name: str) -> str | None:
        row = self.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_setting(self, name: str, value: str | bytes) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))


@contextmanager
def plain_errors(folder: Path) -> Iterator[None]:
    """Report a full disk or a damaged database as such, and leave mistakes in SQL as bugs."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise LibraryError(f"The library at {folder} cannot be used: its disk is full.") from error
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if not name.startswith(_OUTSIDE_CAUSES):
            raise
        cannot_write = name.startswith(("SQLITE_READONLY", "SQLITE_IOERR_WRITE"))
        cause = "its disk is full or cannot be written to" if cannot_write else error
        raise LibraryError(f"The library at {folder} cannot be used: {cause}.") from error


_OUTSIDE_CAUSES = tuple(
    f"SQLITE_{cause}"
    for cause in ("FULL", "IOERR", "CORRUPT", "NOTADB", "BUSY", "READONLY", "CANTOPEN")
)
