"""Single series, each with all that shows why it gave its events."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Floats, Int64s
from farpam_core.data.events import Events
from farpam_core.signals.conditions.detect import Trace
from farpam_core.signals.curves import draw
from farpam_core.signals.derive import Derived, SeriesEvents, find_conditions
from farpam_core.signals.levels import TimeKind
from farpam_core.signals.series import Series
from farpam_core.times import TICK_LIMIT


@dataclass(frozen=True, eq=False)
class History:
    """One series of numbers."""

    entity: str
    signal: str
    time: Int64s
    value: Floats  #: NaN where there is none
    is_rate: bool  #: the values are changes per second
    events: Events
    trace: Trace | None = None  #: for a series of conditions
    levels: Floats | None = None  #: for one of crossings: by row and level, padded with infinities


def busiest(derived: Derived, most: int) -> Iterator[History]:
    """The series of numbers that have the most events, up to so many, in order of signal and entity."""
    n_events = np.array([*derived.conditions.n_events, *derived.crossings.n_events], np.int64)
    n_of_conditions = len(derived.conditions.series)
    for number in np.sort(np.argsort(-n_events, kind="stable")[:most]).tolist():
        if number < n_of_conditions:
            yield _of_conditions(derived, number)
        else:
            yield _of_crossings(derived, number - n_of_conditions)


def _of_conditions(derived: Derived, number: int) -> History:
    series, events = _one(derived.conditions, number)
    detection = find_conditions(series, derived.options, events.dated, present=-TICK_LIMIT, traces=True)
    trace = detection.trace
    is_counter = bool(detection.is_counter[0])
    return History(
        entity=series.entity.tolist()[0],
        signal=series.signal.tolist()[0],
        time=series.rows.means().time,
        value=np.where(trace.is_counter == is_counter, trace.value, np.nan),  # it has one unit
        is_rate=is_counter or derived.options.derivative,
        events=events,
        trace=trace,
    )


def _of_crossings(derived: Derived, number: int) -> History:
    series, events = _one(derived.crossings, number)
    curve = draw(series.rows.means(), derived.options, events.dated)
    seasons = TimeKind(events.dated, events.timezone).seasons(curve.time, derived.options)
    if not len(seasons):
        seasons = np.zeros(len(curve.time), np.uint8)
    return History(
        entity=series.entity.tolist()[0],
        signal=series.signal.tolist()[0],
        time=curve.time,
        value=curve.value,
        is_rate=derived.options.derivative,
        events=events,
        levels=derived.levels.table[number][seasons],
    )


def _one(part: SeriesEvents, number: int) -> tuple[Series, Events]:
    start = sum(part.n_events[:number])
    events = part.events.take(np.arange(start, start + part.n_events[number]))
    return part.series.only(np.arange(len(part.series)) == number), events
