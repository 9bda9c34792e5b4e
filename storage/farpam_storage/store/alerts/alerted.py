"""The occurrences that have had their alert, which are kept so that none gets a second."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from farpam_core.times import TICK_LIMIT
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import execute_rows, placeholders
from farpam_storage.store.table_writer import TableWriter


class Occurrence(NamedTuple):
    """Something to alert on, with the ticks of its first and last event."""

    entity: str
    label: str  #: what is predicted, or an anomaly's sign; empty for a pattern
    first: int
    last: int


class AlertedOccurrence(NamedTuple):
    """An occurrence that has had its alert. Later data may change its events, or move them."""

    id: int | None  #: None until it is stored
    occurrence: Occurrence
    known_until: int  #: it may turn out to have moved, but none of its events to beyond this time


def load(reader: Reader, name: str, entities: Sequence[str] | None, since: int) -> list[AlertedOccurrence]:
    """What these entities, or all, have had an alert of this name for, if it ends at `since` or later."""
    query = "SELECT id, entity, label, first, last, known_until FROM alerted WHERE name = ? AND last >= ?"
    parameters: list[str | int] = [name, since]
    if entities is not None:
        query += f" AND entity IN ({placeholders(entities)})"
        parameters += entities
    return [
        AlertedOccurrence(id, Occurrence(entity, label, first, last), known_until)
        for id, entity, label, first, last, known_until in reader.query(query, parameters)
    ]


def save(store: TableWriter, name: str, occurrences: Iterable[AlertedOccurrence]) -> None:
    """Adds those that have no id, and replaces the others."""
    replace = "REPLACE INTO alerted (id, name, entity, label, first, last, known_until) VALUES {}"
    rows = [(each.id, name, *each.occurrence, each.known_until) for each in occurrences]
    with store.transaction() as connection:
        execute_rows(connection, replace, rows)


def allow_moves(store: TableWriter, until: Mapping[str, int]) -> None:
    """Raises `known_until` of some entities' alerted occurrences, each entity's to its time in `until`.

    This is for when their events are made anew, so that one whose times change gets no second alert. It stops
    short of a check that waits for its deadline, whose occurrence would be taken to have had its alert.
    """
    if not until:
        return
    select_waiting = (
        "SELECT name, entity, min(since) FROM alert_checks WHERE due > since GROUP BY name, entity"
    )
    update = "UPDATE alerted SET known_until = ?3 WHERE name = ?1 AND entity = ?2 AND known_until < ?3"
    with store.transaction() as connection:
        waiting_from = {(name, entity): since for name, entity, since in connection.execute(select_waiting)}
        for (name,) in connection.execute("SELECT name FROM alert_states").fetchall():
            bounds = []
            for entity, time in until.items():
                first_waiting = waiting_from.get((name, entity), TICK_LIMIT)
                bounds.append((name, entity, min(time, first_waiting - 1)))
            connection.executemany(update, bounds)
