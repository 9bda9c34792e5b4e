"""Makes edits to many series at once, and keeps their events in step."""

import sqlite3
from collections.abc import Callable, Iterable
from itertools import compress

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.series.blocks import INSTANT, READING, Edit, Excerpts, estimated_size, in_groups
from farpam_storage.store.series.changes import ChangeCollector
from farpam_storage.store.series.derived import margin, readings_between, rederive, remove_events
from farpam_storage.store.series.detectors import catch_up, discard_detectors, keep_memory
from farpam_storage.store.series.recipes import Silence, StoredSeries, learn

#: Conditions after an edit are derived at once if that takes no more readings than this, or than so many for
#: each new one. Otherwise they wait to be settled, so that files in the wrong order stay cheap.
MOST_REPLAYED = 100_000
_REPLAYED_PER_NEW = 20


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
    for group in in_groups(edits, lambda series: series.method):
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
    if any_series.gives_conditions:
        excerpts.save()
        _detect_again(connection, list(compress(edits, has_changed & ~is_empty)), collector)
        return

    is_current = np.array([edit.series.is_current for edit in edits], np.bool_)  # the rest wait to be settled
    unfinished = rederive(excerpts, has_changed & is_current & ~is_empty, collector)
    excerpts.save()

    while unfinished:  # the effect on the events goes on beyond these excerpts
        excerpts = Excerpts(connection, unfinished, margin(any_series, carrying_on=True))
        unfinished = rederive(excerpts, np.ones(len(unfinished), np.bool_), collector)
        excerpts.save()


def _detect_again(connection: sqlite3.Connection, edits: list[Edit], collector: ChangeCollector) -> None:
    """Derives the conditions from the start of each edit on, now or when its series is settled."""
    discard_detectors(connection, [(edit.series.id, edit.low) for edit in edits])
    for edit in edits:
        n_later = estimated_size(Edit(edit.series, edit.high, edit.series.last))
        if edit.new and n_later > max(MOST_REPLAYED, _REPLAYED_PER_NEW * len(edit.new) // READING.itemsize):
            edit.series.is_current = False
    catch_up(connection, [edit.series for edit in edits if edit.series.is_current], collector)


def expire_conditions(connection: sqlite3.Connection, chosen: list[StoredSeries], before: int) -> None:
    """Removes the readings before a time from current series of conditions, and changes no later event.

    The earlier events leave the blocks, and are the caller's to delete.
    """
    edits = (Edit(series, series.first, before - 1) for series in chosen)
    for group in in_groups(edits, lambda series: series.method):
        excerpts = Excerpts(connection, group, margin=1)
        keep_memory(connection, excerpts, before)
        n_distinct_before = excerpts.n_distinct()
        excerpts.keep(excerpts.time >= before)
        _update_series(excerpts, excerpts.n_distinct() - n_distinct_before)
        is_kept = excerpts.events[:, INSTANT] >= before
        is_kept &= np.repeat(np.diff(excerpts.offsets) > 0, np.diff(excerpts.event_offsets))
        excerpts.keep_events(is_kept)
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
            if last != series.last:
                series.silence = Silence.NONE
            series.last = last
        elif n_more > 0:
            series.note_late_reading(edit.high)
        if series.uncovered > series.last - series.first:
            series.uncovered = 0  # a reading with a wrong date has gone, and its hole with it


def derive_anew(
    connection: sqlite3.Connection, chosen: Iterable[StoredSeries], collector: ChangeCollector
) -> None:
    """Sets the levels of whole series, and derives again those whose levels or options have changed."""
    chosen = list(chosen)
    other_recipe = [series for series in chosen if series.learned_by != series.recipe]
    # A detector from before the first reading has what the expired ones taught.
    spoilt = [
        (series.id, series.first if series.suits_its_detectors else -TICK_LIMIT) for series in other_recipe
    ]
    discard_detectors(connection, spoilt)
    of_conditions = [series for series in chosen if series.gives_conditions]
    for series in of_conditions:
        series.put_in_force()
    catch_up(connection, of_conditions, collector)

    edits = (Edit(series, series.first, series.last) for series in chosen if not series.gives_conditions)
    for group in in_groups(edits, lambda series: (series.recipe, series.method, series.is_due_to_learn)):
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
