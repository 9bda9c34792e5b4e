"""Holes: the intervals between two readings in which nothing is known of a signal."""

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.signals._kernels import cut_at_holes
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import SeriesRows
from farpam_core.times import DAY, TICKS, Duration

# These say what `max_hole = "auto"` means. Stored series rest on them, so another test needs another name.

#: An interval is compared with this many on each side. The number is odd so that where long and short
#: intervals take turns, as in a log of something that is briefly switched on, the short ones are the most.
N_NEIGHBOURS = 5
#: It is a hole if it is more than this many times as long as most of them. A few missed readings are not.
_FACTOR = 5
#: Where they are evenly split, or there are none, it is a hole if it is longer than this.
_LONGEST_IN_DOUBT = 5 * 3600 * TICKS
#: Under `interpolate=hold` a signal is expected to be silent for long, so only a longer interval is a hole.
_LONGEST_HELD = 30 * DAY
#: No interval is longer than this.
_ANY_LENGTH = 2**63 - 1


def joins(series: SeriesRows, options: SignalOptions, dated: bool) -> Bools:
    """Which rows are followed by another of their series, with no hole between. Times must be distinct."""
    joined = np.ones(len(series.time), np.bool_)
    if not len(joined):
        return joined
    if isinstance(options.max_hole, Duration):
        joined[:-1] = np.diff(series.time) <= options.max_hole.on_clock(dated, "max_hole")
    elif options.max_hole == "auto":
        # Plain numbers have no unit, so none of them is long in itself.
        longest_in_doubt = _LONGEST_IN_DOUBT if dated else _ANY_LENGTH
        always_joined = 0
        if options.interpolate == "hold":
            always_joined = _LONGEST_HELD if dated else _ANY_LENGTH
        cut_at_holes(
            series.offsets,
            series.time,
            n_neighbours=N_NEIGHBOURS,
            factor=_FACTOR,
            longest_in_doubt=longest_in_doubt,
            always_joined=always_joined,
            joined=joined.view(np.uint8),
        )
    joined[series.offsets[1:] - 1] = False
    return joined


def hole_rows(offsets: Int64s, joined: Bools) -> Int64s:
    """The rows that a hole follows."""
    is_hole = ~joined
    is_hole[offsets[1:] - 1] = False
    return np.flatnonzero(is_hole)


def times_without_leaps(series: SeriesRows, learn_ticks: int, options: SignalOptions, dated: bool) -> Int64s:
    """The times by which `learn_span` is measured, as if each series' leaps had taken no time.

    A leap is a hole that is longer than `learn_ticks`, or that leads to the last reading. So a night off
    counts towards a week, and the years to or from a reading with a wrong date do not.
    """
    holes = hole_rows(series.offsets, joins(series, options, dated))
    lengths = series.time[holes + 1] - series.time[holes]
    last_rows = series.offsets[1:] - 1
    is_leap = (lengths > learn_ticks) | np.isin(holes + 1, last_rows)
    if not is_leap.any():
        return series.time
    leaps = np.zeros_like(series.time)
    leaps[holes[is_leap] + 1] = lengths[is_leap]
    leapt = leaps.cumsum()
    leapt_by_earlier_series = leapt[series.offsets[:-1]].repeat(np.diff(series.offsets))
    return np.asarray(series.time - (leapt - leapt_by_earlier_series))
