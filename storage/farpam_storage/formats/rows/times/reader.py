"""Reads the columns of a role of time as exact ticks, and refuses the rows whose time cannot be read.

The roles are "time", "start", "end", "earliest time" and "latest time".
"""

from collections.abc import Sequence

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.messages import Message
from farpam_core.times import FIRST_TICK, LAST_TICK
from farpam_storage.formats.batch import quoting
from farpam_storage.formats.cells import Cells, Column, Timestamps
from farpam_storage.formats.rows._values import DIGITS
from farpam_storage.formats.rows.column_names import quoted_name
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.markers import is_marked_date, is_marked_number, is_missing
from farpam_storage.formats.rows.selection import about, about_cell
from farpam_storage.formats.rows.times.advice import NAMED_ROLES, check_digits, check_unit, why_unread
from farpam_storage.formats.rows.times.local import from_local
from farpam_storage.formats.rows.times.other_columns import check_half_days, check_parts
from farpam_storage.formats.rows.times.parsing import ParsedTimes, parse_dates, parse_times, shift_of
from farpam_storage.formats.rows.values import NO_TIME, TOO_LARGE, UNCLEAR, WHY_UNCLEAR, dates_in

_TOO_LARGE = (
    "is too large: if it counts from 1970, check `time_unit`; if it is a date in digits, give `time_format`"
)


