"""The recent events of a few entities, and what else alerts need to know of the stored data."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events
from farpam_core.times import TICK_LIMIT
from farpam_storage.store import given
from farpam_storage.store.origins import DERIVED
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import NameTable, placeholders, select, to_events

#: The buckets that can hold an event whose interval reaches the time ?1. Events are put into buckets by
#: their midpoints, so these are the bucket of that time, all later ones, and earlier ones with wide events.
BUCKETS_REACHING = """SELECT id FROM stretches AS own LEFT JOIN wide_stretches ON stretch = id
    WHERE n_events AND (
        start >= (SELECT max(start) FROM stretches WHERE start <= ?1)
        OR widest NOT NULL AND (SELECT min(start) FROM stretches WHERE start > own.start) + widest >= ?1)"""


class _Basis(IntEnum):
    """What a stored event rests on."""

    FINISHED_ROW = 0
    READINGS = 1
    PROVISIONAL_LINE = 2


#: An event's `_Basis`, from its origin in the column `giver`. store/origins.py explains those numbers.
_BASIS = f"""CASE
    WHEN giver = {DERIVED} THEN {_Basis.READINGS}
    WHEN giver < 0 AND -giver IN (SELECT stream FROM tails WHERE is_provisional)
        THEN {_Basis.PROVISIONAL_LINE}
    ELSE {_Basis.FINISHED_ROW} END"""


class RecentEvents(NamedTuple):
    events: Events
    is_provisional: Bools  #: for each, whether it rests on a last line that may still grow
    is_derived: Bools  #: whether it comes from readings


class ReadingInterval(NamedTuple):
    """The times of an entity's first and last reading."""

    first: int
    last: int


def events_of(
    reader: Reader,
    entities: Sequence[str] | None,
    labels: Sequence[str] | None,
    since: int,
    sources: Sequence[str] = (),
) -> RecentEvents:
    """The events that can have happened at `since` or later: of these entities and labels, or of all."""
    since = max(since, -TICK_LIMIT)
    with reader.consistent() as connection:
        clauses = "FROM stored_events WHERE stretch = ? AND earliest + span >= ?"
        clauses += f" AND {given.condition(connection, sources)}"
        if entities is not None:
            clauses += f" AND entity IN ({NameTable(connection, 'entities').known_numbers(entities)})"
        if labels is not None:
            clauses += f" AND label IN ({NameTable(connection, 'labels').known_numbers(labels)})"
        rows_by_bucket = []
        bases_by_bucket = [np.empty(0, np.int64)]
        for (bucket,) in reader.query(BUCKETS_REACHING, [since]):
            rows, bases = select(connection, clauses, [bucket, since], _BASIS)
            rows_by_bucket.append(rows)
            bases_by_bucket.append(bases)
        events = reader.in_zone(to_events(connection, rows_by_bucket, reader.is_dated()))
    basis = np.concatenate(bases_by_bucket)
    return RecentEvents(
        events, is_provisional=basis == _Basis.PROVISIONAL_LINE, is_derived=basis == _Basis.READINGS
    )


def start_of_latest(reader: Reader, n_events: int) -> int:
    """A time from which there are at least so many events, and few more; or else the earliest time."""
    query = """SELECT max(start) FROM
        (SELECT start, sum(n_events) OVER (ORDER BY start DESC) AS n FROM stretches) WHERE n >= ?"""
    start = reader.value(query, [n_events])
    return -TICK_LIMIT if start is None else int(start)


def has_intervals(reader: Reader) -> bool:
    """Whether the time of any stored event may be inexact."""
    return bool(reader.query("SELECT 1 FROM wide_stretches LIMIT 1"))


def last_before(
    reader: Reader, entities: Sequence[str], label: str, time: int, sources: Sequence[str]
) -> int | None:
    """Of each entity's last finished event with the label before a time, the earliest. For exact times."""
    query = f"""SELECT min((SELECT earliest FROM stretches CROSS JOIN stored_events ON stretch = stretches.id
            WHERE start < ?1 AND entity = entities.id AND label = (SELECT id FROM labels WHERE name = ?2)
            AND earliest < ?1 AND giver >= 0 AND {given.condition(reader.connection, sources)}
            ORDER BY start DESC, earliest DESC LIMIT 1))
        FROM entities WHERE name IN ({placeholders(entities)})"""
    earliest: int | None = reader.value(query, [time, label, *entities])
    return earliest


def labels(reader: Reader) -> list[str]:
    """All the stored labels."""
    return [name for (name,) in reader.query("SELECT name FROM labels")]


def entities_since(reader: Reader, since: int) -> list[str]:
    """The entities with an event that can have happened at that time or later."""
    query = f"""SELECT name FROM entities WHERE id IN
        (SELECT entity FROM stored_events WHERE stretch IN ({BUCKETS_REACHING}) AND earliest + span >= ?1)"""
    return [name for (name,) in reader.query(query, [max(since, -TICK_LIMIT)])]


def last_times(reader: Reader, until: int) -> dict[str, int]:
    """For each entity that has had an alert, the latest end of its events that begin by `until`."""
    query = """SELECT name, max(earliest + span) FROM stored_events JOIN entities ON entities.id = entity
        WHERE earliest <= ? AND name IN (SELECT entity FROM alerted) GROUP BY entity"""
    return dict(reader.query(query, [until]))


def reading_intervals(reader: Reader, entities: Sequence[str]) -> dict[str, ReadingInterval]:
    """When each of these entities has readings. Those that have none are left out."""
    query = f"""SELECT entity, min(first), max(last) FROM reading_series
        WHERE entity IN ({placeholders(entities)}) GROUP BY entity"""
    return {entity: ReadingInterval(first, last) for entity, first, last in reader.query(query, entities)}
