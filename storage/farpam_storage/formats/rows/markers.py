"""Finds the cells that stand for no value: by the usual words, and by what `missing` names."""

from collections.abc import Sequence

import numpy as np

from farpam_core.data.arrays import Bools, Floats
from farpam_core.times import DAY
from farpam_storage.formats.cells import Cells, Moments
from farpam_storage.formats.findings import Findings
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.values import ANY_FORMAT, NO_TIME, ValueReader, dates_in

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!")
NO_VALUE = frozenset(
    ("", "-", "--", "?", "na", "n/a", "nan", "nat", "null", "none", "\\n", *_SPREADSHEET_ERRORS)
)
#: The days, counted from 1970, on which real times are likely: from 1971 to 2036.
_LIKELY_DAYS = range(365, 24_472)
_LARGEST_OFFSET = DAY * 14 // 24


def is_missing(cells: Cells, suspects: Bools, markers: Sequence[str]) -> Bools:
    """Which of the suspects are empty or hold a marker for no value."""
    missing = suspects & cells.is_empty()
    rows = np.flatnonzero(suspects & ~missing)
    if len(rows):
        texts = cells.take(rows).texts()
        words = NO_VALUE | {marker.strip().casefold() for marker in markers}
        missing[rows] = np.array([name.casefold() in words for name in texts.names], np.bool_)[texts.codes]
    return missing


def is_marked_number(values: Floats, markers: Sequence[str]) -> Bools:
    """Which numbers equal a marker, however either is written."""
    cells = Cells.of([marker.replace(",", ".") for marker in markers])
    return np.isin(values, ValueReader(ReadOptions(), Findings(), is_text=True).floats(cells))


def is_marked_date(moments: Moments, options: ReadOptions) -> Bools:
    """Which dates equal a marker, however either is written.

    A marker far from the present, such as 9999-12-31, stands for any time of that day in any zone.
    """
    cells = Cells.of(list(options.missing))
    formats = [*ANY_FORMAT, "%Y%m%d", "%Y%m%d%H%M%S", options.time_format or ""]
    marked = {ticks for format in formats if format for ticks in dates_in(cells, [format]).ticks.tolist()}
    is_marked = np.zeros(len(moments.ticks), np.bool_)
    for ticks in marked - {NO_TIME}:
        day = ticks // DAY
        if day in _LIKELY_DAYS:
            is_marked |= moments.ticks == ticks
        else:
            slack = np.where(moments.has_offset, _LARGEST_OFFSET, 0)
            is_marked |= (moments.ticks >= day * DAY - slack) & (moments.ticks <= (day + 1) * DAY + slack)
    return is_marked
