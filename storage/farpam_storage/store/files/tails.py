"""The table `tails`. A *tail* is a file's last line while it lacks a line break, and so may still grow.

A tail is imported at once, and the table keeps what is needed to take that back. It is *provisional* until
its file is rotated or removed.
"""

from typing import NamedTuple

from farpam_core.data.events import Events
from farpam_storage.packing import pack_events, unpack_events
from farpam_storage.store.reader import Reader
from farpam_storage.store.table_writer import TableWriter


class Tail(NamedTuple):
    source_id: int
    has_readings: bool
    n_items: int  #: its events and readings
    n_rejected: int
    n_counted: int  #: its rows that the store counts, as events or as duplicates
    events: Events


class TailSize(NamedTuple):
    n_items: int = 0
    n_rejected: int = 0


def add(store: TableWriter, file_id: int, tail: Tail) -> None:
    """Adds a provisional tail."""
    store.query(
        """INSERT INTO tails
            (stream, source, is_provisional, has_readings, n_items, n_rejected, n_counted, events)
        VALUES (?, ?, 1, ?, ?, ?, ?, ?)""",
        [
            file_id,
            tail.source_id,
            tail.has_readings,
            tail.n_items,
            tail.n_rejected,
            tail.n_counted,
            pack_events(tail.events),
        ],
    )


def remove(store: TableWriter, file_id: int) -> Tail | None:
    """Deletes a file's tail and its rejects, and returns the tail. The caller takes back what it gave."""
    query = """DELETE FROM tails WHERE stream = ?
        RETURNING source, has_readings, n_items, n_rejected, n_counted, events"""
    rows = store.query(query, [file_id])
    if not rows:
        return None
    store.query("DELETE FROM rejects WHERE stream = ? AND is_provisional", [file_id])
    source_id, has_readings, n_items, n_rejected, n_counted, events = rows[0]
    return Tail(source_id, has_readings, n_items, n_rejected, n_counted, unpack_events(events))


def confirm(store: TableWriter, file_id: int) -> Events | None:
    """Ends a tail's being provisional, and returns its events. None if the file has no provisional tail."""
    query = "UPDATE tails SET is_provisional = 0 WHERE stream = ? AND is_provisional RETURNING events"
    events = store.value(query, [file_id])
    return unpack_events(events) if events else None


def size(store: Reader, file_id: int) -> TailSize:
    """Zeros if the file has no tail."""
    rows = store.query("SELECT n_items, n_rejected FROM tails WHERE stream = ?", [file_id])
    return TailSize._make(rows[0]) if rows else TailSize()


def files_of_source(store: Reader, source_id: int) -> list[int]:
    """The ids of the source's files that have a tail."""
    return [file_id for (file_id,) in store.query("SELECT stream FROM tails WHERE source = ?", [source_id])]


def have_items(store: Reader, source_id: int) -> bool:
    """Whether any tail of the source gave an event or a reading."""
    return bool(store.query("SELECT 1 FROM tails WHERE source = ? AND n_items", [source_id]))
