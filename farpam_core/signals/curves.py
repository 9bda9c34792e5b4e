"""The curve through each series, or through its rate of change."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.signals.holes import N_NEIGHBOURS, hole_rows, joins
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import SeriesRows
from farpam_core.signals.splines import SPLINE_REACH, lengths_and_slopes, spline

#: The rows that any piece depends on: it has two ends, and a slope at either looks at the row beyond.
_OWN_REACH = 3
#: Splines and slopes are worked out this many rows at a time, so that they stay in the cache.
_TILE = 2**13
#: The `shape` of a curve whose pieces are all straight.
_STRAIGHT = np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class Curve(SeriesRows):
    """The curve through some series, with a row for each of theirs.

    A *piece* leads from each joined row to the next. From any other row the curve steps to the next, at
    that one's time. A value is NaN where the readings give no rate of change.
    """

    joined: Bools
    shape: Floats  #: the bend and twist of each piece (see _curve.pxi), or no rows if all are straight
    is_held: bool = False  #: each piece is flat, and ends in a step

    def take(self, rows: Int64s, offsets: Int64s) -> "Curve":
        shape = self.shape.take(rows, axis=0) if len(self.shape) else self.shape
        return replace(super().take(rows, offsets), joined=self.joined[rows], shape=shape)


def reach(options: SignalOptions) -> int:
    """A piece of the curve depends on no reading that is more than this many rows away."""
    n_rows = _OWN_REACH + N_NEIGHBOURS
    if options.interpolate == "cubic":
        n_rows += SPLINE_REACH
    return n_rows


def draw(series: SeriesRows, options: SignalOptions, dated: bool) -> Curve:
    """The curve through series that have one row for each time."""
    joined = joins(series, options, dated)
    if not len(joined):
        return Curve(series.offsets, series.time, series.value, joined, _STRAIGHT)
    if options.interpolate == "cubic":
        return _draw_spline(series, joined, options)
    is_held = options.interpolate == "hold"
    if options.derivative and not is_held:
        return _slopes_at_midpoints(series, joined)
    value = _slopes(series, joined) if options.derivative else series.value
    return Curve(series.offsets, series.time, value, joined, _STRAIGHT, is_held)


def draw_states(series: SeriesRows, options: SignalOptions, dated: bool) -> Curve:
    """The steps through series of states that have one row for each time."""
    return Curve(
        series.offsets, series.time, series.value, joins(series, options, dated), _STRAIGHT, is_held=True
    )


def _draw_spline(series: SeriesRows, joined: Bools, options: SignalOptions) -> Curve:
    """Each tile is worked out with the rows that it depends on at both sides, which are then dropped."""
    n_rows = len(joined)
    margin = reach(options)
    value = np.empty(n_rows)
    shape = np.empty((n_rows, 2))
    for start in range(0, n_rows, _TILE):
        n_before = min(start, margin)
        rows = slice(start - n_before, start + _TILE + margin)
        pieces = spline(series.time[rows], series.value[rows], joined[rows], options.derivative)
        tile = slice(start, start + _TILE)
        kept = slice(n_before, n_before + _TILE)
        value[tile] = pieces.height[kept]
        shape[tile, 0] = pieces.bend[kept]
        shape[tile, 1] = pieces.twist[kept]
    if options.derivative:
        follows_joined = np.roll(joined, 1)
        value[~(joined | follows_joined)] = np.nan  # a reading by itself has no rate of change
    return Curve(series.offsets, series.time, value, joined, shape)


def _slopes(series: SeriesRows, joined: Bools) -> Floats:
    """The slope from each row to the next, or NaN if they are not joined."""
    slopes = np.empty(len(joined))
    for start in range(0, len(joined), _TILE):
        rows = slice(start, start + _TILE + 1)  # the next tile writes over the slope of the extra row
        _, slopes[rows] = lengths_and_slopes(series.time[rows], series.value[rows], joined[rows])
    slopes[~joined] = np.nan
    return slopes


def _slopes_at_midpoints(series: SeriesRows, joined: Bools) -> Curve:
    """Takes the slope between two readings for a reading of the derivative, halfway between them."""
    slopes = _slopes(series, joined)
    time = series.time.copy()
    time[:-1] += np.diff(series.time) // 2
    last_rows = series.offsets[1:] - 1
    time[last_rows] = series.time[last_rows]
    # A hole has no slope. Its row carries the next slope back to the reading that ends the hole.
    holes = hole_rows(series.offsets, joined)
    time[holes] = series.time[holes + 1]
    slopes[holes] = slopes[holes + 1]
    both_joined = joined.copy()
    both_joined[:-1] &= joined[1:]
    return Curve(series.offsets, time, slopes, both_joined, _STRAIGHT)
