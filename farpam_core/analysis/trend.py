"""A pattern's support over time: the records are put into bins by when they start."""

from typing import Any

import numpy as np

from farpam.table.listing import plain_times, rows_of
from farpam_core.data.arrays import Int64s
from farpam_core.data.periods import Periods
from farpam_core.data.records import Records
from farpam_core.options.mining import RecordOptions
from farpam_core.times import Duration

_DATED_WIDTHS = "1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 2h 6h 12h 1d 1w 2w 4w 13w 52w 520w 5200w"
_WIDTHS = {
    True: list(map(Duration.parse, _DATED_WIDTHS.split())),
    False: [Duration(digit * 10**power, has_unit=False) for power in range(18) for digit in (1, 2, 5)],
}
#: With fewer records than this to a bin, a share of them says little.
_RECORDS_A_BIN = 5


def support_over_time(records: Records, found: Int64s, most_bins: int) -> dict[str, Any]:
    """`found` are the records that contain the pattern. A stretch in which no record starts has no bin."""
    if not len(records):
        return {"width": None, "bins": []}
    order = records.start.argsort()
    is_found = np.zeros(len(records), np.int64)
    is_found[found] = 1
    starts, firsts = np.unique(records.start[order], return_index=True)
    most_bins = min(most_bins, max(2, len(records) // _RECORDS_A_BIN))
    for width in _widths(records):
        bounds = _bin_starts(records, starts, width)
        (bins,) = np.append(True, bounds[1:] != bounds[:-1]).nonzero()
        if len(bins) <= most_bins:
            break
    n_records = np.diff(firsts[bins], append=len(records))
    counts = np.add.reduceat(is_found[order], firsts[bins])
    columns = {
        "start": plain_times(bounds[bins], records.events.dated),
        "records": n_records.tolist(),
        "count": counts.tolist(),
        "support": (counts / n_records).tolist(),
    }
    return {"width": str(width), "bins": rows_of(columns)}


def _widths(records: Records) -> list[Duration]:
    """Rising, from the period on, since a record cannot be split."""
    period, widths = records.options.period, _WIDTHS[records.events.dated]
    return widths if period is None else [period, *(each for each in widths if each.ticks > period.ticks)]


def _bin_starts(records: Records, times: Int64s, width: Duration) -> Int64s:
    options = RecordOptions(period=width, origin=records.options.origin, timezone=records.options.timezone)
    periods = Periods.of(options, records.events.dated, records.events.timezone)
    assert periods is not None
    return periods.starts(times)
