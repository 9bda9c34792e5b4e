"""Cuts time into buckets of a few thousand events, by which the table of events is clustered.

New events then fall on the few pages of the last bucket, whatever the rate and the unit of time. A bucket
holds the events whose midpoints lie from its start up to the next bucket's.
"""

import sqlite3

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_storage.store.rows import (
    KEY,
    MIDPOINT,
    WIDTH,
    EventRows,
    execute_rows,
    insert,
    midpoints_in,
    select,
)

#: The usual number of events in a bucket.
BUCKET_EVENTS = 8192


class Buckets:
    """The writer's copy of the table of buckets. It must be dropped when a transaction is rolled back.

    `ids`, `starts` and `sizes` have a value for each bucket, in order of time.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._load()

    def _load(self) -> None:
        rows = self._connection.execute("SELECT id, start, n_events FROM stretches ORDER BY start").fetchall()
        columns = np.array(rows, np.int64).T.copy()
        self.ids: Int64s = columns[0]
        self.starts: Int64s = columns[1]
        self.sizes: Int64s = columns[2]

    def of(self, rows: EventRows) -> Int64s:
        """The id of each row's bucket."""
        return self.ids[self._indices(rows)]

    def note_added(self, rows: EventRows) -> None:
        """Counts rows that the caller has inserted."""
        indices = self._indices(rows)
        self._resize(np.bincount(indices, minlength=len(self.ids)))
        widths = rows.values[:, WIDTH]
        if widths.any():
            self._note_widths(indices, widths)

    def note_deleted(self, rows: EventRows) -> None:
        """Counts rows that the caller has deleted."""
        self._resize(-np.bincount(self._indices(rows), minlength=len(self.ids)))

    def make_room(self, rows: EventRows) -> None:
        """Starts new buckets where these rows, which are about to be inserted, would overfill old ones."""
        midpoints = np.sort(rows.midpoints)
        bounds = np.append(midpoints.searchsorted(self.starts), len(midpoints))
        new_sizes = self.sizes + np.diff(bounds)
        # A bucket of simultaneous events cannot be cut. It is tried again only at each multiple of the size.
        fills_up = new_sizes // BUCKET_EVENTS > self.sizes // BUCKET_EVENTS
        # The coming midpoints are kept by id, because each cut changes the indices of the later buckets.
        coming = {
            int(self.ids[index]): midpoints[bounds[index] : bounds[index + 1]]
            for index in np.flatnonzero(fills_up).tolist()
        }
        for bucket, times in coming.items():
            cuts = _choose_cuts(midpoints_in(self._connection, bucket), times)
            if len(cuts):
                self._cut(bucket, cuts)

    def drop_empty(self) -> None:
        """Deletes the empty buckets but for the first, which starts before any possible time."""
        execute = self._connection.execute
        execute("DELETE FROM stretches WHERE n_events = 0 AND start > ?", [int(self.starts[0])])
        execute("DELETE FROM wide_stretches WHERE stretch NOT IN (SELECT id FROM stretches)")
        self._load()

    def _indices(self, rows: EventRows) -> Int64s:
        return self.starts.searchsorted(rows.midpoints, side="right") - 1

    def _resize(self, growth: Int64s) -> None:
        self.sizes += growth
        changed = np.column_stack([self.ids, self.starts, self.sizes])[growth != 0]
        upsert = "INSERT INTO stretches VALUES {} ON CONFLICT (id) DO UPDATE SET n_events = excluded.n_events"
        execute_rows(self._connection, upsert, changed)

    def _note_widths(self, indices: Int64s, widths: Int64s) -> None:
        """Keeps each bucket's greatest width, so that an event can be found from any time that it covers."""
        widest = np.zeros(len(self.ids), np.int64)
        np.maximum.at(widest, indices, widths)
        upsert = """INSERT INTO wide_stretches (stretch, widest) VALUES {}
            ON CONFLICT (stretch) DO UPDATE SET widest = max(widest, excluded.widest)"""
        execute_rows(self._connection, upsert, np.column_stack([self.ids, widest])[widest > 0])

    def _cut(self, bucket: int, cuts: Int64s) -> None:
        """Starts a new bucket at each of these times, and moves the events that now belong in those."""
        beyond = f"FROM stored_events WHERE stretch = ? AND {MIDPOINT} >= ?"
        parameters = [bucket, int(cuts[0])]
        moved, origins = select(self._connection, beyond, parameters, extra="giver")
        if len(moved):
            self._connection.execute(f"DELETE {beyond}", parameters)
            self.note_deleted(moved)
        starts = [(start,) for start in cuts.tolist()]
        self._connection.executemany("INSERT INTO stretches (start, n_events) VALUES (?, 0)", starts)
        self._load()
        statement = f"INSERT INTO stored_events ({KEY}, stretch, giver) VALUES {{}}"
        insert(self._connection, statement, moved, self.of(moved), origins)
        self.note_added(moved)


def _choose_cuts(stored: Int64s, coming: Int64s) -> Int64s:
    """Where to cut a bucket with the `stored` midpoints for the `coming` ones, which are in order.

    Stored events that are later than all the coming ones get their own bucket if they fill a quarter of one.
    Otherwise they would be moved again at every cut, as when history is imported under a live feed.
    """
    times = np.sort(np.append(stored, coming))
    cuts = times[BUCKET_EVENTS::BUCKET_EVENTS]
    later = stored[stored > coming[-1]]
    if len(later) > BUCKET_EVENTS // 4:
        cuts = np.append(cuts[cuts <= coming[-1]], later.min())
    return np.unique(cuts[cuts > times[0]])
