"""Reads columns of times as exact ticks."""

import re
from collections.abc import Sequence

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.errors import OptionError
from farpam_core.times import DAY, FIRST_TICK, LAST_TICK, Duration
from farpam_storage.formats.cells import SAMPLE_ROWS, Cells, Column, Moments
from farpam_storage.formats.rows._dates import DIGITS
from farpam_storage.formats.rows.columns import quoted
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.local_times import from_local
from farpam_storage.formats.rows.markers import is_marked_date, is_marked_number, is_missing
from farpam_storage.formats.rows.time_advice import (
    NAMED_ROLES,
    check_digits,
    check_half_days,
    check_parts,
    why_unread,
)
from farpam_storage.formats.rows.values import NO_TIME, TOO_LARGE, UNCLEAR, dates_in, why_unclear
from farpam_storage.formats.rows.zones import abbreviations, to_utc

#: A file holds dates or plain numbers, whichever most of its first so many times are, in each column.
_MOST_VOTES = 100
_SHIFTS = {None: 6, "s": 6, "ms": 3, "us": 0, "ns": -3}
#: What databases and spreadsheets add to a date that has no time of day, and to a time that has no date.
_PADDING = re.compile(r"[ T](0?0:00(:00([.,]0+)?)?|12:00(:00)?\sAM)Z?$|^(1899-12-3[01]|1900-01-01)[ T]")
_TYPED_DURATION = re.compile(r"([0-9]{1,5})(\.[0-9]{6})s")


