"""What time it is, as horizons, alerts and retention count it.

The *present* of some events is their latest time that is neither in the future nor stray. A time is *stray*
if it lies beyond a leap that the feed has not followed, as when a number gets a digit too many.
"""

import time

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.times import DAY, TICK_LIMIT

#: The feed has followed a leap once so many distinct times lie beyond it. It takes as many before a gap to
#: tell that it is a leap.
FOLLOWERS = 10
#: A leap is `_LEAP` times as long as the `_RECENT` distinct times before it took.
_LEAP = 10
_RECENT = 100
#: The present depends on no more than so many of the latest distinct times.
N_LATEST = _RECENT + FOLLOWERS
#: A feed whose zone is set wrong can be this far from the clock.
CLOCK_ERROR = DAY


def clock(dated: bool) -> int:
    """The last time that is not in the future. Plain numbers have no future."""
    return time.time_ns() // 1000 if dated else TICK_LIMIT


def present(times: Int64s, dated: bool, span: int) -> int | None:
    """The present of events with these midpoints, or None if all of them are in the future.

    `span` is the length of time that the caller counts back, such as a horizon. No shorter gap is a leap.
    """
    now = clock(dated)
    latest = latest_times(times, now, N_LATEST).tolist()
    if not latest:
        return None
    if dated and now - latest[-1] <= span + CLOCK_ERROR:  # the clock vouches for it
        return int(latest[-1])
    for place in range(max(FOLLOWERS, len(latest) - FOLLOWERS + 1), len(latest)):
        before = latest[:place][-_RECENT:]
        gap = latest[place] - before[-1]
        if gap > span and gap > _LEAP * (before[-1] - before[0]):
            return int(before[-1])
    return int(latest[-1])


def latest_times(times: Int64s, now: int, n_times: int) -> Int64s:
    """The last so many distinct times up to `now`, in order. It sorts no more of them than it must."""
    past = times[times <= now]
    n_rows = 100 * n_times
    while n_rows < len(past):
        past.partition(-n_rows)
        if len(distinct := np.unique(past[-n_rows:])) >= n_times:
            return distinct[-n_times:]
        n_rows *= 100
    return np.unique(past)[-n_times:]
