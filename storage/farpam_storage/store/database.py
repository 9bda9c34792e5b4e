"""Opens the database, and turns SQLite's failures into errors that say what to do."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

from farpam_core.messages import Message
from farpam_storage.state import DamagedError, DiskError, NewerVersionError, State, StateError, open_private
from farpam_storage.store import schema

#: The first version with RETURNING and DROP COLUMN.
_LEAST_SQLITE = (3, 35)
#: How long a statement waits for another connection's lock.
_BUSY_SECONDS = 30
_CACHE_KIBIBYTES = 32_000
#: The write-ahead log (WAL) is cut back to this size once its commits are in the database's file.
_KEPT_WAL_BYTES = 32 << 20
_WRITER_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "secure_delete = ON",
    f"cache_size = -{_CACHE_KIBIBYTES}",  # a positive number would count pages
    f"journal_size_limit = {_KEPT_WAL_BYTES}",
)
#: The bits of an extended result code that hold the primary one, such as SQLITE_IOERR.
_PRIMARY_CODE = 0xFF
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
    "reading_detectors",
    "reading_journal",
)


class _StoreConnection(sqlite3.Connection):
    """A connection that remembers its URI, and releases the `resources` that it needs when it is closed."""

    def __init__(self, uri: str) -> None:
        super().__init__(uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        self.uri = uri
        self.resources = ExitStack()
        self.execute("PRAGMA temp_store = MEMORY")  # so that no row is written outside the state folder

    def close(self) -> None:
        super().close()
        self.resources.close()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors about the file or the disk into a StateError. Any other error passes as it is."""
    try:
        yield
    except sqlite3.Error as error:
        why = Message.verbatim(error)
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_OK) & _PRIMARY_CODE:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise _damaged(path, why) from None
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                raise DiskError(
                    "the disk of {path} is full or failing ({why})", path=path, why=why
                ) from error
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_BUSY:
                raise StateError("cannot use {path}: {why}", path=path, why=why) from error
        raise


def _damaged(path: Path, why: Message) -> DamagedError:
    return DamagedError(
        "the store {path} is damaged ({why}) and is left as it is",
        "restore a backup, or move the state folder away to import the inbox anew",
        path=path,
        why=why,
    )


def connect(path: Path, mode: Literal["ro", "rw"], *parameters: str) -> _StoreConnection:
    """Opens a file that exists, without checking it. `parameters` are further parts of the URI's query."""
    if sqlite3.sqlite_version_info < _LEAST_SQLITE:
        raise StateError(
            "the store needs SQLite 3.35 or later, and this Python has {version}",
            version=Message.verbatim(sqlite3.sqlite_version),
        )
    query = "&".join([f"mode={mode}", *parameters])
    return _StoreConnection(f"{path.absolute().as_uri()}?{query}")


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    """How many migrations the store has had. Refuses another program's database and a later release's."""
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != schema.APPLICATION_ID:
        has_tables = bool(connection.execute("SELECT 1 FROM sqlite_schema").fetchall())
        if has_tables:
            raise StateError("{path} is not a farpam store", path=path)
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > schema.version():
        raise NewerVersionError(
            "the store {path} is from a newer version of farpam: "
            "it has format {version}, and this farpam reads up to {newest}",
            path=path,
            version=version,
            newest=schema.version(),
        )
    return int(version)


def check_version(state: State) -> None:
    """Raises what a writer would if the store is another program's or a later release's. It is quick."""
    path = state.database
    with explained(path), closing(connect(path, "ro")) as connection:
        version_of(connection, path)


def version_if_sound(path: Path) -> int:
    """Reads every page, and raises DamagedError or returns the version. Writes nothing to the database."""
    with explained(path), closing(connect(path, "ro")) as connection:
        version = version_of(connection, path)
        check_pages(connection, path)
    return version


def check_pages(connection: sqlite3.Connection, path: Path) -> None:
    """Raises DamagedError, which names `path`, at the first page that is not sound."""
    with explained(path):
        verdict = connection.execute("PRAGMA quick_check(1)").fetchall()[0][0]
    if verdict != "ok":
        raise _damaged(path, Message.verbatim(verdict.splitlines()[-1]))


