"""Which period a time falls in."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.options.mining import RecordOptions
from farpam_core.times import DAY, EPOCH, parse_instant, ticks_of
from farpam_core.timezones import find_zone

_A_MONDAY = "1969-12-29"


@dataclass(frozen=True)
class Periods:
    length: int
    origin: int
    calendar: tzinfo | None  #: if given, periods are whole local days, of 23, 24 or 25 hours

    @classmethod
    def of(cls, options: RecordOptions, dated: bool, timezone: str) -> "Periods | None":
        """`timezone` is the one that the events were read in."""
        if options.period is None:
            return None
        length = options.period.on_clock(dated, "period")
        timezone = options.timezone or timezone
        in_weeks = options.period.in_days and length % (7 * DAY) == 0
        origin = options.origin or ((_A_MONDAY if in_weeks else "1970-01-01") if dated else "0")
        calendar = find_zone(timezone) if options.period.in_days and timezone != "UTC" else None
        return cls(length, parse_instant(origin, dated, timezone, "origin"), calendar)

    def starts(self, times: Int64s) -> Int64s:
        """When the period of each time begins."""
        if self.calendar is None:
            return times - (times - self.origin) % self.length
        bounds = self._bounds_around(times)
        return bounds[bounds.searchsorted(times, side="right") - 1]

    def stops(self, times: Int64s) -> Int64s:
        """When the next one begins."""
        if self.calendar is None:
            return self.starts(times) + self.length
        bounds = self._bounds_around(times)
        return bounds[bounds.searchsorted(times, side="right")]

    def _bounds_around(self, times: Int64s) -> Int64s:
        near = np.unique((times - self.origin) // self.length)
        numbers = np.unique(near[:, None] + np.arange(-2, 4))
        origin = (EPOCH + timedelta(microseconds=self.origin)).astimezone(self.calendar)
        return np.array([self._bound(origin, number) for number in numbers.tolist()], np.int64)

    def _bound(self, origin: datetime, number: int) -> int:
        try:
            return ticks_of(origin + timedelta(microseconds=number * self.length))
        except OverflowError:  # before year 1 or after 9999
            return self.origin + number * self.length
