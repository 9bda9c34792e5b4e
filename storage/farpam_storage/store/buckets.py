"""Cuts time into stretches of a few thousand events, within which events are clustered.

New events then fall on the few pages of the last stretch, whatever the rate and the unit of time.
"""

import sqlite3

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_storage.store.rows import (
    KEY,
    MIDPOINT,
    SPAN,
    Rows,
    execute_rows,
    insert,
    midpoints_in,
    select,
)

STRETCH_EVENTS = 8192


class Stretches:
    """The writer's copy of the table. It must be dropped when a transaction is rolled back."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._load()

    def _load(self) -> None:
        rows = self._connection.execute("SELECT id, start, n_events FROM stretches ORDER BY start").fetchall()
        columns = np.array(rows, np.int64).T.copy()
        self.ids: Int64s = columns[0]
        self.starts: Int64s = columns[1]
        self.sizes: Int64s = columns[2]

    def of(self, rows: Rows) -> Int64s:
        """The id of each row's stretch."""
        return self.ids[self._indices(rows.midpoints)]

    def count(self, rows: Rows, sign: int) -> None:
        """Notes that the rows were added (+1) or deleted (-1)."""
        indices = self._indices(rows.midpoints)
        changes = np.bincount(indices, minlength=len(self.ids))
        self.sizes += sign * changes
        changed = np.column_stack([self.ids, self.starts, self.sizes])[changes > 0]
        upsert = "INSERT INTO stretches VALUES {} ON CONFLICT (id) DO UPDATE SET n_events = excluded.n_events"
        execute_rows(self._connection, upsert, changed)
        if sign > 0 and rows.values[:, SPAN].any():
            self._note_widths(indices, rows.values[:, SPAN])

    def _note_widths(self, indices: Int64s, spans: Int64s) -> None:
        """So that an event with a long interval can be found from any time that it covers."""
        widest = np.zeros(len(self.ids), np.int64)
        np.maximum.at(widest, indices, spans)
        upsert = """INSERT INTO wide_stretches (stretch, widest) VALUES {}
            ON CONFLICT (stretch) DO UPDATE SET widest = max(widest, excluded.widest)"""
        execute_rows(self._connection, upsert, np.column_stack([self.ids, widest])[widest > 0])

    def make_room(self, rows: Rows) -> None:
        """Starts new stretches where these rows would overfill old ones."""
        midpoints = np.sort(rows.midpoints)
        bounds = np.append(midpoints.searchsorted(self.starts), len(midpoints))
        fills_up = (self.sizes + np.diff(bounds)) // STRETCH_EVENTS > self.sizes // STRETCH_EVENTS
        coming = {
            int(self.ids[index]): midpoints[bounds[index] : bounds[index + 1]]
            for index in fills_up.nonzero()[0].tolist()
        }
        for id, times in coming.items():
            self._split(id, times)

    def drop_empty(self) -> None:
        self._connection.execute(
            "DELETE FROM stretches WHERE n_events = 0 AND start > ?", [int(self.starts[0])]
        )
        self._connection.execute("DELETE FROM wide_stretches WHERE stretch NOT IN (SELECT id FROM stretches)")
        self._load()

    def _split(self, id: int, coming: Int64s) -> None:
        """Cuts a stretch where the rows that are coming, in order of time, need it.

        Stored events that lie beyond them get a stretch of their own. Otherwise a few with stray dates would
        be moved at every cut, and many would never be.
        """
        stored = midpoints_in(self._connection, id)
        times = np.sort(np.append(stored, coming))
        cuts = times[STRETCH_EVENTS::STRETCH_EVENTS]
        if np.count_nonzero(stored > coming[-1]) > STRETCH_EVENTS // 4:
            cuts = np.append(cuts[cuts <= coming[-1]], stored[stored > coming[-1]].min())
        cuts = np.unique(cuts[cuts > times[0]])
        if len(cuts):
            self._cut(id, cuts)

    def _cut(self, id: int, cuts: Int64s) -> None:
        beyond = f"FROM stored_events WHERE stretch = ? AND {MIDPOINT} >= ?"
        parameters = [id, int(cuts[0])]
        moved, givers = select(self._connection, beyond, parameters, extra="giver")
        if len(moved):
            self._connection.execute(f"DELETE {beyond}", parameters)
            self.count(moved, -1)
        insert_stretch = "INSERT INTO stretches (start, n_events) VALUES (?, 0)"
        self._connection.executemany(insert_stretch, cuts[:, None].tolist())
        self._load()
        statement = f"INSERT INTO stored_events ({KEY}, stretch, giver) VALUES {{}}"
        insert(self._connection, statement, moved, self.of(moved), givers)
        self.count(moved, +1)

    def _indices(self, midpoints: Int64s) -> Int64s:
        return self.starts.searchsorted(midpoints, side="right") - 1
