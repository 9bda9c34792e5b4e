"""The curve through each series, or through its rate of change."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.signals.holes import N_NEIGHBOURS, hole_rows, joins
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import Runs
from farpam_core.times import TICKS

#: Each doubles the readings that a spline's curvature takes into account. On evenly spaced readings, those
#: beyond weigh less than 1e-18; on any, less than 1e-9.
_REDUCTIONS = 5
_SPLINE_REACH = 1 << _REDUCTIONS
#: Splines are worked out this many rows at a time, so that they stay in the cache.
_TILE = 2**13
_STRAIGHT = np.empty((0, 2))
#: For each binary exponent from -512, the power of ten that makes 13 or 14 digits of such a number whole.
_DECIMAL_SCALES = 10.0 ** (14 - np.ceil(np.arange(-512, 512) * np.log10(2)))


@dataclass(frozen=True, eq=False)
class Curve(Runs):
    """Has a row for each row of the series. A piece leads from each joined row to the next.

    From any other row the curve steps to the next, at that one's time. A value is NaN where the readings
    give no rate of change.
    """

    joined: Bools
    shape: Floats  #: the bend and twist of each piece (see _pieces.pxd), or no rows if all are straight
    is_held: bool = False  #: each piece is flat, and ends in a step

    def take(self, rows: Int64s, offsets: Int64s) -> "Curve":
        shape = self.shape.take(rows, axis=0) if len(self.shape) else self.shape
        return replace(super().take(rows, offsets), joined=self.joined[rows], shape=shape)


def reach(options: SignalOptions) -> int:
    """A piece of the curve depends on no reading that is more than this many rows away."""
    n_rows = 3 + N_NEIGHBOURS
    if options.interpolate == "cubic":
        n_rows += _SPLINE_REACH
    return n_rows


def draw(runs: Runs, options: SignalOptions, dated: bool) -> Curve:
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


def draw_states(runs: Runs, options: SignalOptions, dated: bool) -> Curve:
    """The steps through series of states that have one row for each time."""
    return Curve(runs.offsets, runs.time, runs.value, joins(runs, options, dated), _STRAIGHT, is_held=True)


def _draw_spline(runs: Runs, joined: Bools, options: SignalOptions) -> Curve:
    value, shape = np.empty(len(joined)), np.empty((len(joined), 2))
    for start in range(0, len(joined), _TILE):
        before = min(start, reach(options))
        rows, kept = slice(start - before, start + _TILE + reach(options)), slice(before, before + _TILE)
        heights, bends, twists = _spline(runs.time[rows], runs.value[rows], joined[rows], options.derivative)
        tile = slice(start, start + _TILE)
        value[tile], shape[tile, 0], shape[tile, 1] = heights[kept], bends[kept], twists[kept]
    if options.derivative:
        is_alone = ~(joined | np.roll(joined, 1))
        value[is_alone] = np.nan
    return Curve(runs.offsets, runs.time, value, joined, shape)


def _next(values: Floats) -> Floats:
    return np.concatenate([values[1:], values[-1:]])


def _lengths_and_slopes(time: Int64s, value: Floats, joined: Bools) -> tuple[Floats, Floats]:
    """In seconds, or in the unit of plain times. Where there is no piece, the length is 1."""
    lengths = np.ones(len(time))
    np.divide(time[1:] - time[:-1], TICKS, out=lengths[:-1], where=joined[:-1])
    following = _next(value)
    # In binary, 0.3 - 0.2 is not 0.2 - 0.1. Unrounded, a steady rise would chatter about its own slope.
    _, exponents = np.frexp(np.maximum(np.abs(value), np.abs(following)))
    scales = _DECIMAL_SCALES.take(exponents + 512, mode="clip")
    return lengths, np.rint((following - value) * scales) / scales / lengths


def _slopes(runs: Runs, joined: Bools) -> Floats:
    """The slope from each row to the next, or NaN if they are not joined."""
    slopes = np.empty(len(joined))
    for start in range(0, len(joined), _TILE):
        rows = slice(start, start + _TILE + 1)
        slopes[rows] = _lengths_and_slopes(runs.time[rows], runs.value[rows], joined[rows])[1]
    slopes[~joined] = np.nan
    return slopes


def _slopes_at_midpoints(runs: Runs, joined: Bools) -> Curve:
    """Takes the slope between two readings for a reading of the derivative, halfway between them."""
    slopes = _slopes(runs, joined)
    time = runs.time.copy()
    time[:-1] += np.diff(runs.time) >> 1
    lasts = runs.offsets[1:] - 1
    time[lasts] = runs.time[lasts]
    # A hole has no slope. Its row carries the next slope back to the reading that ends the hole.
    holes = hole_rows(runs.offsets, joined)
    time[holes] = runs.time[holes + 1]
    slopes[holes] = slopes[holes + 1]
    both_joined = joined.copy()
    both_joined[:-1] &= joined[1:]
    return Curve(runs.offsets, time, slopes, both_joined, _STRAIGHT)


def _spline(time: Int64s, value: Floats, joined: Bools, derivative: bool) -> tuple[Floats, Floats, Floats]:
    """The height, bend and twist at each row of the natural spline, or of its derivative."""
    lengths, slopes = _lengths_and_slopes(time, value, joined)
    here = _curvatures(lengths, slopes, joined)
    there = _next(here)
    if not derivative:
        scales = lengths * lengths / -6
        return value, scales * (2 * here + there), scales * (there - here)
    heights = slopes - lengths * (2 * here + there) / 6
    at_ends = slopes + lengths * (here + 2 * there) / 6
    np.copyto(heights[1:], at_ends[:-1], where=~joined[1:])
    return heights, lengths * (here - there) / 2, np.zeros(len(time))


def _curvatures(lengths: Floats, slopes: Floats, joined: Bools) -> Floats:
    """The second derivative at each row; 0 wherever a curve starts or ends.

    Each obeys `left * previous + own + right * next = total`. A round of cyclic reduction puts its
    neighbours' equations into each, which squares `left` and `right`. Elimination would be shorter, but its
    rounding errors depend on where it starts, and so would the crossings. Here a result is the same, to the
    bit, whatever lies beyond `_SPLINE_REACH`.
    """
    n_rows, pad = len(lengths), _SPLINE_REACH
    lefts, rights, totals = np.zeros((3, n_rows + 2 * pad))
    weights = (joined[:-1] & joined[1:]) / (2 * (lengths[:-1] + lengths[1:]))
    inner = slice(pad + 1, pad + n_rows)
    lefts[inner], rights[inner] = lengths[:-1] * weights, lengths[1:] * weights
    totals[inner] = 6 * (slopes[1:] - slopes[:-1]) * weights
    own = slice(pad, pad + n_rows)
    left, right, total = lefts[own], rights[own], totals[own]
    for step in (2**each for each in range(_REDUCTIONS)):
        before, after = slice(pad - step, pad - step + n_rows), slice(pad + step, pad + step + n_rows)
        scale = 1 / (left * rights[before] + right * lefts[after] - 1)
        total[:] = (left * totals[before] + right * totals[after] - total) * scale
        left[:] = left * lefts[before] * scale
        right[:] = right * rights[after] * scale
    return np.asarray(total)
