"""The readings of a series on disk: blocks of consecutive ones, each with the events of its stretch.

A block holds the times from its first reading up to the next block's. Packed like this, a reading costs a
copy of 25 bytes and not a row. The blocks of many series are read, changed and written together, since a
live feed brings a few readings for each of thousands.
"""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.signals._series import search_runs
from farpam_core.signals.series import offsets_of, rows_between
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.rows import execute_rows
from farpam_storage.store.series.recipes import StoredSeries

#: In order of time, value and source. `band` is how many levels the signal counts as above at that time.
READING = np.dtype([("time", "<i8"), ("value", "<f8"), ("source", "<i8"), ("band", "u1")])
#: Four of these make an event: its instant, kind, earliest and latest. Events are in order of instant.
EVENT_FIELD = np.dtype("<i8")
Rows = NDArray[np.void]

#: The usual number of distinct times in a block. It has at least half as many unless it is a whole series,
#: which `Windows.load` relies on, so this is part of the format.
BLOCK_TIMES = 144
#: New readings with more blocks than this between them are merged in separately.
_MOST_SKIPPED_BLOCKS = 4

_BLOCKS = "SELECT first FROM reading_blocks WHERE series = wanted.series AND first"
_LOAD = f"""
WITH wanted AS (
    SELECT key AS number, json_extract(value, '$[0]') AS series,
        json_extract(value, '$[1]') AS low, json_extract(value, '$[2]') AS high
    FROM json_each(:edits)
)
SELECT number, first, readings, events FROM wanted CROSS JOIN reading_blocks AS block
ON block.series = wanted.series AND first
    BETWEEN coalesce(({_BLOCKS} <= low ORDER BY first DESC LIMIT 1 OFFSET :n_before), {-TICK_LIMIT})
    AND coalesce(({_BLOCKS} > high ORDER BY first LIMIT 1 OFFSET :n_after - 1), {TICK_LIMIT})"""
_SAVE = """
INSERT INTO reading_blocks VALUES {} ON CONFLICT (series, first)
DO UPDATE SET readings = excluded.readings, events = excluded.events"""


@dataclass(eq=False, slots=True)
class Edit:
    """A stretch of one series, from `low` to `high`, in which readings come or go."""

    series: StoredSeries
    low: int
    high: int
    new: memoryview | bytes = b""  #: the readings that come, packed


