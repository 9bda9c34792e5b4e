"""Turns local times into UTC, asking the zone once for each day and not for each row."""

from bisect import bisect_left
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import product

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.times import DAY, TICKS
from farpam_core.timezones import find_zone

_EPOCH = datetime(1970, 1, 1)
_DAY_SECONDS = DAY // TICKS
_LAST_SECOND = int((datetime.max - _EPOCH).total_seconds()) - 1
#: A zone's abbreviations are looked for in these years, in January and in July.
_YEARS = range(1970, 2040)
_MONTHS = (1, 7)


def to_utc(local: Int64s, timezone: str) -> tuple[Int64s, Int64s]:
    """The first and the second moment at which clocks showed each time.

    They are equal unless the clocks changed. Where the time was skipped, the first is after the second.
    """
    zone = find_zone(timezone)
    days = local // DAY
    is_new_day = np.diff(days, prepend=days[:1] - 1) != 0  # this leaves far fewer to be sorted
    day_starts = (np.unique(days[is_new_day]) * _DAY_SECONDS).tolist()
    first = local - _offsets(local, day_starts, zone, fold=0)
    second = local - _offsets(local, day_starts, zone, fold=1)
    return first, second


@lru_cache(16)
def abbreviations(timezone: str) -> dict[str, list[int]]:
    """The zone's abbreviations since 1970, such as CET and CEST, each with its offsets in ticks."""
    zone = find_zone(timezone)
    offsets: dict[str, set[int]] = {}
    for year, month in product(_YEARS, _MONTHS):
        moment = datetime(year, month, 1)
        name = zone.tzname(moment) or ""
        if name.isalpha() and name not in ("UTC", "GMT"):
            offset = zone.utcoffset(moment) or timedelta()
            offsets.setdefault(name, set()).add(offset // timedelta.resolution)
    return {name: sorted(each) for name, each in offsets.items()}


def _offsets(local: Int64s, day_starts: list[int], zone: tzinfo, fold: int) -> Int64s:
    """The zone's offset at each local time, in ticks. `day_starts` are the days of those, in seconds."""

    def offset_at(second: int) -> int:
        moment = _EPOCH + timedelta(seconds=min(second, _LAST_SECOND))
        offset = zone.utcoffset(moment.replace(fold=fold)) or timedelta()
        return int(offset.total_seconds())

    # From each of these seconds on, the offset beside it holds.
    changes: list[int] = []
    offsets: list[int] = []
    for start in day_starts:
        day = range(start, start + _DAY_SECONDS)
        morning = offset_at(day[0])
        evening = offset_at(day[-1])
        if not offsets or offsets[-1] != morning:
            changes.append(start)
            offsets.append(morning)
        if evening != morning:
            n_seconds_before = bisect_left(day, True, key=lambda second: offset_at(second) == evening)
            changes.append(start + n_seconds_before)
            offsets.append(evening)
    last_change = np.searchsorted(np.array(changes, np.int64) * TICKS, local, side="right") - 1
    return (np.array(offsets, np.int64) * TICKS).take(last_change)
