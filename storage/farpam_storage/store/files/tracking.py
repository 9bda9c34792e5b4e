"""The tables `streams` (tracked files), `places` (paths of the inbox) and `headers` (of rotated logs)."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import execute_rows
from farpam_storage.store.table_writer import TableWriter

#: What became of the file at a path. These words are on disk.
#: - `reading`: its import has not ended.
#: - `read`: all that it held has been imported.
#: - `copy`: it is a rotated file that holds only what its original still holds.
#: - `held`: it waits for other options, or to be mended.
#: - `skipped`: it cannot be opened, or is not a data file.
PathStatus = Literal["reading", "read", "copy", "held", "skipped"]
#: A key starts with so many bytes for the path. If several sources share the path, more follow for each.
PATH_KEY_BYTES = 16


class FileRow(NamedTuple):
    """A row of `streams`, with its columns' names. `inbox.tracked.TrackedFile` renames and explains them."""

    id: int
    source: int
    place: bytes
    kind: bytes
    length: int
    crc: int
    head: int
    edge: int
    cursor: bytes | None
    is_complete: bool
    is_verified: bool
    has_given: bool
    n_items: int
    n_seen_items: int
    n_rejected: int
    n_seen_rejected: int
    replaces: int | None
    n_matched: int | None
    is_rotated: bool
    tail_crc: int | None


class PathRow(NamedTuple):
    """A row of `places`, with its columns' names. `inbox.tracked.InboxEntry` renames and explains them."""

    key: bytes
    stream: int | None
    status: PathStatus
    inode: int
    size: int
    modified: int
    changed: int
    reading: int  #: the `Source.options_crc` that it was last tried with
    name: str  #: this and `reason` are empty unless the file is held or skipped
    reason: str


_FILE_COLUMNS = ", ".join(FileRow._fields)
_PATH_COLUMNS = ", ".join(PathRow._fields)


def all_files(store: Reader) -> list[FileRow]:
    """The oldest first."""
    return [FileRow._make(row) for row in store.query(f"SELECT {_FILE_COLUMNS} FROM streams ORDER BY id")]


def all_paths(store: Reader) -> list[PathRow]:
    return [PathRow._make(row) for row in store.query(f"SELECT {_PATH_COLUMNS} FROM places")]


def find_file(store: Reader, file_id: int) -> FileRow | None:
    rows = store.query(f"SELECT {_FILE_COLUMNS} FROM streams WHERE id = ?", [file_id])
    return FileRow._make(rows[0]) if rows else None


def find_path(store: Reader, key: bytes) -> PathRow | None:
    rows = store.query(f"SELECT {_PATH_COLUMNS} FROM places WHERE key = ?", [key])
    return PathRow._make(rows[0]) if rows else None


def n_further_reads(store: Reader) -> int:
    """By how many the rows with the status `read` exceed their paths, since a shared path has several."""
    query = """SELECT count(*) - count(DISTINCT substr(key, 1, ?1)) FROM places
        WHERE length(key) > ?1 AND status = 'read'"""
    return int(store.value(query, [PATH_KEY_BYTES]))


def highest_file_id(store: Reader) -> int:
    """The highest id that anything refers to, or 0. Rejects and tails may outlive their file."""
    query = """SELECT max(0, coalesce(max(id), 0)) FROM (
        SELECT max(id) AS id FROM streams
        UNION SELECT max(stream) FROM rejects
        UNION SELECT max(stream) FROM tails)"""
    return int(store.value(query))


def save_files(store: TableWriter, rows: Sequence[FileRow]) -> None:
    execute_rows(store.connection, f"REPLACE INTO streams ({_FILE_COLUMNS}) VALUES {{}}", rows)


def save_paths(store: TableWriter, rows: Sequence[PathRow]) -> None:
    execute_rows(store.connection, f"REPLACE INTO places ({_PATH_COLUMNS}) VALUES {{}}", rows)


def delete_file(store: TableWriter, file_id: int) -> None:
    store.query("DELETE FROM streams WHERE id = ?", [file_id])


def delete_path(store: TableWriter, key: bytes) -> None:
    store.query("DELETE FROM places WHERE key = ?", [key])


def save_header(store: TableWriter, key: bytes, cursor: bytes) -> None:
    """Keeps a packed cursor with the header of the last file to leave a path."""
    store.query("REPLACE INTO headers (place, cursor) VALUES (?, ?)", [key, cursor])


def find_header(store: Reader, key: bytes) -> bytes | None:
    """The header under this key, or else one that another source has found at the same path."""
    lowest = key[:PATH_KEY_BYTES]
    highest = lowest + b"\xff" * PATH_KEY_BYTES
    query = "SELECT cursor FROM headers WHERE place BETWEEN ? AND ? ORDER BY place != ? LIMIT 1"
    cursor: bytes | None = store.value(query, [lowest, highest, key])
    return cursor


def move_header(store: TableWriter, old_key: bytes, new_key: bytes) -> None:
    store.query("UPDATE OR REPLACE headers SET place = ? WHERE place = ?", [new_key, old_key])


def delete_unused_headers(store: TableWriter) -> None:
    """Deletes the headers of paths that neither exist nor are the last path of a tracked file."""
    in_use = "SELECT place FROM streams UNION SELECT key FROM places"
    store.query(f"DELETE FROM headers WHERE place NOT IN ({in_use})")