class TimeReader:
    """Reads the times of one table. The first hundred of each role vote on whether the input has dates."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._rows = conversion.rows
        self._options = conversion.options
        self._inferences = conversion.inferences
        required_dated = conversion.context.required_dated
        self._takes_votes = required_dated is None
        if required_dated is not None:
            self._inferences.dated = required_dated

    def required_ticks(self, role: str) -> Int64s:
        """The "time" or the "start", which every good row has."""
        plan = self._conversion.plan
        ticks = self.ticks(plan.time, role, plan.date)
        self._rows.refuse(ticks == NO_TIME, about(role, "the {role} is empty"))
        return ticks

    def ticks(
        self, columns: Sequence[Column], role: str, date: Column = (), start: Int64s | None = None
    ) -> Int64s:
        """The times in the joined columns, with NO_TIME where they are empty. Other faults make a bad row.

        `date` goes before cells that hold only a time of day. `start` is given with ends.
        """
        times = self._typed(columns, role) or self._written(columns, role, date)
        if not self._inferences.dated:
            return times.ticks
        conversion = self._conversion
        conversion.used_options.add("timezone")
        ticks = times.ticks
        if self._options.missing:
            ticks = np.where(is_marked_date(times, self._options), NO_TIME, ticks)
        if len(columns) == 1 and role in NAMED_ROLES:
            check_parts(conversion, ticks, columns[0][0], date, role)
        is_local = ~times.has_offset & _is_in_calendar(ticks) & self._rows.is_good
        if is_local.any():
            if role in ("time", "start"):
                check_half_days(conversion, ticks, is_local, [column[0] for column in columns], role)
            ticks = from_local(conversion, ticks, is_local, [*columns, date], role, start)
        if self._options.time_unit:
            reason = about(role, "the {role} is not within the years 1 to 9999: check `time_unit`")
        else:
            reason = about(role, "the {role} is not within the years 1 to 9999")
        self._rows.refuse(~_is_in_calendar(ticks) & (ticks != NO_TIME), reason)
        return ticks

    def _typed(self, columns: Sequence[Column], role: str) -> Timestamps | None:
        """The times of a column that holds dates already, unless the input has plain numbers."""
        if len(columns) > 1 or self._inferences.dated is False:
            return None
        rows = self._rows
        typed = rows.table.timestamps(columns[0])
        if typed is None:
            return None
        self._inferences.dated = True
        dates = Timestamps(rows.chosen(typed.ticks), rows.chosen(typed.has_offset))
        is_read = dates.ticks != NO_TIME
        self._vote(role, is_date=is_read, is_read=is_read)
        return dates

    def _written(self, columns: Sequence[Column], role: str, date: Column) -> Timestamps:
        """The times in columns of text."""
        parts = [self._rows.cells(column) for column in columns]
        cells = Cells.join(parts)
        times = self._parsed(parts, cells, date, role)
        is_empty = self._is_empty(columns, parts, cells, times.ticks, role)
        times.ticks[is_empty] = NO_TIME

        are_first = self._inferences.dated is None  # of the input's times; the votes below end that
        if self._n_votes_left(role) or (self._inferences.dated and not times.is_date.all()):
            self._classify_numbers(cells, times, role)
        if are_first and not self._inferences.dated:
            check_digits(self._conversion, cells, columns[0][0], times.ticks != NO_TIME)
        self._refuse_unread(cells, times, is_empty, columns[-1][0], role)
        return Timestamps(times.ticks, times.has_offset)

    def _parsed(self, parts: Sequence[Cells], cells: Cells, date: Column, role: str) -> ParsedTimes:
        """`cells` is the `parts`, joined."""
        conversion = self._conversion
        if date:
            days = self._rows.cells(date)
            times = parse_times(conversion, parts, cells, days)
            if not self._options.time_unit:
                self._refuse_numbers_beside_days(cells, times, days, date[0])
            return times
        may_have_numbers = not self._inferences.dated or self._options.time_unit or self._n_votes_left(role)
        if may_have_numbers:
            return parse_times(conversion, parts, cells, days=None)
        dates = parse_dates(conversion, parts, cells)
        return ParsedTimes(dates.ticks, np.not_equal(dates.ticks, NO_TIME), dates.has_offset)

    def _refuse_numbers_beside_days(self, cells: Cells, times: ParsedTimes, days: Cells, column: str) -> None:
        is_number = (times.ticks != NO_TIME) & ~times.is_date & ~days.is_empty()
        if not is_number.any():
            return
        before = Message("the time ")
        after = Message(
            " is not a time of day: give `time` to say whether {date} belongs to it", date=quoted_name(column)
        )
        self._rows.refuse(is_number, lambda row: quoting(before, cells[row], after))
        times.ticks[is_number] = NO_TIME

    def _is_empty(
        self, columns: Sequence[Column], parts: Sequence[Cells], cells: Cells, ticks: Int64s, role: str
    ) -> Bools:
        """Which rows have no time. Those that have only some parts of it are also refused."""
        markers = self._options.missing
        is_empty = np.zeros(len(cells), np.bool_)
        for part in parts:
            is_empty |= is_missing(part, np.equal(ticks, NO_TIME) | part.is_empty(), markers)
        if len(parts) > 1:
            shared = self._conversion.plan.time if role == "end" else ()  # such as one date for start and end
            has_a_part = np.zeros(len(cells), np.bool_)
            for column, part in zip(columns, parts, strict=True):
                if column not in shared:
                    has_a_part |= ~is_missing(part, is_empty, markers)
            self._rows.refuse(is_empty & has_a_part, about_cell(role, cells, "is not complete"))
        if role == "end" and markers:  # such as 0 or 9999-12-31 for "still open"
            numbers = ticks / 10.0 ** shift_of(self._options)
            is_empty |= is_marked_number(numbers, markers)
            for each in (cells, *parts[:-1]):
                is_empty |= is_missing(each, ~is_empty, markers)
        return is_empty

    def _classify_numbers(self, cells: Cells, times: ParsedTimes, role: str) -> None:
        """Counts the votes. A number such as 20260131 votes for dates, and is one if they win."""
        is_read = times.ticks != NO_TIME
        is_number = is_read & ~times.is_date
        if self._options.time_unit:
            check_unit(self._conversion, cells, is_number)
            return
        digit_dates = dates_in(cells.without(~is_number), [DIGITS]).ticks
        is_digit_date = digit_dates != NO_TIME
        may_vote = is_digit_date | (is_read & (times.ticks != TOO_LARGE))
        self._vote(role, is_date=times.is_date | is_digit_date, is_read=may_vote)
        if self._inferences.dated:
            times.ticks[is_digit_date] = digit_dates[is_digit_date]
            times.has_offset[is_digit_date] = False
            times.is_date[is_digit_date] = True

    def _n_votes_left(self, role: str) -> int:
        return self._inferences.n_votes_left(role) if self._takes_votes else 0

    def _vote(self, role: str, is_date: Bools, is_read: Bools) -> None:
        n_left = self._n_votes_left(role)
        if not n_left:
            return
        voters = np.flatnonzero(is_read)[:n_left]
        if len(voters):
            n_dates = int(np.count_nonzero(is_date[voters]))
            self._inferences.add_votes(role, n_dates=n_dates, n_numbers=len(voters) - n_dates)

    def _refuse_unread(
        self, cells: Cells, times: ParsedTimes, is_empty: Bools, column: str, role: str
    ) -> None:
        """Refuses the rows whose time is not read, or is of the other kind than the input's."""
        refuse = self._rows.refuse
        is_too_large = times.ticks == TOO_LARGE
        refuse(is_too_large, about_cell(role, cells, _TOO_LARGE))
        is_unclear = times.ticks == UNCLEAR
        if is_unclear.any():
            refuse(is_unclear & times.is_date, about_cell(role, cells, WHY_UNCLEAR["date"]))
            refuse(is_unclear, about_cell(role, cells, WHY_UNCLEAR["number"]))
        times.ticks[is_too_large | is_unclear] = NO_TIME
        is_read = times.ticks != NO_TIME
        if not self._inferences.dated:
            refuse(times.is_date, about_cell(role, cells, "is a date, and the others are plain numbers"))
        elif not self._options.time_unit:
            is_read &= times.is_date
        is_unread = ~is_read & ~is_empty
        if is_unread.any():
            refuse(is_unread, why_unread(self._conversion, cells, column, role))


def _is_in_calendar(ticks: Int64s) -> Bools:
    return (ticks >= FIRST_TICK) & (ticks <= LAST_TICK)
