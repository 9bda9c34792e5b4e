"""Watches for an entity to have too many events in a window."""

from bisect import bisect_right
from operator import attrgetter

import numpy as np

from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.news import NameFilter, News
from farpam.service.alerts.monitors.states import StateMonitor
from farpam.service.alerts.settings import AlertSettings
from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import NO_LABEL, choose_labels
from farpam_core.times import TICKS
from farpam_storage.store.alerts import raised, recent
from farpam_storage.store.alerts.raised import Episode
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import without
from farpam_storage.store.writer import Store

#: So many more of an entity's events are kept than a window may have, for those that come late to join.
_SPARE_TIMES = 1000
#: The rates that a replay tries, as multiples of the one that is given.
_FACTORS_TRIED = (4, 2, 1.5, 0.75, 0.5, 0.25)


class RateMonitor(StateMonitor):
    """Each event that leaves too many in the window, both ends included, raises the alert or repeats it."""

    def __init__(self, alert: AlertSettings, context: MonitorContext, most: int) -> None:
        super().__init__(alert, context)
        assert alert.time_limit is not None
        self._most = most
        self._window = alert.time_limit
        self._unheard: Events | None = None  # stored events that `load` must leave to `added`
        self._label_filter = NameFilter(self._is_counted)
        self.start_memory()

    def start_memory(self) -> None:
        self._times: dict[str, list[int]] = {}  # by entity, of its latest events, in order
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
        events = without(loaded.events.take(~loaded.is_provisional), self._unheard or Events.empty())
        self._take(store, News(events), news_from=None)

    def added(self, store: Store, news: News) -> bool:
        dated = news.events.dated
        news_from = self.news_from(dated)
        self.count_history(news, news_from)
        is_history = news_from is not None and news.last_end < news_from - 2 * self._window
        if is_history or not self._label_filter.among(news.labels):
            return False
        self._unheard = news.events
        is_usable = self.remember(store, dated)
        self._unheard = None
        if is_usable:
            self.raise_alerts(store, self._take(store, news.of_sources(store, self.scope.sources), news_from))
        return False

    def changed(self, store: Store, news: News) -> bool:
        """An event that another source gave may now have come from one of its own too."""
        if self.scope.sources and self._label_filter.among(news.of_sources(store, self.scope.sources).labels):
            self.clear_memory()
        return False

    def clear_memory(self) -> None:
        super().clear_memory()
        self._label_filter.clear()
        self._unheard = None

    def take_history(self, store: Store, history: History) -> None:
        news = history.remember((News, self.scope.sources), lambda: News(history.events(self.scope.sources)))
        if self.remember(store, history.dated):
            self.raise_alerts(store, self._take(store, news, self.news_from(self.dated)))

    def thresholds_to_try(self, history: History) -> list[float]:
        return [round(self._most * factor) for factor in _FACTORS_TRIED]

    def judge(self, store: Store, now: int) -> list[Happening]:
        happenings = []
        for entity in sorted(self._waiting):
            times = self._times[entity]
            last = len(times) - 1
            stands = self._is_too_many(times, last, self._most) and self._until(times, last) >= now
            if stands and not raised.firing_episode(store, self.alert.name, entity):
                happenings.append(self._begin(store, entity, times[last], self._until(times, last)))
        self._waiting.clear()
        return happenings

    def sweep(self, retained_from: int, now: int) -> list[Happening]:
        oldest = max(retained_from, now - self._window - self.max_age)
        self._times = {entity: times for entity, times in self._times.items() if times[-1] >= oldest}
        return []

    def _is_counted(self, labels: Texts) -> Bools:
        choice = choose_labels(labels.names, self.alert.record_options, None)
        return np.not_equal(choice.label_of_code, NO_LABEL)

    def _take(self, store: Store, news: News, news_from: int | None) -> list[Happening]:
        """Brings the memory up to date. Events before `news_from` raise nothing until `judge`."""
        moments = [each for label in self._label_filter.among(news.labels) for each in news.moments[label]]
        credible = self.credible_range()
        latest: dict[str, Happening] = {}  # by entity
        happenings = []
        for time, entity in sorted(moments):
            if time not in credible or not self.takes_entity(entity):
                continue
            times = self._times.setdefault(entity, [])
            for index in self._insert(times, time):
                if news_from is None or times[index] < news_from:
                    self._waiting.add(entity)
                    continue
                until = self._until(times, index)
                happening = latest.get(entity)
                if happening is None or not happening.last <= times[index] <= (happening.until or 0):
                    happening = latest[entity] = self._begin(store, entity, times[index], until)
                    if self._joins_later_ones(times, index):
                        happening.alert = None
                    happenings.append(happening)
                else:
                    happening.last = times[index]
                    happening.until = until
                    happening.n_times += 1
        for entity in {entity for _, entity in moments} & self._times.keys():
            del self._times[entity][: -self._most - _SPARE_TIMES]
        return sorted(happenings, key=attrgetter("began"))

    def _insert(self, times: list[int], time: int) -> list[int]:
        """Returns the indices of the events that are now one too many, and were not before."""
        place = bisect_right(times, time)
        times.insert(place, time)
        own = [place] if self._is_too_many(times, place, self._most) else []
        later = range(place + 1, min(place + 1 + self._most, len(times)))
        return own + [
            index
            for index in later
            if self._is_too_many(times, index, self._most)
            and not self._is_too_many(times, index, self._most + 1)
        ]

    def _is_too_many(self, times: list[int], index: int, most: int) -> bool:
        """Whether the window that ends with this event has more than `most`."""
        return index >= most and times[index] - times[index - most] <= self._window

    def _until(self, times: list[int], index: int) -> int:
        """For an event that is one too many: until when the window has over half as many, if no other comes.

        So a rate that stays near the limit is one flood.
        """
        return times[index - self._most // 2] + self._window

    def _joins_later_ones(self, times: list[int], index: int) -> bool:
        """Whether a late event only adds to a flood that was raised without it."""
        following = index + 1
        if following == len(times) or times[following] > self._until(times, index):
            return False
        return self._is_too_many(times, following, self._most + 1)

    def _begin(self, store: Store, entity: str, began: int, until: int) -> Happening:
        options = self.alert.record_options
        what = f"events of {', '.join(options.include)}" if options.include else "events"
        summary = f"more than {self._most:,} {what} in {options.window}"
        happening = self.condition(
            store, entity, began, summary, {"rate": self._most, "window": self._window / TICKS}
        )
        happening.until = until
        return happening
