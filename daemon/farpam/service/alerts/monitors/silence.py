"""Watches for an entity that used to report to fall silent.

A *report* is a reading, or an event that was not derived from readings.
"""

from collections import deque
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.gaps import PastSilence, left_open, times_by_entity
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.news import NewRows
from farpam.service.alerts.monitors.states import StateMonitor
from farpam.service.alerts.settings import AlertSettings
from farpam.table.plain import duration_text
from farpam_core.data import rhythm
from farpam_core.data.events import Events, Texts
from farpam_core.data.present import last_credible_tick, last_past_tick
from farpam_core.signals.readings import Readings
from farpam_core.times import DAY, TICK_LIMIT, TICKS, Duration, plain_time
from farpam_storage.store.alerts import heard, recent
from farpam_storage.store.alerts.raised import Episode
from farpam_storage.store.table_writer import Arrival
from farpam_storage.store.writer import Store

#: After a start, "auto" learns from about so many events, and knows the entities of so many days.
_EVENTS_LOADED = 1_000_000
_LONGEST_RECALLED = 30 * DAY
_NEVER = 2 * TICK_LIMIT


@dataclass(slots=True)
class _Entity:
    last: int  #: the time of its latest report
    heard: int  #: when that arrived, or `last` if that is all that is known
    gaps: deque[int] | None = None  #: the latest, under "auto"
    is_raised: bool = False  #: its present silence has an alert
    is_judged: bool = False  #: it has one, or is too old for one
    is_followed: bool = False  #: it reported when the daemon stopped, so no silence since then is too old
    #: Those that were over before they were seen, as in a backlog.
    past_silences: list[PastSilence] = field(default_factory=list)


