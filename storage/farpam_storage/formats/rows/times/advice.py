"""Says what to give when a cell cannot be read as a time, or when plain numbers seem to be dates."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.messages import Message, joined
from farpam_core.times import DAY
from farpam_storage.formats.batch import quoting
from farpam_storage.formats.cells import SAMPLE_ROWS, Cells
from farpam_storage.formats.rows._values import DIGITS
from farpam_storage.formats.rows.column_names import quoted_name, words_of
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.selection import Reason, about
from farpam_storage.formats.rows.values import NO_TIME, dates_in

#: The roles of time whose columns are named by an option of the same name.
NAMED_ROLES = ("time", "start", "end")
#: A time of day without a date.
TIME_OF_DAY = re.compile(
    r"(?:1899-12-3[01][ T]|1900-01-01[ T])?"  # as databases and spreadsheets write a time without a day
    r"(?:[01]?\d|2[0-4])(?:[:h][0-5]\d(?::[0-6]\d(?:[.,:]\d+)?)?|\.[0-5]\d\.[0-5]\d|(?=\s?[ap]\.?m))"
    r"\s?(?:[ap]\.?m\.?)?\s?(?:[a-z]{1,5}|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
#: The end of a date such as 2026-03-14 18:05 CET.
_ZONE_ABBREVIATION = re.compile(r"\d\s*(?:[AP]M\s)?(?!UTC|GMT)[A-Z]{2,4}[TZK](?: \d{4})?$")
#: How spreadsheets count the days from 2009 to 2036.
_SERIAL = re.compile(r"4\d{4}([.,]\d+)?")
#: By their length, the ways in which digits alone could be a date, other than with the whole year first.
_DIGIT_FORMATS = {
    6: ("%y%m%d", "%d%m%y", "%m%d%y", "%Y%m"),
    7: ("%Y%j",),
    8: ("%d%m%Y", "%m%d%Y"),
    12: ("%y%m%d%H%M%S", "%d%m%y%H%M%S", "%m%d%y%H%M%S", "%d%m%Y%H%M", "%m%d%Y%H%M"),
    14: ("%d%m%Y%H%M%S", "%m%d%Y%H%M%S"),
}
#: From 1900 to 2099, in days from 1970.
_LIKELY_DAYS = range(-25_567, 47_482)
_DATE_WORDS = {"date", "datum", "fecha"}
#: Unless the column is named like a date, it takes so many digits and different numbers to suspect one.
_LEAST_DIGITS = 8
_LEAST_NUMBERS = 3
#: The seconds since 1970 have so many digits.
_UNIX_DIGITS = 10


def nearest_name(name: str, others: Sequence[str]) -> str | None:
    """The most similar of the others, so that `End Date` goes with `End Time` and not with `Start Time`."""
    matches = get_close_matches(name, others, n=1, cutoff=0)
    return matches[0] if matches else None


def option_for_each(role: str, *names: str) -> Message:
    """The role's option once for each column, as in `time` 'Date' `time` 'Hour'."""
    return joined(" ", [Message("`{role}` {name}", role=role, name=quoted_name(name)) for name in names])


def why_unread(conversion: Conversion, cells: Cells, column: str, role: str) -> Reason:
    """For each row whose cell is not read, what is wrong with it."""
    before = about(role, "the {role} ")
    usual_problem = _usual_problem(conversion)
    zone_problem = _zone_problem(conversion.options.timezone)
    may_lack_date = conversion.plan.date or role in NAMED_ROLES

    @cache
    def clock_problem() -> Message:
        """Made only if it is needed, since it looks at every column."""
        return _clock_problem(conversion, column, role)

    def reason(row: int) -> Message:
        cell = cells[row]
        if may_lack_date and TIME_OF_DAY.fullmatch(cell):
            return quoting(before, cell, clock_problem())
        if _ZONE_ABBREVIATION.search(cell):
            return quoting(before, cell, zone_problem)
        return quoting(before, cell, usual_problem)

    return reason


def _usual_problem(conversion: Conversion) -> Message:
    options = conversion.options
    if options.time_format:
        return Message(" does not fit `time_format` {format!r}", format=options.time_format)
    if conversion.inferences.dated and not options.time_unit:
        if conversion.context.is_message:  # which is read without any others
            return Message(" is not a date: give `time_unit` if it counts from 1970, or else `time_format`")
        return Message(" is not a date like the others")
    return Message(" is not a date or a number: if it is written in an unusual way, give `time_format`")


def _zone_problem(zone: str | None) -> Message:
    if zone is None:
        return Message(
            " ends in the abbreviation of a zone: give `timezone`, as a place such as Europe/Berlin"
        )
    return Message(
        " has an abbreviation that {zone} does not use at that time: check `timezone`",
        zone=Message.verbatim(zone),
    )


def _clock_problem(conversion: Conversion, column: str, role: str) -> Message:
    if conversion.plan.date:
        return Message(
            " has no date in {date}: if that is written in an unusual way, "
            "give `time_format` for both, or excel for serial numbers",
            date=quoted_name(conversion.plan.date[0]),
        )
    date = nearest_name(column, conversion.date_columns)
    if date is None:
        return about(role, " is only a time of day: give `{role}` twice, first with the column of the date")
    return Message(" is only a time of day: give {options}", options=option_for_each(role, date, column))


def check_unit(conversion: Conversion, cells: Cells, is_number: Bools) -> None:
    """Warns if the first numbers that `time_unit` is applied to all look like dates such as 20260131."""
    numbers = cells.take(np.flatnonzero(is_number)[:SAMPLE_ROWS])
    if not len(numbers) or len(numbers[0]) == _UNIX_DIGITS:
        return
    if NO_TIME not in dates_in(numbers, [DIGITS]).ticks:
        problem = "the times look like dates in digits, such as 20260131: if they are, leave out `time_unit`"
        conversion.warn(Message(problem))


def check_digits(conversion: Conversion, cells: Cells, column: str, is_read: Bools) -> None:
    """For the first times of a file of plain numbers: they may be dates such as 31012026 or 46095.25."""
    texts = list(dict.fromkeys(cells[row] for row in np.flatnonzero(is_read)[:SAMPLE_ROWS]))
    if not texts:
        return
    longest = max(texts, key=len)
    is_named_date = any(word.lower() in _DATE_WORDS for word in words_of(column))
    if all(map(_SERIAL.fullmatch, texts)) and (is_named_date or not longest.isdigit()):
        problem = Message(
            "the times in {column} are read as plain numbers: "
            "if they are a spreadsheet's dates, give `time_format=excel`",
            column=quoted_name(column),
        )
        conversion.warn(problem)
    if not is_named_date and (len(longest) < _LEAST_DIGITS or len(texts) < _LEAST_NUMBERS):
        return
    padded = Cells.of([text.zfill(len(longest)) for text in texts])  # a leading zero is easily lost
    formats = [format for format in _DIGIT_FORMATS.get(len(longest), ()) if _all_fit(padded, format)]
    if formats:
        before = Message("the time ")
        choices = Message.verbatim(" or ".join(map(repr, formats)))
        after = Message(" seems to be a date: give `time_format`, which may be {choices}", choices=choices)
        conversion.leave_undecided(is_read, lambda row: quoting(before, cells[row], after))


def _all_fit(cells: Cells, format: str) -> bool:
    days = dates_in(cells, [format]).ticks // DAY
    return all(day in _LIKELY_DAYS for day in days.tolist())
