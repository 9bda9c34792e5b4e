"""Turns local times into UTC, asking the zone once for each day and not for each row."""

from bisect import bisect_left
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.times import DAY, TICKS
from farpam_core.timezones import find_zone

_DAY_SECONDS = DAY // TICKS
_LAST_SECOND = int((datetime.max - datetime(1970, 1, 1)).total_seconds()) - 1


def to_utc(local: Int64s, timezone: str) -> tuple[Int64s, Int64s]:
    """The first and the second moment at which clocks showed each time.

    They are equal unless the clocks changed. Where the time was skipped, the first is after the second.
    """
    zone = find_zone(timezone)
    days = local // DAY
    starts = (np.unique(days[np.diff(days, prepend=days[:1] - 1) != 0]) * _DAY_SECONDS).tolist()
    return local - _offsets(local, starts, zone, fold=0), local - _offsets(local, starts, zone, fold=1)


@lru_cache(16)
def abbreviations(timezone: str) -> dict[str, list[int]]:
    """The zone's abbreviations since 1970, such as CET and CEST, each with its offsets in ticks."""
    zone = find_zone(timezone)
    offsets: dict[str, set[int]] = {}
    for moment in (datetime(year, month, 1) for year in range(1970, 2040) for month in (1, 7)):
        name = zone.tzname(moment) or ""
        if name.isalpha() and name not in ("UTC", "GMT"):
            offsets.setdefault(name, set()).add(
                (zone.utcoffset(moment) or timedelta()) // timedelta.resolution
            )
    return {name: sorted(each) for name, each in offsets.items()}


def _offsets(local: Int64s, day_starts: list[int], zone: tzinfo, fold: int) -> Int64s:
    def offset_at(second: int) -> int:
        moment = datetime(1970, 1, 1) + timedelta(seconds=min(second, _LAST_SECOND))
        return int((zone.utcoffset(moment.replace(fold=fold)) or timedelta()).total_seconds())

    steps: list[tuple[int, int]] = []  # from this second on, this offset
    for start in day_starts:
        day = range(start, start + _DAY_SECONDS)
        before, after = offset_at(day[0]), offset_at(day[-1])
        if not steps or steps[-1][1] != before:
            steps.append((start, before))
        if after != before:
            steps.append(
                (start + bisect_left(day, True, key=lambda second: offset_at(second) == after), after)
            )
    table = np.array(steps, np.int64).reshape(-1, 2) * TICKS
    return table[:, 1].take(np.searchsorted(table[:, 0], local, side="right") - 1)
