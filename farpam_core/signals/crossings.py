"""The events of a series: where its curve passes a level, or its state changes.

The kind of an event is a number. For a state it is the state's. For a crossing it is twice the level's
number, plus 1 if the curve goes down. With `bands` it is twice the band's number, plus 1 if that ends.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.signals._kernels import NO_BAND as NO_BAND
from farpam_core.signals._kernels import find_crossings
from farpam_core.signals.curves import Curve
from farpam_core.signals.levels import TimeKind
from farpam_core.signals.options import SignalOptions


@dataclass(frozen=True, eq=False)
class UnlabelledEvents:
    """Events by series and then by instant, before they have labels."""

    row: Int64s  #: of the curve; the event is between this row and the next
    instant: Int64s  #: its best time, even where it is given as an interval
    kind: Int32s
    earliest: Int64s
    latest: Int64s


def kind_name(kind: int, bands: bool) -> str:
    """What follows the signal in the label of a crossing, such as `up1` or `band0:end`."""
    number, is_odd = divmod(kind, 2)
    if bands:
        return f"band{number}:end" if is_odd else f"band{number}:start"
    return f"down{number + 1}" if is_odd else f"up{number + 1}"


def cross(
    curve: Curve,
    levels: Floats,
    hysteresis: Floats,
    options: SignalOptions,
    time_kind: TimeKind,
    first_bands: NDArray[np.uint8] | None = None,
) -> tuple[UnlabelledEvents, NDArray[np.uint8]]:
    """The events, and each row's band: how many levels the curve counts as above there.

    With hysteresis that depends on the past, so a curve that continues another needs `first_bands`: the band
    of each series' first row.
    """
    if first_bands is None:
        first_bands = np.full(len(levels), NO_BAND, np.uint8)
    seasons = time_kind.seasons(curve.time, options)
    rows, instants, kinds, bands = find_crossings(curve, seasons, levels, hysteresis, first_bands)
    if options.bands:
        rows = np.repeat(rows, 2)
        instants = np.repeat(instants, 2)
        kinds = _band_kinds(kinds)
    return _timed(rows, instants, kinds, curve, options), bands


def _band_kinds(crossings: Int32s) -> Int32s:
    """Two events for each crossing: the end of one band and the start of another."""
    band_below = crossings >> 1
    is_down = (crossings & 1) == 1
    left = np.where(is_down, band_below + 1, band_below)
    entered = np.where(is_down, band_below, band_below + 1)
    return np.column_stack([2 * left + 1, 2 * entered]).ravel()


def find_changes(steps: Curve, options: SignalOptions) -> UnlabelledEvents:
    """An event at each reading whose state is not that of the one before."""
    is_change = steps.value[:-1] != steps.value[1:]
    is_change[steps.offsets[1:-1] - 1] = False  # from one series to the next
    rows = np.flatnonzero(is_change)
    states = steps.value[rows + 1].astype(np.int32)
    return _timed(rows, steps.time[rows + 1], states, steps, options)


def _timed(
    rows: Int64s, instants: Int64s, kinds: Int32s, curve: Curve, options: SignalOptions
) -> UnlabelledEvents:
    """The events at their instants, or with `interpolate=bracket` anywhere between their two readings."""
    if options.interpolate != "bracket":
        return UnlabelledEvents(rows, instants, kinds, earliest=instants, latest=instants)
    after = curve.time[rows + 1]
    before = np.where(curve.joined[rows], curve.time[rows], after)  # no bracket reaches into a hole
    # A bracket leaves out its two readings, or two that share one could count in either order.
    has_inside = after - before > 1
    earliest = np.where(has_inside, before + 1, before)
    latest = np.where(has_inside, after - 1, after)
    return UnlabelledEvents(rows, instants, kinds, earliest, latest)
