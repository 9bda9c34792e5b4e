"""What time it is, as horizons, alerts and retention count it.

The *present* of some events is their latest time that is neither in the future nor stray. A time is *stray*
if it comes after a very long gap, a *leap*, and few other times do too, as when a number gets a digit too
many. Without this rule, one mistyped time would push all real events out of a horizon.
"""

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.times import DAY, TICK_LIMIT, now_in_ticks

#: Times after a leap are no longer stray once there are this many distinct ones. A gap also needs this many
#: times before it to count as a leap.
FOLLOWERS = 10
#: A gap is a leap if it is more than `_LEAP` times as long as the `_RECENT` times before it took in all.
_LEAP = 10
_RECENT = 100
#: The present depends on no more than this many of the latest distinct times.
N_LATEST = _RECENT + FOLLOWERS
#: A feed whose zone is set wrong can be this far from the clock.
CLOCK_ERROR = DAY
#: `latest_times` first sorts this many rows for each time wanted. Each retry multiplies the rows by it.
_ROWS_PER_TIME = 100


def last_past_tick(dated: bool) -> int:
    """The last time that is not in the future. For plain numbers, no time counts as being in the future."""
    return now_in_ticks() if dated else TICK_LIMIT


def last_credible_tick(dated: bool) -> int:
    """A later time is a wrong date, and not from a clock that is ahead."""
    return last_past_tick(dated) + CLOCK_ERROR


def present(times: Int64s, dated: bool, reach: int) -> int | None:
    """The present of events with these midpoints, or None if all of them are in the future.

    `reach` is how far the caller counts back from it, such as a horizon. No shorter gap is a leap.
    """
    now = last_past_tick(dated)
    latest: list[int] = latest_times(times, now, N_LATEST).tolist()
    if not latest:
        return None
    if dated and now - latest[-1] <= reach + CLOCK_ERROR:  # a time so near the clock's is not stray
        return latest[-1]
    first_possible_stray = max(FOLLOWERS, len(latest) - FOLLOWERS + 1)
    for place in range(first_possible_stray, len(latest)):
        before = latest[:place][-_RECENT:]
        gap = latest[place] - before[-1]
        if gap > reach and gap > _LEAP * (before[-1] - before[0]):
            return before[-1]
    return latest[-1]


def latest_times(times: Int64s, now: int, n_times: int) -> Int64s:
    """The last `n_times` distinct times up to `now`, in order. It sorts no more of them than it must."""
    past = times[times <= now]
    n_rows = _ROWS_PER_TIME * n_times
    while n_rows < len(past):
        past.partition(-n_rows)
        distinct = np.unique(past[-n_rows:])
        if len(distinct) >= n_times:
            return distinct[-n_times:]
        n_rows *= _ROWS_PER_TIME
    return np.unique(past)[-n_times:]
