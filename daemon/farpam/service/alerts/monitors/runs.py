"""Finds where readings pass a limit and come back. A *run* is readings in a row that are all past it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farpam.service.alerts.bounds import Bound
from farpam.service.alerts.monitors.news import SignalRows
from farpam_core.signals.readings import Readings
from farpam_core.times import TICK_LIMIT

#: It is quicker to go through so many readings than to pick out those that matter.
_FEW_READINGS = 200


class Run(NamedTuple):
    entity: str
    signal: str
    start: int
    end: int  #: the time of the next reading, which is not past the limit; `TICK_LIMIT` if there is none
    value: float  #: its first


def turning_points(bound: Bound, part: SignalRows, credible: range) -> list[tuple[int, str, float]]:
    """Of many readings, only the first and the last of an entity's in a row on one side can matter."""
    readings = part.readings
    if len(readings) <= _FEW_READINGS:
        return part.rows
    readings = readings.take(slice(*readings.time.searchsorted([credible.start, credible.stop])))
    order = readings.entity.codes.argsort(kind="stable")
    sides = 2 * readings.entity.codes[order].astype(np.int64) + bound.is_passed_by(readings.value[order])
    turns = np.diff(sides, prepend=-1, append=-1) != 0
    return SignalRows(readings.take(np.sort(order[turns[:-1] | turns[1:]]))).rows


def runs_past(bound: Bound, readings: Readings, since: int) -> Iterator[Run]:
    """Those that end after `since`, of readings in any order."""
    readings = readings.take(~np.isnan(readings.value))
    series = readings.entity.codes.astype(np.int64) << 32 | readings.signal.codes
    order = np.lexsort((readings.time, series))
    readings = readings.take(order)
    is_past = bound.is_passed_by(readings.value)
    has_next = np.diff(series[order], append=-1) == 0
    goes_on = is_past & has_next & np.roll(is_past, -1)
    firsts = np.flatnonzero(is_past & ~np.roll(goes_on, 1))
    lasts = np.flatnonzero(is_past & ~goes_on)
    ends = np.where(has_next, np.roll(readings.time, -1), TICK_LIMIT)[lasts]
    is_wanted = ends > since
    first = readings.take(firsts[is_wanted])
    columns = first.entity, first.signal, first.time, ends[is_wanted], first.value
    return map(Run, *(column.tolist() for column in columns))
