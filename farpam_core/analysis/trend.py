"""A pattern's support over time: the records are put into bins by when they start."""

from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.periods import Periods
from farpam_core.data.records import Records
from farpam_core.options.mining import RecordOptions
from farpam_core.times import Duration

_WIDTH_TEXTS = "1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 2h 6h 12h 1d 1w 2w 4w 13w 52w 520w 5200w"
_DATED_WIDTHS = [Duration.parse(text) for text in _WIDTH_TEXTS.split()]
_PLAIN_WIDTHS = [Duration(digit * 10**power, has_unit=False) for power in range(18) for digit in (1, 2, 5)]
#: With fewer records than this to a bin, a share of them says little.
_RECORDS_PER_BIN = 5


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins in which at least one record starts, in time order."""

    width: Duration | None  #: None if there are no records
    start: Int64s
    n_records: Int64s
    count: Int64s  #: of the records that contain the pattern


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
        bin_of_time = _bin_starts(records, times, width)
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


def _widths(records: Records) -> list[Duration]:
    """The widths to try, rising. None is less than the period, since a record cannot be split."""
    period = records.options.period
    widths = _DATED_WIDTHS if records.events.dated else _PLAIN_WIDTHS
    if period is None:
        return widths
    return [period, *(width for width in widths if width.ticks > period.ticks)]


def _bin_starts(records: Records, times: Int64s, width: Duration) -> Int64s:
    options = RecordOptions(period=width, origin=records.options.origin, timezone=records.options.timezone)
    periods = Periods.of(options, records.events.dated, records.events.timezone)
    assert periods is not None
    return periods.starts(times)
