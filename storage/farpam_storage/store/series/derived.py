"""Derives the events around an edit again, and puts them in place of the old ones in the excerpts."""

import json
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Int64s, offsets_of
from farpam_core.data.events import Texts
from farpam_core.signals.crossings import NO_BAND, cross, find_changes
from farpam_core.signals.curves import draw, draw_states, reach
from farpam_core.signals.levels import as_table
from farpam_core.signals.series import SeriesRows, rows_between, search_ranges
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.series.blocks import INSTANT, Edit, Excerpts
from farpam_storage.store.series.changes import FIRST_BAND_KIND, ChangeCollector
from farpam_storage.store.series.recipes import StoredSeries, hysteresis_in

Bands = NDArray[np.uint8]

#: A change that carries on beyond its excerpt is followed for so many margins at a time.
_CARRY_MARGINS = 8


class _Scope(NamedTuple):
    """The part of each chosen excerpt that is derived again, as indices into the distinct times.

    The curve is drawn through some more times on each side, since its shape in the scope depends on them.
    """

    start: Int64s
    stop: Int64s
    end: Int64s  #: of the excerpt; the curve is drawn up to here
    n_leading: Int64s  #: the curve is drawn from so many times before `start`
    is_first: Bools  #: it starts where the series does
    is_last: Bools  #: it ends where the series does


class Derivation(NamedTuple):
    """What is derived for some series, each from the row after its leading ones to its end."""

    events: Int64s  #: as blocks hold them
    event_offsets: Int64s
    curve: SeriesRows
    bands: Bands  #: at each time of the curve


class _Ranges(NamedTuple):
    """A range of rows for each chosen excerpt."""

    starts: Int64s
    stops: Int64s

    def rows(self) -> Int64s:
        rows, _ = rows_between(self.starts, self.stops)
        return rows


def _n_moved(series: StoredSeries) -> int:
    """How many of the times before an edit may have their part of the curve moved by it.

    The piece of the curve between two times depends on both, and on the readings within `reach` of them.
    """
    return reach(series.options) + 2


def margin(series: StoredSeries, carrying_on: bool = False) -> int:
    """The times needed on each side of an edit: those where the curve moves, and those that it rests on."""
    if series.gives_conditions:  # a detector stands for all that came before
        return 1
    n_times = _n_moved(series) + reach(series.options) + 1
    if carrying_on:
        return n_times * _CARRY_MARGINS
    return n_times


def rederive(excerpts: Excerpts, is_chosen: Bools, collector: ChangeCollector) -> list[Edit]:
    """Replaces the events and bands near the chosen edits, whose series have one `method` and some readings.

    A change can carry on for as long as the signal stays within the hysteresis of a level, or has no rate of
    change between holes. For those that reach the end of their excerpt, it returns edits to go on from.
    """
    chosen = np.flatnonzero(is_chosen)
    if not len(chosen):
        return []
    edits = [excerpts.edits[index] for index in chosen.tolist()]
    series = [edit.series for edit in edits]
    scope = _scope(excerpts, chosen, edits)
    new_events, new_offsets, curve, new_bands = _derive(excerpts, series, scope)

    # The events between the scope's first and last time are replaced, and any beyond an end of the series.
    first_on_curve = curve.offsets[:-1]
    last_on_curve = first_on_curve + scope.stop - scope.start - 1
    after = np.where(scope.is_first, -TICK_LIMIT, curve.time[first_on_curve])
    until = np.where(scope.is_last, TICK_LIMIT, curve.time[last_on_curve])
    replace_between(excerpts, chosen, new_events, new_offsets, after, until, collector)

    # Where a scope now ends in another band than before, the events after it may change too.
    last_rows = excerpts.time_starts[scope.stop - 1]
    has_other_band = excerpts.readings["band"][last_rows] != new_bands[last_on_curve]
    _set_bands(excerpts, scope, new_bands[_Ranges(first_on_curve, last_on_curve + 1).rows()])
    unfinished = np.flatnonzero(has_other_band & ~scope.is_last)
    last_times = excerpts.time[last_rows[unfinished]]
    return [
        Edit(series[index], time, time)
        for index, time in zip(unfinished.tolist(), last_times.tolist(), strict=True)
    ]