class SilenceMonitor(StateMonitor):
    longest_catching_up = 60.0  # a broker that stays down is a silence worth hearing of

    def __init__(self, alert: AlertSettings, context: MonitorContext, duration: Duration | None) -> None:
        """No `duration` stands for "auto"."""
        super().__init__(alert, context)
        self._duration = duration
        self.start_memory()

    def start_memory(self) -> None:
        self._entities: dict[str, _Entity] = {}
        self._next_due = -TICK_LIMIT  # nothing is to be judged before then

    @property
    def patience(self) -> int:
        return self._duration.ticks if self._duration else _LONGEST_RECALLED

    def load(self, store: Store, lasting: list[Episode], judged_from: int | None) -> None:
        firing = {episode.entity: episode for episode in lasting if episode.entity}
        self._load_reports(store, firing, keeps_firing=judged_from is not None)
        for name, entity in self._entities.items():
            entity.heard = entity.last
            entity.past_silences.clear()
            if name in firing and (judged_from is not None or self._is_still_silent(entity, firing[name])):
                del firing[name]
                entity.is_raised = entity.is_judged = True
            elif judged_from is not None:
                entity.is_followed = entity.last + self._wait(entity) >= judged_from
                entity.is_judged = not entity.is_followed
        self.raise_alerts(store, [Happening.end(name, self._end_of(each)) for name, each in firing.items()])

    def _load_reports(self, store: Store, firing: dict[str, Episode], keeps_firing: bool) -> None:
        """An entity whose clock is ahead counts as heard now."""
        sources = self.scope.sources
        if self._duration is None:
            since = recent.start_of_latest(store, _EVENTS_LOADED)
            self._take(heard.reported_events(store, sources, since))
            for readings in heard.readings(store, sources, last_ticks=0):
                self._take(_as_events(readings))
        starts = [(store.present(0) or 0) - self.max_age]
        if not keeps_firing:
            starts += [episode.began for episode in firing.values()]
        since = max(min(starts) - self.patience, -TICK_LIMIT)
        reports = heard.last_reports(store, sources, since, until=last_credible_tick(self.dated))
        if keeps_firing:
            names = {name for name, _ in reports}
            reports += [(name, episode.began) for name, episode in firing.items() if name not in names]
        times = np.array([time for _, time in reports], np.int64)
        entities = Texts.of(name for name, _ in reports)
        self._take(Events(entities, entities, times, times, self.dated))

    def _is_still_silent(self, entity: _Entity, episode: Episode) -> bool:
        """For when the options or the rows may have changed."""
        is_long_enough = entity.last + self._least_wait <= last_past_tick(self.dated)
        return entity.last <= episode.began and is_long_enough

    def _end_of(self, episode: Episode) -> int:
        """For an alert whose entity has reported since, or has left the scope."""
        entity = self._entities.get(episode.entity or "")
        return episode.began if entity is None else entity.last

    def arrived(self, store: Store, rows: NewRows) -> None:
        """A line that may still grow counts for a known entity, since it then only prevents alerts."""
        arrival = rows.arrival
        if not self.takes_source(arrival.source) or not self.remember(store, rows.dated):
            return
        reports = arrival.events
        if arrival.readings:
            reports = Events.concat([reports, _as_events(arrival.readings)])
        if not arrival.is_finished:
            reports = reports.take(
                np.array([name in self._entities for name in reports.entity.tolist()], bool)
            )
        is_daemons_gap = arrival.is_posted and self.catching_up.is_waiting
        self.raise_alerts(store, self._take(reports, finds_gaps=not is_daemons_gap))

    def take_history(self, store: Store, history: History) -> None:
        sources = self.scope.sources
        arrival = Arrival(
            "", history.reported_events(sources), history.readings(sources, "*"), is_finished=True
        )
        self.arrived(store, NewRows(arrival))

    def judge(self, store: Store, now: int) -> list[Happening]:
        if now < self._next_due or self.catching_up.is_waiting:
            return []
        self._next_due = _NEVER
        news_from = self.news_from(self.dated)
        assert news_from is not None
        stands_from = now - self.max_age if self.dated else news_from
        happenings = self._take_past_silences(store)
        for name, entity in self._entities.items():
            if entity.is_judged:
                continue
            wait = self._wait(entity)
            if now <= entity.heard + wait:
                self._next_due = min(self._next_due, entity.heard + wait)
                continue
            entity.is_judged = True
            if entity.is_followed or entity.last + wait >= stands_from:
                entity.is_raised = True
                happenings.append(self._begin(store, name, entity.last, entity.last + wait))
        return sorted(happenings, key=attrgetter("began"))

    def stopping(self, store: Store) -> None:
        """Those that wait for senders to catch up can wait no longer."""
        self.raise_alerts(store, sorted(self._take_past_silences(store), key=attrgetter("began")))

    def _take_past_silences(self, store: Store) -> list[Happening]:
        happenings = []
        for name, entity in self._entities.items():
            for last, due, end in entity.past_silences:
                happenings += [self._begin(store, name, last, due), Happening.end(name, end)]
            entity.past_silences.clear()
        return happenings

    def sweep(self, retained_from: int, now: int) -> list[Happening]:
        """An entity is known until the start of its silence is past `retention`."""
        gone = [name for name, each in self._entities.items() if self._is_gone(each, retained_from)]
        return [Happening.end(name, now) for name in gone if self._entities.pop(name).is_raised]

    def _is_gone(self, entity: _Entity, retained_from: int) -> bool:
        if entity.last >= retained_from:
            return False
        wait = self._wait(entity)
        return wait == rhythm.UNLIMITED or (entity.is_judged and entity.last + wait < retained_from)

    @property
    def _least_wait(self) -> int:
        if self._duration is not None:
            return self._duration.ticks
        return rhythm.least_allowed(self.dated)

    def _wait(self, entity: _Entity) -> int:
        """For how long the entity may be silent now."""
        if entity.gaps is None:
            return self._least_wait
        return rhythm.allowed_silence(entity.gaps, self.dated)

    def _take(self, reports: Events, finds_gaps: bool = True) -> list[Happening]:
        """Brings the memory up to date, and ends the silences that have had their alert."""
        clock = last_past_tick(self.dated)
        reports = reports.take(self.in_scope(reports) & (reports.midpoints <= last_credible_tick(self.dated)))
        if not len(reports):
            return []
        self.note_times(reports.midpoints)
        news_from = self.news_from(self.dated)
        if news_from is None or not finds_gaps:
            news_from = _NEVER
        arrival_time = self.arrival_time
        happenings = []
        wait = self._duration.ticks if self._duration else None
        for name, times, is_after_skip in times_by_entity(reports, clock, news_from, wait):
            entity = self._entities.get(name)
            if entity is None:
                gaps = None if self._duration else deque[int](maxlen=rhythm.MOST_GAPS)
                entity = self._entities[name] = _Entity(times[0], times[0], gaps)
            elif times[-1] > entity.last:
                entity.heard = max(entity.heard, arrival_time)
            if entity.past_silences and times[0] < entity.last:
                entity.past_silences = left_open(entity.past_silences, times, is_after_skip)
            for report_time, is_skipped_to in zip(times, is_after_skip, strict=True):
                if report_time > entity.last:
                    if entity.is_raised:
                        happenings.append(Happening.end(name, report_time))
                    self._report(entity, report_time, is_skipped_to, news_from)
            self._next_due = min(self._next_due, entity.heard + self._least_wait)
        return happenings

    def _report(self, entity: _Entity, time: int, is_after_skip: bool, news_from: int) -> None:
        gap = time - entity.last
        if not is_after_skip:
            if (
                gap > self._least_wait
                and time >= news_from
                and not entity.is_judged
                and self._is_long(entity, gap)
            ):
                due = entity.last + self._wait(entity)
                if due >= news_from:
                    entity.past_silences.append((entity.last, due, time))
                    self._next_due = -TICK_LIMIT
            if entity.gaps is not None and gap >= rhythm.least_gap(self.dated):
                entity.gaps.append(gap)
        entity.last = time
        entity.heard = max(entity.heard, time)
        entity.is_raised = entity.is_judged = False

    def _is_long(self, entity: _Entity, gap: int) -> bool:
        """The last few gaps settle most cases, which is far quicker than ranking them all."""
        gaps = entity.gaps
        if gaps is not None and len(gaps) >= rhythm.RANK:
            least_of_last = min(gaps[-1], gaps[-2], gaps[-3])
            if gap <= rhythm.TIMES_USUAL * least_of_last:
                return False
        return gap > self._wait(entity)

    def _begin(self, store: Store, name: str, last: int, due: int) -> Happening:
        seconds = (due - last) / TICKS
        since = plain_time(last, self.dated)
        summary = f"silent for more than {duration_text(seconds, self.dated)}, since {since}"
        return self.condition(store, name, due, summary, {"since": since, "silence": seconds})


def _as_events(readings: Readings) -> Events:
    return Events(readings.entity, readings.signal, readings.time, readings.time, readings.dated)
