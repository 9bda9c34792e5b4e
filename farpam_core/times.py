"""Times and durations as whole ticks, so that comparing them is exact. Imports nothing heavy.

Times are either *dated* or plain numbers. A tick is a millionth: a microsecond since the epoch for dated
times, and 0.000001 for plain numbers.
"""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from numbers import Real

from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.timezones import find_zone

TICKS = 1_000_000  #: in a second, or in one unit of a plain number
DAY = 86_400 * TICKS
#: Times and durations are smaller than this, so that the kernels can double and add them in 64 bits.
TICK_LIMIT = 2**61
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ONE_TICK = timedelta(microseconds=1)
_NANOSECONDS_PER_TICK = 1000
#: Dated times lie in the years 1 to 9999.
FIRST_TICK = (datetime.min.replace(tzinfo=UTC) - EPOCH) // _ONE_TICK
LAST_TICK = (datetime.max.replace(tzinfo=UTC) - EPOCH) // _ONE_TICK

_TICKS_OF_UNIT = {
    "w": 7 * DAY,
    "d": DAY,
    "h": 3600 * TICKS,
    "m": 60 * TICKS,
    "s": TICKS,
    "ms": 1000,
    "us": 1,
}
_CALENDAR_UNITS = ("w", "d")
_CLOCK_UNITS = ("h", "m")

# The lengths are bounded, so that no text is slow to match or to convert.
_DIGITS = r"(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})"
_NUMBER = re.compile(rf"[-+]?{_DIGITS}(?:[eE][-+]?[0-9]{{1,2}})?")
_UNIT = r"ms|us|w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_PART = re.compile(rf"({_DIGITS}) ?({_UNIT}) ?")
_PARTS = re.compile(rf"(?:{_PART.pattern}){{1,8}}")


@dataclass(frozen=True)
class Duration:
    """A length of time: `90s`, `1h30m` or `2d` for dated times, a bare number for plain ones."""

    ticks: int
    has_unit: bool
    in_days: bool = False  #: written in days or weeks, so as a period it follows the calendar

    @classmethod
    def parse(cls, value: object) -> "Duration":
        """Takes text, a number or a `timedelta`."""
        if isinstance(value, Duration):
            return value
        duration = None
        if isinstance(value, timedelta):
            ticks = value // _ONE_TICK
            duration = cls(ticks, has_unit=True, in_days=ticks % DAY == 0)
        elif isinstance(value, str | Real | Decimal):
            duration = cls._parse_text(str(value).strip())
        if duration is None:
            raise OptionError(
                "{value!r} is not a duration", "write 90s, 15m, 2h, 3d, 1w or a plain number", value=value
            )
        if duration.ticks < 0:
            raise OptionError("{value} is negative", value=value)
        if duration.ticks >= TICK_LIMIT:
            raise OptionError("{value} is too long to hold", value=value)
        return duration

    @classmethod
    def _parse_text(cls, text: str) -> "Duration | None":
        if _NUMBER.fullmatch(text):
            return cls(round(Decimal(text) * TICKS), has_unit=False)
        if not _PARTS.fullmatch(text):
            return None
        total = Decimal(0)
        units = []
        for number, word in _PART.findall(text):
            unit = word if word in _TICKS_OF_UNIT else word[0]  # "hours" is "h"
            total += Decimal(number) * _TICKS_OF_UNIT[unit]
            units.append(unit)
        ticks = round(total)
        in_days = ticks % DAY == 0 and all(unit in _CALENDAR_UNITS for unit in units)
        return cls(ticks, has_unit=True, in_days=in_days)

    def on_clock(self, dated: bool, option: str) -> int:
        """The ticks, if the duration suits the times: dated ones need a unit, and plain numbers take none.

        Zero suits both. `option` is the name of the option that gave the duration, for the error.
        """
        if self.ticks == 0 or self.has_unit == dated:
            return self.ticks
        written = Message.verbatim(self)
        if dated:
            raise OptionError(
                "`{name}` needs a unit, such as {written}s or {written}h: the times are dates",
                name=option,
                written=written,
            )
        raise OptionError(
            "`{name}` must be a plain number, not {written}: the times are plain numbers "
            "(if they count from the epoch, give `time_unit`)",
            name=option,
            written=written,
        )

    def __str__(self) -> str:
        """In the largest unit that gives a whole number, and else in seconds. `parse` reads it back."""
        if not self.has_unit:
            return _decimal_text(self.ticks)
        units = (*_CALENDAR_UNITS, *_CLOCK_UNITS) if self.in_days else _CLOCK_UNITS
        for unit in units:
            number, remainder = divmod(self.ticks, _TICKS_OF_UNIT[unit])
            if number and not remainder:
                return f"{number}{unit}"
        return f"{_decimal_text(self.ticks)}s"


def _decimal_text(ticks: int) -> str:
    """The ticks as a number of whole units, without trailing zeros."""
    sign = "-" if ticks < 0 else ""
    whole, fraction = divmod(abs(ticks), TICKS)
    return f"{sign}{whole}.{fraction:06}".rstrip("0").rstrip(".")


def now_in_ticks() -> int:
    """The time by this machine's clock."""
    return time.time_ns() // _NANOSECONDS_PER_TICK


def ticks_of(moment: datetime) -> int:
    """The ticks since the epoch of a moment that has a time zone."""
    return (moment - EPOCH) // _ONE_TICK


def format_time(ticks: int, dated: bool) -> str:
    """ISO 8601 in UTC, or the plain number. A date outside the years 1 to 9999 is given as the nearest."""
    if not dated:
        return _decimal_text(ticks)
    ticks = min(max(ticks, FIRST_TICK), LAST_TICK)
    return (EPOCH + timedelta(microseconds=ticks)).isoformat().replace("+00:00", "Z")


def plain_time(ticks: int, dated: bool) -> str | float:
    """Text in ISO 8601, or a plain number."""
    if dated:
        return format_time(ticks, dated=True)
    return ticks / TICKS if ticks % TICKS else ticks // TICKS


def format_clock_time(seconds: float) -> str:
    """A value of `time.time`, in ISO 8601."""
    return format_time(round(seconds * TICKS), dated=True)


def rough_duration(seconds: float) -> str:
    """An age or an uptime, rounded for people: `0.4 s`, `90 s`, `3 min`, `12 d`."""
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def is_number(text: str) -> bool:
    """Whether a time that is given as an option is written as a plain number."""
    return _NUMBER.fullmatch(text) is not None


def parse_instant(text: str, dated: bool, timezone: str, option: str) -> int:
    """The ticks of one time that is given as an option: ISO 8601 for dated times, else a number.

    A date without an offset is in `timezone`. `option` is the option's name, for the error.
    """
    if not dated:
        if not is_number(text) or abs(Decimal(text)) * TICKS >= TICK_LIMIT:
            raise OptionError(
                "`{name}` must be a plain number like the times, not {text!r}", name=option, text=text
            )
        return round(Decimal(text) * TICKS)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise OptionError(
            "`{name}` must be a date like 2026-01-31 06:00, not {text!r}", name=option, text=text
        ) from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=find_zone(timezone))
    return ticks_of(moment)
