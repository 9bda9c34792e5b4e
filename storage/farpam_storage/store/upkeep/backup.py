"""Copies the store into one file, while the daemon runs or not, and back again."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from farpam_storage.state import State, StateError, cannot_write, sync_folder
from farpam_storage.store import database

_NANOSECONDS_PER_MILLISECOND = 1_000_000


def backup(state: State, file: Path) -> None:
    """Writes the store as it is at one moment to a new file, which appears once it is whole and sound."""
    if file.exists():
        raise StateError("{file} exists already", "name a new file for the backup", file=file)
    with closing(database.open_unmigrated(state)) as original, _new_database(file) as copy:
        _copy(original, state.database, copy)


def restore(file: Path, state: State) -> None:
    """Makes a backup the store of a state folder that has none. Snapshots are mined anew."""
    if not file.is_file() or database.version_if_sound(file) == 0:
        raise StateError("{file} is not a backup of a farpam store", file=file)
    with state.lock():
        if any(state.folder.glob(f"{state.database.name}*")):
            raise StateError(
                "{folder} holds a store already", "restore into a new state folder", folder=state.folder
            )
        with closing(database.connect(file, "ro")) as original, _new_database(state.database) as copy:
            _copy(original, file, copy)
            _skip_used_alert_numbers(copy)


def _copy(original: sqlite3.Connection, original_path: Path, copy: sqlite3.Connection) -> None:
    """Pages are copied as they are, so damage that shows in the copy is reported as the original's."""
    original.backup(copy)
    copy.execute("PRAGMA journal_mode = DELETE")  # so that the copy is one file, without a write-ahead log
    database.check_pages(copy, original_path)


def _skip_used_alert_numbers(copy: sqlite3.Connection) -> None:
    """The lost store went on numbering alerts after the backup, and clients resume from those numbers.

    New alerts are numbered from the time in milliseconds, which is above any that it can have reached.
    """
    last = time.time_ns() // _NANOSECONDS_PER_MILLISECOND
    for (used,) in copy.execute("DELETE FROM sqlite_sequence WHERE name = 'alerts' RETURNING seq").fetchall():
        last = max(last, used)
    copy.execute("INSERT INTO sqlite_sequence VALUES ('alerts', ?)", [last])


@contextmanager
def _new_database(file: Path) -> Iterator[sqlite3.Connection]:
    """An empty database to fill, which then appears as `file`, or not at all."""
    try:
        descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
    except OSError as error:
        raise cannot_write(file, error) from error
    os.close(descriptor)
    draft = Path(name)
    try:
        with database.explained(file), closing(database.connect(draft, "rw")) as copy:
            yield copy
        draft.replace(file)
        sync_folder(file.parent)
    finally:
        for path in (draft, Path(f"{draft}-wal"), Path(f"{draft}-shm")):
            path.unlink(missing_ok=True)
