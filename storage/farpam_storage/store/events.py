"""Adds and removes events, keeping track of who gave each.

An event is stored once, with one giver. Any others are in `other_givers`, and it goes only with the last.
"""

import sqlite3
from collections.abc import Callable
from typing import Any

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Events, Texts
from farpam_storage.store import log
from farpam_storage.store.buckets import Stretches
from farpam_storage.store.rows import (
    ENTITY,
    KEY,
    LABEL,
    Numbering,
    Rows,
    among,
    insert,
    numbers_in,
    select,
)
from farpam_storage.store.schema import DERIVED

_ADD = f"""INSERT INTO stored_events ({KEY}, stretch, giver) VALUES {{}}
    ON CONFLICT ({KEY}, stretch) DO UPDATE SET giver = excluded.giver
    WHERE note_clash({KEY}, giver) IS NULL AND giver < 0 AND excluded.giver >= 0"""
_ADD_GIVER = f"INSERT OR IGNORE INTO other_givers ({KEY}, giver) VALUES {{}}"


_CREATE_GIVEN = """CREATE TEMP TABLE IF NOT EXISTS given (
    entity INTEGER, label INTEGER, earliest INTEGER, span INTEGER, id TEXT,
    stretch INTEGER, n INTEGER, heir INTEGER)"""
_IS_GIVEN = f"({KEY}) = (given.{KEY.replace(', ', ', given.')})"
#: An event that was derived with the help of an unfinished line is stored under that line's giver.
_IS_GIVER = f"(giver = :giver OR :giver = {DERIVED} AND giver < 0)"
#: Leaves in `given` the events that were stored under this giver, each with any giver that has it now.
_WITHDRAW = (
    f"DELETE FROM other_givers WHERE ({KEY}) IN (SELECT {KEY} FROM given) AND {_IS_GIVER}",
    f"""DELETE FROM given WHERE NOT EXISTS
        (SELECT 1 FROM stored_events WHERE stretch = given.stretch AND {_IS_GIVEN} AND {_IS_GIVER})""",
    f"UPDATE given SET heir = (SELECT max(giver) FROM other_givers WHERE {_IS_GIVEN})",
    f"DELETE FROM stored_events WHERE (stretch, {KEY}) IN (SELECT stretch, {KEY} FROM given)",
    f"INSERT INTO stored_events SELECT stretch, {KEY}, heir FROM given WHERE heir IS NOT NULL",
    f"DELETE FROM other_givers WHERE ({KEY}, giver) IN (SELECT {KEY}, heir FROM given)",
)