def open_for_reading(state: State) -> sqlite3.Connection:
    """The store in the present format, whichever release wrote it. Only a writer changes the file."""
    connection = open_unmigrated(state)
    with explained(state.database), _closed_on_failure(connection):
        if version_of(connection, state.database) < schema.version():
            return _migrated_in_memory(connection)
    return connection


def open_unmigrated(state: State) -> _StoreConnection:
    """The store as it is, for reading. The disk may be full or read-only."""
    path = state.database
    if not path.exists():
        raise _no_store(state)
    with explained(path), _closed_on_failure(_connect_as_reader(state)) as connection:
        if version_of(connection, path) > 0:
            return connection
        # A running writer is about to make the tables. Without one, snapshots show that there were some.
        if state.jobs() and not state.is_locked():
            raise _damaged(path, Message("it is empty"))
        raise _no_store(state)


def _no_store(state: State) -> StateError:
    return StateError("there is no store in {folder}", "'farpam run' makes one", folder=state.folder)


def _connect_as_reader(state: State) -> _StoreConnection:
    try:
        with _closed_on_failure(connect(state.database, "ro")) as connection:
            connection.execute("PRAGMA user_version")  # SQLite opens its files at the first statement
    except sqlite3.OperationalError:
        if state.is_locked():
            raise
        return _connect_without_writing(state)
    return connection


def _connect_without_writing(state: State) -> _StoreConnection:
    """A connection for a full or read-only disk.

    Even a reader usually makes a `-wal` and a `-shm` file, through which it keeps in step with a writer.
    This connection does without them, and so keeps writers out for as long as it is open.
    """
    with ExitStack() as resources:
        resources.enter_context(state.writers_kept_out())
        if Path(f"{state.database}-wal").exists():  # a writer that was killed left its last commits there
            connection = connect(state.database, "ro", "vfs=unix-none")  # takes no file locks
        else:
            connection = connect(state.database, "ro", "immutable=1")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the WAL's index in memory
        connection.resources = resources.pop_all()
    return connection


def _migrated_in_memory(older: _StoreConnection) -> _StoreConnection:
    """A migrated copy of the small tables. SQLite finds the large ones in the file, which is attached."""
    (locking_mode,) = older.execute("PRAGMA locking_mode").fetchone()
    copy = _StoreConnection(":memory:")
    copy.resources.callback(older.close)
    with _closed_on_failure(copy):
        copy.execute(f"PRAGMA locking_mode = {locking_mode}")
        copy.execute("ATTACH ? AS older", [older.uri])
        _copy_small_tables(copy)
        schema.migrate(copy)
    return copy


def _copy_small_tables(copy: sqlite3.Connection) -> None:
    """Copies them from the attached store, and then their indexes and triggers."""
    copy.execute("BEGIN")
    definitions = copy.execute(
        """SELECT type, tbl_name, sql FROM older.sqlite_schema
        WHERE type != 'view' AND name NOT GLOB 'sqlite_*' ORDER BY type != 'table'"""
    ).fetchall()
    for kind, table, definition in definitions:
        if table in _LARGE_TABLES:
            continue
        copy.execute(definition)
        if kind == "table":
            copy.execute(f'INSERT INTO main."{table}" SELECT * FROM older."{table}"')
    copy.execute("COMMIT")


def open_in_memory() -> sqlite3.Connection:
    """An empty store, which lasts as long as the connection."""
    connection = _StoreConnection(":memory:")
    schema.migrate(connection)
    return connection


def open_for_writing(state: State) -> sqlite3.Connection:
    """Checks the store, and makes or migrates it if need be. The caller holds the state folder's lock."""
    path = state.database
    version = 0
    if path.exists():
        if path.stat().st_size > 0:
            version = version_if_sound(path)
        if version == 0 and state.jobs():  # the snapshots show that it once held something
            raise _damaged(path, Message("it is empty"))
    else:
        open_private(path, "ab").close()  # SQLite gives the WAL this file's mode
    with explained(path), _closed_on_failure(connect(path, "rw")) as connection:
        for pragma in _WRITER_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}").fetchall()
        if version < schema.version():
            connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            schema.migrate(connection)
    return connection


@contextmanager
def _closed_on_failure(connection: _StoreConnection) -> Iterator[_StoreConnection]:
    try:
        yield connection
    except BaseException:
        connection.close()
        raise
