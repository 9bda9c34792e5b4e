"""Opens the database, and turns SQLite's failures into ones that say what to do."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from farpam_storage.state import DamagedError, DiskError, NewerVersionError, State, StateError, open_private
from farpam_storage.store import schema

_LEAST_SQLITE = (3, 35)
_BUSY_SECONDS = 30
_WRITER_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "secure_delete = ON",
    "cache_size = -32000",
    f"journal_size_limit = {32 << 20}",
)
#: An older store's tables that are too large to migrate in memory. A migration that changes one of them
#: must also say how a reader is to see it.
_LARGE_TABLES = (
    "stored_events",
    "other_givers",
    "stretches",
    "entities",
    "labels",
    "changes",
    "reading_blocks",
)


class _Connection(sqlite3.Connection):
    """Knows how it was opened, and closes what it depends on when it is closed."""

    def __init__(self, uri: str) -> None:
        super().__init__(uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        self.uri = uri
        self.resources = ExitStack()
        self.execute("PRAGMA temp_store = MEMORY")  # so that no row is written outside the state folder

    def close(self) -> None:
        super().close()
        self.resources.close()


def damaged(path: Path, why: object) -> DamagedError:
    return DamagedError(
        f"the store {path} is damaged ({why}) and is left as it is: "
        "restore a backup, or move the state folder away to import the inbox anew"
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise damaged(path, error) from None
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                raise DiskError(f"the disk of {path} is full or failing ({error})") from error
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_BUSY:
                raise StateError(f"cannot use {path}: {error}") from error
        raise


def connect(path: Path, mode: str, *parameters: str) -> _Connection:
    if sqlite3.sqlite_version_info < _LEAST_SQLITE:
        raise StateError(
            f"the store needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}"
        )
    query = "&".join([f"mode={mode}", *parameters])
    return _Connection(f"{path.absolute().as_uri()}?{query}")


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    """How many migrations the store has had. Refuses another program's database and a later release's."""
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != schema.APPLICATION_ID and connection.execute("SELECT 1 FROM sqlite_schema").fetchall():
        raise StateError(f"{path} is not a farpam store")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > schema.version():
        raise NewerVersionError(
            f"the store {path} is from a newer version of farpam: "
            f"it has format {version}, and this farpam reads up to {schema.version()}"
        )
    return int(version)


def check_version(state: State) -> None:
    """Raises what a writer would if the store is another program's or a later release's. It is quick."""
    path = state.database
    with explained(path), closing(connect(path, "ro")) as connection:
        version_of(connection, path)


def checked_version(path: Path) -> int:
    """The version, once every page has been found sound. Writes nothing to the database."""
    with explained(path), closing(connect(path, "ro")) as connection:
        version = version_of(connection, path)
        check_pages(connection, path)
    return version


def check_pages(connection: sqlite3.Connection, path: Path) -> None:
    with explained(path):
        verdict = connection.execute("PRAGMA quick_check(1)").fetchall()[0][0]
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])


def open_for_reading(state: State) -> sqlite3.Connection:
    """The store in the present format, whichever release wrote it. Only a writer changes the file."""
    connection = open_unmigrated(state)
    with explained(state.database), _closed_on_failure(connection):
        if version_of(connection, state.database) < schema.version():
            return _migrated_in_memory(connection)
    return connection


def open_unmigrated(state: State) -> _Connection:
    """The store as it is, for reading. The disk may be full or read-only."""
    path = state.database
    missing = StateError(f"there is no store in {state.folder}: 'farpam run' makes one")
    if not path.exists():
        raise missing
    with explained(path):
        try:
            with _closed_on_failure(connect(path, "ro")) as connection:
                connection.execute("PRAGMA user_version")
        except sqlite3.OperationalError:
            if state.is_locked():
                raise
            connection = _connect_without_writing(state)
        with _closed_on_failure(connection):
            if version_of(connection, path) == 0:
                raise damaged(path, "it is empty") if state.jobs() and not state.is_locked() else missing
    return connection


def _connect_without_writing(state: State) -> _Connection:
    """Even a reader makes a `-wal` and a `-shm` file, through which it keeps in step with a writer.

    This connection does without them, and so keeps writers out for as long as it is open.
    """
    with ExitStack() as resources:
        resources.enter_context(state.writers_kept_out())
        if Path(f"{state.database}-wal").exists():  # a writer that was killed left its last commits there
            connection = connect(state.database, "ro", "vfs=unix-none")
        else:
            connection = connect(state.database, "ro", "immutable=1")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the WAL's index in memory
        connection.resources = resources.pop_all()
    return connection


def _migrated_in_memory(older: _Connection) -> _Connection:
    """A migrated copy of the small tables. SQLite finds the large ones in the file, which is attached."""
    (locking_mode,) = older.execute("PRAGMA locking_mode").fetchone()
    copy = _Connection(":memory:")
    copy.resources.callback(older.close)
    with _closed_on_failure(copy):
        copy.execute(f"PRAGMA locking_mode = {locking_mode}")
        copy.execute("ATTACH ? AS older", [older.uri])
        copy.execute("BEGIN")
        parts = copy.execute(
            """SELECT type, tbl_name, sql FROM older.sqlite_schema
            WHERE type != 'view' AND name NOT GLOB 'sqlite_*' ORDER BY type != 'table'"""
        ).fetchall()
        for kind, table, definition in parts:
            if table in _LARGE_TABLES:
                continue
            copy.execute(definition)
            if kind == "table":
                copy.execute(f'INSERT INTO main."{table}" SELECT * FROM older."{table}"')
        copy.execute("COMMIT")
        schema.migrate(copy)
    return copy


def open_for_writing(state: State) -> sqlite3.Connection:
    """The caller holds the lock."""
    path = state.database
    version = checked_version(path) if path.exists() and path.stat().st_size else 0
    if version == 0 and path.exists() and state.jobs():
        raise damaged(path, "it is empty")
    if not path.exists():
        open_private(path, "ab").close()  # SQLite gives the WAL this file's mode
    with explained(path), _closed_on_failure(connect(path, "rw")) as connection:
        for pragma in _WRITER_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}").fetchall()
        if version < schema.version():
            connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            schema.migrate(connection)
    return connection


@contextmanager
def _closed_on_failure(connection: _Connection) -> Iterator[_Connection]:
    try:
        yield connection
    except BaseException:
        connection.close()
        raise
