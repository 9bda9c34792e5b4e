"""A pattern's support or rate over time: records, or occurrences, are put into bins by when they start."""

from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.data.events import Events
from farpam_core.data.periods import Periods
from farpam_core.data.records import Records, cut
from farpam_core.options.mining import RecordOptions
from farpam_core.times import Duration

_WIDTH_TEXTS = "1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 2h 6h 12h 1d 1w 2w 4w 13w 52w 520w 5200w"
_DATED_WIDTHS = [Duration.parse(text) for text in _WIDTH_TEXTS.split()]
_PLAIN_WIDTHS = [Duration(digit * 10**power, has_unit=False) for power in range(18) for digit in (1, 2, 5)]
#: With fewer records or events than this to a bin, a share or a rate says little.
_RECORDS_PER_BIN = 5


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins in which at least one record starts, in time order."""

    width: Duration | None  #: None if there are no records
    start: Int64s
    n_records: Int64s
    count: Int64s  #: of the records that contain the pattern


@dataclass(frozen=True, eq=False)
class RateBins:
    """The bins in which an entity was observed, in time order."""

    width: Duration | None  #: None if there are no events
    start: Int64s
    observed: Floats  #: the bin's ticks between each entity's first event and its last, added up
    count: Int64s  #: of the occurrences that start in it


def support_over_time(records: Records, found: Int64s, most_bins: int) -> Bins:
    """The narrowest bins of which there are few enough. `found` are the records that contain the pattern."""
    if not len(records):
        nothing = np.empty(0, np.int64)
        return Bins(None, nothing, nothing, nothing)
    order = records.start.argsort()
    is_found = np.zeros(len(records), np.int64)
    is_found[found] = 1
    times, first_record_of_time = np.unique(records.start[order], return_index=True)
    most_bins = min(most_bins, max(2, len(records) // _RECORDS_PER_BIN))
    for width in _widths(records):
        bin_of_time = _periods(records, width).starts(times)
        opens_bin = np.append(True, bin_of_time[1:] != bin_of_time[:-1])
        if np.count_nonzero(opens_bin) <= most_bins:
            break
    first_records = first_record_of_time[opens_bin]
    return Bins(
        width,
        start=bin_of_time[opens_bin],
        n_records=np.diff(first_records, append=len(records)),
        count=np.add.reduceat(is_found[order], first_records),
    )


def rate_over_time(events: Events, records: Records, occurrences: Int32s, most_bins: int) -> RateBins:
    """The narrowest bins of which there are few enough. `records` were cut from `events`."""
    entities = cut(events, RecordOptions(horizon=records.options.horizon))
    if not len(entities):
        nothing = np.empty(0, np.int64)
        return RateBins(None, nothing, np.empty(0), nothing)
    firsts = entities.start
    lasts = firsts + entities.entity_spans
    most_bins = min(most_bins, max(2, records.n_events // _RECORDS_PER_BIN))
    width, bounds = _bounds(records, int(firsts.min()), int(lasts.max()), most_bins)
    observed = _time_since(firsts, bounds) - _time_since(lasts, bounds)
    times = records.events.midpoints[occurrences[:, 0]]
    count = np.bincount(bounds.searchsorted(times, side="right") - 1, minlength=len(observed))
    is_kept = (observed > 0) | (count > 0)
    return RateBins(width, bounds[:-1][is_kept], observed[is_kept], count[is_kept])


def _bounds(records: Records, first: int, last: int, most_bins: int) -> tuple[Duration, Int64s]:
    """A width, and the bounds of the bins that cover the time from `first` to `last`."""
    widths = _DATED_WIDTHS if records.events.dated else _PLAIN_WIDTHS
    wide_enough = [width for width in widths if width.ticks * most_bins >= last - first]
    for width in wide_enough or widths[-1:]:
        periods = _periods(records, width)
        # Two times to a bin, so that not even a day of 23 hours is passed over.
        times = np.append(np.arange(first, last, max(1, width.ticks // 2)), last)
        bounds = np.append(np.unique(periods.starts(times)), periods.stops(times[-1:]))
        if len(bounds) - 1 <= most_bins:
            break
    return width, bounds


def _time_since(times: Int64s, bounds: Int64s) -> Floats:
    """For each bin, how many of its ticks come after each of the times, added up."""
    n_bins = len(bounds) - 1
    bin_of_time = bounds.searchsorted(times, side="right") - 1
    n_within = np.bincount(bin_of_time, minlength=n_bins)
    n_earlier = n_within.cumsum() - n_within
    rest_of_own_bin = np.bincount(bin_of_time, bounds[bin_of_time + 1] - times, minlength=n_bins)
    ticks: Floats = n_earlier * np.diff(bounds).astype(np.float64) + rest_of_own_bin
    return ticks


def _widths(records: Records) -> list[Duration]:
    """The widths to try, rising. None is less than the period, since a record cannot be split."""
    period = records.options.period
    widths = _DATED_WIDTHS if records.events.dated else _PLAIN_WIDTHS
    if period is None:
        return widths
    return [period, *(width for width in widths if width.ticks > period.ticks)]


def _periods(records: Records, width: Duration) -> Periods:
    options = RecordOptions(period=width, origin=records.options.origin, timezone=records.options.timezone)
    periods = Periods.of(options, records.events.dated, records.events.timezone)
    assert periods is not None
    return periods