class Windows:
    """For each edit of a different series, the blocks around it, end to end; changed in memory and saved."""

    def __init__(self, connection: sqlite3.Connection, edits: Sequence[Edit], margin: int) -> None:
        """Loads on each side of an edit at least `margin` more times, or else all that there are."""
        self.edits, self._connection = edits, connection
        n_blocks = -(-margin // (BLOCK_TIMES // 2))
        are_appended = all(edit.low > edit.series.last for edit in edits)
        wanted = json.dumps([(edit.series.id, edit.low, edit.high) for edit in edits])
        parameters = {"edits": wanted, "n_before": n_blocks - are_appended, "n_after": n_blocks}
        blocks = sorted(connection.execute(_LOAD, parameters))
        self._saved = {
            (edits[number].series.id, first): (rows, events) for number, first, rows, events in blocks
        }
        bounds = np.searchsorted([block[0] for block in blocks], np.arange(len(edits) + 1))
        readings, events = [block[2] for block in blocks], [block[3] for block in blocks]
        self.events = np.frombuffer(b"".join(events), EVENT_FIELD).reshape(-1, 4)
        self.event_offsets = offsets_of(list(map(len, events)))[bounds] // (4 * EVENT_FIELD.itemsize)
        offsets = offsets_of(list(map(len, readings)))[bounds] // READING.itemsize
        self._hold(np.frombuffer(bytearray().join(readings), READING), offsets)

    def _hold(self, readings: Rows, offsets: Int64s) -> None:
        self.readings, self.offsets = readings, offsets
        self.time = np.ascontiguousarray(readings["time"], np.int64)
        is_start = np.ones(len(readings) + 1, np.bool_)
        np.not_equal(self.time[1:], self.time[:-1], out=is_start[1:-1])
        is_start[offsets] = True
        #: The first row of each distinct time, and then the number of rows.
        self.starts = np.flatnonzero(is_start)
        self.time_offsets = np.searchsorted(self.starts, offsets)
        self._repeats = np.flatnonzero(~is_start)  # rows with the time of the one before

    def n_distinct(self) -> Int64s:
        """The readings in each window. One that several sources gave counts once."""
        value, rows = self.readings["value"], self._repeats
        copies = rows[value[rows] == value[rows - 1]]
        return np.diff(self.offsets - np.searchsorted(copies, self.offsets))

    def keep(self, is_kept: Bools) -> None:
        rows = np.flatnonzero(is_kept)
        self._hold(self.readings.take(rows), np.searchsorted(rows, self.offsets))

    def add_new(self) -> None:
        """Merges in the new readings of the edits, but for those that their source has given already."""
        old, bounds = self.readings.view(np.uint8).data, pairwise((self.offsets * READING.itemsize).tolist())
        pairs = zip(bounds, self.edits, strict=True)
        packed = bytearray().join(
            part for (start, stop), edit in pairs for part in (old[start:stop], edit.new)
        )
        offsets = self.offsets + offsets_of([len(edit.new) for edit in self.edits]) // READING.itemsize
        readings = np.frombuffer(packed, READING)
        time = readings["time"]
        falls = np.flatnonzero(time[1:] <= time[:-1]) + 1
        windows = np.searchsorted(offsets, falls, side="right") - 1
        unsorted = np.unique(windows[falls > offsets[windows]])
        if len(unsorted):
            rows, part_offsets = rows_between(offsets[unsorted], offsets[unsorted + 1])
            part, owners = readings.take(rows), np.repeat(unsorted, np.diff(part_offsets))
            readings[rows] = part.take(np.lexsort((part["source"], part["value"], part["time"], owners)))
        self._hold(readings, offsets)
        keys, rows = readings[["value", "source"]], self._repeats
        if len(rows) and len(copies := rows[keys[rows] == keys[rows - 1]]):
            is_kept = np.ones(len(readings), np.bool_)
            is_kept[copies] = False
            self.keep(is_kept)

    def save(self) -> None:
        """Cuts the windows into blocks again, and writes those that differ from the ones loaded."""
        n_times = np.diff(self.time_offsets)
        # A short remainder joins the last block, so that blocks never crumble.
        n_blocks = np.maximum((n_times + BLOCK_TIMES // 2) // BLOCK_TIMES, n_times > 0)
        places, _ = rows_between(np.zeros_like(n_blocks), n_blocks)
        owners = np.repeat(np.arange(len(n_blocks)), n_blocks)
        rows = self.starts[self.time_offsets[owners] + places * BLOCK_TIMES]
        firsts = self.time[rows]
        starts, stops = self.event_offsets[owners], self.event_offsets[owners + 1]
        events = search_runs(self.events[:, 0], starts, stops, np.where(places > 0, firsts, -TICK_LIMIT))
        packed = zip(_cut(self.readings, rows), _cut(self.events.astype(EVENT_FIELD), events), strict=True)
        keys = zip((self.edits[owner].series.id for owner in owners.tolist()), firsts.tolist(), strict=True)
        changed = [
            (*key, *block)
            for key, block in zip(keys, packed, strict=True)
            if self._saved.pop(key, None) != block
        ]
        self._connection.executemany("DELETE FROM reading_blocks WHERE series = ? AND first = ?", self._saved)
        execute_rows(self._connection, _SAVE, changed)


def _cut(array: Rows | Int64s, starts: Int64s) -> list[bytes]:
    return [array[start:stop].tobytes() for start, stop in pairwise([*starts.tolist(), len(array)])]


def scattered(connection: sqlite3.Connection, edit: Edit) -> list[Edit]:
    """Splits new readings so that one late reading does not make a window of all that has come since."""
    if edit.low >= edit.series.last or edit.low == edit.high or edit.series.n_readings < BLOCK_TIMES:
        return [edit]
    query = "SELECT first FROM reading_blocks WHERE series = ? AND first > ? AND first <= ? ORDER BY first"
    firsts = [first for (first,) in connection.execute(query, (edit.series.id, edit.low, edit.high))]
    if len(firsts) <= _MOST_SKIPPED_BLOCKS:
        return [edit]
    new = np.frombuffer(edit.new, READING)
    n_skipped = np.diff(np.searchsorted(firsts, new["time"], side="right"))
    parts = np.split(new, np.flatnonzero(n_skipped > _MOST_SKIPPED_BLOCKS) + 1)
    return [Edit(edit.series, int(part["time"][0]), int(part["time"][-1]), part.tobytes()) for part in parts]
