"""Watches for the readings of a signal to be past a limit."""

from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from farpam.service.alerts.bounds import Bound
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.states import StateMonitor
from farpam.service.alerts.settings import AlertSettings
from farpam_core.data.events import Events
from farpam_core.data.present import CLOCK_ERROR, last_past_tick
from farpam_core.signals.options import names_signal
from farpam_core.signals.readings import Readings
from farpam_core.times import TICK_LIMIT, Duration, plain_time
from farpam_storage.store.alerts import heard
from farpam_storage.store.alerts.raised import Episode
from farpam_storage.store.table_writer import Arrival
from farpam_storage.store.writer import Store

#: The limits that a replay tries leave these shares of the readings beyond them.
_SHARES_TRIED = np.array([0.25, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001, 0.0001])


@dataclass(slots=True, eq=False)
class _Series:
    """A reading holds until the next. A *run* is readings in a row that are all past the limit."""

    entity: str
    signal: str
    last: int = -TICK_LIMIT  #: the time of its latest reading
    value: float = 0.0
    heard: int = -TICK_LIMIT  #: when that arrived, or was taken if that is all that is known
    since: int | None = None  #: the start of its run, if it is in one


class _Row(NamedTuple):
    entity: str
    signal: str
    time: int
    value: float
    is_past: bool


