"""Says what to give when times cannot be read, or would be read as less than they are."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import lru_cache

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.times import DAY
from farpam_storage.formats.cells import SAMPLE_ROWS, Cells, Column
from farpam_storage.formats.rows.columns import quoted, words_of
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.markers import NO_VALUE
from farpam_storage.formats.rows.values import NO_TIME, dates_in

_CLOCK = re.compile(
    r"(?:1899-12-3[01][ T]|1900-01-01[ T])?"  # as databases and spreadsheets write a time without a day
    r"(?:[01]?\d|2[0-4])(?:[:h][0-5]\d(?::[0-6]\d(?:[.,:]\d+)?)?|\.[0-5]\d\.[0-5]\d|(?=\s?[ap]\.?m))"
    r"\s?(?:[ap]\.?m\.?)?\s?(?:[a-z]{1,5}|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
#: Columns with these names hold the time of day also as bare numbers: any, or from 0 to 24.
_CLOCK_NAME = re.compile(r"((start|begin|end) )?(time|hhmm|hhmmss|uhrzeit|heure|hora)( of day| utc| gmt)?")
_HOUR_NAME = re.compile(r"((start|begin|end) )?(hour|hr|hh)( of day| ending| utc| gmt)?")
_MINUTE_NAME = re.compile(r"((start|begin|end) )?(minute|min|mm)")
_SECOND_NAME = re.compile(r"((start|begin|end) )?(second|sec|ss)")
_ZONE_NAME = re.compile(r"tz|tz cd|time ?zone|(tz|utc|gmt|time ?zone) offset")
_UTC = re.compile(r"(Etc/)?(UTC|GMT|Z)?[-+0:.]*", re.IGNORECASE)
_HOUR = re.compile(r"[01]?\d|2[0-4]")
_DATE_WORDS = {"date", "datum", "fecha"}
_ABBREVIATION = re.compile(r"\d\s*(?:[AP]M\s)?(?!UTC|GMT)[A-Z]{2,4}[TZK](?: \d{4})?$")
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
#: 1899-12-30 to 1900-01-01, on which spreadsheets, databases and pandas put a time that has no date.
_STAND_IN_DAYS = (-25_569, -25_568, -25_567)
#: The roles of time whose columns are named by an option of the same name.
NAMED_ROLES = ("time", "start", "end")


def why_unread(conversion: Conversion, cell: str, column: str, role: str) -> str | None:
    """What is wrong with a cell that is no date, where that is more than its format."""
    if _CLOCK.fullmatch(cell) and conversion.plan.date:
        advice = (
            "if that is written in an unusual way, give time_format for both, or excel for serial numbers"
        )
        return f"has no date in {quoted(conversion.plan.date[0])}: {advice}"
    if _CLOCK.fullmatch(cell) and role in NAMED_ROLES:
        date = _nearest(column, conversion.date_columns)
        if date is None:
            return f"is only a time of day: give `{role}` twice, first with the column of the date"
        return f"is only a time of day: give {_joined(role, date, column)}"
    if _ABBREVIATION.search(cell):
        zone = conversion.options.timezone
        if zone is None:
            return "ends in the abbreviation of a zone: give `timezone`, as a place such as Europe/Berlin"
        return f"has an abbreviation that {zone} does not use at that time: check `timezone`"
    return None


def check_parts(conversion: Conversion, ticks: Int64s, column: str, date: Column, role: str) -> None:
    """For times from one column: they may be only the days, or only the times of day.

    `date` is the column that was tried before each cell.
    """
    findings, format = conversion.findings, conversion.options.time_format
    if (
        format
        and not re.search("%[Yy]|^excel$", format)
        and (day := _nearest(column, conversion.date_columns))
    ):
        advice = f"give {_joined(role, day, column)}, with a time_format for both"
        conversion.warnings.append(f"time_format has no date, so all times are on 1970-01-01: {advice}.")
    elif date:
        reason = f"the {role} is only a time of day: give {_joined(role, date[0], column)}"
        conversion.rows.refuse(np.isin(ticks // DAY, _STAND_IN_DAYS), lambda _: reason)
    elif role not in findings.timed:
        is_read = ticks != NO_TIME
        if (ticks[is_read] % DAY).any():
            findings.timed = (*findings.timed, role)
        elif is_read.any():
            _check_whole_days(conversion, column, role, is_read)


def _check_whole_days(conversion: Conversion, column: str, role: str, is_read: Bools) -> None:
    """For times that are all at midnight: another column may have their time of day."""
    options = conversion.options
    is_named = bool(getattr(options, role) or (role == "start" and options.time))
    if options.time_unit or (is_named and options.time_format):
        return
    if conversion.is_fragment and any(":" in cell for cell in conversion.sample.get(column, ())):
        return  # a post is too short to show that 00:00:00 is not meant
    plan = conversion.plan
    named = set(plan.used) - {signal.name for signal in plan.signals if not signal.is_named}
    spare = {name: cells for name, cells in conversion.sample.items() if name not in named}
    clocks = [name for name, cells in spare.items() if _holds_clock(name, cells)]
    clock = _nearest(column, clocks)
    if clock is None:
        return
    rest = _rest_of_clock(clock, spare)
    advice = f"to join them, give {_joined(role, column, clock, *rest)}"
    if rest:
        advice += f", with a time_format for all, such as '%Y-%m-%d %H %M{' %S' * (len(rest) - 1)}'"
    elif options.time_format or not all(map(_CLOCK.fullmatch, _filled(spare[clock]))):
        advice += ", with a time_format for both, such as '%Y-%m-%d %H' or '%Y-%m-%d %H%M'"
    if others := [quoted(name) for name in clocks if name != clock]:
        advice += f". It may also be in {' or '.join(others)}"
    problem = f"{quoted(column)} holds whole days, and {quoted(clock)} may hold their time of day: {advice}"
    if is_named:
        conversion.warnings.append(f"{problem}.")
    else:
        conversion.leave_open(
            is_read, lambda _: f"{problem}. For days alone, give only `{role}` {quoted(column)}"
        )


def _rest_of_clock(clock: str, names: Collection[str]) -> list[str]:
    """The columns of minutes and of seconds that go with one of hours."""
    minutes = _nearest(clock, [name for name in names if _MINUTE_NAME.fullmatch(_words(name))])
    seconds = _nearest(clock, [name for name in names if _SECOND_NAME.fullmatch(_words(name))])
    if not minutes or not _HOUR_NAME.fullmatch(_words(clock)):
        return []
    return [minutes, seconds] if seconds else [minutes]


def check_half_days(
    conversion: Conversion, ticks: Int64s, is_local: Bools, names: Sequence[str], role: str
) -> None:
    """A column of AM and PM may say that the times in the columns `names` are twelve hours off."""
    plan, options = conversion.plan, conversion.options
    if not plan.half_day:
        return
    halves = conversion.rows.texts([plan.half_day])
    spelt = np.array([name.replace(".", "").upper() for name in halves.names])[halves.codes]
    hours = ticks % DAY // (DAY // 24)
    is_off = is_local & (((spelt == "PM") & (hours < 12)) | ((spelt == "AM") & (hours == 12)))
    if not is_off.any():
        return
    columns = [*plan.date[:1], *names]
    problem = (
        f"{quoted(plan.half_day[0])} may say which half of the day a time is in: "
        f"to join them, give {_joined(role, *columns, plan.half_day[0])}"
    )
    if options.time or options.start:
        conversion.warnings.append(f"{problem}.")
    else:
        conversion.leave_open(
            is_off, lambda _: f"{problem}. If it does not, give only {_joined(role, *columns)}"
        )


def check_zone_column(conversion: Conversion, is_local: Bools, names: Sequence[str], role: str) -> None:
    """For times without an offset in the columns `names`: another column may hold their zone."""
    plan = conversion.plan
    unread = [name for name in _zone_columns(tuple(conversion.rows.table.names)) if name not in names]
    zone = next((name for name in unread if not _holds_utc(conversion.sample.get(name, ()))), None)
    if zone is None:
        return
    problem = (
        f"{quoted(zone)} may hold the zone of the times, and is not read: give `timezone`, which may be UTC, "
        f"or if it holds offsets such as +01:00, give {_joined(role, *plan.date[:1], *names, zone)}"
    )
    if conversion.is_fragment:  # a file can wait for the option, but the rows of a post would be lost
        conversion.warnings.append(f"{problem}.")
    else:
        conversion.leave_open(is_local, lambda _: problem)


@lru_cache(256)
def _zone_columns(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _ZONE_NAME.fullmatch(_words(name))]


def _holds_utc(cells: Sequence[str]) -> bool:
    return all(map(_UTC.fullmatch, _filled(cells)))


def _words(name: str) -> str:
    return " ".join(words_of(name)).lower()


def check_digits(conversion: Conversion, cells: Cells, column: str, is_read: Bools) -> None:
    """For the first times of a file of plain numbers: they may be dates such as 31012026 or 46095.25."""
    texts = list(dict.fromkeys(cells[row] for row in np.flatnonzero(is_read)[:SAMPLE_ROWS]))
    longest = max(texts, key=len, default="")
    is_named_date = not _DATE_WORDS.isdisjoint(word.lower() for word in words_of(column))
    if texts and all(map(_SERIAL.fullmatch, texts)) and (is_named_date or not longest.isdigit()):
        advice = "if they are a spreadsheet's dates, give time_format=excel"
        conversion.warnings.append(f"the times in {quoted(column)} are read as plain numbers: {advice}.")
    if not is_named_date and (len(longest) < 8 or len(texts) < 3):
        return
    padded = Cells.of([text.zfill(len(longest)) for text in texts])
    formats = [repr(format) for format in _DIGIT_FORMATS.get(len(longest), ()) if _all_fit(padded, format)]
    if formats:
        advice = f"give time_format, which may be {' or '.join(formats)}"
        conversion.leave_open(is_read, lambda row: f"the time {cells[row]!r} seems to be a date: {advice}")


def _all_fit(cells: Cells, format: str) -> bool:
    return all(day in _LIKELY_DAYS for day in (dates_in(cells, [format]).ticks // DAY).tolist())


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold() not in NO_VALUE]


def _holds_clock(name: str, cells: Sequence[str]) -> bool:
    filled = _filled(cells)
    if not any(re.search("[1-9]", cell) for cell in filled):
        return False
    words = _words(name)
    if _HOUR_NAME.fullmatch(words) and all(map(_HOUR.fullmatch, filled)):
        return True
    if _CLOCK_NAME.fullmatch(words):
        return filled[0][0].isdigit()
    return 2 * sum(_CLOCK.fullmatch(cell) is not None for cell in filled) > len(filled)


def _nearest(name: str, others: Sequence[str]) -> str | None:
    """So that `End Date` goes with `End Time`, and not with `Start Time`."""
    return next(iter(get_close_matches(name, others, n=1, cutoff=0)), None)


def _joined(role: str, *names: str) -> str:
    return " ".join(f"`{role}` {quoted(name)}" for name in names)
