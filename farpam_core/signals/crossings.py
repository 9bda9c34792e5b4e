"""The events of a series: where its curve passes a level, or its state changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.signals._crossings import NO_BAND as NO_BAND
from farpam_core.signals._crossings import find_crossings
from farpam_core.signals.curves import Curve
from farpam_core.signals.levels import Clock
from farpam_core.signals.options import SignalOptions


@dataclass(frozen=True, eq=False)
class Found:
    """Events by series and then by instant, before they have names."""

    row: Int64s  #: of the curve; the event is between this row and the next
    instant: Int64s  #: its best time, even where it is given as an interval
    kind: Int32s  #: a state's number, or what `kind_name` takes
    earliest: Int64s
    latest: Int64s


def kind_name(kind: int, bands: bool) -> str:
    """What follows the signal in a label."""
    number, is_odd = divmod(kind, 2)
    if bands:
        return f"band{number}:{'end' if is_odd else 'start'}"
    return f"{'down' if is_odd else 'up'}{number + 1}"


def cross(
    curve: Curve,
    levels: Floats,
    hysteresis: Floats,
    options: SignalOptions,
    clock: Clock,
    first_bands: NDArray[np.uint8] | None = None,
) -> tuple[Found, NDArray[np.uint8]]:
    """The events, and how many levels the curve counts as above at each row.

    That can depend on the past, so a curve that continues another is given its first band.
    """
    if first_bands is None:
        first_bands = np.full(len(levels), NO_BAND, np.uint8)
    joined, seasons = curve.joined.view(np.uint8), clock.seasons(curve.time, options)
    rows, instants, kinds, bands = find_crossings(
        curve.offsets,
        curve.time,
        curve.value,
        joined,
        curve.shape,
        curve.is_held,
        seasons,
        levels,
        hysteresis,
        first_bands,
    )
    if options.bands:
        # Going up through level j ends band j and starts band j + 1; going down does the reverse.
        lower, is_down = kinds & ~1, kinds & 1
        kinds = np.column_stack([lower + 2 * is_down + 1, lower + 2 * (1 - is_down)]).ravel()
        rows, instants = np.repeat(rows, 2), np.repeat(instants, 2)
    return _timed(rows, instants, kinds, curve, options), bands


def find_changes(steps: Curve, options: SignalOptions) -> Found:
    """An event at each reading whose state is not that of the one before."""
    is_change = steps.value[:-1] != steps.value[1:]
    is_change[steps.offsets[1:-1] - 1] = False  # from one series to the next
    rows = np.flatnonzero(is_change)
    return _timed(rows, steps.time[rows + 1], steps.value[rows + 1].astype(np.int32), steps, options)


def _timed(rows: Int64s, instants: Int64s, kinds: Int32s, curve: Curve, options: SignalOptions) -> Found:
    if options.interpolate != "bracket":
        return Found(rows, instants, kinds, instants, instants)
    after = curve.time[rows + 1]
    before = np.where(curve.joined[rows], curve.time[rows], after)  # no bracket reaches into a hole
    # Open, or brackets that share a reading would count in either order. Adjacent ticks have no inside.
    has_inside = after - before > 1
    return Found(rows, instants, kinds, before + has_inside, after - has_inside)