class LimitMonitor(StateMonitor):
    """An entity's alert fires while any of its signals is in a run that has lasted for long enough."""

    def __init__(
        self, alert: AlertSettings, context: MonitorContext, bound: Bound, duration: Duration | None
    ) -> None:
        super().__init__(alert, context)
        self._bound = bound
        self._duration = duration
        self._least_ticks = duration.ticks if duration else 0
        self.start_memory()

    def start_memory(self) -> None:
        self._series: dict[tuple[str, str], _Series] = {}
        self._waiting: set[_Series] = set()  # in a run that has had no alert
        self._raised: dict[str, set[str]] = defaultdict(set)  # by entity, the signals in one that has
        self._is_watched: dict[str, bool] = {}  # by signal

    def load(self, store: Store, lasting: list[Episode], judged_from: int | None) -> None:
        sources = self.scope.sources
        signals = [
            signal for signal, _ in heard.signals_with_options(store, sources) if self._watches(signal)
        ]
        for readings in heard.readings(store, sources, signals, last_ticks=self._least_ticks):
            self._take(store, readings, news_from=None)
        firing = {episode.entity for episode in lasting}
        for series in list(self._waiting):
            series.heard = series.last
            if series.entity in firing:
                self._mark_raised(series)
            elif judged_from is not None and series.last < judged_from:
                self._waiting.remove(series)
        by_time = sorted(self._series.values(), key=attrgetter("last"))
        lasts: dict[str | None, int] = {series.entity: series.last for series in by_time}
        over = [episode for episode in lasting if episode.entity not in self._raised]
        ends = [Happening.end(each.entity, lasts.get(each.entity, each.began)) for each in over]
        self.raise_alerts(store, ends)

    def arrived(self, store: Store, arrival: Arrival) -> None:
        is_wanted = arrival.readings and arrival.is_finished and self.takes_source(arrival.source)
        if is_wanted and self.remember(store):
            assert arrival.readings is not None
            self.raise_alerts(store, self._take(store, arrival.readings, self.news_from(self.dated)))

    def take_history(self, store: Store, history: History) -> None:
        self.arrived(store, Arrival("", Events.empty(), self._readings_in(history), is_finished=True))

    def thresholds_to_try(self, history: History) -> list[float]:
        values = self._watched(self._readings_in(history)).value
        if not len(values):
            return []
        shares = 1 - _SHARES_TRIED if self._bound.is_upper else _SHARES_TRIED
        spread = float(np.ptp(np.quantile(values, [0.01, 0.99]))) or 1.0
        n_decimals = 2 - int(np.floor(np.log10(spread)))
        return [round(value, n_decimals) for value in np.quantile(values, shares).tolist()]

    def judge(self, store: Store, now: int) -> list[Happening]:
        happenings = []
        for series in sorted(self._waiting, key=attrgetter("since", "entity", "signal")):
            assert series.since is not None
            ticks_left = series.since + self._least_ticks - series.last
            if series.last < now - self.max_age:
                self._waiting.remove(series)
            elif ticks_left <= 0 or now >= series.heard + ticks_left:
                happenings.append(self._begin(store, series))
        return happenings

    def sweep(self, retained_from: int, now: int) -> list[Happening]:
        expired = [name for name, series in self._series.items() if series.last < retained_from]
        return [each for name in expired for each in self._end(self._series.pop(name), now)]

    def _readings_in(self, history: History) -> Readings:
        return history.readings(self.scope.sources, self._bound.signal)

    def _watches(self, signal: str) -> bool:
        if signal not in self._is_watched:
            self._is_watched[signal] = names_signal(self._bound.signal, signal)
        return self._is_watched[signal]

    def _watched(self, readings: Readings) -> Readings:
        """Those of its signals and in its scope, without any whose date must be wrong."""
        is_watched = np.array([self._watches(signal) for signal in readings.signal.names], np.bool_)
        readings = readings.take(is_watched[readings.signal.codes])
        if not len(readings):
            return readings
        as_events = Events(readings.entity, readings.signal, readings.time, readings.time, readings.dated)
        is_sound = ~np.isnan(readings.value) & (readings.time <= last_past_tick(readings.dated) + CLOCK_ERROR)
        return readings.take(is_sound & self.in_scope(as_events))

    def _turning_points(self, readings: Readings) -> list[_Row]:
        """In order of time, the first and the last of each series' readings in a row on one side."""
        if not len(readings):
            return []
        order = np.lexsort((readings.time, readings.signal.codes, readings.entity.codes))
        is_past = self._bound.is_passed_by(readings.value)
        sides = np.stack([readings.entity.codes[order], readings.signal.codes[order], is_past[order]])
        turns = np.diff(sides).any(axis=0)
        rows = order[np.append(True, turns) | np.append(turns, True)]
        rows = rows[readings.time[rows].argsort(kind="stable")]
        kept = readings.take(rows)
        columns = kept.entity, kept.signal, kept.time, kept.value, is_past[rows]
        return list(map(_Row, *(column.tolist() for column in columns)))

    def _take(self, store: Store, readings: Readings, news_from: int | None) -> list[Happening]:
        """Brings the memory up to date. Runs whose evidence is all before `news_from` wait for `judge`."""
        readings = self._watched(readings)
        self.note_times(readings.time)
        clock = last_past_tick(self.dated)
        arrival_time = self.arrival_time
        happenings = []
        for entity, signal, time, value, is_past in self._turning_points(readings):
            series = self._series.get((entity, signal))
            if series is None:
                series = self._series[entity, signal] = _Series(entity, signal)
            if time <= series.last:
                continue
            time = min(time, clock)  # or a clock that is ahead would hide the next readings
            if is_past:
                series.last = time
                series.value = value
                if series.since is None:
                    series.since = time
                if signal not in self._raised.get(entity, ()):
                    self._waiting.add(series)
            if series in self._waiting and self._is_due(series, time, is_past, news_from):
                happenings.append(self._begin(store, series))
            if not is_past and series.since is not None:
                happenings += self._end(series, time)
            series.last = time
            series.heard = max(time, arrival_time)
        return sorted(happenings, key=attrgetter("began"))

    def _is_due(self, series: _Series, time: int, is_past: bool, news_from: int | None) -> bool:
        """Whether a reading at this time shows that the series' run has lasted, and that is news."""
        assert series.since is not None
        due = series.since + self._least_ticks
        has_lasted = time >= due if is_past else time > due
        return has_lasted and news_from is not None and max(due, series.last) >= news_from

    def _mark_raised(self, series: _Series) -> None:
        self._waiting.remove(series)
        self._raised[series.entity].add(series.signal)

    def _begin(self, store: Store, series: _Series) -> Happening:
        assert series.since is not None
        self._mark_raised(series)
        summary = f"{series.signal} is {series.value:.10g}, {self._bound.in_words}"
        if self._least_ticks:
            summary += f" for {self._duration}"
        details = {
            "signal": series.signal,
            "value": series.value,
            "limit": self._bound.number,
            "since": plain_time(series.since, self.dated),
        }
        return self.condition(store, series.entity, series.since + self._least_ticks, summary, details)

    def _end(self, series: _Series, time: int) -> list[Happening]:
        """Ends the series' run, and the entity's condition if no other signal upholds that."""
        series.since = None
        self._waiting.discard(series)
        signals = self._raised.get(series.entity)
        if signals is None or series.signal not in signals:
            return []
        signals.remove(series.signal)
        if signals:
            return []
        del self._raised[series.entity]
        return [Happening.end(series.entity, time)]