def replace_between(
    excerpts: Excerpts,
    chosen: Int64s,
    new: Int64s,
    new_offsets: Int64s,
    after: Int64s,
    until: Int64s,
    collector: ChangeCollector,
) -> None:
    """In each chosen excerpt, replaces the events that are later than `after` and no later than `until`."""
    added = _events_between(new, _Ranges(new_offsets[:-1], new_offsets[1:]), after, until)
    old = _Ranges(excerpts.event_offsets[chosen], excerpts.event_offsets[chosen + 1])
    removed = _events_between(excerpts.events, old, after, until)
    _replace_events(excerpts, chosen, removed, new, added, collector)


def remove_events(excerpts: Excerpts, is_chosen: Bools, collector: ChangeCollector) -> None:
    """Removes all the events of the chosen excerpts."""
    chosen = np.flatnonzero(is_chosen)
    if not len(chosen):
        return
    removed = _Ranges(excerpts.event_offsets[chosen], excerpts.event_offsets[chosen + 1])
    nothing = _Ranges(np.zeros_like(chosen), np.zeros_like(chosen))
    _replace_events(excerpts, chosen, removed, excerpts.events[:0], nothing, collector)


def readings_between(excerpts: Excerpts, starts: Int64s, stops: Int64s) -> SeriesRows:
    """The times and values of some ranges of the readings."""
    rows, offsets = rows_between(starts, stops)
    values = excerpts.readings["value"][rows].astype(np.float64, copy=False)
    return SeriesRows(offsets, excerpts.time[rows], values)


def _scope(excerpts: Excerpts, chosen: Int64s, edits: list[Edit]) -> _Scope:
    series = edits[0].series
    n_near = reach(series.options)
    times = excerpts.time[excerpts.time_starts[:-1]]
    begin = excerpts.time_offsets[chosen]
    end = excerpts.time_offsets[chosen + 1]
    edit_start = search_ranges(times, begin, end, np.array([edit.low for edit in edits]))
    edit_stop = search_ranges(times, begin, end, np.array([edit.high + 1 for edit in edits]))

    start = edit_start - _n_moved(series)
    # An excerpt lacks its margin on one side only if its series ends there.
    is_first = start - begin <= n_near
    is_last = end - edit_stop < margin(series)
    return _Scope(
        start=np.where(is_first, begin, start),
        stop=np.where(is_last, end, end - n_near - 1),
        end=end,
        n_leading=np.where(is_first, 0, n_near),
        is_first=is_first,
        is_last=is_last,
    )


def _derive(excerpts: Excerpts, series: list[StoredSeries], scope: _Scope) -> Derivation:
    time_starts = excerpts.time_starts
    readings = readings_between(excerpts, time_starts[scope.start - scope.n_leading], time_starts[scope.end])
    stored_bands = excerpts.readings["band"][time_starts[scope.start]]
    first_bands = np.where(scope.is_first, NO_BAND, stored_bands).astype(np.uint8)
    return Deriver(series).derive(one_per_time(readings, series), scope.n_leading, first_bands)


def one_per_time(readings: SeriesRows, series: list[StoredSeries]) -> SeriesRows:
    """The mean of the numbers at each time, or the last of the states."""
    if series[0].is_state:
        return _in_order_of_text(readings, series).lasts()
    return readings.means()


