"""Creating, opening and upgrading a library, and taking turns to write to it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from subspace_gui.errors import LibraryError
from subspace_gui.library.schema import APPLICATION_ID, MIGRATIONS

DATABASE_NAME = "library.sqlite"
_LOCK_NAME = "writer.lock"
_BACKUP_NAME = "library-format-{}.backup"
_BUSY_SECONDS = 30

# A label on a whole file is about its prominent pieces; any other is about one piece. What the
# user has decided about a face overrules folders, tables and XMP.
_ITEM_LABELS = """
CREATE TEMP VIEW item_labels AS
SELECT pieces.item_id, namings.label_id, namings.source, pieces.id piece_id,
    pieces.file_id, space_id
FROM namings JOIN pieces
ON pieces.file_id = namings.file_id AND pieces.array_row IS namings.array_row
WHERE namings.applies AND pieces.item_id IS NOT NULL
AND iif(namings.time IS NULL AND namings.box IS NULL, prominent, namings.piece_id = pieces.id)
AND (namings.source = 'user' OR NOT EXISTS (
    SELECT * FROM namings own WHERE own.piece_id = pieces.id AND own.source = 'user'
    AND (own.applies OR own.label_id = namings.label_id)
))
"""


class Database(sqlite3.Connection):
    """A connection that knows its library's folder."""

    folder: Path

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
    def sole_writer(self) -> Iterator[None]:
        """Held for a whole import or training. The system frees it if the process dies."""
        with closing(sqlite3.connect(self.folder / _LOCK_NAME, timeout=0)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                raise LibraryError(
                    f"Another Subspace is updating {self.folder}. Try again when it has finished."
                ) from error
            yield

    def scrub(self) -> None:
        """Deleted rows are overwritten in the database, but live on in its log and backups."""
        for backup in self.folder.glob(_BACKUP_NAME.format("*")):
            backup.unlink()
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def setting(self, name: str) -> str | None:
        row = self.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_setting(self, name: str, value: str | bytes) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))


def is_library(folder: Path) -> bool:
    return (folder / DATABASE_NAME).is_file()


def connect(folder: Path, *, create: bool = False) -> Database:
    """Open the library in `folder`. With `create`, a missing or empty folder becomes one."""
    folder = folder.absolute()
    try:
        if not is_library(folder):
            _prepare_folder(folder, create)
        db = sqlite3.connect(
            folder / DATABASE_NAME, _BUSY_SECONDS, isolation_level=None, factory=Database
        )
    except (OSError, sqlite3.Error) as error:
        raise LibraryError(f"{folder} cannot be opened as a library: {error}.") from error
    db.folder = folder
    try:
        db.execute("PRAGMA trusted_schema = OFF")
        upgrade(db, MIGRATIONS)
        db.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            f"PRAGMA cache_size = -32000; PRAGMA temp_store = MEMORY; {_ITEM_LABELS}"
        )
    except sqlite3.Error as error:
        db.close()
        raise LibraryError(f"{folder} cannot be opened as a library: {error}.") from error
    except LibraryError:
        db.close()
        raise
    return db


def _prepare_folder(folder: Path, create: bool) -> None:
    if not create:
        raise LibraryError(f"There is no library at {folder}.")
    # Swapping two arguments must not leave a database among someone's photos.
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise LibraryError(f"{folder} holds other files. A library needs a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)


def upgrade(db: Database, migrations: Sequence[str]) -> None:
    """Bring the format up to date, all or nothing, after a backup."""
    application_id, version, n_tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if n_tables and application_id != APPLICATION_ID:
        raise LibraryError(f"{db.folder / DATABASE_NAME} is not a Subspace library.")
    if version > len(migrations):
        raise LibraryError(f"{db.folder} was saved by a newer Subspace. Please upgrade.")
    if version == len(migrations):
        return
    if version:
        with closing(sqlite3.connect(db.folder / _BACKUP_NAME.format(version))) as backup:
            db.backup(backup)
    else:
        db.executescript("PRAGMA page_size = 4096; PRAGMA journal_mode = WAL")
    with db:
        db.executescript(
            f"BEGIN IMMEDIATE; {';'.join(migrations[version:])};"
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(migrations)}"
        )


@contextmanager
def plain_errors(folder: Path) -> Iterator[None]:
    """Report a full disk or a damaged database as such, and leave mistakes in SQL as bugs."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if not name.startswith(_OUTSIDE_CAUSES):
            raise
        raise LibraryError(f"The library at {folder} cannot be used: {error}.") from error


_OUTSIDE_CAUSES = tuple(
    f"SQLITE_{cause}"
    for cause in ("FULL", "IOERR", "CORRUPT", "NOTADB", "BUSY", "READONLY", "CANTOPEN")
)
