"""Slopes and natural cubic splines through readings, as arrays with one item for each row.

`joined` says which rows are followed by a piece of the curve. A spline starts anew after any other row.
"""

from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.times import TICKS

#: The rounds of `_curvatures`. Each doubles the readings that a curvature takes into account. On evenly
#: spaced readings, those beyond weigh less than 1e-18; on any, less than 1e-9.
_REDUCTIONS = 5
#: The curvature at a row depends on no row that is further away than this.
SPLINE_REACH = 2**_REDUCTIONS
#: For rounding to 13 or 14 significant digits: the power of ten that makes so many digits whole, for the
#: numbers of each binary exponent from the least one up.
_LEAST_EXPONENT = -512
_DECIMAL_SCALES = 10.0 ** (14 - np.ceil(np.arange(_LEAST_EXPONENT, -_LEAST_EXPONENT) * np.log10(2)))


class SplinePieces(NamedTuple):
    """The piece that starts at each row. `_curve.pxi` has its formula."""

    height: Floats
    bend: Floats
    twist: Floats


def lengths_and_slopes(time: Int64s, value: Floats, joined: Bools) -> tuple[Floats, Floats]:
    """The length and the slope from each row to the next, in seconds or in the unit of plain times.

    Where there is no piece the length is 1, and the slope means nothing.
    """
    lengths = np.ones(len(time))
    np.divide(time[1:] - time[:-1], TICKS, out=lengths[:-1], where=joined[:-1])
    following = _following(value)
    # In binary, 0.3 - 0.2 is not 0.2 - 0.1. Unrounded, a steady rise would chatter about its own slope.
    _, exponents = np.frexp(np.maximum(np.abs(value), np.abs(following)))
    scales = _DECIMAL_SCALES.take(exponents - _LEAST_EXPONENT, mode="clip")
    rises = np.rint((following - value) * scales) / scales
    return lengths, rises / lengths


def spline(time: Int64s, value: Floats, joined: Bools, derivative: bool) -> SplinePieces:
    """The natural spline through the values, or its derivative."""
    lengths, slopes = lengths_and_slopes(time, value, joined)
    here = _curvatures(lengths, slopes, joined)  # at the start of each piece
    there = _following(here)  # and at its end
    if not derivative:
        scales = lengths * lengths / -6
        return SplinePieces(value, bend=scales * (2 * here + there), twist=scales * (there - here))
    heights = slopes - lengths * (2 * here + there) / 6
    at_ends = slopes + lengths * (here + 2 * there) / 6
    np.copyto(heights[1:], at_ends[:-1], where=~joined[1:])  # a row without a piece ends the one before it
    return SplinePieces(heights, bend=lengths * (here - there) / 2, twist=np.zeros(len(time)))


def _following(values: Floats) -> Floats:
    """The next row's value. The last row has its own."""
    return np.concatenate([values[1:], values[-1:]])


def _curvatures(lengths: Floats, slopes: Floats, joined: Bools) -> Floats:
    """The second derivative at each row; 0 wherever a curve starts or ends.

    Each obeys `left * previous + own + right * next = total`. A round of cyclic reduction puts its
    neighbours' equations into each, which squares `left` and `right`. Elimination would be shorter, but its
    rounding errors depend on where it starts, and so would the crossings. Here a result is the same, to the
    bit, whatever lies beyond SPLINE_REACH.
    """
    n_rows = len(lengths)
    pad = SPLINE_REACH  # zeros at both ends, so that every row has all its neighbours
    lefts, rights, totals = np.zeros((3, n_rows + 2 * pad))
    is_inner = joined[:-1] & joined[1:]
    weights = np.where(is_inner, 1 / (2 * (lengths[:-1] + lengths[1:])), 0.0)
    from_second = slice(pad + 1, pad + n_rows)
    lefts[from_second] = lengths[:-1] * weights
    rights[from_second] = lengths[1:] * weights
    totals[from_second] = 6 * (slopes[1:] - slopes[:-1]) * weights

    own = slice(pad, pad + n_rows)
    left = lefts[own]
    right = rights[own]
    total = totals[own]
    for reduction in range(_REDUCTIONS):
        step = 2**reduction
        before = slice(pad - step, pad - step + n_rows)
        after = slice(pad + step, pad + step + n_rows)
        scale = 1 / (left * rights[before] + right * lefts[after] - 1)
        total[:] = (left * totals[before] + right * totals[after] - total) * scale
        left[:] = left * lefts[before] * scale
        right[:] = right * rights[after] * scale
    return np.asarray(total)
