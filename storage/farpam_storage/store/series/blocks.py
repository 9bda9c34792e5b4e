"""The readings of a series on disk: blocks of consecutive readings, each with the events derived from them.

A block holds the times from its first reading up to the next block's. Packed like this, a reading costs a
copy of 25 bytes and not a row. The blocks of many series are read, changed and written together, since a
live feed brings a few readings for each of thousands.

Throughout this package, the parts of several series lie end to end in one array. An array of `offsets` then
says that part i has the rows from `offsets[i]` up to `offsets[i + 1]`.
"""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Int64s, offsets_of
from farpam_core.signals.series import Series, number_pairs, rows_between, search_ranges
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.rows import execute_rows
from farpam_storage.store.series.recipes import StoredSeries

#: Readings are in order of time, value and origin. `band` is how many levels the signal is above by then.
READING = np.dtype([("time", "<i8"), ("value", "<f8"), ("origin", "<i8"), ("band", "u1")])
ReadingRows = NDArray[np.void]

#: An event is a row of four of these. Events are in order of instant.
EVENT_FIELD = np.dtype("<i8")
_N_EVENT_FIELDS = 4
#: The columns of an event. Its instant is its best time, even where it is given as an interval.
INSTANT, KIND, EARLIEST, LATEST = range(_N_EVENT_FIELDS)

#: The usual number of distinct times in a block. It has at least half as many unless it is a whole series.
#: `Excerpts` relies on that to load enough blocks, so this is part of the format.
BLOCK_TIMES = 144
#: New readings with more blocks than this between them are merged in separately.
_MOST_SKIPPED_BLOCKS = 4
#: Excerpts are loaded together until they hold about this many readings, which keeps their arrays in cache.
_READINGS_AT_ONCE = 100_000

_BLOCK_STARTS = "SELECT first FROM reading_blocks WHERE series = wanted.series"
#: For each edit, the blocks that it touches, `n_before` blocks before those and `n_after` blocks after.
_LOAD = f"""
WITH wanted AS (
    SELECT key AS number, json_extract(value, '$[0]') AS series,
        json_extract(value, '$[1]') AS low, json_extract(value, '$[2]') AS high
    FROM json_each(:edits)
)
SELECT number, first, readings, events FROM wanted CROSS JOIN reading_blocks AS block
ON block.series = wanted.series AND first
    BETWEEN coalesce(
        ({_BLOCK_STARTS} AND first <= low ORDER BY first DESC LIMIT 1 OFFSET :n_before), {-TICK_LIMIT})
    AND coalesce(
        ({_BLOCK_STARTS} AND first > high ORDER BY first LIMIT 1 OFFSET :n_after - 1), {TICK_LIMIT})"""
_SAVE = """
INSERT INTO reading_blocks (series, first, readings, events) VALUES {} ON CONFLICT (series, first)
DO UPDATE SET readings = excluded.readings, events = excluded.events"""


@dataclass(eq=False, slots=True)
class Edit:
    """An interval of one series, from `low` to `high` inclusive, in which readings come or go."""

    series: StoredSeries
    low: int
    high: int
    new: memoryview | bytes = b""  #: the readings that come, packed


