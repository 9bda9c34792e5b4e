"""Derives the conditions of series, by going on from the latest detector that is stored of each.

A condition may rest on any earlier reading, so an edit spoils the detectors from its start on, and all the
readings after the last sound one are gone through again.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.present import last_past_tick
from farpam_core.signals.conditions.detect import (
    DETECTOR_BYTES,
    HIGH,
    LOW,
    Detection,
    Detectors,
    detect,
)
from farpam_core.signals.series import SeriesRows, search_ranges
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.rows import execute_rows
from farpam_storage.store.series.blocks import BLOCK_TIMES, Edit, Excerpts, in_groups
from farpam_storage.store.series.changes import FIRST_CONDITION_KIND, ChangeCollector
from farpam_storage.store.series.derived import readings_between, replace_between
from farpam_storage.store.series.recipes import Silence, StoredSeries

#: A detector is kept after every so many readings, which is as far as a late reading has to go back.
KEEP_EVERY = 1024
#: A long series is gone through about so many readings at a time.
READINGS_AT_ONCE = 500_000

_LATEST = """
SELECT series, time, detector FROM json_each(:ids) CROSS JOIN reading_detectors ON series = value
AND time = (SELECT max(time) FROM reading_detectors WHERE series = value AND time <= :until)"""
_SAVE = """
INSERT INTO reading_detectors (series, time, is_kept, detector) VALUES {}
ON CONFLICT (series, time) DO UPDATE SET is_kept = is_kept OR excluded.is_kept"""


class StoredDetector(NamedTuple):
    time: int  #: of the last reading that it has seen
    packed: bytes


_NEW = StoredDetector(-TICK_LIMIT, bytes(DETECTOR_BYTES))


def latest_detectors(
    connection: sqlite3.Connection, chosen: Sequence[StoredSeries], until: int = TICK_LIMIT
) -> list[StoredDetector]:
    """For each series, the latest that has seen no reading after `until`, or else a new one."""
    parameters = {"ids": json.dumps([series.id for series in chosen]), "until": until}
    stored = {
        id: StoredDetector(time, packed) for id, time, packed in connection.execute(_LATEST, parameters)
    }
    return [stored.get(series.id, _NEW) for series in chosen]


def go_on(
    any_series: StoredSeries,
    packed: list[bytes],
    readings: SeriesRows,
    present: Int64s | int = -TICK_LIMIT,
    now: int | None = None,
) -> Detection:
    """`detect`, from the packed detectors of some series that have one `method`."""
    return detect(
        readings,
        np.frombuffer(b"".join(packed), np.uint8).reshape(-1, DETECTOR_BYTES),
        any_series.options,
        dated=bool(any_series.dated),
        sensitivity=any_series.options.sensitivity_of(any_series.signal),
        present=present,
        now=now,
        keep_every=KEEP_EVERY,
    )


def packed_detectors(detectors: Detectors) -> list[bytes]:
    packed: list[bytes] = detectors.view(f"V{DETECTOR_BYTES}").ravel().tolist()
    return packed


def discard_detectors(connection: sqlite3.Connection, starts: Iterable[tuple[int, int]]) -> None:
    """For each id of a series and time, deletes the detectors that have seen a reading from then on."""
    connection.executemany("DELETE FROM reading_detectors WHERE series = ? AND time >= ?", starts)


def catch_up(connection: sqlite3.Connection, chosen: list[StoredSeries], collector: ChangeCollector) -> None:
    """Replaces the events of each series after its latest detector. The caller saves the series."""
    while chosen:
        starts = dict(zip(chosen, latest_detectors(connection, chosen), strict=True))
        edits = [_next_stretch(connection, series, start.time) for series, start in starts.items()]
        for group in in_groups(edits, lambda series: series.method):
            _go_through(connection, group, [starts[edit.series] for edit in group], collector)
        chosen = [edit.series for edit in edits if edit.high < edit.series.last]


def _next_stretch(connection: sqlite3.Connection, series: StoredSeries, after: int) -> Edit:
    high = series.last
    if series.n_readings > READINGS_AT_ONCE:
        query = (
            "SELECT first FROM reading_blocks WHERE series = ? AND first > ? ORDER BY first LIMIT 1 OFFSET ?"
        )
        row = connection.execute(query, [series.id, after, READINGS_AT_ONCE // BLOCK_TIMES]).fetchone()
        high = row[0] if row else high
    return Edit(series, max(after, series.first), high)


def _go_through(
    connection: sqlite3.Connection,
    edits: list[Edit],
    starts: list[StoredDetector],
    collector: ChangeCollector,
) -> None:
    members = [edit.series for edit in edits]
    excerpts = Excerpts(connection, edits, margin=1)
    after = np.array([start.time for start in starts])
    highs = np.array([edit.high for edit in edits])
    is_end = highs >= np.array([series.last for series in members])
    is_silent = np.array([series.silence != Silence.NONE for series in members]) & is_end
    readings = _readings_within(excerpts, after, highs)
    now = last_past_tick(bool(members[0].dated))
    present = np.where(is_silent, now, -TICK_LIMIT)
    detection = go_on(members[0], [start.packed for start in starts], readings, present)

    time = detection.time
    events = np.column_stack([time, detection.kind + FIRST_CONDITION_KIND, time, time])
    until = np.where(is_end, TICK_LIMIT, highs)
    replace_between(excerpts, np.arange(len(edits)), events, detection.event_offsets, after, until, collector)
    excerpts.save()

    ids = [series.id for series in members]
    replaced = list(zip(ids, after.tolist(), strict=True))
    connection.executemany(
        "DELETE FROM reading_detectors WHERE series = ? AND time = ? AND NOT is_kept", replaced
    )
    owners = np.searchsorted(readings.offsets, detection.kept_rows, side="right") - 1
    kept_ids = [ids[owner] for owner in owners.tolist()]
    _save(connection, kept_ids, readings.time[detection.kept_rows], detection.kept, is_kept=True)
    _save(connection, ids, _last_seen(readings, after), detection.detectors, is_kept=False)
    bands = detection.bands[:, [LOW, HIGH]].tolist()
    for edit, overdue, band in zip(edits, detection.overdue.tolist(), bands, strict=True):
        series = edit.series
        series.overdue = overdue
        if overdue >= now and edit.high >= series.last:
            series.silence = Silence.NONE
        series.show_band(*band)


def keep_memory(connection: sqlite3.Connection, excerpts: Excerpts, before: int) -> None:
    """Keeps what the readings before a time have taught, for current series that are about to lose them."""
    members = [edit.series for edit in excerpts.edits]
    starts = latest_detectors(connection, members, until=before - 1)
    after = np.array([start.time for start in starts])
    readings = _readings_within(excerpts, after, np.full(len(members), before - 1))
    detection = go_on(members[0], [start.packed for start in starts], readings)
    ids = [series.id for series in members]
    connection.executemany(
        "DELETE FROM reading_detectors WHERE series = ? AND time < ?", [(id, before) for id in ids]
    )
    _save(connection, ids, _last_seen(readings, after), detection.detectors, is_kept=True)


def _readings_within(excerpts: Excerpts, after: Int64s, until: Int64s) -> SeriesRows:
    """Of each excerpt, one row for each time that is later than `after` and no later than `until`."""
    begin = excerpts.offsets[:-1]
    end = excerpts.offsets[1:]
    starts = search_ranges(excerpts.time, begin, end, after + 1)
    stops = search_ranges(excerpts.time, starts, end, until + 1)
    return readings_between(excerpts, starts, stops).means()


def _last_seen(readings: SeriesRows, after: Int64s) -> Int64s:
    """The time of each series' last row, or for one that has none, `after`."""
    has_rows = np.diff(readings.offsets) > 0
    times = after.copy()
    times[has_rows] = readings.time[readings.offsets[1:][has_rows] - 1]
    return times


def _save(
    connection: sqlite3.Connection, ids: list[int], times: Int64s, detectors: Detectors, *, is_kept: bool
) -> None:
    rows = zip(ids, times.tolist(), packed_detectors(detectors), strict=True)
    execute_rows(connection, _SAVE, [(id, time, is_kept, detector) for id, time, detector in rows])
