"""Selects the stored events of a scope, a bucket at a time."""

import sqlite3

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.labels import matching
from farpam_core.options.mining import Scope
from farpam_core.times import TICK_LIMIT
from farpam_storage.store import given
from farpam_storage.store.rows import ENTITY, MIDPOINT, EventRows, NameTable, midpoints_in, select

#: SQLite searches each bucket for up to so many entities. For more, it is quicker to read all and sift.
_MOST_SEARCHED = 1000


class ScopedRows:
    """It holds for one moment of the store."""

    def __init__(self, connection: sqlite3.Connection, scope: Scope, start: int, stop: int) -> None:
        """The midpoints from `start` up to `stop` are wanted. They stand in for the scope's own times."""
        self._connection = connection
        self._start = start
        self._stop = stop
        self._entities_to_sift: Int64s | None = None
        conditions = []
        if start > -TICK_LIMIT:
            conditions.append(f"{MIDPOINT} >= {start}")
        if stop < TICK_LIMIT:
            conditions.append(f"{MIDPOINT} < {stop}")
        if scope.entities:
            entities = _entities_matching(connection, scope.entities)
            if len(entities) <= _MOST_SEARCHED:
                conditions.append(f"entity IN ({','.join(map(str, entities.tolist()))})")
            else:
                self._entities_to_sift = entities
        conditions.append(given.condition(connection, scope.sources))
        self._condition = " AND ".join(conditions)

    def keep_to(self, entity: str) -> None:
        """Leaves out all other entities. This one's name is no glob."""
        self._condition += (
            f" AND entity IN ({NameTable(self._connection, 'entities').known_numbers([entity])})"
        )

    def buckets(self) -> list[int]:
        """Those that can hold any of the events, in order of time."""
        query = """SELECT id FROM stretches WHERE n_events
            AND start >= (SELECT max(start) FROM stretches WHERE start <= ?) AND start < ? ORDER BY start"""
        return [bucket for (bucket,) in self._connection.execute(query, [self._start, self._stop])]

    def rows_in(self, bucket: int) -> EventRows:
        clauses = f"FROM stored_events WHERE stretch = ? AND {self._condition}"
        rows, _ = select(self._connection, clauses, [bucket])
        if self._entities_to_sift is None:
            return rows
        return rows.take(np.isin(rows.values[:, ENTITY], self._entities_to_sift))

    def midpoints_in(self, bucket: int) -> Int64s:
        if self._entities_to_sift is None:
            return midpoints_in(self._connection, bucket, self._condition)
        return self.rows_in(bucket).midpoints


def _entities_matching(connection: sqlite3.Connection, globs: tuple[str, ...]) -> Int64s:
    """The store's numbers for them."""
    rows = connection.execute("SELECT id, name FROM entities").fetchall()
    numbers = np.array([number for number, _ in rows], np.int64)
    return numbers[matching([name for _, name in rows], globs)]
