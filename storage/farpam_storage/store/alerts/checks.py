"""Checks: the entities whose events an `[alerts.NAME]` has still to look at."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from farpam_core.times import TICK_LIMIT
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import execute_rows
from farpam_storage.store.table_writer import TableWriter

#: The stored `due` of a check that could not be made. No clock reaches it, so it waits for `resume`.
_SET_ASIDE = TICK_LIMIT + 1


class EntityCheck(NamedTuple):
    """An entity's events have changed from `since` on, and are to be looked at once `due` has come."""

    entity: str
    since: int
    due: int

    @classmethod
    def set_aside(cls, entity: str, since: int) -> "EntityCheck":
        """A check that could not be made, and that is not due until `resume` is called."""
        return cls(entity, since, _SET_ASIDE)


def due_by(reader: Reader, name: str, now: int, limit: int) -> dict[int, EntityCheck]:
    """Up to `limit` of the checks that are due, by their ids, the longest overdue first."""
    query = "SELECT id, entity, since, due FROM alert_checks WHERE name = ? AND due <= ? ORDER BY due LIMIT ?"
    rows = reader.query(query, [name, now, limit])
    return {id: EntityCheck(entity, since, due) for id, entity, since, due in rows}


def earliest_since(reader: Reader, name: str) -> int | None:
    """The least `since` of the checks that are not set aside, or None if there are none."""
    query = "SELECT min(since) FROM alert_checks WHERE name = ? AND due < ?"
    since: int | None = reader.value(query, [name, _SET_ASIDE])
    return since


def earliest_due(reader: Reader, name: str) -> int | None:
    due: int | None = reader.value("SELECT min(due) FROM alert_checks WHERE name = ?", [name])
    return due


def add(store: TableWriter, name: str, checks: Iterable[EntityCheck]) -> None:
    insert = "INSERT INTO alert_checks (name, entity, since, due) VALUES {}"
    with store.transaction() as connection:
        execute_rows(connection, insert, [(name, *check) for check in checks])


def remove(store: TableWriter, ids: Iterable[int]) -> None:
    delete = "DELETE FROM alert_checks WHERE id IN (SELECT value FROM json_each(?))"
    with store.transaction() as connection:
        connection.execute(delete, [json.dumps(list(ids))])


def resume(store: TableWriter, name: str) -> None:
    """Makes the checks that were set aside due at once."""
    _bring_forward(store, name, due_from=_SET_ASIDE)


def make_all_due(store: TableWriter, name: str) -> None:
    """Makes every check due at once, also those that wait for a deadline."""
    _bring_forward(store, name, due_from=-TICK_LIMIT)


def _bring_forward(store: TableWriter, name: str, due_from: int) -> None:
    update = "UPDATE alert_checks SET due = since WHERE name = ? AND due >= ?"
    with store.transaction() as connection:
        connection.execute(update, [name, due_from])
