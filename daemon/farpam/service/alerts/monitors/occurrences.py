"""The base of the monitors that alert on occurrences among an entity's events.

Each change to an entity's events leaves a check in the store. A look takes the checks that are due, loads
the events around the changes, and has the subclass find the occurrences among them. Those that have not had
their alert get one, or a new check if their alert is due later.
"""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from farpam.service.alerts.monitors.base import Conclusion, Monitor, forgotten_among
from farpam.service.alerts.monitors.findings import NEVER, FoundOccurrences, LookFindings, checks_for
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

    def __init__(self, alert: AlertSettings) -> None:
        super().__init__(alert)
        self.limits = replace(Limits.of(alert.record_options), n_threads=1)
        self._set_aside_error: Exception | None = None  # why an entity was last set aside
        self._set_aside_problem = Problem(f"[alerts.{alert.name}] cannot look at some entities", "alerts")

    def problems(self) -> list[Problem]:
        return [self._set_aside_problem]

    # What a subclass gives.

    @property
    @abstractmethod
    def reach(self) -> int:
        """How far apart, in ticks, two exact events can be and still bear on one occurrence."""

    @abstractmethod
    def find(self, reader: Reader, events: Events) -> FoundOccurrences | None:
        """The occurrences among these events, or None if there can be none."""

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

    @property
    def _margin(self) -> int:
        """The reach, with room for the uncertainty that the options give the events at both ends."""
        widest = max((each.width.ticks for each in self.alert.record_options.uncertainty), default=0)
        return min(self.reach + 2 * widest, UNBOUNDED)

    # Leaving checks, on the writer's thread.

    def arm(self, store: Store) -> None:
        super().arm(store)
        self._set_aside_error = None
        checks.resume(store, self.alert.name)

    def options_changed(self, store: Store) -> None:
        checks.make_all_due(store, self.alert.name)  # a deadline may now be sooner

    def added(self, store: Store, events: Events) -> bool:
        self.count_history(events)
        return self._check_around(store, events, self.news_from(events.dated))

    def changed(self, store: Store, events: Events) -> bool:
        return self._check_around(store, events, self.revised_from(events.dated))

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
        margin = self._margin if self.reach < UNBOUNDED else 0
        return max(max(since, news_from) - margin, -TICK_LIMIT)

    def _check_around(self, store: Store, events: Events, news_from: int | None) -> bool:
        """Leaves checks for the events that matter, and says whether any do.

        An event that is history still matters if it is near enough to begin something that is news.
        """
        if news_from is None:
            return False
        is_near = events.latest >= max(news_from - self._margin, -TICK_LIMIT)
        if not is_near.any():
            return False
        events = events.take(is_near & self.is_relevant(events.label))
        since = np.maximum(events.earliest, news_from)
        checks.add(store, self.alert.name, checks_for(events.entity, since, due=since))
        return len(events) > 0

    def _check_since(self, store: Store, since: int | None) -> None:
        if since is not None:
            entities = recent.entities_since(store, since)
            checks.add(store, self.alert.name, [EntityCheck(entity, since, due=since) for entity in entities])

    # Making the checks, on the alert's own thread.

    def look(self, reader: Reader, may_wait: bool) -> Conclusion | None:
        now = self.due_by(reader, may_wait)
        if now is None or self.news_from(reader.is_dated()) is None:
            return None
        due_checks = checks.due_by(reader, self.alert.name, now, _CHECKS_AT_ONCE)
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
            self.raise_alerts(store, sorted(findings.raised, key=lambda each: each.ticks))
            if self._set_aside_error is None:
                self._set_aside_problem.clear()
            else:
                self._set_aside_problem.report(self._set_aside_error)

        return conclude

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
        found = self.find(reader, around.events)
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
            loaded, margin = load_events(reader, entities, self.relevant_labels(reader), since, self._margin)
            events = loaded.events
            is_used = ~loaded.is_provisional | self.counts_when_provisional(events.label)
            is_used &= ~is_stray_crossing(loaded, readings)
            horizon_start = reader.horizon_start(self.horizon)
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
    to_raise = np.array(new, np.int64)
    if found.due is not None:
        due = found.due[to_raise]
        waiting = to_raise[(due > now) & (due != NEVER)]
        to_raise = to_raise[due <= now]
        if len(waiting):
            entities = Texts.of(found.occurrences[index].entity for index in waiting.tolist())
            findings.checks = checks_for(entities, found.latest[waiting], found.due[waiting])
    for index in to_raise.tolist():
        occurrence = found.occurrences[index]
        known_until = around.known_until(occurrence.entity, int(found.latest[index]))
        findings.alerted.append(AlertedOccurrence(None, occurrence, known_until))
    if len(to_raise):
        findings.raised = found.make_alerts(to_raise)
    return findings
