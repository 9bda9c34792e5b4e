"""Single series, each with all that shows why it gave its events."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.data.events import Events
from farpam_core.data.labels import matching
from farpam_core.options.mining import Scope
from farpam_core.signals.conditions.detect import HIGH, LOW, Trace
from farpam_core.signals.curves import draw
from farpam_core.signals.derive import Derived, SeriesEvents, find_conditions
from farpam_core.signals.levels import TimeKind
from farpam_core.signals.series import Series
from farpam_core.times import TICK_LIMIT

_DEPARTURES = ("*:high", "*:low", "*:erratic", "*:stuck")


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

    @property
    def band(self) -> tuple[Floats, Floats]:
        """The ends of the normal band at each reading. They are NaN where it has none."""
        if self.trace is None:
            unknown = np.full(len(self.time), np.nan)
            return unknown, unknown
        return self.trace.bands[:, LOW], self.trace.bands[:, HIGH]

    @property
    def activity(self) -> tuple[bool, int]:
        """The greater, the more worth showing: whether it ever left its band, and its number of events."""
        labels = self.events.label
        return bool(matching(labels.names, _DEPARTURES)[labels.codes].any()), len(self.events)

    def spells(self, condition: str, until: int | None = None) -> tuple[Int64s, Int64s]:
        """The starts and stops of a condition. The last may go on `until` then, or to the last reading."""
        is_change = ~self._are("extreme")
        changes = self.events.take(is_change)
        end = self.time[-1] if until is None else until
        stops = np.maximum(np.append(changes.latest[1:], end), changes.latest)
        is_named = self._are(condition)[is_change]
        return changes.latest[is_named], stops[is_named]

    def extremes(self) -> Int64s:
        return self.events.latest[self._are("extreme")]

    def _are(self, condition: str) -> Bools:
        is_named = np.array([name.endswith(f":{condition}") for name in self.events.label.names], np.bool_)
        return is_named[self.events.label.codes]

    def between(self, start: int, stop: int) -> "History":
        """Only its readings and events in this range."""
        rows = slice(*self.time.searchsorted([start, stop]))
        trace = self.trace and Trace(**{name: values[rows] for name, values in vars(self.trace).items()})
        return replace(
            self,
            time=self.time[rows],
            value=self.value[rows],
            events=self.events.take((self.events.latest >= start) & (self.events.latest < stop)),
            trace=trace,
            levels=None if self.levels is None else self.levels[rows],
        )


def busiest(derived: Derived, most: int) -> Iterator[History]:
    """The series of numbers that have the most events, up to so many, in order of signal and entity."""
    for number in sorted(_busiest_first(derived)[:most]):
        yield history_of(derived, number)


def busiest_of_each_signal(derived: Derived, scope: Scope) -> dict[str, int]:
    """By signal, that series' number, among the scope's entities. One that left its band is preferred."""
    parts = (derived.conditions.series, derived.crossings.series)
    signals = [name for each in parts for name in each.signal.tolist()]
    entities = [name for each in parts for name in each.entity.tolist()]
    is_in_scope = matching(entities, scope.entities or ["*"])
    number_of_signal: dict[str, int] = {}
    has_spells = _has_spells(derived)
    for number in sorted(_busiest_first(derived), key=lambda number: not has_spells[number]):
        if is_in_scope[number]:
            number_of_signal.setdefault(signals[number], number)
    return number_of_signal


def _has_spells(derived: Derived) -> Bools:
    """For each series of numbers, whether it was ever high, low, erratic or stuck."""
    conditions = derived.conditions
    labels = conditions.events.label
    is_spell = matching(labels.names, _DEPARTURES)[labels.codes]
    series = np.arange(len(conditions.series)).repeat(conditions.n_events)
    return np.bincount(series[is_spell], minlength=len(conditions.series) + len(derived.crossings.series)) > 0


def _busiest_first(derived: Derived) -> list[int]:
    """The series of numbers. Those of conditions are numbered first, and then those of crossings."""
    n_events = np.array([*derived.conditions.n_events, *derived.crossings.n_events], np.int64)
    return list(np.argsort(-n_events, kind="stable").tolist())


def history_of(derived: Derived, number: int) -> History:
    n_of_conditions = len(derived.conditions.series)
    if number < n_of_conditions:
        return _of_conditions(derived, number)
    return _of_crossings(derived, number - n_of_conditions)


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
    series = part.series.only(np.arange(len(part.series)) == number)
    return replace(series, signal=series.signal.compact()), events  # options are looked up for each name
