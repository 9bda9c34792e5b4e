"""The journal: where the readings of a live feed wait, so that each does not rewrite a block.

A reading goes there only if it is *quiet*: later than all others of its series, and changing no event. So the
blocks have all the events at all times. The journal on disk is only appended to, a row for each batch, and
emptied. It may hold readings that have been written to their blocks since, as writing one again does nothing.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int64s, offsets_of
from farpam_core.signals.levels import TimeKind
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import Series
from farpam_core.times import TICK_LIMIT
from farpam_storage.store import origins
from farpam_storage.store.series.blocks import BLOCK_TIMES, READING, packed_parts, packed_readings
from farpam_storage.store.series.ends import SeriesEnd, load_ends, preview
from farpam_storage.store.series.recipes import Silence, StoredSeries
from farpam_storage.store.series.series_table import SeriesName, SeriesTable, names_in

#: A reading in the journal. Its origin is that of its row.
ENTRY = np.dtype([("series", "<u4"), ("time", "<i8"), ("value", "<f8")])
#: The journal is full once it has about a block for each series in it, or so many readings.
MOST_ENTRIES = 2_000_000

#: By origin and then by the id of a series, packed readings in order of time.
Waiting = dict[int, dict[int, bytes]]


class Journaled(NamedTuple):
    """What the journal took of a group of series."""

    is_taken: Bools  #: for each series of the group
    n_new: int  #: readings; the others repeated their series' last
    # For each series that has new readings.
    ids: list[int]
    lasts: list[int]
    overdue: list[int]


@dataclass(slots=True)  # quicker to make than a named tuple
class _Arrival:
    """The new readings of one series."""

    index_in_group: int
    end: SeriesEnd
    packed: bytes
    last: int


class Journal:
    """It is out of step with the disk after a rollback, and must then be replaced."""

    def __init__(self, connection: sqlite3.Connection, table: SeriesTable) -> None:
        """The journal on disk must be empty."""
        self._connection = connection
        self._table = table
        self._ends: tuple[dict[SeriesName, SeriesEnd], ...] = ({}, {})  #: of numbers, and of states
        self._ids: set[int] = set()  #: of the series that have entries
        self._n_entries = 0
        self.origins: set[int] = set()  #: of the entries
        self.earliest = TICK_LIMIT  #: no entry is earlier

    @property
    def is_full(self) -> bool:
        return self._n_entries >= min(BLOCK_TIMES * max(len(self._ids), 1), MOST_ENTRIES)

    def take(self, origin: int, group: Series, options: SignalOptions, time_kind: TimeKind) -> Journaled:
        """Stores the readings of those of the group's series whose readings are all quiet."""
        is_taken = np.zeros(len(group), np.bool_)
        accepted: list[_Arrival] = []
        overdue: list[int] = []
        by_recipe: dict[str, list[_Arrival]] = defaultdict(list)
        for arrival in self._arrivals(origin, group, options, time_kind):
            if arrival.packed:
                by_recipe[arrival.end.series.recipe].append(arrival)
            else:
                is_taken[arrival.index_in_group] = True
        for arrivals in by_recipe.values():
            outcome = preview([each.end for each in arrivals], [each.packed for each in arrivals])
            results = zip(
                arrivals, outcome.is_quiet.tolist(), outcome.memories, outcome.overdue.tolist(), strict=True
            )
            for arrival, is_quiet, memory, overdue_at in results:
                if is_quiet and _extend(arrival, memory):
                    accepted.append(arrival)
                    overdue.append(overdue_at)
        is_taken[[each.index_in_group for each in accepted]] = True
        ids = [each.end.series.id for each in accepted]
        n_new = self._append(origin, ids, [each.packed for each in accepted]) if accepted else 0
        return Journaled(is_taken, n_new, ids, [each.last for each in accepted], overdue)

    def _arrivals(
        self, origin: int, group: Series, options: SignalOptions, time_kind: TimeKind
    ) -> list[_Arrival]:
        """The series that have a few readings to add at their ends, without a repeat of the last reading."""
        is_candidate = _are_few_and_distinct(group)
        if origins.is_unfinished_line(origin) or not is_candidate.any():
            return []
        indices = np.flatnonzero(is_candidate)
        group = group.only(is_candidate)
        ends = self._ends_of(origin, group, options, time_kind)
        has_end = np.array([end is not None for end in ends])
        group = group.only(has_end)
        found = [end for end in ends if end is not None]
        rows = group.rows
        parts = packed_parts(packed_readings(origin, group, [end.series for end in found]), rows.offsets)
        firsts = rows.time[rows.offsets[:-1]].tolist()
        lasts = rows.time[rows.offsets[1:] - 1].tolist()
        arrivals = []
        for index, end, part, first, last in zip(
            indices[has_end].tolist(), found, parts, firsts, lasts, strict=True
        ):
            packed = bytes(part)
            if first > end.series.last:
                arrivals.append(_Arrival(index, end, packed, last))
            elif packed.startswith(end.last_reading):
                arrivals.append(_Arrival(index, end, packed[READING.itemsize :], last))
        return arrivals

    def _ends_of(
        self, origin: int, group: Series, options: SignalOptions, time_kind: TimeKind
    ) -> list[SeriesEnd | None]:
        """None for a series that is new, or needs more than its readings added."""
        ends = self._ends[bool(group.states)]
        feed = repr((origin, options, time_kind))
        names = names_in(group)
        firsts = group.rows.time[group.rows.offsets[:-1]].tolist()
        first_of_unknown = {
            name: first for name, first in zip(names, firsts, strict=True) if name not in ends
        }
        stored = self._table.find_named(list(first_of_unknown), bool(group.states))
        in_order = [series for name, series in stored.items() if first_of_unknown[name] >= series.last]
        ready = [series for series in in_order if _goes_on(series, options, time_kind)]
        for end in load_ends(self._connection, ready):
            if end.origin == origin:
                end.feed = feed
                ends[end.series.entity, end.series.signal] = end
        return [end if end is not None and end.feed == feed else None for end in map(ends.get, names)]

    def _append(self, origin: int, ids: list[int], parts: list[bytes]) -> int:
        """Writes the readings of some series as one row, and returns how many there are."""
        readings = np.frombuffer(b"".join(parts), READING)
        entries = np.empty(len(readings), ENTRY)
        entries["series"] = np.repeat(ids, [len(part) // READING.itemsize for part in parts])
        entries["time"] = readings["time"]
        entries["value"] = readings["value"]
        insert = "INSERT INTO reading_journal (source, readings) VALUES (?, ?)"
        self._connection.execute(insert, [origin, entries.tobytes()])
        self._connection.execute("UPDATE store SET n_only_in_journal = n_only_in_journal + ?", [len(entries)])
        self._ids.update(ids)
        self._n_entries += len(entries)
        self.origins.add(origin)
        self.earliest = min(self.earliest, int(entries["time"].min()))
        return len(entries)

    def release(self, names: Iterable[SeriesName], is_state: bool) -> Waiting:
        """For series that are about to be changed: forgets their ends, and gives the readings that wait."""
        ends = self._ends[is_state]
        return self._hand_over([ends.pop(name) for name in names if name in ends])

    def empty(self, *, keeps_ends: bool) -> Waiting:
        """Deletes all entries, and gives the readings that wait."""
        waiting = self._hand_over([end for ends in self._ends for end in ends.values()])
        if self._n_entries:
            self._connection.execute("DELETE FROM reading_journal")
        if keeps_ends:  # of the series that are still being fed
            self._ends = tuple(
                {name: end for name, end in ends.items() if end.series.id in self._ids} for ends in self._ends
            )
        else:
            self._ends = ({}, {})
        self._ids.clear()
        self._n_entries = 0
        self.origins.clear()
        self.earliest = TICK_LIMIT
        return waiting

    def _hand_over(self, ends: list[SeriesEnd]) -> Waiting:
        waiting: Waiting = defaultdict(dict)
        n_bytes = 0
        for end in ends:
            if end.waiting:
                waiting[end.origin][end.series.id] = bytes(end.waiting)
                n_bytes += len(end.waiting)
                end.waiting.clear()
        if n_bytes:
            update = "UPDATE store SET n_only_in_journal = n_only_in_journal - ?"
            self._connection.execute(update, [n_bytes // READING.itemsize])
        return waiting


def recover(connection: sqlite3.Connection) -> Waiting:
    """Empties a journal of which nothing is in memory, as after a crash, and gives all its readings."""
    waiting = journal_readings(connection)
    if waiting:
        connection.execute("DELETE FROM reading_journal")
        connection.execute("UPDATE store SET n_only_in_journal = 0")
    return waiting


def journal_readings(connection: sqlite3.Connection) -> Waiting:
    """All that the journal on disk holds."""
    rows_by_origin = defaultdict(list)
    for origin, packed in connection.execute("SELECT source, readings FROM reading_journal ORDER BY id"):
        rows_by_origin[origin].append(packed)
    waiting: Waiting = {}
    for origin, rows in rows_by_origin.items():
        entries = np.frombuffer(b"".join(rows), ENTRY)
        entries = entries[np.lexsort((entries["time"], entries["series"]))]
        readings = np.zeros(len(entries), READING)
        readings["time"] = entries["time"]
        readings["value"] = entries["value"]
        readings["origin"] = origin
        ids, counts = np.unique(entries["series"], return_counts=True)
        parts = map(bytes, packed_parts(readings, offsets_of(counts)))
        waiting[origin] = dict(zip(ids.tolist(), parts, strict=True))
    return waiting


def journal_times(connection: sqlite3.Connection) -> Int64s:
    packed = b"".join(readings for (readings,) in connection.execute("SELECT readings FROM reading_journal"))
    return np.frombuffer(packed, ENTRY)["time"].astype(np.int64)


def _are_few_and_distinct(group: Series) -> Bools:
    """Which series have too few readings to be worth writing a block for, each at a time of its own."""
    rows = group.rows
    is_simultaneous = np.append(False, np.diff(rows.time) == 0)
    is_simultaneous[rows.offsets[:-1]] = False
    has_simultaneous = np.logical_or.reduceat(is_simultaneous, rows.offsets[:-1])
    return np.asarray((np.diff(rows.offsets) < BLOCK_TIMES) & ~has_simultaneous)


def _goes_on(series: StoredSeries, options: SignalOptions, time_kind: TimeKind) -> bool:
    """Whether readings that come under these options leave all else about the series as it is."""
    is_same = series.dated == time_kind.dated and series.recipe == series.recipe_under(
        options, time_kind.timezone
    )
    return is_same and series.is_settled and series.silence == Silence.NONE


def _extend(arrival: _Arrival, memory: bytes) -> bool:
    """Moves an end on, unless that makes its levels due to be learned. It must then be released."""
    end = arrival.end
    series = end.series
    series.n_readings += len(arrival.packed) // READING.itemsize
    series.last = arrival.last
    if not series.is_final and series.learned_by and series.is_due_to_learn:
        return False
    end.memory = memory
    end.last_reading = arrival.packed[-READING.itemsize :]
    end.waiting += arrival.packed
    return True
