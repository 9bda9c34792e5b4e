"""Makes edits to many series at once, and mends their events."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from farpam_storage.store.series.blocks import BLOCK_TIMES, READING, Edit, Windows
from farpam_storage.store.series.derived import Tally, margin, rederive, remove_events, runs_between
from farpam_storage.store.series.recipes import StoredSeries, learn

#: Windows are taken up until they hold about this many readings, which keeps their arrays in the cache.
_READINGS_AT_ONCE = 100_000


def apply_edits(
    connection: sqlite3.Connection, edits: Iterable[Edit], change: Callable[[Windows], None], tally: Tally
) -> None:
    """`change` adds or else removes readings within the edits, which are of different series."""
    for group in _groups(edits, lambda series: series.method):
        windows = Windows(connection, group, margin(group[0].series))
        n_rows, n_distinct = np.diff(windows.offsets), windows.n_distinct()
        change(windows)
        has_changed, is_empty = np.diff(windows.offsets) != n_rows, np.diff(windows.offsets) == 0
        if not has_changed.any():
            continue
        growth = windows.n_distinct() - n_distinct
        tally.n_new += int(growth.sum())
        _note_extents(windows, growth.tolist())
        remove_events(windows, is_empty, tally)
        is_current = np.array([edit.series.is_current for edit in group], np.bool_)
        unfinished = rederive(windows, has_changed & is_current & ~is_empty, tally)
        windows.save()
        while unfinished:
            windows = Windows(connection, unfinished, margin(group[0].series, carrying_on=True))
            unfinished = rederive(windows, np.ones(len(unfinished), np.bool_), tally)
            windows.save()


def _note_extents(windows: Windows, growth: list[int]) -> None:
    ends = np.array([windows.offsets[:-1], windows.offsets[1:] - 1])
    firsts, lasts = windows.time.take(ends, mode="clip").tolist() if len(windows.time) else ends.tolist()
    for edit, n_more, first, last in zip(windows.edits, growth, firsts, lasts, strict=True):
        series = edit.series
        series.n_readings += n_more
        if edit.low <= series.first:
            series.first = first
        if edit.high >= series.last:
            series.last = last
        elif n_more > 0:
            series.note_late_reading(edit.high)
        if series.uncovered > series.last - series.first:
            series.uncovered = 0  # a reading with a wrong date has gone, and its hole with it


def derive_anew(connection: sqlite3.Connection, chosen: Iterable[StoredSeries], tally: Tally) -> None:
    """Sets the levels of whole series, and derives again those whose levels or options have changed."""
    edits = (Edit(series, series.first, series.last) for series in chosen)
    for group in _groups(edits, lambda series: (series.recipe, series.method, series.is_due_to_learn)):
        windows, members = Windows(connection, group, 1), [edit.series for edit in group]
        if members[0].is_due_to_learn:
            learn(members, runs_between(windows, windows.offsets[:-1], windows.offsets[1:]).means())
        is_stale = np.array([not series.is_current for series in members])
        for series in members:
            series.put_in_force()
        rederive(windows, is_stale, tally)
        windows.save()


def _groups(edits: Iterable[Edit], key: Callable[[StoredSeries], Hashable]) -> Iterator[list[Edit]]:
    """Edits whose series have the same key, in groups of a bounded size unless one edit is larger."""
    groups: dict[Hashable, list[Edit]] = defaultdict(list)
    sizes: dict[Hashable, int] = defaultdict(int)
    for edit in edits:
        own = key(edit.series)
        groups[own].append(edit)
        sizes[own] += _n_readings(edit)
        if sizes[own] >= _READINGS_AT_ONCE:
            del sizes[own]
            yield groups.pop(own)
    yield from groups.values()


def _n_readings(edit: Edit) -> int:
    """About how many its window will hold, if the series is read at even intervals."""
    series = edit.series
    overlap = min(edit.high, series.last) - max(edit.low, series.first)
    n_inside = series.n_readings * overlap // (series.last - series.first) if overlap > 0 else 0
    return n_inside + len(edit.new) // READING.itemsize + BLOCK_TIMES
