"""The times at which records have events, and how far a forecast looks from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farpam_core.analysis.onsets.spans import EntityTimes, uncut
from farpam_core.data._sorting import first_rows
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import last_credible_tick
from farpam_core.data.records import Records, cut, distinct_time_starts
from farpam_core.options.prediction import ModelOptions
from farpam_core.times import TICK_LIMIT

#: Further than any two times are apart.
NO_LIMIT = 2 * TICK_LIMIT

#: By default the memory is so many windows. It is then moved to hold a number of moments between the next
#: two, at the usual pace: a short window must not hide a slow history, nor a busy feed slow each forecast.
_WINDOWS_IN_MEMORY = 100
_FEWEST_MOMENTS_IN_MEMORY = 10
_MOST_MOMENTS_IN_MEMORY = 1000
#: However busy the feed is, the default memory is at least so many windows.
_FEWEST_WINDOWS_IN_MEMORY = 4
#: So many moments with a known outcome are better to learn from than any number without.
_FEWEST_SETTLED = 20


def timelines(events: Events, options: ModelOptions) -> Records:
    """The records to forecast in. Each event counts at its midpoint, so that none is known before its time.

    A window looks past midnight, so with one an entity is one record. Events in the future are left out.
    """
    latest_credible = last_credible_tick(events.dated)
    if len(events) and events.midpoints.max() > latest_credible:
        events = events.take(events.midpoints <= latest_credible)
    # `min_outer_gap` goes by the length of a record, which is not known while it lasts.
    options = replace(options, uncertainty=(), min_outer_gap=None)
    if options.include:
        options = replace(options, include=options.include + options.before)
    if options.window is not None and options.clock == "time":
        records = cut(events, replace(uncut(options), horizon=options.horizon, min_events=1))
    else:
        records = cut(events, options)
    if options.clock == "position":
        return records
    return replace(records, earliest=records.events.midpoints, latest=records.events.midpoints)


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of some records, numbered by record and then by time."""

    records: Records  #: as `timelines` gives them
    of_row: Int32s  #: per row: its moment
    first_row: Int64s  #: per moment, and one more
    first_of_record: Int64s  #: per record, and one more: its first moment
    record: Int32s  #: per moment
    clocks: Int64s  #: a row with the `time` of each moment, and one with its `when` if that differs

    @classmethod
    def of(cls, events: Events, options: ModelOptions) -> "Moments":
        # No model may depend on the order in which events were read, or on names that no event has.
        records = timelines(events.compact().with_sorted_entities(), options)
        is_first = distinct_time_starts(records)  # per row, and one more for the end
        of_row = np.cumsum(is_first, dtype=np.int32) - 1
        first_row = np.flatnonzero(is_first)
        first_of_record = of_row[records.offsets].astype(np.int64)
        has_ties = len(first_row) < len(of_row)
        rows = first_row[:-1] if has_ties else slice(None)  # a slice saves a copy
        clocks = [records.earliest]
        if options.clock == "position":
            clocks.append(records.events.midpoints)
        return cls(
            records=records,
            of_row=of_row[:-1],
            first_row=first_row,
            first_of_record=first_of_record,
            record=np.repeat(np.arange(len(records), dtype=np.int32), np.diff(first_of_record)),
            clocks=np.array([each[rows] for each in clocks]),
        )

    def __len__(self) -> int:
        return len(self.record)

    @property
    def time(self) -> Int64s:
        """On the clock that the window measures, so a position under `clock=position`."""
        time: Int64s = self.clocks[0]
        return time

    @property
    def when(self) -> Int64s:
        """The events' own time, whatever the clock."""
        when: Int64s = self.clocks[-1]
        return when

    @property
    def is_timed(self) -> bool:
        """Whether the window is a time, and not a number of positions."""
        return self.records.options.clock == "time"

    @property
    def window(self) -> int:
        window = self.records.constraints.window
        return NO_LIMIT if window is None else window

    @cached_property
    def label_sizes(self) -> Int64s:
        """The rows of each label."""
        return np.bincount(self.records.label, minlength=len(self.records.labels))

    @property
    def latest(self) -> Int64s:
        """The last moment of each entity."""
        entity = self.records.entity.codes
        filled = np.flatnonzero(np.diff(self.first_of_record))
        is_last = np.diff(entity[filled], append=-1) != 0
        lasts: Int64s = self.first_of_record[filled[is_last] + 1] - 1
        return lasts

    @property
    def settled_until(self) -> int:
        """The latest time whose forecasts can be judged, because their windows end within the data.

        If that would leave next to none, or windows are not times, there is no limit.
        """
        if len(self) and self.is_timed:
            until = int(self.time.max()) - self.window
            if np.count_nonzero(self.time <= until) > min(len(self) // 2, _FEWEST_SETTLED):
                return until
        return TICK_LIMIT

    def first_within(self, span: int, moments: Int64s) -> Int64s:
        """For each of these, the first moment of its record that is at most `span` before it."""
        starts = self.first_of_record[self.record[moments]]
        return first_rows(self.time, starts, moments, self.time[moments] - span)

    def first_beyond(self, span: int | Int64s, moments: Int64s) -> Int64s:
        """For each of these, the first moment that is more than `span` after it, or of the next record."""
        stops = self.first_of_record[self.record[moments] + 1]
        return first_rows(self.time, moments, stops, self.time[moments] + span + 1)

    def times_of(self, moments: Int64s) -> EntityTimes:
        """These moments, with their records as the entities."""
        return EntityTimes(self.record[moments], self.time[moments])


def memory_for(options: ModelOptions, moments: Moments) -> int:
    """How far back the evidence may reach, in ticks. Without a window, the default is the whole record."""
    if options.memory is not None:
        return options.memory.on_clock(moments.is_timed and moments.records.events.dated, "memory")
    window = moments.window
    if window == NO_LIMIT or not window:
        return NO_LIMIT
    n_windows = _WINDOWS_IN_MEMORY
    n_gaps = len(moments) - np.count_nonzero(np.diff(moments.first_of_record))
    if moments.is_timed and n_gaps:
        windows_in_gap = moments.records.observed / n_gaps / window
        n_windows = max(n_windows, round(_FEWEST_MOMENTS_IN_MEMORY * windows_in_gap))
        n_windows = min(n_windows, round(_MOST_MOMENTS_IN_MEMORY * windows_in_gap))
    return min(max(n_windows, _FEWEST_WINDOWS_IN_MEMORY) * window, NO_LIMIT)