class TimeReader:
    """Gives ticks, with NO_TIME where a cell is empty. Any other cell that it cannot read is a bad row."""

    def __init__(self, conversion: Conversion, dated: bool | None) -> None:
        """`dated` is the kind of time, where that is known beforehand."""
        self._conversion = conversion
        self._rows, self._values = conversion.rows, conversion.values
        self._options, self._findings = conversion.options, conversion.findings
        self._shift = _SHIFTS[self._options.time_unit]
        if self._options.time_unit or self._options.time_format:
            dated = True
        self._is_told = dated is not None
        if self._is_told:
            self._findings.dated = dated

    @property
    def dated(self) -> bool:
        return bool(self._findings.dated)

    def ticks(
        self, columns: Sequence[Column], role: str, date: Column = (), start: Int64s | None = None
    ) -> Int64s:
        """The times in the joined columns.

        `date` goes before cells that hold only a time of day. `start` is given with ends.
        """
        rows = self._rows
        typed = rows.table.moments(columns[0]) if len(columns) == 1 else None
        if typed and self._findings.dated is not False:
            self._findings.dated = True
            moments = Moments(rows.chosen(typed.ticks), rows.chosen(typed.has_offset))
            self._vote(role, is_date=(is_read := moments.ticks != NO_TIME), is_read=is_read)
        else:
            moments = self._written(columns, role, date)
        if not self.dated:
            return moments.ticks
        self._conversion.used_options.add("timezone")
        ticks = moments.ticks
        if self._options.missing:
            ticks = np.where(is_marked_date(moments, self._options), NO_TIME, ticks)
        if len(columns) == 1 and role in NAMED_ROLES:
            check_parts(self._conversion, ticks, columns[0][0], date, role)
        is_local = ~moments.has_offset & (ticks >= FIRST_TICK) & (ticks <= LAST_TICK) & rows.is_good
        if is_local.any():
            if role in ("time", "start"):
                names = [column[0] for column in columns]
                check_half_days(self._conversion, ticks, is_local, names, role)
            ticks = from_local(self._conversion, ticks, is_local, [*columns, date], role, start)
        is_outside = ((ticks < FIRST_TICK) | (ticks > LAST_TICK)) & (ticks != NO_TIME)
        advice = ": check time_unit" if self._options.time_unit else ""
        rows.refuse(is_outside, lambda _: f"the {role} is not within the years 1 to 9999{advice}")
        return ticks

    def widths(self, column: Column) -> Int64s:
        """A column of durations, with 0 where a cell is empty."""
        cells = self._rows.cells(column)
        widths = self._values.ticks(cells, self._shift)
        if self.dated and not self._options.time_unit:
            widths[widths != 0] = NO_TIME
        widths[is_missing(cells, widths == NO_TIME, self._options.missing)] = 0
        if self.dated and len(rows := np.flatnonzero(widths == NO_TIME)):
            texts = cells.take(rows).texts()
            widths[rows] = np.array([_duration(name) for name in texts.names], np.int64)[texts.codes]
        like = (
            "a duration such as 30s (for bare numbers, give time_unit)"
            if self.dated
            else "a number from 0 up"
        )
        is_bad = (widths < 0) | (widths == TOO_LARGE)
        self._rows.refuse(is_bad, lambda row: f"the uncertainty {cells[row][:60]!r} is not {like}")
        return np.where(is_bad, 0, widths)

    def _n_votes_left(self, role: str) -> int:
        return 0 if self._is_told else _MOST_VOTES - sum(self._findings.votes.get(role, ()))

    def _vote(self, role: str, is_date: Bools, is_read: Bools) -> None:
        findings = self._findings
        if (n_left := self._n_votes_left(role)) and len(votes := is_date[is_read.nonzero()[0][:n_left]]):
            (n_dates, n_numbers), n_more = findings.votes.get(role, (0, 0)), int(np.count_nonzero(votes))
            findings.votes = findings.votes | {role: (n_dates + n_more, n_numbers + len(votes) - n_more)}
            if findings.dated is None:
                findings.dated = findings.verdict

    def _written(self, columns: Sequence[Column], role: str, date: Column) -> Moments:
        """The times in columns of text."""
        rows, options = self._rows, self._options
        parts = [rows.cells(column) for column in columns]
        cells = Cells.join(parts)
        dates = rows.cells(date) if date else None
        ticks, is_date, has_offset = self._read(parts, cells, dates, role)
        if dates is not None and not options.time_unit:
            advice = f"give `time` to say whether {quoted(date[0])} belongs to it"
            is_number = (ticks != NO_TIME) & ~is_date & ~dates.is_empty()
            rows.refuse(is_number, lambda row: f"the time {cells[row][:60]!r} is not a time of day: {advice}")
            ticks[is_number] = NO_TIME
        is_empty = self._is_empty(columns, parts, cells, ticks, role)
        ticks[is_empty] = NO_TIME
        is_first = self._findings.dated is None
        if self._n_votes_left(role) or (self.dated and not is_date.all()):
            self._vote_with_digits(cells, Moments(ticks, has_offset), is_date, role)
        if is_first and not self.dated:
            check_digits(self._conversion, cells, columns[0][0], ticks != NO_TIME)
        self._check(cells, ticks, is_date, is_empty, columns[-1][0], role)
        return Moments(ticks, has_offset)

    def _read(
        self, parts: Sequence[Cells], cells: Cells, dates: Cells | None, role: str
    ) -> tuple[Int64s, Bools, Bools]:
        """The ticks, which of them are from dates, and which are in UTC. `cells` is the `parts`, joined."""
        if self.dated and not (self._options.time_unit or self._n_votes_left(role)) and dates is None:
            ticks, has_offset = self._dates(parts, cells)
            return ticks, np.not_equal(ticks, NO_TIME), has_offset
        ticks = np.full(len(cells), NO_TIME)
        is_date, has_offset = np.zeros(len(cells), np.bool_), np.ones(len(cells), np.bool_)

        def add_dates(sources: Sequence[Cells]) -> None:
            if len(rows := np.flatnonzero(ticks == NO_TIME)):
                some = [source.take(rows) for source in sources]
                ticks[rows], has_offset[rows] = self._dates(some, Cells.join(some))
                is_date[rows] = ticks[rows] != NO_TIME

        if dates is not None:
            add_dates([dates, cells])
            has_offset[~is_date] = True
        if not self._options.time_format:
            numbers = self._values.ticks(cells if dates is None else cells.without(is_date), self._shift)
            ticks = numbers if dates is None else np.where(is_date, ticks, numbers)
        add_dates(parts)
        return ticks, is_date, has_offset

    def _dates(self, parts: Sequence[Cells], cells: Cells) -> Moments:
        """The dates in `cells`, which is the `parts`, joined."""
        if self._options.time_format == "excel" and len(parts) == 2:
            return self._serial_sums(*parts)
        moments = self._zoned_dates(cells)
        if len(parts) > 1 and len(rows := np.flatnonzero(moments.ticks == NO_TIME)):
            bare = Cells.join([_without_padding(part.take(rows)) for part in parts])
            moments.ticks[rows], moments.has_offset[rows] = self._zoned_dates(bare)
        return moments

    def _serial_sums(self, dates: Cells, clocks: Cells) -> Moments:
        """A spreadsheet's day, and its time of day as a fraction or as text."""
        days, has_offset = self._values.moments(dates)
        clock = dates_in(clocks, ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f"]).ticks
        fractions = self._values.floats(clocks)
        is_fraction = (fractions >= 0) & (fractions <= 1)
        clock[is_fraction] = 1000 * np.rint(fractions[is_fraction] * (DAY // 1000))
        return Moments(np.where((days == NO_TIME) | (clock == NO_TIME), NO_TIME, days + clock), has_offset)

    def _zoned_dates(self, cells: Cells) -> Moments:
        """A date may end in an abbreviation such as CET, if `timezone` uses that one at that time."""
        moments = self._values.moments(cells)
        zone = self._options.timezone or "UTC"
        for abbreviation, offsets in abbreviations(zone).items():
            rows = np.flatnonzero((moments.ticks == NO_TIME) & ~cells.is_empty())
            if not len(rows):
                break
            local = self._values.moments(cells.take(rows), abbreviation).ticks
            is_read = (local >= FIRST_TICK) & (local <= LAST_TICK)
            rows, local = rows[is_read], local[is_read]
            for utc in to_utc(local, zone):
                fits = np.isin(local - utc, offsets)
                moments.ticks[rows[fits]] = utc[fits]
                moments.has_offset[rows[fits]] = True
        return moments

    def _is_empty(
        self, columns: Sequence[Column], parts: Sequence[Cells], cells: Cells, ticks: Int64s, role: str
    ) -> Bools:
        """Which rows have no time. One that has only some of its parts is a bad row."""
        markers = self._options.missing
        is_empty = np.zeros(len(cells), np.bool_)
        for part in parts:
            is_empty |= is_missing(part, np.equal(ticks, NO_TIME) | part.is_empty(), markers)
        if len(parts) > 1:
            shared = self._conversion.plan.time if role == "end" else ()  # such as one date for start and end
            is_filled = np.zeros(len(cells), np.bool_)
            for column, part in zip(columns, parts, strict=True):
                if column not in shared:
                    is_filled |= ~is_missing(part, is_empty, markers)
            self._rows.refuse(
                is_empty & is_filled, lambda row: f"the {role} {cells[row][:60]!r} is not complete"
            )
        if role == "end" and markers:  # such as 0 or 9999-12-31 for "still open"
            is_empty |= is_marked_number(ticks / 10.0**self._shift, markers)
            for each in (cells, *parts[:-1]):
                is_empty |= is_missing(each, ~is_empty, markers)
        return is_empty

    def _vote_with_digits(self, cells: Cells, moments: Moments, is_date: Bools, role: str) -> None:
        """A number such as 20260131 votes for dates, and is read as one if they win."""
        ticks = moments.ticks
        is_number = (ticks != NO_TIME) & ~is_date
        if self._options.time_unit:
            self._check_unit(cells.take(np.flatnonzero(is_number)[:SAMPLE_ROWS]))
            return
        digits = dates_in(cells.without(~is_number), [DIGITS]).ticks
        is_digits = digits != NO_TIME
        self._vote(role, is_date | is_digits, is_digits | ((ticks != NO_TIME) & (ticks != TOO_LARGE)))
        if self.dated:
            ticks[is_digits] = digits[is_digits]
            moments.has_offset[is_digits] = False
            is_date |= is_digits

    def _check_unit(self, numbers: Cells) -> None:
        """Ten digits are not doubted: the seconds since 1970 have as many."""
        if len(numbers) and len(numbers[0]) != 10 and NO_TIME not in dates_in(numbers, [DIGITS]).ticks:
            warning = (
                "the times look like dates in digits, such as 20260131: if they are, leave out time_unit."
            )
            self._conversion.warnings.append(warning)

    def _check(
        self, cells: Cells, ticks: Int64s, is_date: Bools, is_empty: Bools, column: str, role: str
    ) -> None:
        """Refuses the rows whose time is not read, or is of the other kind than the file's."""
        options, refuse = self._options, self._rows.refuse

        def name(row: int) -> str:
            return f"the {role} {cells[row][:60]!r}"

        def reason(row: int) -> str:
            problem = why_unread(self._conversion, cells[row], column, role)
            return f"{name(row)} {problem or self._usual_problem()}"

        too_large = ticks == TOO_LARGE
        advice = "if it counts from 1970, check time_unit; if it is a date in digits, give time_format"
        refuse(too_large, lambda row: f"{name(row)} is too large: {advice}")
        is_unclear = ticks == UNCLEAR
        refuse(is_unclear, lambda row: f"{name(row)} {why_unclear('date' if is_date[row] else 'number')}")
        ticks[too_large | is_unclear] = NO_TIME
        is_read = ticks != NO_TIME
        if not self.dated:
            refuse(is_date, lambda row: f"{name(row)} is a date, and the others are plain numbers")
        elif not options.time_unit:
            is_read &= is_date
        refuse(~is_read & ~is_empty, reason)

    def _usual_problem(self) -> str:
        if self._options.time_format:
            return f"does not fit time_format {self._options.time_format!r}"
        if self.dated and not self._options.time_unit:
            return "is not a date like the others"
        return "is not a date or a number: if it is written in an unusual way, give time_format"


def _without_padding(cells: Cells) -> Cells:
    texts = cells.texts()
    return Cells.of([_as_clock(_PADDING.sub("", name)) for name in texts.names]).take(texts.codes)


def _as_clock(text: str) -> str:
    """Databases and spreadsheets may type a time of day as a duration."""
    if not (found := _TYPED_DURATION.fullmatch(text)):
        return text
    minutes, seconds = divmod(int(found[1]), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}{found[2]}"


def _duration(text: str) -> int:
    try:
        return Duration.parse(text).on_clock(True, "uncertainty")
    except OptionError:
        return -1
