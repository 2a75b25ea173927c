"""Creating, checking and upgrading a library. Whatever is refused is left untouched."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

from subspace_gui.core.errors import LibraryError
from subspace_gui.core.folders import make_private, private_file
from subspace_gui.library.database import (
    BACKUP_NAME,
    BUSY_SECONDS,
    DATABASE_NAME,
    LOCK_NAME,
    Database,
)
from subspace_gui.library.schema import APPLICATION_ID, DECIDED_PICTURES, ITEM_LABELS, MIGRATIONS


def is_library(folder: Path) -> bool:
    return os.path.isfile(folder / DATABASE_NAME)


def connect(folder: Path, *, create: bool = False) -> Database:
    """Open the library in `folder`. With `create`, a missing or empty folder becomes one."""
    folder, db = folder.absolute(), None
    try:
        if not is_library(folder):
            _create(folder, create)
        _refuse_links(folder)
        db = _open(folder)
        try:
            upgrade(db, MIGRATIONS)
        except (OSError, sqlite3.OperationalError):
            db = _upgraded_copy(db)
        db.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -32000; PRAGMA temp_store = MEMORY;"
            f"{ITEM_LABELS}; {DECIDED_PICTURES}; PRAGMA query_only = {db.is_copy}"
        )
        # On a full disk, searching must go on.
        with suppress(OSError, sqlite3.OperationalError):
            db.wipe_if_due()
    except (OSError, sqlite3.Error, LibraryError) as error:
        if db:
            db.close()
        if isinstance(error, LibraryError):
            raise
        cause = getattr(error, "strerror", None) or error
        raise LibraryError(f"{folder} cannot be opened as a library: {cause}.") from error
    return db


def _open(folder: Path) -> Database:
    def attempt(options: str) -> Database:
        address = f"file:{quote(os.fsencode(folder / DATABASE_NAME), safe='')}?{options}"
        db = sqlite3.connect(
            address, BUSY_SECONDS, isolation_level=None, factory=Database, uri=True
        )
        db.folder = folder
        _add_functions(db)
        try:
            db.executescript("PRAGMA trusted_schema = OFF; PRAGMA user_version")
        except sqlite3.Error:
            db.close()
            raise
        return db

    try:
        return attempt("mode=rw")
    except sqlite3.OperationalError as error:
        # Even reading makes two small files, for which a full or read-only disk has no room.
        log = folder / f"{DATABASE_NAME}-wal"
        has_no_room = error.sqlite_errorname.startswith(_NO_ROOM)
        if has_no_room and not (log.exists() and log.stat().st_size):
            return attempt("immutable=1")
        raise


_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHM", "SQLITE_READONLY", "SQLITE_CANTOPEN")


def _upgraded_copy(db: Database) -> Database:
    """To search an older library whose disk is full or read-only. It lasts until it is closed."""
    copy = sqlite3.connect("", isolation_level=None, factory=Database)
    copy.folder, copy.is_copy = db.folder, True
    db.backup(copy)
    db.close()
    _migrate(copy, MIGRATIONS, _checked_version(copy, MIGRATIONS))
    return copy


def _create(folder: Path, create: bool) -> None:
    """It appears whole or not at all, so an empty database is always a damaged one."""
    if not create:
        raise LibraryError(f"There is no library at {folder}.")
    # Swapping two arguments must not leave a database among someone's photos.
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise LibraryError(f"{folder} holds other files. A library needs a new or empty folder.")
    # SQLite gives its log the permissions of the database.
    unfinished = private_file(folder / f".new-{os.getpid()}")
    try:
        with closing(sqlite3.connect(unfinished, isolation_level=None)) as db:
            db.executescript("PRAGMA page_size = 4096")
            _migrate(db, MIGRATIONS, 0)
            db.executescript("PRAGMA journal_mode = WAL")
        if not is_library(folder):
            unfinished.rename(folder / DATABASE_NAME)
    finally:
        unfinished.unlink(missing_ok=True)


def _refuse_links(folder: Path) -> None:
    """Through a link, someone else's library could have this program write anywhere."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().startswith(("library", LOCK_NAME)) and entry.is_symlink():
                raise LibraryError(f"{entry.path} is a link. A library holds only its own files.")


def upgrade(db: Database, migrations: Sequence[str]) -> None:
    """Bring the format up to date, all or nothing, after a backup."""
    if _checked_version(db, migrations) == len(migrations):
        return
    db.check_intact(thoroughly=True)
    with db.sole_writer(patience=BUSY_SECONDS):
        # Another program may have done it meanwhile.
        if (version := _checked_version(db, migrations)) < len(migrations):
            # Earlier releases left their files readable by everyone.
            for path in db.folder.glob("library*"):
                make_private(path)
            backup = private_file(db.folder / BACKUP_NAME.format(version))
            with closing(sqlite3.connect(backup)) as copy:
                db.backup(copy)
            _migrate(db, migrations, version)


def _checked_version(db: Database, migrations: Sequence[str]) -> int:
    with db.snapshot():
        query = "SELECT * FROM pragma_application_id, pragma_user_version"
        (application_id, version), schema = db.execute(query).fetchone(), _schema_of(db)
    if application_id != APPLICATION_ID or version < 1:
        raise LibraryError(f"{db.folder / DATABASE_NAME} is not a Subspace library, or is damaged.")
    if version > len(migrations):
        raise LibraryError(f"{db.folder} was saved by a newer Subspace. Please upgrade.")
    # A trigger or view of someone else's making would run with every change.
    if schema != _expected_schema(tuple(migrations[:version])):
        raise LibraryError(f"{db.folder} has been changed by another program, or is damaged.")
    return version


def _migrate(db: sqlite3.Connection, migrations: Sequence[str], version: int) -> None:
    _add_functions(db)
    with db:
        db.executescript(
            f"BEGIN IMMEDIATE; {';'.join(migrations[version:])};"
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(migrations)}"
        )


def _add_functions(db: sqlite3.Connection) -> None:
    # SQLite's own NOCASE knows only the English letters.
    db.create_function("casefold", 1, lambda text: text and text.casefold(), deterministic=True)


def _schema_of(db: sqlite3.Connection) -> set[tuple]:
    # How a table's text reads after a column is added depends on SQLite's version.
    return set(
        db.execute(
            "SELECT type, name, iif(type = 'table', substr(sql, 1, 12), sql) FROM sqlite_schema"
            " WHERE type != 'index' AND NOT (type = 'table' AND name LIKE 'sqlite_%')"
        )
    )


@cache
def _expected_schema(migrations: tuple[str, ...]) -> set[tuple]:
    with closing(sqlite3.connect(":memory:")) as db:
        _migrate(db, migrations, 0)
        return _schema_of(db)
