"""Adds and removes events, keeping track of where each came from.

An event is stored once, under one origin (see origins.py). Any other origins that gave it are in the table
`other_givers`, and the event is deleted only when the last of them takes it back.

An event is *shared anew* if it stays stored while a source begins or ceases to give it (see given.py). It is
then logged as added once more, so that a replica with a scope looks up whose it is.
"""

import sqlite3
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Events
from farpam_storage.store import given, log
from farpam_storage.store.buckets import Buckets
from farpam_storage.store.origins import DERIVED, is_unfinished_line
from farpam_storage.store.rows import (
    ENTITY,
    KEY,
    LABEL,
    EventRows,
    NameTable,
    among,
    insert,
    numbers_in,
    select,
    to_events,
    to_rows,
)

#: For an event that is stored already, this calls back into Python to note it in `EventTable._duplicates`.
#: That call always gives NULL, and new events do not pay for it. If an unfinished line had given the event,
#: any other kind of origin takes it over.
_ADD = f"""INSERT INTO stored_events ({KEY}, stretch, giver) VALUES {{}}
    ON CONFLICT ({KEY}, stretch) DO UPDATE SET giver = excluded.giver
    WHERE note_duplicate({KEY}, giver) IS NULL AND giver < 0 AND excluded.giver >= 0"""
_ADD_OTHER_ORIGIN = f"INSERT OR IGNORE INTO other_givers ({KEY}, giver) VALUES {{}}"

#: The events that an origin is taking back. `row_index` is an event's place in the caller's arrays.
_CREATE_WITHDRAWN = """CREATE TEMP TABLE IF NOT EXISTS withdrawn (
    entity INTEGER, label INTEGER, earliest INTEGER, span INTEGER, id TEXT,
    stretch INTEGER, row_index INTEGER, next_origin INTEGER)"""
_IS_WITHDRAWN = (
    f"({KEY}) = (withdrawn.entity, withdrawn.label, withdrawn.earliest, withdrawn.span, withdrawn.id)"
)
#: An event that was derived with the help of an unfinished line is stored under that line's origin.
_HAS_ORIGIN = f"(giver = :origin OR :origin = {DERIVED} AND giver < 0)"
_WITHDRAW = (
    # Where the origin is one of the others, the event itself stays as it is.
    f"DELETE FROM other_givers WHERE ({KEY}) IN (SELECT {KEY} FROM withdrawn) AND {_HAS_ORIGIN}",
    # Go on only with the events that are stored under this origin.
    f"""DELETE FROM withdrawn WHERE NOT EXISTS (SELECT 1 FROM stored_events
        WHERE stretch = withdrawn.stretch AND {_IS_WITHDRAWN} AND {_HAS_ORIGIN})""",
    # Delete them, and store again under another origin those that have one. `max` prefers a source.
    f"UPDATE withdrawn SET next_origin = (SELECT max(giver) FROM other_givers WHERE {_IS_WITHDRAWN})",
    f"DELETE FROM stored_events WHERE (stretch, {KEY}) IN (SELECT stretch, {KEY} FROM withdrawn)",
    f"""INSERT INTO stored_events
        SELECT stretch, {KEY}, next_origin FROM withdrawn WHERE next_origin IS NOT NULL""",
    f"DELETE FROM other_givers WHERE ({KEY}, giver) IN (SELECT {KEY}, next_origin FROM withdrawn)",
)


class Insertion(NamedTuple):
    """What came of adding some events."""

    n_new: int  #: how many were not stored before
    news: Events  #: to announce: those, and the ones that only an unfinished line had given until now
    shared: Events  #: the others that are shared anew


