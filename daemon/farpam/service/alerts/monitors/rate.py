"""Watches for an entity to have too many events in a window."""

from bisect import insort
from operator import attrgetter

import numpy as np

from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.news import News
from farpam.service.alerts.monitors.states import StateMonitor
from farpam.service.alerts.settings import AlertSettings
from farpam_core.data.events import Events
from farpam_core.data.labels import NO_LABEL, choose_labels
from farpam_core.data.present import CLOCK_ERROR, last_past_tick
from farpam_core.times import TICK_LIMIT, TICKS
from farpam_storage.store import given
from farpam_storage.store.alerts import raised, recent
from farpam_storage.store.alerts.raised import Episode
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import without
from farpam_storage.store.table_writer import Arrival
from farpam_storage.store.writer import Store

#: The rates that a replay tries, as multiples of the one that is given.
_FACTORS_TRIED = (0.25, 0.5, 0.75, 1.5, 2, 4)


class RateMonitor(StateMonitor):
    """Each event that leaves too many in the window, both ends included, raises the alert or repeats it."""

    def __init__(self, alert: AlertSettings, context: MonitorContext, most: int) -> None:
        super().__init__(alert, context)
        assert alert.time_limit is not None
        self._most = most
        self._window = alert.time_limit
        self._unheard = Events.empty()  # stored events that `load` must leave to `added`
        self.start_memory()

    def start_memory(self) -> None:
        self._times: dict[str, list[int]] = {}  # by entity, of at least its last `_most + 1` events, in order
        self._waiting: set[str] = set()  # may have too many, although no event of theirs was news

    def present(self, store: Reader) -> int | None:
        """Any event moves it on."""
        return self.present_of_store(store)

    def load(self, store: Store, lasting: list[Episode], judged_from: int | None) -> None:
        now = store.present(self._window)
        if now is None:
            return
        sources = self.scope.sources
        loaded = recent.events_of(store, None, None, now - 2 * self._window, sources)
        events = without(loaded.events.take(~loaded.is_provisional), self._unheard)
        self._take(store, events, news_from=None)

    def arrived(self, store: Store, arrival: Arrival) -> None:
        self.remember(store)

    def added(self, store: Store, news: News) -> bool:
        self.count_history(news)
        self._unheard = news.events
        try:
            is_usable = self.remember(store)
        finally:
            self._unheard = Events.empty()
        if is_usable:
            self._take_news(store, news.events)
        return False

    def changed(self, store: Store, news: News) -> bool:
        """An event that one source gave may now have come from one of its own too."""
        if self.scope.sources and len(self._of_its_sources(store, self._counted(news.events))):
            self.clear_memory()
        return False

    def take_history(self, store: Store, history: History) -> None:
        if self.remember(store):
            events = history.events(self.scope.sources)
            self.raise_alerts(store, self._take(store, events, self.news_from(self.dated)))

    def thresholds_to_try(self, history: History) -> list[float]:
        return [round(self._most * factor) for factor in _FACTORS_TRIED]

    def judge(self, store: Store, now: int) -> list[Happening]:
        happenings = []
        for entity in sorted(self._waiting):
            times = self._times[entity]
            until = self._too_many_until(times)
            if (
                until is not None
                and until >= now
                and not raised.firing_episode(store, self.alert.name, entity)
            ):
                happenings.append(self._begin(store, entity, times[-1], until))
        self._waiting.clear()
        return happenings

    def sweep(self, retained_from: int, now: int) -> list[Happening]:
        oldest = max(retained_from, now - self._window - self.max_age)
        self._times = {entity: times for entity, times in self._times.items() if times[-1] >= oldest}
        return []

    def _take_news(self, store: Store, events: Events) -> None:
        news_from = self.news_from(self.dated)
        if news_from is not None:
            events = events.take(events.midpoints >= max(news_from - 2 * self._window, -TICK_LIMIT))
        self.raise_alerts(store, self._take(store, self._of_its_sources(store, events), news_from))

    def _of_its_sources(self, store: Store, events: Events) -> Events:
        sources = self.scope.sources
        return events.take(given.among(store.connection, events, sources)) if sources else events

    def _counted(self, events: Events) -> Events:
        """Those of its labels and in its scope, without any whose date must be wrong."""
        is_counted = self.in_scope(events) & (events.midpoints <= last_past_tick(self.dated) + CLOCK_ERROR)
        options = self.alert.record_options
        if options.include or options.exclude:
            choice = choose_labels(events.label.names, options, None)
            is_counted &= choice.label_of_code[events.label.codes] != NO_LABEL
        return events.take(is_counted)

    def _take(self, store: Store, events: Events, news_from: int | None) -> list[Happening]:
        """Brings the memory up to date. Events before `news_from` raise nothing until `judge`."""
        events = self._counted(events)
        events = events.take(np.argsort(events.midpoints, kind="stable"))
        latest: dict[str, Happening] = {}  # by entity
        happenings = []
        for entity, time in zip(events.entity.tolist(), events.midpoints.tolist(), strict=True):
            times = self._times.setdefault(entity, [])
            insort(times, time)
            if len(times) > 2 * (self._most + 1):
                del times[: -self._most - 1]
            until = self._too_many_until(times)
            if until is None or time < until - self._window:  # a late event may be in no window of too many
                continue
            if news_from is None or times[-1] < news_from:
                self._waiting.add(entity)
                continue
            happening = latest.get(entity)
            if happening is not None and happening.until is not None and times[-1] <= happening.until:
                happening.last = times[-1]
                happening.until = until
                happening.n_times += 1
            else:
                latest[entity] = self._begin(store, entity, times[-1], until)
                happenings.append(latest[entity])
        return sorted(happenings, key=attrgetter("began"))

    def _too_many_until(self, times: list[int]) -> int | None:
        """If the window that ends with the last of the times has too many, until when that stays so."""
        if len(times) <= self._most:
            return None
        until = times[-self._most - 1] + self._window
        return until if times[-1] <= until else None

    def _begin(self, store: Store, entity: str, began: int, until: int) -> Happening:
        options = self.alert.record_options
        what = f"events of {', '.join(options.include)}" if options.include else "events"
        summary = f"more than {self._most:,} {what} in {options.window}"
        happening = self.condition(
            store, entity, began, summary, {"rate": self._most, "window": self._window / TICKS}
        )
        happening.until = until
        return happening
