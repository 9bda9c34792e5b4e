"""Reads cells as numbers and dates, where a file may write them in more than one way.

A way is ruled out by the first cell that does not fit it. A cell that the remaining ways read differently is
not read until later cells or an option settle it, so no split of a file can change what it means.
A post has no later cells: it is read in the way that most of its cells fit, and the others are unclear.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.times import TICK_LIMIT, format_time
from farpam_storage.formats.batch import FileError, UndecidedError
from farpam_storage.formats.cells import Cells, Moments
from farpam_storage.formats.findings import Findings
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows._dates import DIGITS, ISO, read_dates
from farpam_storage.formats.rows._numbers import read_floats, read_ticks

NO_TIME = np.iinfo(np.int64).min
TOO_LARGE = np.iinfo(np.int64).max
#: Stands for a time that a post leaves unclear. For a float, infinity does.
UNCLEAR = NO_TIME + 1

_CLEAR_FORMATS = (
    ISO,
    DIGITS,
    "%d%-%b%-%Y%*",
    "%b%-%d%-%Y%*",
    "%Y%-%b%-%d%*",
    "%d%-%b%-%y%*",
    "%d%b%Y%*",
    "%a%-%d%-%b%-%Y%*",
    "%a%-%b%-%d%-%Y%*",
    "%a %b %d %H:%M:%S %Y",
    "%a %b %d %H:%M:%S %z %Y",
    "%Y%m%dT%H%M%S",
    "%Y%m%dT%H%M%S%z",
    "%Y%m%dT%H%M%S.%f",
    "%Y%m%dT%H%M%S.%f%z",
)
_ORDERS = {
    "dmy": ("%d%-%m%-%Y%*", "%d%-%m%-%y%*"),
    "mdy": ("%m%-%d%-%Y%*", "%m%-%d%-%y%*"),
    "ymd": ("%y%-%m%-%d%*",),
}
_ORDER_OPTIONS = {"dmy": "day_first", "mdy": "month_first", "ymd": "year_first"}
#: Every way to write a date that needs no `time_format`.
ANY_FORMAT = (*_CLEAR_FORMATS, *(format for formats in _ORDERS.values() for format in formats))
_ADVICE = {
    "date": "give day_first, month_first, year_first or time_format",
    "number": "give decimal=point or decimal=comma",
}
_SPACED_THOUSANDS = re.compile(
    r"[-+]?[0-9]{1,3}(?:[ '\N{RIGHT SINGLE QUOTATION MARK}][0-9]{3})+(?:[.,][0-9]*)?"
)

Number = TypeVar("Number", np.int64, np.float64)


def _marks(points: str, group: str = "\n", group_needs_point: bool = False) -> dict[str, int]:
    marks = {"point": points[0], "other_point": points[-1], "group": group}
    return {name: ord(mark) for name, mark in marks.items()} | {"group_needs_point": group_needs_point}


def _tidy_number(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if text.endswith("-") and text[0].isdigit():  # as SAP writes a negative number
        text = f"-{text[:-1]}"
    if _SPACED_THOUSANDS.fullmatch(text):
        return re.sub("[^-0-9.,]", "", text)
    return {"true": "1", "false": "0"}.get(text.lower(), text)


def _is_read(values: NDArray[Any]) -> Bools:
    is_read: Bools = ~np.isnan(values) if values.dtype.kind == "f" else values != NO_TIME
    return is_read


def dates_in(cells: Cells, formats: Sequence[str], abbreviation: str = "") -> Moments:
    """Each cell in the first of the formats that it fits. One with the zone's `abbreviation` stays local."""
    zone = abbreviation.lower().encode()
    ticks, has_offset = read_dates(cells.data, cells.starts, cells.ends, formats[0].encode(), zone)
    rows = np.flatnonzero(ticks == NO_TIME)
    for format in formats[1:]:
        if not len(rows):
            break
        found, has_offset[rows] = read_dates(
            cells.data, cells.starts[rows], cells.ends[rows], format.encode(), zone
        )
        ticks[rows] = found
        rows = rows[found == NO_TIME]
    return Moments(ticks, has_offset)