class EventTable:
    """Works inside the caller's transaction, and must be dropped when that is rolled back."""

    def __init__(self, connection: sqlite3.Connection, on_withdrawn: Callable[[Events], None]) -> None:
        self._connection = connection
        self._on_withdrawn = on_withdrawn
        self._entities = Numbering(connection, "entities")
        self._labels = Numbering(connection, "labels")
        self.stretches = Stretches(connection)
        self._clashes: list[tuple[Any, ...]] = []
        # SQLite calls this only for events that are stored already, so that new ones pay nothing for it.
        connection.create_function("note_clash", 6, lambda *clash: self._clashes.append(clash))

    def __len__(self) -> int:
        return int(self.stretches.sizes.sum())

    def add(self, events: Events, giver: int) -> tuple[int, Events]:
        """Takes distinct events. Returns how many are new, and those that no finished line had given."""
        if not len(events):
            return 0, events
        rows = self._numbered(events, add=True)
        self.stretches.make_room(rows)
        stretch = self.stretches.of(rows)
        order = np.lexsort((rows.values[:, ENTITY] << 32 | rows.values[:, LABEL], stretch))
        self._clashes.clear()
        insert(self._connection, _ADD, rows.take(order), stretch[order], giver)
        new = first_firm = events
        if self._clashes:
            is_new, is_first_firm = self._note_other_givers(rows, giver)
            new, first_firm, rows = events.take(is_new), events.take(is_first_firm), rows.take(is_new)
        self._log(new, rows, is_removal=False)
        return len(new), first_firm

    def withdraw(self, events: Events, giver: int) -> int:
        """Takes back what one giver gave of these events. Returns how many went, as no other gave them."""
        if not len(events):
            return 0
        events = events.distinct()
        rows = self._numbered(events, add=False)
        gone = self._withdraw(rows, giver)
        self._log(events.take(gone), rows.take(gone), is_removal=True)
        self._on_withdrawn(events.take(gone))
        return len(gone)

    def withdraw_all(self, giver: int) -> None:
        """Takes back all that one giver gave. Followers reload."""
        run = self._connection.execute
        run("DELETE FROM other_givers WHERE giver = ?", [giver])
        if run("SELECT 1 FROM other_givers LIMIT 1").fetchall():
            is_shared = f"EXISTS (SELECT 1 FROM other_givers WHERE {_IS_GIVEN})"
            shared = f"FROM stored_events AS given WHERE giver = ? AND {is_shared}"
            for stretch in self.stretches.ids.tolist():
                self._withdraw(
                    select(self._connection, f"{shared} AND stretch = ?", [giver, stretch])[0], giver
                )
        for stretch in self.stretches.ids.tolist():
            self.take_out(stretch, "giver = ?", giver)
        self.stretches.drop_empty()
        log.restart(self._connection)

    def n_given(self, giver: int) -> int:
        """It reads every event."""
        counts = (
            f"(SELECT count(*) FROM {table} WHERE giver = ?1)" for table in ("stored_events", "other_givers")
        )
        return int(self._connection.execute(f"SELECT {' + '.join(counts)}", [giver]).fetchall()[0][0])

    def take_out(self, stretch: int, condition: str, parameter: int | str) -> Rows:
        """Deletes the rows of one stretch that meet a condition, whoever gave them. The caller logs them."""
        clauses = f"FROM stored_events WHERE stretch = ? AND {condition}"
        rows, _ = select(self._connection, clauses, [stretch, parameter])
        if len(rows):
            self._connection.execute(f"DELETE {clauses}", [stretch, parameter])
            self.stretches.count(rows, -1)
        return rows

    def _withdraw(self, rows: Rows, giver: int) -> Int64s:
        """Returns which rows were deleted."""
        run = self._connection.execute
        run(_CREATE_GIVEN)
        statement = f"INSERT INTO given ({KEY}, stretch, n) VALUES {{}}"
        insert(self._connection, statement, rows, self.stretches.of(rows), np.arange(len(rows)))
        for statement in _WITHDRAW:
            run(statement, {"giver": giver})
        gone = numbers_in(run("SELECT group_concat(n) FROM given WHERE heir IS NULL").fetchall()[0][0])
        run("DELETE FROM given")
        return gone

    def _note_other_givers(self, rows: Rows, giver: int) -> tuple[Bools, Bools]:
        *numbers, ids, owners = zip(*self._clashes, strict=True)
        codes = dict(zip(rows.ids, range(len(rows.ids)), strict=True))
        clashes = Rows(np.array([*numbers, list(map(codes.get, ids))], np.int64).T, rows.ids)
        owner = np.array(owners, np.int64)
        was_taken_over = (owner < 0) & (giver >= 0)
        is_other = owner != giver
        others = np.where(was_taken_over, owner, giver)
        insert(self._connection, _ADD_GIVER, clashes.take(is_other), others[is_other])
        is_new = ~among(rows.values, clashes.values)
        return is_new, is_new | among(rows.values, clashes.values[was_taken_over])

    def _log(self, events: Events, rows: Rows, is_removal: bool) -> None:
        if len(events):
            self.stretches.count(rows, -1 if is_removal else +1)
            log.append(self._connection, events, is_removal, len(self))

    def _numbered(self, events: Events, add: bool) -> Rows:
        ids = events.id.compact() if events.id else Texts.repeat("", len(events))
        entity, label = self._entities.numbers(events.entity, add), self._labels.numbers(events.label, add)
        columns = [entity, label, events.earliest, events.latest - events.earliest, ids.codes]
        return Rows(np.column_stack(columns), ids.names)
