"""The ends of series, held in memory, which tell cheaply whether later readings would change any event."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.signals.conditions.detect import LOW, NEVER
from farpam_core.signals.crossings import NO_BAND
from farpam_core.signals.curves import reach
from farpam_core.signals.series import SeriesRows, rows_between
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.series.blocks import READING, Edit, Excerpts, byte_offsets, in_groups, packed_parts
from farpam_storage.store.series.derived import Bands, Deriver, margin, one_per_time, readings_between
from farpam_storage.store.series.detectors import go_on, latest_detectors, packed_detectors
from farpam_storage.store.series.recipes import NO_LEVELS, StoredSeries


@dataclass(eq=False, slots=True)
class SeriesEnd:
    """All that the next events of a settled series depend on."""

    series: StoredSeries  #: a copy that is never saved; its count and last time include `waiting`
    origin: int  #: of its last reading
    last_reading: bytes  #: packed, with no band
    memory: bytes  #: its detector; or else its last `margin` times, packed with one value and band each
    feed: str = ""  #: stands for the origin and options that it was checked against
    waiting: bytearray = field(default_factory=bytearray)  #: packed readings that its blocks lack


class Preview(NamedTuple):
    """What later readings would do to each of some ends."""

    is_quiet: Bools  #: they change no event
    memories: list[bytes]
    overdue: Int64s


def load_ends(connection: sqlite3.Connection, chosen: Iterable[StoredSeries]) -> Iterator[SeriesEnd]:
    """The ends of settled series, in any order."""
    edits = (Edit(series, series.last + 1, series.last + 1) for series in chosen)
    for group in in_groups(edits, lambda series: series.method):
        members = [edit.series for edit in group]
        excerpts = Excerpts(connection, group, margin(members[0]))
        if members[0].gives_conditions:
            memories = [detector.packed for detector in latest_detectors(connection, members)]
        else:
            readings = readings_between(excerpts, excerpts.offsets[:-1], excerpts.offsets[1:])
            rows = one_per_time(readings, members)
            bands = excerpts.readings["band"][excerpts.time_starts[:-1]]
            memories = _last_times(rows, bands, margin(members[0]))
        last_readings = excerpts.readings[excerpts.offsets[1:] - 1]
        last_readings["band"] = 0
        for series, last, memory in zip(members, last_readings, memories, strict=True):
            yield SeriesEnd(series, int(last["origin"]), last.tobytes(), memory)


def preview(ends: list[SeriesEnd], new: list[bytes]) -> Preview:
    """The ends have one `method`. `new` has for each some packed readings at later, distinct times."""
    if ends[0].series.gives_conditions:
        return _preview_conditions(ends, new)
    return _preview_crossings(ends, new)


def _preview_conditions(ends: list[SeriesEnd], new: list[bytes]) -> Preview:
    readings, _ = _unpacked(new)
    # With no time in the future, what is quiet now is quiet at any later time.
    detection = go_on(ends[0].series, [end.memory for end in ends], readings.means(), now=TICK_LIMIT)
    had_band = np.array([end.series.levels != NO_LEVELS for end in ends])
    has_band = ~np.isnan(detection.bands[:, LOW])
    is_quiet = (np.diff(detection.event_offsets) == 0) & (has_band == had_band)  # a first band is to be shown
    return Preview(is_quiet, packed_detectors(detection.detectors), detection.overdue)


def _preview_crossings(ends: list[SeriesEnd], new: list[bytes]) -> Preview:
    """Derives the events near each end with and without the new readings."""
    members = [end.series for end in ends]
    n_times = margin(members[0])
    before, old_bands = _unpacked([end.memory for end in ends])
    after, _ = _unpacked([end.memory + more for end, more in zip(ends, new, strict=True)])
    after = after.means()  # which brings huge values into range
    is_whole = np.diff(before.offsets) < n_times
    n_leading = np.where(is_whole, 0, reach(members[0].options))
    first_bands = np.where(is_whole, NO_BAND, old_bands[before.offsets[:-1] + n_leading]).astype(np.uint8)
    deriver = Deriver(members)
    old = deriver.derive(before, n_leading, first_bands)
    now = deriver.derive(after, n_leading, first_bands)

    is_quiet = np.diff(old.event_offsets) == np.diff(now.event_offsets)
    old_rows, offsets = rows_between(old.event_offsets[:-1][is_quiet], old.event_offsets[1:][is_quiet])
    new_rows, _ = rows_between(now.event_offsets[:-1][is_quiet], now.event_offsets[1:][is_quiet])
    owners = np.flatnonzero(is_quiet).repeat(np.diff(offsets))
    is_quiet[owners[(old.events[old_rows] != now.events[new_rows]).any(axis=1)]] = False

    # The leading rows keep their bands.
    bands = np.empty(len(after.time), np.uint8)
    bands[rows_between(after.offsets[:-1], after.offsets[:-1] + np.diff(before.offsets))[0]] = old_bands
    bands[rows_between(after.offsets[:-1] + n_leading, after.offsets[1:])[0]] = now.bands
    return Preview(is_quiet, _last_times(after, bands, n_times), np.full(len(ends), NEVER))


def _unpacked(parts: list[bytes]) -> tuple[SeriesRows, Bands]:
    """The readings, as a series for each part, and their bands."""
    rows = np.frombuffer(b"".join(parts), READING)
    offsets = byte_offsets(parts) // READING.itemsize
    return SeriesRows(offsets, rows["time"].astype(np.int64), rows["value"].astype(np.float64)), rows["band"]


def _last_times(series: SeriesRows, bands: Bands, n_times: int) -> list[bytes]:
    """Up to so many rows from the end of each series, packed."""
    stops = series.offsets[1:]
    chosen, offsets = rows_between(np.maximum(stops - n_times, series.offsets[:-1]), stops)
    rows = np.zeros(len(chosen), READING)
    rows["time"] = series.time[chosen]
    rows["value"] = series.value[chosen]
    rows["band"] = bands[chosen]
    return list(map(bytes, packed_parts(rows, offsets)))
