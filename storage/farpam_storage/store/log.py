"""The change log, which lets a miner follow the store without reading it again.

An entry is a set of events that were added, or one that was removed, packed with their names. Its position is
the time in microseconds, or one more than the last. So a store that is restored from a backup never comes to
a position that a checkpoint of its former life names.
"""

import io
import sqlite3
import time
from dataclasses import dataclass
from itertools import groupby

from farpam_core.data.events import Events
from farpam_storage import packing
from farpam_storage.store.rows import without

#: The log keeps this many events, or a quarter of those stored. Further behind, a reload is as quick.
LEAST_KEPT = 500_000
#: What an entry costs to keep and to replay beside its events, counted in events.
_ENTRY_WEIGHT = 100


@dataclass(frozen=True)
class Changes:
    """What takes a copy of the events to `position`. No event is in both sets."""

    position: int
    added: Events
    removed: Events


def pack(events: Events) -> bytes:
    file = io.BytesIO()
    packing.write_events(file, events)
    return file.getvalue()


def unpack(packed: bytes) -> Events:
    return packing.read_events(io.BytesIO(packed))[0]


def capacity(n_events: int) -> int:
    return max(LEAST_KEPT, n_events // 4)


def _last(connection: sqlite3.Connection) -> tuple[int, int]:
    rows = connection.execute(
        "SELECT position, weight FROM changes ORDER BY position DESC LIMIT 1"
    ).fetchall()
    return rows[0] if rows else (0, 0)


def position(connection: sqlite3.Connection) -> int:
    return _last(connection)[0]


def weight_since(connection: sqlite3.Connection, since: int) -> int | None:
    """About how many events have changed, or None if the log does not go back to that position."""
    last, weight = _last(connection)
    if since == last:
        return 0
    query = "SELECT previous, weight FROM changes WHERE position > ? ORDER BY position LIMIT 1"
    rows = connection.execute(query, [since]).fetchall()
    return weight - rows[0][1] if rows and rows[0][0] == since else None


def read(connection: sqlite3.Connection, since: int, dated: bool) -> Changes | None:
    if weight_since(connection, since) is None:
        return None
    query = "SELECT is_removal, events FROM changes WHERE position > ? ORDER BY position"
    entries = connection.execute(query, [since]).fetchall()
    added = removed = Events.empty(dated)
    for is_removal, run in groupby(entries, key=lambda entry: entry[0]):
        events = Events.concat([unpack(packed) for _, packed in run])
        if is_removal:
            added, removed = without(added, events), Events.concat([removed, events])
        else:
            added, removed = Events.concat([added, events]), without(removed, events)
    return Changes(position(connection), added, removed)


def append(connection: sqlite3.Connection, events: Events, is_removal: bool, n_stored: int) -> None:
    last, weight = _last(connection)
    weight += len(events) + _ENTRY_WEIGHT
    entry = [_after(last), last, weight, is_removal, pack(events)]
    connection.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", entry)
    oldest_kept = "SELECT position FROM changes WHERE weight > ? ORDER BY position LIMIT 1"
    connection.execute(f"DELETE FROM changes WHERE position < ({oldest_kept})", [weight - capacity(n_stored)])


def restart(connection: sqlite3.Connection) -> None:
    """Empties the log at a new position, so that every follower reloads."""
    last = position(connection)
    connection.execute("DELETE FROM changes")
    connection.execute("INSERT INTO changes VALUES (?, NULL, 0, 0, NULL)", [_after(last)])


def drop_older(connection: sqlite3.Connection, seconds: float) -> bool:
    """Deletes the events of old entries, and says whether there were any. The position stays."""
    cutoff = int((time.time() - seconds) * 1e6)
    query = "SELECT 1 FROM changes WHERE position < ? AND previous IS NOT NULL LIMIT 1"
    if not connection.execute(query, [cutoff]).fetchall():
        return False
    connection.execute("DELETE FROM changes WHERE position < ?", [min(cutoff, position(connection))])
    connection.execute("UPDATE changes SET previous = NULL, events = NULL WHERE position < ?", [cutoff])
    return True


def _after(last: int) -> int:
    return max(last + 1, time.time_ns() // 1000)
