"""Which period a time falls in."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.options.mining import RecordOptions
from farpam_core.times import DAY, EPOCH, Duration, parse_instant, ticks_of
from farpam_core.timezones import find_zone

_A_MONDAY = "1969-12-29"
_EPOCH_DATE = "1970-01-01"
#: Dividing a time by the length only roughly numbers its calendar period, since clocks change. So the starts
#: of these periods around that number are all worked out.
_NEIGHBOURS = np.arange(-2, 4)


@dataclass(frozen=True)
class Periods:
    """Time, cut into periods of one length."""

    length: int  #: in ticks
    origin: int  #: a time at which a period begins
    calendar: tzinfo | None  #: if given, periods are whole local days, of 23, 24 or 25 hours

    @classmethod
    def of(cls, options: RecordOptions, dated: bool, timezone: str) -> "Periods | None":
        """None if the options give no `period`. `timezone` is the one that the events were read in."""
        if options.period is None:
            return None
        length = options.period.on_clock(dated, "period")
        timezone = options.timezone or timezone
        origin = options.origin or _default_origin(options.period, dated)
        calendar = None
        if options.period.in_days and timezone != "UTC":
            calendar = find_zone(timezone)
        return cls(length, parse_instant(origin, dated, timezone, "origin"), calendar)

    def starts(self, times: Int64s) -> Int64s:
        """When the period of each time begins."""
        if self.calendar is None:
            starts = times - self.origin
            starts //= self.length  # NumPy divides several times as fast as it takes a remainder
            starts *= self.length
            starts += self.origin
            return starts
        bounds = self._bounds_around(times)
        return bounds[bounds.searchsorted(times, side="right") - 1]

    def stops(self, times: Int64s) -> Int64s:
        """When the period after that of each time begins."""
        if self.calendar is None:
            return self.starts(times) + self.length
        bounds = self._bounds_around(times)
        return bounds[bounds.searchsorted(times, side="right")]

    def _bounds_around(self, times: Int64s) -> Int64s:
        """The starts of calendar periods, rising, with at least one on either side of each time."""
        on_grid = np.unique((times - self.origin) // self.length)
        numbers = np.unique(on_grid[:, None] + _NEIGHBOURS)
        origin = (EPOCH + timedelta(microseconds=self.origin)).astimezone(self.calendar)
        return np.array([self._bound(origin, number) for number in numbers.tolist()], np.int64)

    def _bound(self, origin: datetime, number: int) -> int:
        """The start of the period so many after the origin. Adding to a `datetime` keeps the local time."""
        try:
            return ticks_of(origin + timedelta(microseconds=number * self.length))
        except OverflowError:  # before year 1 or after 9999
            return self.origin + number * self.length


def _default_origin(period: Duration, dated: bool) -> str:
    """Weeks begin on Mondays, and other periods are counted from the epoch or from 0."""
    if not dated:
        return "0"
    if period.in_days and period.ticks % (7 * DAY) == 0:
        return _A_MONDAY
    return _EPOCH_DATE