class EventTable:
    """Works inside the caller's transaction, and must be dropped when that is rolled back."""

    def __init__(self, connection: sqlite3.Connection, on_changed: Callable[[Events], None]) -> None:
        """`on_changed` is called with the events that `withdraw` deletes, or leaves to other sources."""
        self._connection = connection
        self._on_changed = on_changed
        self._entities = NameTable(connection, "entities")
        self._labels = NameTable(connection, "labels")
        self.buckets = Buckets(connection)
        #: Of the events in the last insert that were stored already: the columns of KEY, and the origin.
        self._duplicates: list[tuple[Any, ...]] = []
        any_arguments = -1
        connection.create_function("note_duplicate", any_arguments, lambda *row: self._duplicates.append(row))

    def __len__(self) -> int:
        return int(self.buckets.sizes.sum())

    def add(self, events: Events, origin: int, source: str | None = None) -> Insertion:
        """Stores events, which must be distinct, and logs those that are new or shared anew.

        `source` is the name of the origin's source. Derived events have none.
        """
        shared = events.take(slice(0))
        if not len(events):
            return Insertion(0, events, shared)
        rows = self._as_rows(events, add_names=True)
        self.buckets.make_room(rows)
        self._insert(rows, origin)
        new = events
        news = events
        if self._duplicates:
            is_new, is_taken_over, is_shared = self._note_other_origins(events, rows, origin, source)
            self.log_shared(events.take(is_shared))
            shared = events.take(is_shared & ~is_taken_over)
            new = events.take(is_new)
            news = events.take(is_new | is_taken_over)
            rows = rows.take(is_new)
        if len(new):
            self.buckets.note_added(rows)
            log.append(self._connection, new, is_removal=False, n_stored=len(self))
        return Insertion(len(new), news, shared)

    def withdraw(self, events: Events, origin: int) -> int:
        """Takes back what one origin gave of these events. Returns how many went, as no other gave them."""
        if not len(events):
            return 0
        events = events.distinct()
        rows = self._as_rows(events, add_names=False)
        deleted = self._withdraw_rows(rows, origin)
        gone = events.take(deleted)
        if len(gone):
            self.buckets.note_deleted(rows.take(deleted))
            log.append(self._connection, gone, is_removal=True, n_stored=len(self))
        self._on_changed(gone)
        if len(gone) < len(events):
            shared = self._left_to_others(events, origin)
            self.log_shared(shared)
            self._on_changed(shared)
        return len(gone)

    def log_shared(self, events: Events) -> None:
        """Logs stored events as shared anew."""
        if len(events):
            log.append(self._connection, events, is_removal=False, n_stored=len(self))

    def _left_to_others(self, events: Events, origin: int) -> Events:
        """Of the events that an origin took back, those that are stored but no longer given by its source."""
        stored = events.take(given.among(self._connection, events, sources=()))
        source = given.source_of(self._connection, origin)
        if source is None:
            return stored
        return stored.take(~given.among(self._connection, stored, [source]))

    def withdraw_all(self, origin: int) -> None:
        """Takes back all that one origin gave. It restarts the change log, so replicas load anew."""
        self._connection.execute("DELETE FROM other_givers WHERE giver = ?", [origin])
        self._hand_over_shared(origin)
        for bucket in self.buckets.ids.tolist():
            self.delete_where(bucket, "giver = ?", origin)
        self.buckets.drop_empty()
        log.restart(self._connection)

    def n_given(self, origin: int) -> int:
        """How many of the stored events this origin gave. It reads every event."""
        query = """SELECT (SELECT count(*) FROM stored_events WHERE giver = ?1)
            + (SELECT count(*) FROM other_givers WHERE giver = ?1)"""
        return int(self._connection.execute(query, [origin]).fetchall()[0][0])

    def stored_under(self, origin: int, entities: Sequence[str]) -> EventRows:
        """Those of some entities' events that are stored under this origin."""
        return self._rows_of(entities, f"giver = {origin}")

    def of_signals(self, entities: Sequence[str], signals: Sequence[str], dated: bool) -> Events:
        """Those of some entities' events whose labels can be derived from one of these signals."""
        prefixes = tuple(f"{signal}:" for signal in signals)
        labels = self._connection.execute("SELECT id, name FROM labels")
        numbers = ",".join(str(number) for number, name in labels if name.startswith(prefixes))
        return to_events(self._connection, [self._rows_of(entities, f"+label IN ({numbers})")], dated)

    def _rows_of(self, entities: Sequence[str], condition: str) -> EventRows:
        # Naming every bucket lets SQLite use the primary key, which starts with the bucket.
        clauses = f"""FROM stored_events WHERE stretch IN (SELECT id FROM stretches)
            AND entity IN ({self._entities.known_numbers(entities)}) AND {condition}"""
        rows, _ = select(self._connection, clauses)
        return rows

    def delete_where(self, bucket: int, condition: str, parameter: int | str) -> EventRows:
        """Deletes one bucket's rows that meet a condition, whatever their origins. The caller logs them."""
        clauses = f"FROM stored_events WHERE stretch = ? AND {condition}"
        rows, _ = select(self._connection, clauses, [bucket, parameter])
        if len(rows):
            self._connection.execute(f"DELETE {clauses}", [bucket, parameter])
            self.buckets.note_deleted(rows)
        return rows

    def _as_rows(self, events: Events, add_names: bool) -> EventRows:
        return to_rows(events, self._entities, self._labels, add_names)

    def _insert(self, rows: EventRows, origin: int) -> None:
        """Inserts in the order of the primary key, so that each page is visited once. Fills `_duplicates`."""
        buckets = self.buckets.of(rows)
        entity_and_label = rows.values[:, ENTITY] << 32 | rows.values[:, LABEL]  # one key sorts faster
        order = np.lexsort((entity_and_label, buckets))
        self._duplicates.clear()
        insert(self._connection, _ADD, rows.take(order), buckets[order], origin)

    def _note_other_origins(
        self, events: Events, rows: EventRows, origin: int, source: str | None
    ) -> tuple[Bools, Bools, Bools]:
        """Records the second origin of each of `_duplicates`.

        Returns which of the rows are new, which were taken over from an unfinished line, and which are
        shared anew.
        """
        *numbers, ids, stored_origins = zip(*self._duplicates, strict=True)
        code_of = {id: code for code, id in enumerate(rows.ids)}
        id_codes = [code_of[id] for id in ids]
        duplicates = EventRows(np.array([*numbers, id_codes], np.int64).T, rows.ids)
        old_origins = np.array(stored_origins, np.int64)

        was_taken_over = np.zeros(len(duplicates), bool)
        if not is_unfinished_line(origin):
            was_taken_over = old_origins < 0  # as in _ADD
        second_origins = np.where(was_taken_over, old_origins, origin)
        has_second = old_origins != origin
        is_taken_over = among(rows.values, duplicates.values[was_taken_over])
        is_shared = among(rows.values, duplicates.values[self._are_of_others(old_origins, origin, source)])
        if source is not None:  # it may have given them before, as one of their other origins
            may_be_repeated = is_shared & ~is_taken_over
            is_shared[may_be_repeated] = ~given.among(
                self._connection, events.take(may_be_repeated), [source]
            )
        insert(self._connection, _ADD_OTHER_ORIGIN, duplicates.take(has_second), second_origins[has_second])

        is_new = ~among(rows.values, duplicates.values)
        return is_new, is_taken_over, is_shared

    def _are_of_others(self, origins: Int64s, own_origin: int, source: str | None) -> Bools:
        """Which of these origins do not belong to the source."""
        others = [
            origin
            for origin in np.unique(origins).tolist()
            if origin != own_origin and given.source_of(self._connection, origin) != source
        ]
        return np.isin(origins, others)

    def _hand_over_shared(self, origin: int) -> None:
        """Stores under another origin each of this origin's events that has one."""
        if not self._connection.execute("SELECT 1 FROM other_givers LIMIT 1").fetchall():
            return
        # The alias lets the condition that is written for the table `withdrawn` serve here too.
        shared = f"""FROM stored_events AS withdrawn WHERE giver = ? AND stretch = ?
            AND EXISTS (SELECT 1 FROM other_givers WHERE {_IS_WITHDRAWN})"""
        for bucket in self.buckets.ids.tolist():
            rows, _ = select(self._connection, shared, [origin, bucket])
            self._withdraw_rows(rows, origin)

    def _withdraw_rows(self, rows: EventRows, origin: int) -> Int64s:
        """Returns the indices of the rows that were deleted."""
        execute = self._connection.execute
        execute(_CREATE_WITHDRAWN)
        fill = f"INSERT INTO withdrawn ({KEY}, stretch, row_index) VALUES {{}}"
        insert(self._connection, fill, rows, self.buckets.of(rows), np.arange(len(rows)))
        for statement in _WITHDRAW:
            execute(statement, {"origin": origin})
        query = "SELECT group_concat(row_index) FROM withdrawn WHERE next_origin IS NULL"
        deleted = numbers_in(execute(query).fetchall()[0][0])
        execute("DELETE FROM withdrawn")
        return deleted
