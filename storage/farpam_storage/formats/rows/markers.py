"""Finds the cells that stand for no value: by the usual words, and by what `missing` names."""

from collections.abc import Sequence

import numpy as np

from farpam_core.data.arrays import Bools, Floats
from farpam_core.times import DAY
from farpam_storage.formats.cells import Cells, Timestamps
from farpam_storage.formats.inferences import Inferences
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.values import ANY_FORMAT, NO_TIME, ValueParser, dates_in

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!")
#: The usual words for no value, in lower case.
NO_VALUE = frozenset(
    ("", "-", "--", "?", "na", "n/a", "nan", "nat", "null", "none", "\\n", *_SPREADSHEET_ERRORS)
)
#: What Home Assistant gives in place of a number.
NO_READING = ("unavailable", "unknown")
#: The days, counted from 1970, on which real times are likely: from 1971 to 2036.
_LIKELY_DAYS = range(365, 24_472)
#: No zone is more than 14 hours from UTC.
_LARGEST_OFFSET = DAY * 14 // 24


def is_missing(cells: Cells, suspects: Bools, markers: Sequence[str]) -> Bools:
    """Which of the suspects are empty or hold a marker for no value. The other cells are not looked at."""
    missing = suspects & cells.is_empty()
    rows = np.flatnonzero(suspects & ~missing)
    if len(rows):
        texts = cells.take(rows).texts()
        words = NO_VALUE | {marker.strip().casefold() for marker in markers}
        is_marker = np.array([name.casefold() in words for name in texts.names], np.bool_)
        missing[rows] = is_marker[texts.codes]
    return missing


def is_marked_number(values: Floats, markers: Sequence[str]) -> Bools:
    """Which numbers equal a marker, however either is written."""
    cells = Cells.of([marker.replace(",", ".") for marker in markers])
    parser = ValueParser(ReadOptions(), Inferences(), is_text=True, is_fragment=False)
    return np.isin(values, parser.floats(cells))


def is_marked_date(dates: Timestamps, options: ReadOptions) -> Bools:
    """Which dates equal a marker, however either is written.

    A marker far from the present, such as 9999-12-31, stands for any time of that day in any zone.
    """
    is_marked = np.zeros(len(dates.ticks), np.bool_)
    for marker in _marker_ticks(options):
        day = marker // DAY
        if day in _LIKELY_DAYS:
            is_marked |= dates.ticks == marker
        else:
            slack = np.where(dates.has_offset, _LARGEST_OFFSET, 0)
            is_marked |= (dates.ticks >= day * DAY - slack) & (dates.ticks <= (day + 1) * DAY + slack)
    return is_marked


def _marker_ticks(options: ReadOptions) -> set[int]:
    """Every date that one of the markers can be taken for."""
    cells = Cells.of(list(options.missing))
    formats = [*ANY_FORMAT, "%Y%m%d", "%Y%m%d%H%M%S"]
    if options.time_format:
        formats.append(options.time_format)
    ticks: set[int] = set()
    for format in formats:
        ticks.update(dates_in(cells, [format]).ticks.tolist())
    return ticks - {NO_TIME}