def _date_advice(readings: Mapping[str, Any]) -> str:
    """For a cell that is read as these ticks, by order."""
    days = {order: format_time(int(ticks), dated=True)[:10] for order, ticks in readings.items()}
    return "give " + " or ".join(f"{_ORDER_OPTIONS[order]} for {day}" for order, day in days.items())


def why_unclear(kind: str) -> str:
    """What is wrong with a date or a number that a post left unclear."""
    return f"can be read in two ways, or is not written like the others: {_ADVICE[kind]}"


class ValueReader:
    """Reads the cells of one table, and notes in `findings` what they show."""

    def __init__(
        self, options: ReadOptions, findings: Findings, is_text: bool, is_fragment: bool = False
    ) -> None:
        self._options, self._findings = options, findings
        self._is_text, self._is_fragment = is_text, is_fragment
        self.doubt: UndecidedError | None = None  #: set once a cell of a file could be read in two ways
        self.has_unclear = False  #: set once a cell of a post was unclear
        self.used_options: set[str] = set()

    def ticks(self, cells: Cells, shift: int = 6) -> Int64s:
        """Each number times 10**shift, exactly; or NO_TIME, TOO_LARGE or UNCLEAR."""

        def read(some: Cells, marks: dict[str, int]) -> tuple[Int64s, bool]:
            return read_ticks(some.data, some.starts, some.ends, marks, shift, TICK_LIMIT)

        ticks = self._numbers(cells, read, UNCLEAR)
        if (self._options.time_unit or self._options.decimal) and _is_read(ticks).any():
            self.used_options |= {"time_unit", "decimal"}
        return ticks

    def floats(self, cells: Cells) -> Floats:
        """Each number, or NaN."""
        values = self.plain_floats(cells)
        rows = np.flatnonzero(np.isnan(values) & ~cells.is_empty())
        if len(rows):
            odd = cells.take(rows).texts()
            tidy = Cells.of([_tidy_number(name) for name in odd.names])
            values[rows] = self.plain_floats(tidy.take(odd.codes))
        return values

    def plain_floats(self, cells: Cells) -> Floats:
        """The same for numbers of digits, signs and marks alone. It takes no Python step for other cells."""

        def read(some: Cells, marks: dict[str, int]) -> tuple[Floats, bool]:
            return read_floats(some.data, some.starts, some.ends, marks)

        self.used_options.add("decimal")
        return self._numbers(cells, read, np.inf)

    def moments(self, cells: Cells, abbreviation: str = "") -> Moments:
        options = self._options
        self.used_options.add("time_format")
        if options.time_format == "excel":
            return self._serial_dates(cells)
        if options.time_format:
            formats = [options.time_format] if self._is_text else [options.time_format, ISO]
            return dates_in(cells, formats, abbreviation)
        first = dates_in(cells, _CLEAR_FORMATS[:2], abbreviation)
        rows = np.flatnonzero(first.ticks == NO_TIME)
        if len(rows):
            first.ticks[rows], first.has_offset[rows] = self._numeric_dates(cells.take(rows), abbreviation)
            rows = rows[first.ticks[rows] == NO_TIME]
            first.ticks[rows], first.has_offset[rows] = dates_in(
                cells.take(rows), _CLEAR_FORMATS[2:], abbreviation
            )
        return first

    def _serial_dates(self, cells: Cells) -> Moments:
        """Days since 1899-12-30, as spreadsheets count them, to the millisecond that they keep."""
        days = self.floats(cells)
        is_serial = np.abs(days) < 1e7
        moments = dates_in(cells, [ISO])
        moments.ticks[is_serial] = 1000 * np.rint((days[is_serial] - 25_569) * 86_400_000).astype(np.int64)
        return moments

    def _numeric_dates(self, cells: Cells, abbreviation: str) -> Moments:
        for order, option in _ORDER_OPTIONS.items():
            if getattr(self._options, option):
                moments = dates_in(cells, _ORDERS[order], abbreviation)
                if _is_read(moments.ticks).any():
                    self.used_options.add(option)
                return moments
        findings = self._findings
        moments = dates_in(cells, _ORDERS[findings.orders[0]], abbreviation)
        is_open = len(findings.orders) > 1 or self._is_fragment
        rows = np.arange(len(cells)) if is_open else np.flatnonzero(moments.ticks == NO_TIME)
        some = cells.take(rows)
        ways = {order: dates_in(some, formats, abbreviation) for order, formats in _ORDERS.items()}
        ticks = {order: way.ticks for order, way in ways.items()}
        findings.orders, is_unclear = self._settle(some, ticks, findings.orders, "date")
        moments.ticks[rows], moments.has_offset[rows] = ways[findings.orders[0]]
        moments.ticks[rows[is_unclear]] = UNCLEAR
        return moments

    def _numbers(
        self,
        cells: Cells,
        read: Callable[[Cells, dict[str, int]], tuple[NDArray[Number], bool]],
        unclear: float,
    ) -> NDArray[Number]:
        marks = {"point": _marks(".", ","), "comma": _marks(",", ".", group_needs_point=True)}
        if self._options.decimal == "point":
            return read(cells, marks["point"])[0]
        if self._options.decimal == "comma":
            return read(cells, _marks(",", ".") if self._is_text else _marks(",."))[0]
        findings = self._findings
        values, any_marked = read(cells, marks[findings.decimals[0]])
        is_open = any_marked and (len(findings.decimals) > 1 or self._is_fragment)
        rows = np.arange(len(cells)) if is_open else np.flatnonzero(~_is_read(values))
        if len(rows):
            some = cells.take(rows)
            ways = {decimal: read(some, each)[0] for decimal, each in marks.items()}
            findings.decimals, is_unclear = self._settle(some, ways, findings.decimals, "number")
            values[rows] = ways[findings.decimals[0]]
            values[rows[is_unclear]] = unclear
        return values

    def _settle(
        self, cells: Cells, ways: Mapping[str, NDArray[Any]], still_open: tuple[str, ...], kind: str
    ) -> tuple[tuple[str, ...], Bools]:
        """The ways that are still open after these cells, and which cells of a post are unclear."""
        fits = {way: _is_read(values) for way, values in ways.items()}
        fits_any = np.logical_or.reduce(list(fits.values()))
        misfits = {way: fits_any & ~fits[way] for way in ways}
        remaining = tuple(way for way in still_open if not misfits[way].any())
        if not remaining and not self._is_fragment:
            cell = cells[max(int(misfits[way].argmax()) for way in still_open)]
            raise FileError(f"the {kind} {cell[:60]!r} is not written like those before it: {_ADVICE[kind]}")
        if not remaining:
            n_misfits = {way: int(np.count_nonzero(each)) for way, each in misfits.items()}
            remaining = tuple(way for way in ways if n_misfits[way] == min(n_misfits.values()))
        first, *others = remaining
        is_unclear = misfits[first]
        for way in others:
            is_unclear = is_unclear | (fits[way] & (ways[way] != ways[first]))
        if self._is_fragment:
            self.has_unclear |= bool(is_unclear.any())
            return remaining, is_unclear
        if is_unclear.any() and not self.doubt:
            row = int(is_unclear.argmax())
            advice = (
                _date_advice({way: ways[way][row] for way in remaining}) if kind == "date" else _ADVICE[kind]
            )
            self.doubt = UndecidedError(f"the {kind} {cells[row][:60]!r} can be read in two ways: {advice}")
        return remaining, np.zeros(len(cells), np.bool_)
