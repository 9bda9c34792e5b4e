"""The base of the monitors that alert on occurrences among an entity's events.

Each change to an entity's events leaves a check in the store. A look takes the checks that are due, loads
the events around the changes, and has the subclass find the occurrences among them. Those that have not had
their alert get one, or a new check if their alert is due later.
"""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from farpam.service.alerts.monitors.base import Conclusion, Monitor, MonitorContext, forgotten_among
from farpam.service.alerts.monitors.findings import NEVER, FoundOccurrences, LookFindings, earliest_checks
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.news import LastSeen, NameFilter, News, Sighting
from farpam.service.alerts.monitors.pairing import pair
from farpam.service.alerts.monitors.surroundings import (
    UNBOUNDED,
    Surroundings,
    is_stray_crossing,
    load_events,
)
from farpam.service.alerts.settings import AlertSettings
from farpam.service.problems import Problem
from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events, Texts
from farpam_core.errors import LimitError, OptionError
from farpam_core.runtime.limits import Limits
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.store.alerts import alerted, checks, recent
from farpam_storage.store.alerts.alerted import AlertedOccurrence
from farpam_storage.store.alerts.checks import EntityCheck
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

_CHECKS_AT_ONCE = 2000


class OccurrenceMonitor(Monitor):
    """A subclass must give `reach` and `find`. The rest has defaults."""

    def __init__(self, alert: AlertSettings, context: MonitorContext) -> None:
        super().__init__(alert, context)
        self.limits = replace(Limits.of(alert.record_options), n_threads=1)
        self._set_aside_error: Exception | None = None  # why an entity was last set aside
        self._set_aside_problem = Problem(f"[alerts.{alert.name}] cannot look at some entities", "alerts")
        self._label_filter = NameFilter(self.is_relevant)

    def problems(self) -> list[Problem]:
        return [*super().problems(), self._set_aside_problem]

    # What a subclass gives.

    @property
    @abstractmethod
    def reach(self) -> int:
        """How far apart, in ticks, two exact events can be and still bear on one occurrence."""

    @abstractmethod
    def find(self, reader: Reader, events: Events, since: int) -> FoundOccurrences | None:
        """The occurrences among these events, or None if there can be none.

        Those that end before `since` are not needed.
        """

    @property
    def horizon(self) -> Duration | None:
        """How far before the present the events of an occurrence may lie."""
        return self.alert.record_options.horizon

    def relevant_labels(self, reader: Reader) -> list[str] | None:
        """The stored labels that can bear on an occurrence, or None for all."""
        return None

    def is_relevant(self, labels: Texts) -> Bools:
        """Which of these labels can bear on an occurrence."""
        return np.ones(len(labels.codes), np.bool_)

    def relevant_among(self, labels: frozenset[str]) -> set[str]:
        """At least those that `is_relevant` would give, but quickly."""
        return self._label_filter.among(labels)

    def may_bring_about(self, sighting: Sighting, last_seen: LastSeen) -> bool:
        """False if it is plain without a look that these new events give no new occurrence."""
        return True

    def needed_back_to(self, reader: Reader, entities: list[str], since: int) -> int | None:
        """If it can tell: no earlier event bears on the occurrences that end at `since` or later.

        Those must be the only ones that can have changed.
        """
        return None

    def counts_when_provisional(self, labels: Texts) -> Bools:
        """Which labels count even on a line that may still grow. None of them may cause an alert."""
        return np.zeros(len(labels.codes), np.bool_)

    def due_by(self, reader: Reader, may_wait: bool) -> int | None:
        """The time up to which checks can be made now, or None if none can."""
        return TICK_LIMIT

    def raised_from(self, since: int, news_from: int, affected_from: int) -> int:
        """From what time an entity's occurrences get alerts, if its events have changed from `since` on.

        A change can also bring about an earlier occurrence, back to `affected_from`. That gets an alert
        unless it is history. One from `since` on always does: it was news when the check was left.
        """
        return min(since, max(news_from, affected_from))

    def revised_from(self, dated: bool) -> int | None:
        """From what time occurrences are looked for again when events are replaced rather than added."""
        return self.news_from(dated)

    @cached_property
    def margin(self) -> int:
        """The reach, with room for the uncertainty."""
        return min(self.reach + self.uncertainty, UNBOUNDED)

    @cached_property
    def uncertainty(self) -> int:
        """The most ticks by which the options can bring two events closer."""
        return 2 * max((each.width.ticks for each in self.alert.record_options.uncertainty), default=0)

    # Leaving checks, on the writer's thread.

    def arm(self, store: Store) -> None:
        super().arm(store)
        self._set_aside_error = None
        checks.resume(store, self.alert.name)

    def options_changed(self, store: Store) -> None:
        checks.make_all_due(store, self.alert.name)  # a deadline may now be sooner

    def added(self, store: Store, news: News) -> bool:
        news_from = self.news_from(news.events.dated)
        self.count_history(news, news_from)
        return self._check_around(store, news, news_from, news.last_seen)

    def changed(self, store: Store, news: News) -> bool:
        return self._check_around(store, news, self.revised_from(news.events.dated), last_seen=None)

    def clear_memory(self) -> None:
        super().clear_memory()
        self._label_filter.clear()

    def looked_until(self, store: Store) -> int:
        due = checks.earliest_due(store, self.alert.name)
        return TICK_LIMIT if due is None else due

    def check_all(self, store: Store) -> None:
        self._check_since(store, self.news_from(store.is_dated()))

    def reimported(self, store: Store) -> None:
        self._check_since(store, self.revised_from(store.is_dated()))

    def needed_from(self, store: Store) -> int:
        since = checks.earliest_since(store, self.alert.name)
        news_from = self.news_from(store.is_dated())
        if since is None or news_from is None:
            return TICK_LIMIT
        # With an unbounded reach, holding the margin too would keep every event from ever expiring.
        margin = self.margin if self.reach < UNBOUNDED else 0
        return max(max(since, news_from) - margin, -TICK_LIMIT)

    def _check_around(
        self, store: Store, news: News, news_from: int | None, last_seen: LastSeen | None
    ) -> bool:
        """Leaves checks for the events that matter, and says whether any do. `last_seen` is for new ones.

        An event that is history still matters if it is near enough to begin something that is news.
        """
        if news_from is None or news.last_end < news_from - self.margin:
            return False
        new_checks = []
        for label in self.relevant_among(news.labels):
            for sighting in news.by_label[label]:
                entity, earliest, latest = sighting
                if last_seen is not None and not self.may_bring_about(sighting, last_seen):
                    continue
                if latest >= news_from - self.margin and self.takes_entity(entity):
                    since = max(earliest, news_from)
                    new_checks.append(EntityCheck(entity, since, due=since))
        if new_checks:
            checks.add(store, self.alert.name, earliest_checks(new_checks))
        return bool(new_checks)

    def _check_since(self, store: Store, since: int | None) -> None:
        if since is not None:
            entities = filter(self.takes_entity, recent.entities_since(store, since))
            checks.add(store, self.alert.name, [EntityCheck(entity, since, due=since) for entity in entities])

    # Making the checks, on the thread that looks.

    def look(self, reader: Reader, may_wait: bool) -> Conclusion | None:
        now = self.due_by(reader, may_wait)
        if now is None or self.news_from(reader.is_dated()) is None:
            return None
        due_checks = checks.due_by(reader, self.alert.name, now, _CHECKS_AT_ONCE)
        self.may_have_more = len(due_checks) == _CHECKS_AT_ONCE
        if not due_checks:
            return None
        changed_since: dict[str, int] = {}
        for check in due_checks.values():
            changed_since[check.entity] = min(changed_since.get(check.entity, TICK_LIMIT), check.since)
        findings = self._examine_or_set_aside(reader, changed_since, now)

        def conclude(store: Store) -> None:
            forgotten = forgotten_among(store, changed_since)
            new_checks = [each for each in findings.checks if each.entity not in forgotten]
            new_alerted = [each for each in findings.alerted if each.occurrence.entity not in forgotten]
            checks.remove(store, due_checks)
            checks.add(store, self.alert.name, new_checks)
            alerted.save(store, self.alert.name, new_alerted)
            self.raise_alerts(store, sorted(findings.raised, key=attrgetter("began")))
            if self._set_aside_error is None:
                self._set_aside_problem.clear()
            else:
                self._set_aside_problem.report(self._set_aside_error)

        return conclude

    def replay(self, store: Store, history: History) -> None:
        events = history.events(self.scope.sources)
        self.replay_on(store, events.take(self.in_scope(events)), -TICK_LIMIT, history.end)

    def replay_on(self, store: Store, events: Events, since: int, until: int) -> None:
        """Raises the occurrences among the events that end at `since` or later, and are due by `until`."""
        events = events.take(self.is_relevant(events.label))
        found = self.find(store, events, since) if len(events) else None
        if found is not None:
            indices = np.flatnonzero((found.latest >= since) & (found.latest <= until))
            happenings = found.happenings(indices[found.are_due(indices, until)])
            self.raise_alerts(store, sorted(happenings, key=attrgetter("began")))

    def _examine_or_set_aside(self, reader: Reader, changed_since: dict[str, int], now: int) -> LookFindings:
        """An entity whose events the options cannot deal with is found by halving, and stops no other."""
        entries = list(changed_since.items())
        try:
            return self._examine(reader, changed_since, now)
        except (OptionError, LimitError) as error:
            if len(entries) == 1:
                self._set_aside_error = error
                return LookFindings(checks=[EntityCheck.set_aside(*entries[0])])
        middle = len(entries) // 2
        first_half = self._examine_or_set_aside(reader, dict(entries[:middle]), now)
        second_half = self._examine_or_set_aside(reader, dict(entries[middle:]), now)
        return first_half.joined_with(second_half)

    def _examine(self, reader: Reader, changed_since: dict[str, int], now: int) -> LookFindings:
        """`changed_since` has, for each entity, the time from which its events have changed.

        Alerts that are due by `now`, which `due_by` gave, are raised.
        """
        around = self._load_surroundings(reader, list(changed_since), min(changed_since.values()))
        news_from = self.news_from(around.events.dated)
        if not len(around.events) or news_from is None:
            return LookFindings()
        found = self.find(reader, around.events, around.affected_from)
        if found is None:
            return LookFindings()

        # First the occurrences that have had their alert: what is stored of them follows any move.
        indices = {each: at for at, each in enumerate(found.occurrences) if each.last >= around.affected_from}
        latest = {occurrence: int(found.latest[index]) for occurrence, index in indices.items()}
        pairs = pair(latest, around.alerted)
        moved = []
        for occurrence, before in pairs.items():
            bound = min(before.known_until, around.known_until(occurrence.entity, latest[occurrence]))
            after = AlertedOccurrence(before.id, occurrence, known_until=max(latest[occurrence], bound))
            if after != before:
                moved.append(after)

        # The others are new, and get an alert if they are news.
        new = []
        for occurrence, index in indices.items():
            raised_from = self.raised_from(changed_since[occurrence.entity], news_from, around.affected_from)
            is_news = latest[occurrence] >= raised_from and occurrence.last >= around.retained_from
            if is_news and occurrence not in pairs:
                new.append(index)
        return LookFindings(alerted=moved).joined_with(_raise_or_wait(found, new, around, now))

    def _load_surroundings(self, reader: Reader, entities: list[str], since: int) -> Surroundings:
        with reader.consistent():
            readings = recent.reading_intervals(reader, entities)
            labels = self.relevant_labels(reader)
            sources = self.scope.sources
            back_to = self.needed_back_to(reader, entities, since)
            if back_to is None:
                loaded, margin = load_events(reader, entities, labels, sources, since, self.margin)
            else:
                loaded, margin = recent.events_of(reader, entities, labels, back_to, sources), 0
            events = loaded.events
            is_used = ~loaded.is_provisional | self.counts_when_provisional(events.label)
            is_used &= self.in_scope(events) & ~is_stray_crossing(loaded, readings)
            horizon_start = reader.horizon_start(self.horizon, self.scope)
            if horizon_start is not None:
                is_used &= events.midpoints >= horizon_start
            affected_from = max(since - margin, -TICK_LIMIT)
            return Surroundings(
                events=events.take(is_used),
                affected_from=affected_from,
                alerted=alerted.load(reader, self.alert.name, entities, affected_from),
                readings=readings,
                retained_from=reader.retained_from(),
            )


def _raise_or_wait(found: FoundOccurrences, new: list[int], around: Surroundings, now: int) -> LookFindings:
    """Alerts for those of the `new` occurrences that are due, and checks for those that will be."""
    findings = LookFindings()
    indices = np.array(new, np.int64)
    is_due = found.are_due(indices, now)
    to_raise = indices[is_due]
    if found.due is not None:
        waiting = indices[~is_due & (found.due[indices] != NEVER)]
        if len(waiting):
            entities = [found.occurrences[index].entity for index in waiting.tolist()]
            due = found.due[waiting].clip(max=TICK_LIMIT)
            findings.checks = earliest_checks(
                map(EntityCheck, entities, found.latest[waiting].tolist(), due.tolist())
            )
    for index in to_raise.tolist():
        occurrence = found.occurrences[index]
        known_until = around.known_until(occurrence.entity, int(found.latest[index]))
        findings.alerted.append(AlertedOccurrence(None, occurrence, known_until))
    findings.raised = found.happenings(to_raise)
    return findings
