"""Makes edits to many series at once, and keeps their events in step."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_storage.store.series.blocks import BLOCK_TIMES, READING, Edit, Excerpts
from farpam_storage.store.series.changes import ChangeCollector
from farpam_storage.store.series.derived import margin, readings_between, rederive, remove_events
from farpam_storage.store.series.recipes import StoredSeries, learn

#: Excerpts are loaded together until they hold about this many readings, which keeps their arrays in cache.
_READINGS_AT_ONCE = 100_000


def apply_edits(
    connection: sqlite3.Connection,
    edits: Iterable[Edit],
    alter: Callable[[Excerpts], None],
    collector: ChangeCollector,
) -> None:
    """Loads the blocks around the edits, alters them, derives their events again and saves them.

    The edits are of different series. `alter` either adds or removes readings within them, but not both.
    The series' counts and ends are updated in memory, and the caller saves these.
    """
    for group in _groups(edits, lambda series: series.method):
        _apply_group(connection, group, alter, collector)


def _apply_group(
    connection: sqlite3.Connection,
    edits: list[Edit],
    alter: Callable[[Excerpts], None],
    collector: ChangeCollector,
) -> None:
    any_series = edits[0].series
    excerpts = Excerpts(connection, edits, margin(any_series))
    n_rows_before = np.diff(excerpts.offsets)
    n_distinct_before = excerpts.n_distinct()
    alter(excerpts)
    n_rows = np.diff(excerpts.offsets)
    has_changed = n_rows != n_rows_before
    if not has_changed.any():
        return

    growth = excerpts.n_distinct() - n_distinct_before
    collector.growth += int(growth.sum())
    _update_series(excerpts, growth)
    is_empty = n_rows == 0
    remove_events(excerpts, is_empty, collector)
    is_current = np.array([edit.series.is_current for edit in edits], np.bool_)  # the rest wait to be settled
    unfinished = rederive(excerpts, has_changed & is_current & ~is_empty, collector)
    excerpts.save()

    while unfinished:  # the effect on the events goes on beyond these excerpts
        excerpts = Excerpts(connection, unfinished, margin(any_series, carrying_on=True))
        unfinished = rederive(excerpts, np.ones(len(unfinished), np.bool_), collector)
        excerpts.save()


def _update_series(excerpts: Excerpts, growth: Int64s) -> None:
    """Brings each series' number of readings, and its first and last time, into line with its excerpt."""
    # An excerpt is empty only if its whole series is. That is about to be deleted, so any times will do.
    time = excerpts.time if len(excerpts.time) else np.zeros(1, np.int64)
    firsts = time.take(excerpts.offsets[:-1], mode="clip").tolist()
    lasts = time.take(excerpts.offsets[1:] - 1, mode="clip").tolist()
    for edit, n_more, first, last in zip(excerpts.edits, growth.tolist(), firsts, lasts, strict=True):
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


def derive_anew(
    connection: sqlite3.Connection, chosen: Iterable[StoredSeries], collector: ChangeCollector
) -> None:
    """Sets the levels of whole series, and derives again those whose levels or options have changed."""
    edits = (Edit(series, series.first, series.last) for series in chosen)
    for group in _groups(edits, lambda series: (series.recipe, series.method, series.is_due_to_learn)):
        excerpts = Excerpts(connection, group, margin=1)  # the edits cover everything already
        members = [edit.series for edit in group]
        if members[0].is_due_to_learn:
            readings = readings_between(excerpts, excerpts.offsets[:-1], excerpts.offsets[1:])
            learn(members, readings.means())
        is_stale = np.array([not series.is_current for series in members])
        for series in members:
            series.put_in_force()
        rederive(excerpts, is_stale, collector)
        excerpts.save()


def _groups(edits: Iterable[Edit], key_of: Callable[[StoredSeries], Hashable]) -> Iterator[list[Edit]]:
    """Edits whose series have the same key, in groups of a bounded size unless one edit is larger."""
    groups: dict[Hashable, list[Edit]] = defaultdict(list)
    sizes: dict[Hashable, int] = defaultdict(int)
    for edit in edits:
        key = key_of(edit.series)
        groups[key].append(edit)
        sizes[key] += _estimated_size(edit)
        if sizes[key] >= _READINGS_AT_ONCE:
            del sizes[key]
            yield groups.pop(key)
    yield from groups.values()


def _estimated_size(edit: Edit) -> int:
    """About how many readings its excerpt will hold, if those of the series are evenly spaced."""
    series = edit.series
    n_readings = len(edit.new) // READING.itemsize + BLOCK_TIMES
    overlap = min(edit.high, series.last) - max(edit.low, series.first)
    if overlap > 0:
        n_readings += series.n_readings * overlap // (series.last - series.first)
    return n_readings
