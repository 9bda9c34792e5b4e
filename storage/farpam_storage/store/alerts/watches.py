"""What each `[alerts.NAME]` keeps in the store: its state, what it must check, and what it has alerted on.

These functions never commit: the writer calls them inside its transaction.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from farpam_core.times import TICK_LIMIT
from farpam_storage.store.rows import execute_rows, places_for

State = dict[str, Any]

#: The `due` of a check that could not be made. It waits for a restart or a reload.
SET_ASIDE = TICK_LIMIT + 1
_TABLES = ("alert_states", "alert_checks", "alerted")


class Check(NamedTuple):
    """An entity's events have changed from `since` on, and are to be looked at once `due` has come."""

    entity: str
    since: int
    due: int


class Occurrence(NamedTuple):
    """Something to alert on, with the ticks of its first and last event."""

    entity: str
    label: str  #: what is predicted; empty for a pattern
    first: int
    last: int


class Alerted(NamedTuple):
    """An occurrence that has had its alert. Later data may change its events, or move them."""

    id: int | None  #: None until it is stored
    occurrence: Occurrence
    known_until: int  #: it may turn out to have moved, but none of its events beyond this


def states(connection: sqlite3.Connection) -> dict[str, State]:
    return {
        name: json.loads(text) for name, text in connection.execute("SELECT name, state FROM alert_states")
    }


def state(connection: sqlite3.Connection, name: str) -> State:
    rows = connection.execute("SELECT state FROM alert_states WHERE name = ?", [name]).fetchall()
    return dict(json.loads(rows[0][0])) if rows else {}


def update_state(connection: sqlite3.Connection, name: str, **changes: Any) -> None:
    text = json.dumps(state(connection, name) | changes)
    connection.execute("REPLACE INTO alert_states (name, state) VALUES (?, ?)", [name, text])


def remove(connection: sqlite3.Connection, name: str) -> None:
    """Drops what an alert was watching for. What it has raised stays."""
    for table in _TABLES:
        connection.execute(f"DELETE FROM {table} WHERE name = ?", [name])


def rename(connection: sqlite3.Connection, new_names: Mapping[str, str]) -> None:
    """Hands all that some alerts keep, and have still to send, to their new names. Names may be swapped."""
    for old, new in new_names.items():
        _rename(connection, old, f"new {new}")  # no name has a space
    for new in new_names.values():
        remove(connection, new)
        _rename(connection, f"new {new}", new)


def _rename(connection: sqlite3.Connection, old: str, new: str) -> None:
    for table in _TABLES:
        connection.execute(f"UPDATE {table} SET name = ? WHERE name = ?", [new, old])
    connection.execute("UPDATE alerts SET sender = ? WHERE sender = ?", [new, old])


def add_checks(connection: sqlite3.Connection, name: str, checks: Iterable[Check]) -> None:
    insert = "INSERT INTO alert_checks (name, entity, since, due) VALUES {}"
    execute_rows(connection, insert, [(name, *check) for check in checks])


def due_checks(connection: sqlite3.Connection, name: str, now: int, limit: int) -> dict[int, Check]:
    query = "SELECT id, entity, since, due FROM alert_checks WHERE name = ? AND due <= ? ORDER BY due LIMIT ?"
    return {id: Check(*check) for id, *check in connection.execute(query, [name, now, limit])}


def oldest_check(connection: sqlite3.Connection, name: str) -> int | None:
    """The least `since` of the checks that are still to be made."""
    query = "SELECT min(since) FROM alert_checks WHERE name = ? AND due < ?"
    since: int | None = connection.execute(query, [name, SET_ASIDE]).fetchone()[0]
    return since


def remove_checks(connection: sqlite3.Connection, ids: Iterable[int]) -> None:
    delete = "DELETE FROM alert_checks WHERE id IN (SELECT value FROM json_each(?))"
    connection.execute(delete, [json.dumps(list(ids))])


def bring_checks_forward(connection: sqlite3.Connection, name: str, due_from: int) -> None:
    """The checks that were due at that time or later are to be made at once."""
    connection.execute("UPDATE alert_checks SET due = since WHERE name = ? AND due >= ?", [name, due_from])


def alerted(connection: sqlite3.Connection, name: str, entities: Sequence[str], since: int) -> list[Alerted]:
    """What these entities have had alerts for, as far as it ends at `since` or later."""
    query = f"""SELECT id, entity, label, first, last, known_until FROM alerted
        WHERE name = ? AND entity IN ({places_for(entities)}) AND last >= ?"""
    rows = connection.execute(query, [name, *entities, since])
    return [Alerted(id, Occurrence(*occurrence), known_until) for id, *occurrence, known_until in rows]


def save_alerted(connection: sqlite3.Connection, name: str, changed: Iterable[Alerted]) -> None:
    replace = "REPLACE INTO alerted (id, name, entity, label, first, last, known_until) VALUES {}"
    execute_rows(
        connection, replace, [(each.id, name, *each.occurrence, each.known_until) for each in changed]
    )


def allow_moves(connection: sqlite3.Connection, until: Mapping[str, int]) -> None:
    """For when entities' events are made anew: what had its alert may now lie up to a time for each.

    It cannot have become an occurrence that was there already, and is waiting for its deadline.
    """
    if not until:
        return
    waiting = "SELECT name, entity, min(since) FROM alert_checks WHERE due > since GROUP BY name, entity"
    waiting_from = {(name, entity): since for name, entity, since in connection.execute(waiting)}
    update = "UPDATE alerted SET known_until = ?3 WHERE name = ?1 AND entity = ?2 AND known_until < ?3"
    for name in states(connection):
        bounds = [
            (name, entity, min(time, waiting_from.get((name, entity), TICK_LIMIT) - 1))
            for entity, time in until.items()
        ]
        connection.executemany(update, bounds)
