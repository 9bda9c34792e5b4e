"""The curve through each series, or through its rate of change."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.signals.holes import N_NEIGHBOURS, hole_rows, joins
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import SeriesRows
from farpam_core.signals.splines import SPLINE_REACH, lengths_and_slopes, spline

#: A piece has two ends, and a slope or a curvature at either looks at the row beyond.
_OWN_REACH = 3
#: Splines and slopes are worked out this many rows at a time, so that they stay in the cache.
_TILE = 2**13
_STRAIGHT = np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class Curve(SeriesRows):
    """Has a row for each row of the series. A piece leads from each joined row to the next.

    From any other row the curve steps to the next, at that one's time. A value is NaN where the readings
    give no rate of change.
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


def draw(runs: SeriesRows, options: SignalOptions, dated: bool) -> Curve:
    """The curve through series that have one row for each time."""
    joined = joins(runs, options, dated)
    if not len(joined):
        return Curve(runs.offsets, runs.time, runs.value, joined, _STRAIGHT)
    if options.interpolate == "cubic":
        return _draw_spline(runs, joined, options)
    is_held = options.interpolate == "hold"
    if options.derivative and not is_held:
        return _slopes_at_midpoints(runs, joined)
    value = _slopes(runs, joined) if options.derivative else runs.value
    return Curve(runs.offsets, runs.time, value, joined, _STRAIGHT, is_held)


def draw_states(runs: SeriesRows, options: SignalOptions, dated: bool) -> Curve:
    """The steps through series of states that have one row for each time."""
    return Curve(runs.offsets, runs.time, runs.value, joins(runs, options, dated), _STRAIGHT, is_held=True)


def _draw_spline(runs: SeriesRows, joined: Bools, options: SignalOptions) -> Curve:
    """Each tile is worked out with the rows that it depends on at both sides, which are then dropped."""
    n_rows = len(joined)
    margin = reach(options)
    value = np.empty(n_rows)
    shape = np.empty((n_rows, 2))
    for start in range(0, n_rows, _TILE):
        n_before = min(start, margin)
        rows = slice(start - n_before, start + _TILE + margin)
        pieces = spline(runs.time[rows], runs.value[rows], joined[rows], options.derivative)
        tile = slice(start, start + _TILE)
        kept = slice(n_before, n_before + _TILE)
        value[tile] = pieces.height[kept]
        shape[tile, 0] = pieces.bend[kept]
        shape[tile, 1] = pieces.twist[kept]
    if options.derivative:
        follows_joined = np.roll(joined, 1)
        value[~(joined | follows_joined)] = np.nan  # a reading by itself has no rate of change
    return Curve(runs.offsets, runs.time, value, joined, shape)


def _slopes(runs: SeriesRows, joined: Bools) -> Floats:
    """The slope from each row to the next, or NaN if they are not joined."""
    slopes = np.empty(len(joined))
    for start in range(0, len(joined), _TILE):
        rows = slice(start, start + _TILE + 1)  # the next tile writes over the slope of the extra row
        _, slopes[rows] = lengths_and_slopes(runs.time[rows], runs.value[rows], joined[rows])
    slopes[~joined] = np.nan
    return slopes


def _slopes_at_midpoints(runs: SeriesRows, joined: Bools) -> Curve:
    """Takes the slope between two readings for a reading of the derivative, halfway between them."""
    slopes = _slopes(runs, joined)
    time = runs.time.copy()
    time[:-1] += np.diff(runs.time) // 2
    last_rows = runs.offsets[1:] - 1
    time[last_rows] = runs.time[last_rows]
    # A hole has no slope. Its row carries the next slope back to the reading that ends the hole.
    holes = hole_rows(runs.offsets, joined)
    time[holes] = runs.time[holes + 1]
    slopes[holes] = slopes[holes + 1]
    both_joined = joined.copy()
    both_joined[:-1] &= joined[1:]
    return Curve(runs.offsets, time, slopes, both_joined, _STRAIGHT)
