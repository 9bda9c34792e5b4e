"""Parses the column that says how uncertain the time of each row is."""

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.errors import OptionError
from farpam_core.times import Duration
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.markers import is_missing
from farpam_storage.formats.rows.selection import about_cell
from farpam_storage.formats.rows.times.parsing import shift_of
from farpam_storage.formats.rows.values import NO_TIME, TOO_LARGE


def uncertainties(conversion: Conversion) -> Int64s:
    """Each row's uncertainty in ticks, or 0 if its cell is empty or bad. The times must be read first."""
    options = conversion.options
    dated = conversion.inferences.dated
    cells = conversion.rows.cells(conversion.plan.uncertainty)
    widths = conversion.values.ticks(cells, shift_of(options))
    if dated and not options.time_unit:  # beside dates, a bare number has no unit
        widths[widths != 0] = NO_TIME
    widths[is_missing(cells, widths == NO_TIME, options.missing)] = 0
    if dated:
        rows = np.flatnonzero(widths == NO_TIME)
        texts = cells.take(rows).texts()
        widths[rows] = np.array([_duration(text) for text in texts.names], np.int64)[texts.codes]
        problem = "is not a duration such as 30s (for bare numbers, give `time_unit`)"
    else:
        problem = "is not a number from 0 up"
    is_bad = (widths < 0) | (widths == TOO_LARGE)
    conversion.rows.refuse(is_bad, about_cell("uncertainty", cells, problem))
    return np.where(is_bad, 0, widths)


def _duration(text: str) -> int:
    try:
        return Duration.parse(text).on_clock(dated=True, option="uncertainty")
    except OptionError:
        return NO_TIME