class Excerpts:
    """An excerpt for each of some edits of different series, to be changed in memory and then saved."""

    readings: ReadingRows
    offsets: Int64s  #: of the excerpts in `readings`
    time: Int64s  #: of each reading
    time_starts: Int64s  #: the first row of each distinct time, and then the number of rows
    time_offsets: Int64s  #: of the excerpts among the distinct times
    events: Int64s
    event_offsets: Int64s  #: of the excerpts in `events`

    def __init__(self, connection: sqlite3.Connection, edits: Sequence[Edit], margin: int) -> None:
        """Loads on each side of an edit at least `margin` more times, or else all that there are."""
        self.edits = edits
        self._connection = connection
        blocks = sorted(connection.execute(_LOAD, _load_parameters(edits, margin)))
        #: The packed readings and events of each block as it is on disk, by its series and its first time.
        self._on_disk = {
            (edits[number].series.id, first): (readings, events) for number, first, readings, events in blocks
        }
        edit_numbers = [number for number, _, _, _ in blocks]
        packed_rows = [readings for _, _, readings, _ in blocks]
        packed_events = [events for _, _, _, events in blocks]
        block_offsets = np.searchsorted(edit_numbers, np.arange(len(edits) + 1))

        self.events = np.frombuffer(b"".join(packed_events), EVENT_FIELD).reshape(-1, _N_EVENT_FIELDS)
        event_bytes = _N_EVENT_FIELDS * EVENT_FIELD.itemsize
        self.event_offsets = byte_offsets(packed_events)[block_offsets] // event_bytes
        readings = np.frombuffer(bytearray().join(packed_rows), READING)  # a bytearray can be changed
        self._set_readings(readings, byte_offsets(packed_rows)[block_offsets] // READING.itemsize)

    def _set_readings(self, readings: ReadingRows, offsets: Int64s) -> None:
        self.readings = readings
        self.offsets = offsets
        self.time = np.ascontiguousarray(readings["time"], np.int64)
        is_start = np.ones(len(readings) + 1, np.bool_)
        np.not_equal(self.time[1:], self.time[:-1], out=is_start[1:-1])
        is_start[offsets] = True
        self.time_starts = np.flatnonzero(is_start)
        self.time_offsets = np.searchsorted(self.time_starts, offsets)
        self._simultaneous = np.flatnonzero(~is_start)  # the rows with the time of the one before

    def split(self) -> list[ReadingRows]:
        """The readings of each excerpt."""
        return np.split(self.readings, self.offsets[1:-1])

    def n_distinct(self) -> Int64s:
        """How many readings each excerpt has. One that several origins gave counts once."""
        value = self.readings["value"]
        rows = self._simultaneous
        copies = rows[value[rows] == value[rows - 1]]
        n_copies_before = np.searchsorted(copies, self.offsets)
        return np.diff(self.offsets - n_copies_before)

    def keep(self, is_kept: Bools) -> None:
        """Removes the other readings."""
        rows = np.flatnonzero(is_kept)
        self._set_readings(self.readings.take(rows), np.searchsorted(rows, self.offsets))

    def keep_events(self, is_kept: Bools) -> None:
        """Removes the other events."""
        rows = np.flatnonzero(is_kept)
        self.events = self.events[rows]
        self.event_offsets = np.searchsorted(rows, self.event_offsets)

    def add_new(self) -> None:
        """Merges in the new readings of the edits, but for those that their origin has given already."""
        parts: list[memoryview | bytes] = []
        for old, edit in zip(packed_parts(self.readings, self.offsets), self.edits, strict=True):
            parts.append(old)
            parts.append(edit.new)
        readings = np.frombuffer(bytearray().join(parts), READING)
        offsets = self.offsets + byte_offsets([edit.new for edit in self.edits]) // READING.itemsize
        _sort_each(readings, offsets)
        self._set_readings(readings, offsets)
        self._drop_copies()

    def _drop_copies(self) -> None:
        rows = self._simultaneous
        if not len(rows):
            return
        keys = self.readings[["value", "origin"]]
        copies = rows[keys[rows] == keys[rows - 1]]
        if len(copies):
            is_kept = np.ones(len(self.readings), np.bool_)
            is_kept[copies] = False
            self.keep(is_kept)

    def save(self) -> None:
        """Cuts the excerpts into blocks again, and writes those that differ from the ones on disk."""
        n_times = np.diff(self.time_offsets)
        # Rounding joins a short remainder to the last block, so that blocks do not get ever smaller.
        n_blocks = (n_times + BLOCK_TIMES // 2) // BLOCK_TIMES
        n_blocks[(n_blocks == 0) & (n_times > 0)] = 1

        # These have a value for each block.
        excerpt = np.repeat(np.arange(len(n_blocks)), n_blocks)
        index_in_excerpt, _ = rows_between(np.zeros_like(n_blocks), n_blocks)
        first_row = self.time_starts[self.time_offsets[excerpt] + index_in_excerpt * BLOCK_TIMES]
        first_time = self.time[first_row]
        first_event = search_ranges(
            self.events[:, INSTANT],
            self.event_offsets[excerpt],
            self.event_offsets[excerpt + 1],
            np.where(index_in_excerpt > 0, first_time, -TICK_LIMIT),  # the first block takes any earlier ones
        )

        series_ids = [self.edits[number].series.id for number in excerpt.tolist()]
        keys = zip(series_ids, first_time.tolist(), strict=True)
        packed_rows = _cut(self.readings, first_row)
        packed_events = _cut(self.events.astype(EVENT_FIELD), first_event)
        changed = []
        for key, readings, events in zip(keys, packed_rows, packed_events, strict=True):
            if self._on_disk.pop(key, None) != (readings, events):
                changed.append((*key, readings, events))
        left_over = self._on_disk.keys()
        self._connection.executemany("DELETE FROM reading_blocks WHERE series = ? AND first = ?", left_over)
        execute_rows(self._connection, _SAVE, changed)


def _load_parameters(edits: Sequence[Edit], margin: int) -> dict[str, str | int]:
    fewest_times_in_block = BLOCK_TIMES // 2
    n_blocks = math.ceil(margin / fewest_times_in_block)
    n_before = n_blocks
    if all(edit.low > edit.series.last for edit in edits):
        n_before -= 1  # the block that such an edit touches lies wholly before it, and so counts as margin
    wanted = json.dumps([(edit.series.id, edit.low, edit.high) for edit in edits])
    return {"edits": wanted, "n_before": n_before, "n_after": n_blocks}


def byte_offsets(parts: Sequence[memoryview | bytes]) -> Int64s:
    return offsets_of(np.fromiter(map(len, parts), np.int64, len(parts)))


def packed_parts(readings: ReadingRows, offsets: Int64s) -> list[memoryview]:
    """The bytes of each part of the readings, without copying them."""
    packed = readings.view(np.uint8).data
    return [packed[start:stop] for start, stop in pairwise((offsets * READING.itemsize).tolist())]


def _cut(array: ReadingRows | Int64s, starts: Int64s) -> list[bytes]:
    """The bytes of the rows from each start up to the next."""
    return [array[start:stop].tobytes() for start, stop in pairwise([*starts.tolist(), len(array)])]


def _sort_each(readings: ReadingRows, offsets: Int64s) -> None:
    """Sorts, in place, those parts whose times do not rise throughout. In a live feed there are few."""
    time = readings["time"]
    not_rising = np.flatnonzero(time[1:] <= time[:-1]) + 1
    parts = np.searchsorted(offsets, not_rising, side="right") - 1
    is_inside_part = not_rising > offsets[parts]
    unsorted = np.unique(parts[is_inside_part])
    if not len(unsorted):
        return
    rows, chosen_offsets = rows_between(offsets[unsorted], offsets[unsorted + 1])
    chosen = readings.take(rows)
    part = np.repeat(unsorted, np.diff(chosen_offsets))
    readings[rows] = chosen.take(np.lexsort((chosen["origin"], chosen["value"], chosen["time"], part)))


def split_scattered(connection: sqlite3.Connection, edit: Edit) -> list[Edit]:
    """Splits an edit where its new readings lie many blocks apart.

    Otherwise one late reading would make an excerpt of all that has come since.
    """
    series = edit.series
    if edit.low >= series.last or edit.low == edit.high or series.n_readings < BLOCK_TIMES:
        return [edit]
    query = "SELECT first FROM reading_blocks WHERE series = ? AND first > ? AND first <= ? ORDER BY first"
    block_starts = [first for (first,) in connection.execute(query, (series.id, edit.low, edit.high))]
    if len(block_starts) <= _MOST_SKIPPED_BLOCKS:
        return [edit]
    new = np.frombuffer(edit.new, READING)
    block_of_reading = np.searchsorted(block_starts, new["time"], side="right")
    n_skipped = np.diff(block_of_reading)
    parts = np.split(new, np.flatnonzero(n_skipped > _MOST_SKIPPED_BLOCKS) + 1)
    return [Edit(series, int(part["time"][0]), int(part["time"][-1]), part.tobytes()) for part in parts]


def in_groups(edits: Iterable[Edit], key_of: Callable[[StoredSeries], Hashable]) -> Iterator[list[Edit]]:
    """Edits whose series have the same key, in groups of a bounded size unless one edit is larger."""
    groups: dict[Hashable, list[Edit]] = defaultdict(list)
    sizes: dict[Hashable, int] = defaultdict(int)
    for edit in edits:
        key = key_of(edit.series)
        groups[key].append(edit)
        sizes[key] += estimated_size(edit)
        if sizes[key] >= _READINGS_AT_ONCE:
            del sizes[key]
            yield groups.pop(key)
    yield from groups.values()


def estimated_size(edit: Edit) -> int:
    """About how many readings its excerpt will hold, if those of the series are evenly spaced."""
    series = edit.series
    n_readings = len(edit.new) // READING.itemsize + BLOCK_TIMES
    overlap = min(edit.high, series.last) - max(edit.low, series.first)
    if overlap > 0:
        n_readings += series.n_readings * overlap // (series.last - series.first)
    return n_readings


def packed_readings(origin: int, group: Series, members: list[StoredSeries]) -> ReadingRows:
    """The group's readings as they are stored. Each stored series numbers its states in its own way."""
    given = group.rows
    rows = np.zeros(len(given.time), READING)
    rows["time"] = given.time
    rows["value"] = given.value
    rows["origin"] = origin
    if group.states:
        owners = np.arange(len(members), dtype=np.int32).repeat(np.diff(given.offsets))
        ranks = given.value.astype(np.int32)
        pair_owners, pair_ranks, pair_of_row = number_pairs(owners, len(members), ranks, len(group.states))
        pairs = zip(pair_owners.tolist(), pair_ranks.tolist(), strict=True)
        numbers = np.array([members[owner].number_state(group.states[rank]) for owner, rank in pairs])
        rows["value"] = numbers[pair_of_row]
    return rows
