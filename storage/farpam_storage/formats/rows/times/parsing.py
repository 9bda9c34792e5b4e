"""Parses the text of times, which may be spread over several columns, as dates or as plain numbers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.times import FIRST_TICK, LAST_TICK
from farpam_storage.formats.cells import Cells, Timestamps
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.times.zones import abbreviations, to_utc
from farpam_storage.formats.rows.values import NO_TIME, dates_in, ticks_in_days

#: By `time_unit`, the power of ten that turns a number into ticks, which are millionths of a second.
_SHIFTS = {None: 6, "s": 6, "ms": 3, "us": 0, "ns": -3}
#: What databases and spreadsheets add to a date that has no time of day, and to a time that has no date.
_PADDING = re.compile(r"[ T](0?0:00(:00([.,]0+)?)?|12:00(:00)?\sAM)Z?$|^(1899-12-3[01]|1900-01-01)[ T]")
#: How `spell` writes a duration of about a day or less.
_TYPED_DURATION = re.compile(r"([0-9]{1,5})(\.[0-9]{6})s")


class ParsedTimes(NamedTuple):
    """A column in which each cell may be a date or a plain number."""

    ticks: Int64s  #: or NO_TIME, TOO_LARGE or UNCLEAR
    is_date: Bools
    has_offset: Bools  #: the ticks are not in local time. That goes for all plain numbers.


def shift_of(options: ReadOptions) -> int:
    """The power of ten that turns a number into ticks."""
    return _SHIFTS[options.time_unit]


def parse_times(
    conversion: Conversion, parts: Sequence[Cells], cells: Cells, days: Cells | None
) -> ParsedTimes:
    """Each cell as a time of day on its row's day, or else as a number, or else as a date.

    `cells` is the `parts`, joined.
    """
    n_rows = len(cells)
    times = ParsedTimes(np.full(n_rows, NO_TIME), np.zeros(n_rows, np.bool_), np.ones(n_rows, np.bool_))
    if days is not None:
        _add_dates(conversion, times, [days, cells])
        times.has_offset[~times.is_date] = True
    if not conversion.options.time_format:
        shift = shift_of(conversion.options)
        if days is None:
            times = times._replace(ticks=conversion.values.ticks(cells, shift))
        else:
            numbers = conversion.values.ticks(cells.without(times.is_date), shift)
            times = times._replace(ticks=np.where(times.is_date, times.ticks, numbers))
    _add_dates(conversion, times, parts)
    return times


def _add_dates(conversion: Conversion, times: ParsedTimes, parts: Sequence[Cells]) -> None:
    """Fills in the rows that have no time yet."""
    rows = np.flatnonzero(times.ticks == NO_TIME)
    if not len(rows):
        return
    unread = [part.take(rows) for part in parts]
    dates = parse_dates(conversion, unread, Cells.join(unread))
    times.ticks[rows] = dates.ticks
    times.has_offset[rows] = dates.has_offset
    times.is_date[rows] = dates.ticks != NO_TIME


def parse_dates(conversion: Conversion, parts: Sequence[Cells], cells: Cells) -> Timestamps:
    """The dates in `cells`, which is the `parts`, joined."""
    if conversion.options.time_format == "excel" and len(parts) == 2:
        return _serial_sums(conversion, *parts)
    dates = _zoned_dates(conversion, cells)
    if len(parts) == 1:
        return dates
    rows = np.flatnonzero(dates.ticks == NO_TIME)
    if len(rows):
        bare = Cells.join([_without_padding(part.take(rows)) for part in parts])
        dates.ticks[rows], dates.has_offset[rows] = _zoned_dates(conversion, bare)
    return dates


def _serial_sums(conversion: Conversion, day_cells: Cells, clock_cells: Cells) -> Timestamps:
    """A spreadsheet's day, and its time of day as a fraction or as text."""
    days = conversion.values.dates(day_cells)
    clocks = dates_in(clock_cells, ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f"]).ticks
    fractions = conversion.values.floats(clock_cells)
    is_fraction = (fractions >= 0) & (fractions <= 1)
    clocks[is_fraction] = ticks_in_days(fractions[is_fraction])
    is_unread = (days.ticks == NO_TIME) | (clocks == NO_TIME)
    return Timestamps(np.where(is_unread, NO_TIME, days.ticks + clocks), days.has_offset)


def _zoned_dates(conversion: Conversion, cells: Cells) -> Timestamps:
    """A date may end in an abbreviation such as CET, if `timezone` uses that one at that time."""
    dates = conversion.values.dates(cells)
    zone = conversion.options.timezone or "UTC"
    for abbreviation, offsets in abbreviations(zone).items():
        rows = np.flatnonzero((dates.ticks == NO_TIME) & ~cells.is_empty())
        if not len(rows):
            break
        local = conversion.values.dates(cells.take(rows), abbreviation).ticks
        is_read = (local >= FIRST_TICK) & (local <= LAST_TICK)
        rows = rows[is_read]
        local = local[is_read]
        for utc in to_utc(local, zone):
            fits = np.isin(local - utc, offsets)
            dates.ticks[rows[fits]] = utc[fits]
            dates.has_offset[rows[fits]] = True
    return dates


def _without_padding(cells: Cells) -> Cells:
    texts = cells.texts()
    bare = [_as_clock(_PADDING.sub("", text)) for text in texts.names]
    return Cells.of(bare).take(texts.codes)


def _as_clock(text: str) -> str:
    """Databases and spreadsheets may type a time of day as a duration."""
    duration = _TYPED_DURATION.fullmatch(text)
    if not duration:
        return text
    whole, fraction = duration.groups()
    minutes, seconds = divmod(int(whole), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}{fraction}"
