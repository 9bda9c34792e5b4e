"""The change log, which lets a replica follow the store without reading it again.

An entry is a set of events that were added, or a set that was removed, packed with their names.

- Its *position* is the time in microseconds, or else one more than the last. So a store that is restored
  from a backup never comes to a position that a checkpoint of the lost store names.
- Its *weight* is the cost of replaying all entries up to and including it, counted in events.
- `previous` is the position from which it can be replayed. It is NULL if the entry only marks a position.
"""

import sqlite3
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from farpam_core.data.events import Events
from farpam_core.times import TICKS, now_in_ticks
from farpam_storage.packing import pack_events, unpack_events
from farpam_storage.store.rows import without

#: The log keeps at least this many events.
LEAST_KEPT = 500_000
#: In a large store it keeps one event for so many stored. From further behind, loading anew is as quick.
_STORED_PER_KEPT = 4
#: What an entry costs to keep and to replay beside its events, counted in events.
_ENTRY_WEIGHT = 100


@dataclass(frozen=True)
class LoggedChanges:
    """What takes a copy of the events to `position`. No event is in both sets.

    An event that was removed and then added again is among the added, although the copy has it already.
    So is one whose sources have changed, and that may be there more than once.
    """

    position: int
    added: Events
    removed: Events


class _LogEnd(NamedTuple):
    position: int
    weight: int


def capacity(n_stored: int) -> int:
    """The weight that the log keeps in a store of so many events."""
    return max(LEAST_KEPT, n_stored // _STORED_PER_KEPT)


def position(connection: sqlite3.Connection) -> int:
    """The position of the last entry, or 0 before the first."""
    return _end(connection).position


def weight_since(connection: sqlite3.Connection, since: int) -> int | None:
    """About how many events have changed since a position, or None if the log does not go back to it."""
    end = _end(connection)
    if since == end.position:
        return 0
    query = "SELECT previous, weight FROM changes WHERE position > ? ORDER BY position LIMIT 1"
    following = connection.execute(query, [since]).fetchall()
    if not following:
        return None
    previous, weight = following[0]
    if previous != since:
        return None
    return end.weight - int(weight)


def read(connection: sqlite3.Connection, since: int, dated: bool) -> LoggedChanges | None:
    """The net effect of the entries after a position, or None if the log does not go back to it."""
    if weight_since(connection, since) is None:
        return None
    query = "SELECT is_removal, events FROM changes WHERE position > ? ORDER BY position"
    entries = connection.execute(query, [since]).fetchall()
    added = Events.empty(dated)
    removed = Events.empty(dated)
    for is_removal, alike in groupby(entries, key=itemgetter(0)):
        events = Events.concat([unpack_events(packed) for _, packed in alike])
        if is_removal:
            added = without(added, events)
            removed = Events.concat([removed, events])
        else:
            added = Events.concat([added, events])
            removed = without(removed, events)
    return LoggedChanges(position(connection), added, removed)


def append(connection: sqlite3.Connection, events: Events, *, is_removal: bool, n_stored: int) -> None:
    """Adds an entry, and deletes the oldest ones that no longer fit."""
    end = _end(connection)
    weight = end.weight + len(events) + _ENTRY_WEIGHT
    connection.execute(
        "INSERT INTO changes (position, previous, weight, is_removal, events) VALUES (?, ?, ?, ?, ?)",
        [_position_after(end.position), end.position, weight, is_removal, pack_events(events)],
    )
    oldest_kept = "SELECT position FROM changes WHERE weight > ? ORDER BY position LIMIT 1"
    connection.execute(f"DELETE FROM changes WHERE position < ({oldest_kept})", [weight - capacity(n_stored)])


def restart(connection: sqlite3.Connection) -> None:
    """Empties the log at a new position, so that every replica loads anew."""
    new_position = _position_after(position(connection))
    connection.execute("DELETE FROM changes")
    connection.execute("INSERT INTO changes (position, weight, is_removal) VALUES (?, 0, 0)", [new_position])


def drop_older(connection: sqlite3.Connection, seconds: int) -> bool:
    """Deletes the events of the entries that are older than this, and says whether there were any."""
    cutoff = now_in_ticks() - seconds * TICKS
    query = "SELECT 1 FROM changes WHERE position < ? AND previous IS NOT NULL LIMIT 1"
    if not connection.execute(query, [cutoff]).fetchall():
        return False
    # The last entry holds the store's position, so it is emptied and not deleted.
    connection.execute("DELETE FROM changes WHERE position < ?", [min(cutoff, position(connection))])
    connection.execute("UPDATE changes SET previous = NULL, events = NULL WHERE position < ?", [cutoff])
    return True


def _end(connection: sqlite3.Connection) -> _LogEnd:
    query = "SELECT position, weight FROM changes ORDER BY position DESC LIMIT 1"
    rows = connection.execute(query).fetchall()
    if not rows:
        return _LogEnd(position=0, weight=0)
    return _LogEnd(*rows[0])


def _position_after(last: int) -> int:
    return max(last + 1, now_in_ticks())