class Deriver:
    """Finds the crossings, or the changes of state, of some series that have one `method`."""

    def __init__(self, series: list[StoredSeries]) -> None:
        self._any_series = series[0]
        # There may be thousands, which often share their levels. So each distinct text is parsed once.
        texts = Texts.of([each.levels for each in series])
        self._levels = as_table(json.loads(f"[{','.join(texts.names)}]"))[texts.codes]
        recipes = Texts.of([each.recipe for each in series])
        self._hysteresis = np.array([hysteresis_in(recipe) for recipe in recipes.names])[recipes.codes]

    def derive(self, rows: SeriesRows, n_leading: Int64s, first_bands: Bands) -> Derivation:
        """From one row for each time. The leading rows only shape the curve; the next has its first band."""
        options = self._any_series.options
        time_kind = self._any_series.time_kind
        if self._any_series.is_state:
            curve = draw_states(rows, options, time_kind.dated).without_first(n_leading)
            found = find_changes(curve, options)
            bands = np.zeros(len(curve.time), np.uint8)
        else:
            curve = draw(rows, options, time_kind.dated).without_first(n_leading)
            found, bands = cross(curve, self._levels, self._hysteresis, options, time_kind, first_bands)
        kinds = found.kind + FIRST_BAND_KIND if options.bands else found.kind
        events = np.column_stack([found.instant, kinds, found.earliest, found.latest])
        return Derivation(events, np.searchsorted(found.row, curve.offsets), curve, bands)


def _in_order_of_text(readings: SeriesRows, series: list[StoredSeries]) -> SeriesRows:
    """Orders the states at each time by their text. Their values depend on the order in which they came."""
    states = [json.loads(each.states) for each in series]
    all_names = [name for names in states for name in names]
    in_order = sorted(range(len(all_names)), key=all_names.__getitem__)
    ranks = np.argsort(in_order)
    name_offsets = offsets_of(np.array([len(names) for names in states]))
    offset_of_row = np.repeat(name_offsets[:-1], np.diff(readings.offsets))  # it also keeps the series apart
    rank_of_row = ranks[offset_of_row + readings.value.astype(np.int64)]
    order = np.lexsort((rank_of_row, readings.time, offset_of_row))
    return replace(readings, value=readings.value[order])


def _set_bands(excerpts: Excerpts, scope: _Scope, bands: Bands) -> None:
    """Gives the readings in the scopes these bands, of which there is one for each distinct time."""
    time_starts = excerpts.time_starts
    n_readings = np.diff(time_starts)[_Ranges(scope.start, scope.stop).rows()]
    rows = _Ranges(time_starts[scope.start], time_starts[scope.stop]).rows()
    excerpts.readings["band"][rows] = bands.repeat(n_readings)


def _events_between(events: Int64s, within: _Ranges, after: Int64s, until: Int64s) -> _Ranges:
    """Of each range of the events, those whose instants are later than `after` and no later than `until`."""
    instants = events[:, INSTANT]
    return _Ranges(
        search_ranges(instants, within.starts, within.stops, after + 1),
        search_ranges(instants, within.starts, within.stops, until + 1),
    )


def _replace_events(
    excerpts: Excerpts,
    chosen: Int64s,
    removed: _Ranges,
    new: Int64s,
    added: _Ranges,
    collector: ChangeCollector,
) -> None:
    """In each chosen excerpt, puts the range `added` of the `new` events in place of its range `removed`."""
    old = excerpts.events
    series = [excerpts.edits[index].series for index in chosen.tolist()]
    collector.note(series, added.stops - added.starts, new[added.rows()], are_added=True)
    collector.note(series, removed.stops - removed.starts, old[removed.rows()], are_added=False)

    # With the new events put behind the old, each excerpt is three ranges: earlier, replaced and later.
    # In one that is not chosen, the first range is everything and the others are empty.
    n_ranges = 3
    earlier, replaced, later = range(n_ranges)
    stops = np.repeat(excerpts.event_offsets[1:], n_ranges).reshape(-1, n_ranges)
    starts = stops.copy()
    starts[:, earlier] = excerpts.event_offsets[:-1]
    stops[chosen, earlier] = removed.starts
    starts[chosen, replaced] = len(old) + added.starts
    stops[chosen, replaced] = len(old) + added.stops
    starts[chosen, later] = removed.stops
    rows, range_offsets = rows_between(starts.ravel(), stops.ravel())
    excerpts.events = np.concatenate([old, new])[rows]
    excerpts.event_offsets = range_offsets[::n_ranges]
