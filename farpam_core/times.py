"""Times and durations as whole ticks, so that comparing them is exact.

A tick is a millionth: a microsecond since the epoch for *dated* times, and 0.000001 for plain numbers.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from numbers import Real

from farpam_core.errors import OptionError
from farpam_core.timezones import find_zone

TICKS = 1_000_000
DAY = 86_400 * TICKS
#: Times and durations are smaller than this, so that the kernels can double and add them in 64 bits.
TICK_LIMIT = 2**61
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
#: Dated times lie in the years 1 to 9999.
FIRST_TICK = (datetime.min.replace(tzinfo=UTC) - EPOCH) // timedelta(microseconds=1)
LAST_TICK = (datetime.max.replace(tzinfo=UTC) - EPOCH) // timedelta(microseconds=1)

_UNITS = {
    "w": 7 * DAY,
    "d": DAY,
    "h": 3600 * TICKS,
    "m": 60 * TICKS,
    "s": TICKS,
    "ms": 1000,
    "us": 1,
}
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
        if isinstance(value, Duration):
            return value
        duration: Duration | None
        if isinstance(value, timedelta):
            ticks = value // timedelta(microseconds=1)
            duration = cls(ticks, has_unit=True, in_days=ticks % DAY == 0)
        else:
            duration = cls._parse_text(str(value).strip() if isinstance(value, str | Real | Decimal) else "")
        if duration is None:
            raise OptionError(f"{value!r} is not a duration: write 90s, 15m, 2h, 3d, 1w or a plain number")
        if duration.ticks < 0:
            raise OptionError(f"{value} is negative")
        if duration.ticks >= TICK_LIMIT:
            raise OptionError(f"{value} is too long to hold")
        return duration

    @classmethod
    def _parse_text(cls, text: str) -> "Duration | None":
        if _NUMBER.fullmatch(text):
            return cls(round(Decimal(text) * TICKS), has_unit=False)
        if not _PARTS.fullmatch(text):
            return None
        parts = [(number, unit if unit in _UNITS else unit[0]) for number, unit in _PART.findall(text)]
        ticks = round(sum(Decimal(number) * _UNITS[unit] for number, unit in parts))
        return cls(ticks, True, in_days=ticks % DAY == 0 and all(unit in "dw" for _, unit in parts))

    def on_clock(self, dated: bool, option: str) -> int:
        """The ticks, once it is sure that the duration is of the same kind as the times."""
        if self.ticks == 0 or self.has_unit == dated:
            return self.ticks
        if dated:
            raise OptionError(f"{option} needs a unit, such as {self}s or {self}h: the times are dates")
        raise OptionError(
            f"{option} must be a plain number, not {self}: the times are plain numbers "
            "(if they count from the epoch, give time_unit)"
        )

    def __str__(self) -> str:
        if not self.has_unit:
            return _decimal_text(self.ticks)
        for unit in "wdhm" if self.in_days else "hm":
            if self.ticks and self.ticks % _UNITS[unit] == 0:
                return f"{self.ticks // _UNITS[unit]}{unit}"
        return f"{_decimal_text(self.ticks)}s"


def _decimal_text(ticks: int) -> str:
    whole, fraction = divmod(abs(ticks), TICKS)
    return f"{'-' * (ticks < 0)}{whole}.{fraction:06}".rstrip("0").rstrip(".")


def format_time(ticks: int, dated: bool) -> str:
    """ISO 8601 in UTC, or the plain number. A deadline or a bound beyond the calendar is given as its end."""
    if not dated:
        return _decimal_text(ticks)
    ticks = min(max(ticks, FIRST_TICK), LAST_TICK)
    return (EPOCH + timedelta(microseconds=ticks)).isoformat().replace("+00:00", "Z")


def format_clock_time(seconds: float) -> str:
    """A reading of `time.time`, in ISO 8601."""
    return format_time(round(seconds * TICKS), dated=True)


def rough_span(seconds: float) -> str:
    """An age or an uptime, for reading: `0.4 s`, `90 s`, `3 min`, `12 d`."""
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def ticks_of(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def parse_instant(text: str, dated: bool, timezone: str, option: str) -> int:
    """The ticks of one time that is given as an option: ISO 8601 for dated times, else a number."""
    if not dated:
        if not _NUMBER.fullmatch(text) or abs(Decimal(text)) * TICKS >= TICK_LIMIT:
            raise OptionError(f"{option} must be a plain number like the times, not {text!r}")
        return round(Decimal(text) * TICKS)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise OptionError(f"{option} must be a date like 2026-01-31 06:00, not {text!r}") from None
    return ticks_of(moment if moment.tzinfo else moment.replace(tzinfo=find_zone(timezone)))
