"""Watches for the readings of a signal to be past a limit."""

from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from farpam.service.alerts.bounds import Bound
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.news import NameFilter, NewRows
from farpam.service.alerts.monitors.runs import Run, runs_past, turning_points
from farpam.service.alerts.monitors.states import StateMonitor
from farpam.service.alerts.settings import AlertSettings
from farpam_core.data.events import Events
from farpam_core.data.labels import matching
from farpam_core.data.present import last_past_tick
from farpam_core.signals.options import names_signal
from farpam_core.signals.readings import Readings
from farpam_core.times import TICK_LIMIT, Duration, plain_time
from farpam_storage.store.alerts import heard, raised
from farpam_storage.store.alerts.raised import Episode
from farpam_storage.store.table_writer import Arrival
from farpam_storage.store.writer import Store

#: The limits that a replay tries leave these shares of the readings beyond them.
_SHARES_TRIED = np.array([0.0001, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.25])


@dataclass(slots=True, eq=False)
class _Series:
    """A reading holds until the next."""

    entity: str
    signal: str
    last: int = -TICK_LIMIT  #: the time of its latest reading
    value: float = 0.0
    heard: int = -TICK_LIMIT  #: when that arrived, if that is known
    since: int | None = None  #: the start of its run, if it is in one


class LimitMonitor(StateMonitor):
    """An entity's alert fires while any of its signals is in a run that has lasted for long enough."""

    def __init__(
        self, alert: AlertSettings, context: MonitorContext, bound: Bound, duration: Duration | None
    ) -> None:
        super().__init__(alert, context)
        self._bound = bound
        self._duration = duration
        self._least_ticks = duration.ticks if duration else 0
        self._signal_filter = NameFilter(
            lambda names: np.array([names_signal(bound.signal, name) for name in names.names])
        )
        self.start_memory()

    def start_memory(self) -> None:
        self._series: dict[str, dict[str, _Series]] = defaultdict(dict)  # by entity and signal
        self._waiting: set[_Series] = set()  # in a run that has had no alert
        self._raised: dict[str, set[str]] = defaultdict(set)  # by entity, the signals in one that has
        self._late: dict[_Series, int] = {}  # the first reading past the limit that came after a later one

    @property
    def patience(self) -> int:
        return self._least_ticks

    def load(self, store: Store, lasting: list[Episode], judged_from: int | None) -> None:
        sources = self.scope.sources
        signals = self._signal_filter.among(
            frozenset(name for name, _ in heard.signals_with_options(store, sources))
        )
        ahead: set[tuple[str, str]] = set()
        for readings in heard.readings(store, sources, list(signals), last_ticks=self._least_ticks):
            is_due = readings.time <= last_past_tick(self.dated)  # any other may have come before these
            self._take(store, _as_new(readings.take(is_due)), news_from=None)
            early = readings.take(~is_due & (readings.time < self.credible_range().stop))
            ahead.update(zip(early.entity.tolist(), early.signal.tolist(), strict=True))
        firing = {episode.entity for episode in lasting}
        if judged_from is not None:
            self._keep_state_of(ahead, lasting)
        for series in sorted(self._waiting, key=attrgetter("since")):
            assert series.since is not None
            series.heard = series.last
            # An entity's oldest run upholds its alert. A later one may not have lasted yet.
            has_lasted = series.since + self._least_ticks <= series.last
            if series.entity in firing and (has_lasted or series.entity not in self._raised):
                self._mark_raised(series)
            elif judged_from is not None and series.last < judged_from:
                self._waiting.remove(series)
        by_time = sorted(self._all_series(), key=attrgetter("last"))
        lasts: dict[str | None, int] = {series.entity: series.last for series in by_time}
        over = [episode for episode in lasting if episode.entity not in self._raised]
        ends = [Happening.end(each.entity, lasts.get(each.entity, each.began)) for each in over]
        self.raise_alerts(store, ends)

    def _keep_state_of(self, ahead: set[tuple[str, str]], lasting: list[Episode]) -> None:
        """The store does not say which is the latest reading of a series whose clock is ahead."""
        began = {episode.entity: episode.began for episode in lasting}
        for entity, signal in ahead:
            if self.takes_entity(entity):
                series = self._series[entity].setdefault(signal, _Series(entity, signal))
                self._waiting.discard(series)
                series.since = began.get(entity)
                if series.since is not None:
                    series.last = max(series.last, series.since)
                    self._raised[entity].add(signal)

    def arrived(self, store: Store, rows: NewRows) -> None:
        is_wanted = rows.signals and rows.arrival.is_finished and self.takes_source(rows.arrival.source)
        if is_wanted and self.remember(store, rows.dated):
            self.raise_alerts(store, self._take(store, rows, self.news_from(self.dated)))

    def take_history(self, store: Store, history: History) -> None:
        self.arrived(store, self._rows_in(history))

    def thresholds_to_try(self, history: History) -> list[float]:
        rows = self._rows_in(history)
        parts = [rows.by_signal[signal].readings for signal in self._signal_filter.among(rows.signals)]
        readings = Readings.concat(parts)
        values = readings.value[
            matching(readings.entity.names, self.scope.entities or ["*"])[readings.entity.codes]
        ]
        if not len(values):
            return []
        shares = 1 - _SHARES_TRIED if self._bound.is_upper else _SHARES_TRIED
        spread = float(np.ptp(np.quantile(values, [0.01, 0.99]))) or 1.0
        n_decimals = 2 - int(np.floor(np.log10(spread)))
        return [round(value, n_decimals) for value in np.quantile(values, shares).tolist()]

    def judge(self, store: Store, now: int) -> list[Happening]:
        happenings = self._judge_late(store) if self._late else []
        goes_by_clock = not self.catching_up.is_waiting
        for series in sorted(self._waiting, key=attrgetter("since", "entity", "signal")):
            assert series.since is not None
            ticks_left = series.since + self._least_ticks - series.last
            if series.last < now - self.max_age:
                self._waiting.remove(series)
            elif ticks_left <= 0 or (goes_by_clock and now > max(series.last, series.heard) + ticks_left):
                happenings.append(self._begin(store, series))
        return happenings

    def _judge_late(self, store: Store) -> list[Happening]:
        """Finds in the store the runs that late readings belong to, as when an older file is read last."""
        late, self._late = self._late, {}
        since = min(late.values())
        episodes = defaultdict(list)
        for episode in raised.episodes_since(store, self.alert.name, since):
            episodes[episode.entity].append(episode)
        reach = max(series.last for series in late) - since + self._least_ticks
        signals = list({series.signal for series in late})
        by_name = {(series.entity, series.signal): series for series in late}
        happenings = []
        for readings in heard.readings(store, self.scope.sources, signals, last_ticks=reach):
            in_scope = readings.take(readings.time >= self.credible_range().start)
            for run in runs_past(self._bound, in_scope, since):
                series = by_name.get((run.entity, run.signal))
                if series is not None and late[series] < run.end and run.start <= series.last:
                    happenings += self._take_late_run(store, series, run, episodes[run.entity])
        return sorted(happenings, key=attrgetter("began"))

    def _take_late_run(
        self, store: Store, series: _Series, run: Run, episodes: list[Episode]
    ) -> list[Happening]:
        if run.end > series.last:  # it is the present one
            if series.since is not None:
                series.since = min(series.since, run.start)
            return []
        due = run.start + self._least_ticks
        is_known = any(
            each.is_firing or (each.began <= run.end and due <= (each.ends or 0)) for each in episodes
        )
        if run.end <= due or is_known:
            return []
        happening = self._alert_for(store, _Series(run.entity, run.signal, value=run.value, since=run.start))
        return [happening, Happening.end(run.entity, run.end)]

    def looked_until(self, store: Store) -> int:
        """A run that waits for a late feed may yet turn out to be a repeat."""
        starts = [series.since for series in self._waiting if series.since is not None]
        return min(starts, default=TICK_LIMIT) + self._least_ticks

    def sweep(self, retained_from: int, now: int) -> list[Happening]:
        happenings = []
        for series in self._all_series():
            if series.last < retained_from:
                happenings += self._end(series, now)
                del self._series[series.entity][series.signal]
        self._series = defaultdict(dict, {entity: own for entity, own in self._series.items() if own})
        return happenings

    def _all_series(self) -> list[_Series]:
        return [series for of_entity in self._series.values() for series in of_entity.values()]

    def _rows_in(self, history: History) -> NewRows:
        key = (NewRows, self.scope.sources, self._bound.signal)
        return history.remember(
            key, lambda: _as_new(history.readings(self.scope.sources, self._bound.signal))
        )

    def _take(self, store: Store, new: NewRows, news_from: int | None) -> list[Happening]:
        """Brings the memory up to date. Runs whose evidence is all before `news_from` wait for `judge`."""
        parts = {signal: new.by_signal[signal] for signal in sorted(self._signal_filter.among(new.signals))}
        credible = self.credible_range()
        rows = [
            (row, signal)
            for signal, part in parts.items()
            for row in turning_points(self._bound, part, credible)
        ]
        if len(parts) > 1:
            rows.sort(key=lambda each: each[0][0])
        for part in parts.values():
            self.note_times(part.readings.time)

        clock = last_past_tick(self.dated)
        arrival_time = self.arrival_time
        is_passed_by = self._bound.is_passed_by
        happenings = []
        for (time, entity, value), signal in rows:
            if not self.takes_entity(entity):
                continue
            of_entity = self._series[entity]
            series = of_entity.get(signal) or of_entity.setdefault(signal, _Series(entity, signal))
            if time not in credible:
                continue
            if time <= series.last:
                if time < series.last and is_passed_by(value) and news_from is not None:
                    self._note_late(series, max(time, news_from))
                continue
            if time > clock:  # a clock that is ahead would hide the next readings
                time = clock
            is_past = is_passed_by(value)
            if is_past or series.since is not None:
                happenings += self._follow_run(store, series, time, value if is_past else None, news_from)
            series.last = time
            series.heard = arrival_time
        return sorted(happenings, key=attrgetter("began"))

    def _note_late(self, series: _Series, time: int) -> None:
        if time < series.last:
            self._late[series] = min(time, self._late.get(series, time))

    def _follow_run(
        self, store: Store, series: _Series, time: int, value: float | None, news_from: int | None
    ) -> list[Happening]:
        """For a reading that starts a run or goes on with one, or, with no `value`, for one that ends it."""
        happenings = []
        if value is not None:
            series.last = time
            series.value = value
            if series.since is None:
                series.since = time
            if series.signal not in self._raised.get(series.entity, ()):
                self._waiting.add(series)
        for each in self._series[series.entity].values():  # the time may be up for another of its signals too
            is_shown_past = each is series and value is not None
            if each in self._waiting and self._is_due(each, time, is_shown_past, news_from):
                happenings.append(self._begin(store, each))
        if value is None:
            happenings += self._end(series, time)
        return happenings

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
        self._mark_raised(series)
        return self._alert_for(store, series)

    def _alert_for(self, store: Store, series: _Series) -> Happening:
        assert series.since is not None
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


def _as_new(readings: Readings) -> NewRows:
    return NewRows(Arrival("", Events.empty(), readings, is_finished=True))
