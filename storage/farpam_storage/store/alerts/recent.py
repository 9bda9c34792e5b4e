"""The recent events of a few entities, as alerts need them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events, Texts
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import Numbering, places_for, select, to_events
from farpam_storage.store.schema import DERIVED

#: The stretches that can hold an event whose interval reaches a time. They go by midpoints.
_STRETCHES = """SELECT id FROM stretches AS own LEFT JOIN wide_stretches ON stretch = id WHERE n_events AND (
    start >= (SELECT max(start) FROM stretches WHERE start <= ?1)
    OR widest NOT NULL AND (SELECT min(start) FROM stretches WHERE start > own.start) + widest >= ?1)"""
_OTHER, _DERIVED, _PROVISIONAL = range(3)
_ORIGIN = f"""CASE WHEN giver = {DERIVED} THEN {_DERIVED}
    WHEN giver < 0 AND -giver IN (SELECT stream FROM tails WHERE is_provisional) THEN {_PROVISIONAL}
    ELSE {_OTHER} END"""


class Recent(NamedTuple):
    events: Events
    is_provisional: Bools  #: it rests on a last line that may still grow
    is_derived: Bools  #: it comes from readings


def events_of(reader: Reader, entities: Sequence[str], labels: Sequence[str] | None, since: int) -> Recent:
    """Some entities' events that can have happened at `since` or later: of these labels, or of all."""
    since = max(since, -TICK_LIMIT)
    with reader.consistent() as connection:
        clauses = "FROM stored_events WHERE stretch = ? AND earliest + span >= ?"
        clauses += f" AND entity IN ({_numbers(reader, 'entities', entities)})"
        if labels is not None:
            clauses += f" AND label IN ({_numbers(reader, 'labels', labels)})"
        parts = [
            select(connection, clauses, [id, since], _ORIGIN) for (id,) in reader.query(_STRETCHES, [since])
        ]
        events = reader.in_zone(to_events(connection, (rows for rows, _ in parts), reader.is_dated()))
    origins = np.concatenate([[], *(origins for _, origins in parts)])
    return Recent(events, origins == _PROVISIONAL, origins == _DERIVED)


def given_by(reader: Reader, entities: Sequence[str], giver: int) -> Events:
    """Those of some entities' events that are stored under this giver."""
    clauses = f"""FROM stored_events WHERE stretch IN (SELECT id FROM stretches)
        AND entity IN ({_numbers(reader, "entities", entities)}) AND giver = ?"""
    rows, _ = select(reader.connection, clauses, [giver])
    return to_events(reader.connection, [rows], reader.is_dated())


def _numbers(reader: Reader, table: str, names: Sequence[str]) -> str:
    """The store's numbers for these names, with commas between them."""
    numbers = Numbering(reader.connection, table).numbers(Texts.of(names), add=False)
    return ",".join(map(str, numbers[numbers >= 0].tolist()))


def labels(reader: Reader) -> list[str]:
    return [name for (name,) in reader.query("SELECT name FROM labels")]


def entities_since(reader: Reader, since: int) -> list[str]:
    """Those with an event that can have happened at that time or later."""
    since = max(since, -TICK_LIMIT)
    query = f"""SELECT name FROM entities WHERE id IN
        (SELECT entity FROM stored_events WHERE stretch IN ({_STRETCHES}) AND earliest + span >= ?1)"""
    return [name for (name,) in reader.query(query, [since])]


def last_times(reader: Reader, until: int) -> dict[str, int]:
    """For each entity that has had an alert, when the last of its events that begin by `until` ends."""
    query = """SELECT name, max(earliest + span) FROM stored_events JOIN entities ON entities.id = entity
        WHERE earliest <= ? AND name IN (SELECT entity FROM alerted) GROUP BY entity"""
    return dict(reader.query(query, [until]))


def reading_times(reader: Reader, entities: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The times of the first and last reading of each of these entities that has any."""
    query = f"""SELECT entity, min(first), max(last) FROM reading_series
        WHERE entity IN ({places_for(entities)}) GROUP BY entity"""
    return {entity: (first, last) for entity, first, last in reader.query(query, entities)}
