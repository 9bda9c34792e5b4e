"""What the alerts on an entity's events share: which events to look at again, and what is new among them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from farpam.service.alerts.options import Alert
from farpam.service.alerts.pairing import pair
from farpam.service.alerts.watch import Outcome, Watch
from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.data.present import CLOCK_ERROR, clock
from farpam_core.errors import LimitError, OptionError
from farpam_core.runtime.limits import Limits
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.alerts import alerted as stored_alerted
from farpam_storage.store.alerts import checks as stored_checks
from farpam_storage.store.alerts import recent
from farpam_storage.store.alerts.alerted import AlertedOccurrence, Occurrence
from farpam_storage.store.alerts.checks import EntityCheck
from farpam_storage.store.alerts.outbox import RaisedAlert
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

#: A reach that takes in every event.
UNBOUNDED = 2 * TICK_LIMIT
#: When the alert is due for an occurrence that needs none.
NEVER = np.iinfo(np.int64).max
_CHECKS_AT_ONCE = 2000


@dataclass(frozen=True)
class Candidates:
    """The occurrences among some events, whether they are new or not."""

    occurrences: list[Occurrence]
    latest: Int64s  #: for each, the last time at which one of its events can have happened
    describe: Callable[[Int64s], list[RaisedAlert]]  #: makes the alerts for some of them
    due: Int64s | None = None  #: for each, when its alert is due, or NEVER; None if all are due at once


@dataclass
class _Findings:
    """What a look leaves to be stored."""

    raised: list[RaisedAlert] = field(default_factory=list)
    alerted: list[AlertedOccurrence] = field(default_factory=list)
    checks: list[EntityCheck] = field(default_factory=list)


class EventWatch(Watch):
    """Each change to an entity's events leaves a check. A look finds the occurrences around the changes."""

    def __init__(self, alert: Alert) -> None:
        super().__init__(alert)
        self.limits = replace(Limits.of(alert.rules), n_threads=1)
        self._failure: Exception | None = None
        widest = max((each.width.ticks for each in alert.rules.uncertainty), default=0)
        self._margin = min(self.reach + 2 * widest, UNBOUNDED)

    # What a kind of alert has to say.

    @property
    @abstractmethod
    def reach(self) -> int:
        """How far apart, in ticks, two exact events can be and still bear on one occurrence."""

    @abstractmethod
    def find(self, reader: Reader, events: Events) -> Candidates | None:
        """None if there can be none."""

    def relevant_labels(self, reader: Reader) -> list[str] | None:
        """The stored labels that can bear on an occurrence; None for all."""
        return None

    def is_relevant(self, labels: Texts) -> Bools:
        return np.ones(len(labels.codes), np.bool_)

    def counts_unfinished(self, labels: Texts) -> Bools:
        """Which events count though their line may still grow. No alert is raised on account of one."""
        return np.zeros(len(labels.codes), np.bool_)

    def due_by(self, reader: Reader, may_wait: bool) -> int | None:
        """The checks up to this time can be made; None if none can."""
        return TICK_LIMIT

    def first_to_raise(self, since: int, news_from: int, affected_from: int) -> int:
        """From when an entity's occurrences may be raised, if its events changed from `since` on."""
        return min(since, max(news_from, affected_from))

    def revised_from(self, dated: bool) -> int | None:
        """From when occurrences are looked for again if events were replaced, and none has arrived."""
        return self.news_from(dated)

    # On the writer's thread.

    def arm(self, store: Store) -> None:
        super().arm(store)
        self._failure = None
        stored_checks.resume(store, self.alert.name)

    def rules_changed(self, store: Store) -> None:
        """A deadline may now be sooner."""
        stored_checks.make_all_due(store, self.alert.name)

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
        """An alert without a time limit holds nothing older than its checks, or nothing would ever expire."""
        since = stored_checks.earliest_since(store, self.alert.name)
        news_from = self.news_from(store.is_dated())
        if since is None or news_from is None:
            return TICK_LIMIT
        margin = self._margin if self.reach < UNBOUNDED else 0
        return max(max(since, news_from) - margin, -TICK_LIMIT)

    def _check_around(self, store: Store, events: Events, news_from: int | None) -> bool:
        """An event that is history still counts if it is near enough to begin something that is news."""
        if news_from is None:
            return False
        is_near = events.latest >= max(news_from - self._margin, -TICK_LIMIT)
        if not is_near.any():
            return False
        events = events.take(is_near & self.is_relevant(events.label))
        since = np.maximum(events.earliest, news_from)
        stored_checks.add(store, self.alert.name, _checks(events.entity, since, since))
        return len(events) > 0

    def _check_since(self, store: Store, since: int | None) -> None:
        if since is not None:
            checks = [EntityCheck(entity, since, since) for entity in recent.entities_since(store, since)]
            stored_checks.add(store, self.alert.name, checks)

    # On the alert's own thread.

    @property
    def failure(self) -> Exception | None:
        return self._failure

    def look(self, reader: Reader, may_wait: bool) -> Outcome | None:
        due_by = self.due_by(reader, may_wait)
        if due_by is None or self.news_from(reader.is_dated()) is None:
            return None
        with reader.consistent():
            checks = stored_checks.due_by(reader, self.alert.name, due_by, _CHECKS_AT_ONCE)
        if not checks:
            return None
        since: dict[str, int] = {}
        for check in checks.values():
            since[check.entity] = min(since.get(check.entity, TICK_LIMIT), check.since)
        findings = _Findings()
        self._examine_apart(reader, since, due_by, findings)

        def conclude(store: Store) -> None:
            entities = Texts.of(since)
            gone = set(entities.take(store.forgotten.among(entities)).tolist())  # since they were read
            name = self.alert.name
            stored_checks.remove(store, checks)
            stored_checks.add(store, name, [each for each in findings.checks if each.entity not in gone])
            alerted = [each for each in findings.alerted if each.occurrence.entity not in gone]
            stored_alerted.save(store, name, alerted)
            raised = [each for each in findings.raised if each.entity not in gone]
            self.keep(store, sorted(raised, key=lambda each: each.ticks))

        return conclude

    def _examine_apart(self, reader: Reader, since: dict[str, int], now: int, findings: _Findings) -> None:
        """An entity whose events the options cannot deal with is set aside, so that it stops no other."""
        try:
            self._examine(reader, since, now, findings)
        except (OptionError, LimitError) as error:
            entries = list(since.items())
            if len(entries) == 1:
                self._failure = error
                findings.checks.append(EntityCheck.set_aside(*entries[0]))
                return
            half = len(entries) // 2
            for part in (entries[:half], entries[half:]):
                self._examine_apart(reader, dict(part), now, findings)

    def _examine(self, reader: Reader, since: dict[str, int], now: int, findings: _Findings) -> None:
        """`since` has, for each entity, the time from which its events have changed."""
        entities = list(since)
        with reader.consistent():
            readings = recent.reading_times(reader, entities)
            events, affected_from = self._events_around(reader, entities, min(since.values()), readings)
            alerted = stored_alerted.load(reader, self.alert.name, entities, affected_from)
            retained_from = reader.retained_from()
        news_from = self.news_from(events.dated)
        if not len(events) or news_from is None or not (candidates := self.find(reader, events)):
            return
        places = {each: at for at, each in enumerate(candidates.occurrences) if each.last >= affected_from}
        latest = {each: int(candidates.latest[at]) for each, at in places.items()}
        pairs = pair(latest, alerted)

        def known_until(occurrence: Occurrence) -> int:
            """A later reading can move a crossing, but not beyond the readings that have shown it."""
            _, last_reading = readings.get(occurrence.entity, (0, -TICK_LIMIT))
            return max(latest[occurrence], min(last_reading, clock(events.dated)))

        for occurrence, before in pairs.items():
            bound = max(latest[occurrence], min(before.known_until, known_until(occurrence)))
            if (after := AlertedOccurrence(before.id, occurrence, bound)) != before:
                findings.alerted.append(after)

        to_raise, to_wait_for = [], []
        for occurrence, place in places.items():
            first_time = self.first_to_raise(since[occurrence.entity], news_from, affected_from)
            if occurrence in pairs or latest[occurrence] < first_time or occurrence.last < retained_from:
                continue
            if candidates.due is None or candidates.due[place] <= now:
                to_raise.append(place)
                findings.alerted.append(AlertedOccurrence(None, occurrence, known_until(occurrence)))
            elif candidates.due[place] != NEVER:
                to_wait_for.append(place)
        if to_raise:
            findings.raised += candidates.describe(np.array(to_raise))
        if to_wait_for and candidates.due is not None:
            waiting = Texts.of(candidates.occurrences[place].entity for place in to_wait_for)
            findings.checks += _checks(waiting, candidates.latest[to_wait_for], candidates.due[to_wait_for])

    def _events_around(
        self, reader: Reader, entities: Sequence[str], since: int, readings: dict[str, tuple[int, int]]
    ) -> tuple[Events, int]:
        """The time from which occurrences can have changed, and all the events that decide those.

        An occurrence reaches one margin back, and whether it has a first event of its own one more.
        """
        labels = self.relevant_labels(reader)
        margin = self._margin
        while True:
            found = recent.events_of(reader, entities, labels, since - 3 * margin)
            widest = int((found.events.latest - found.events.earliest).max(initial=0))
            if margin >= min(self._margin + 2 * widest, UNBOUNDED):
                break
            margin = self._margin + 2 * widest

        events = found.events
        is_used = ~found.is_provisional | self.counts_unfinished(events.label)
        is_used &= ~(found.is_derived & _is_stray_crossing(events, readings))
        if (start := reader.horizon_start(self.alert.horizon)) is not None:
            is_used &= events.midpoints >= start
        return events.take(is_used), max(since - margin, -TICK_LIMIT)


def _is_stray_crossing(events: Events, readings: dict[str, tuple[int, int]]) -> Bools:
    """Which events lie far in the future although their entity has readings that do not.

    A reading with a wrong date counts as the next one, so the signal seems to cross levels to get there.
    """
    future = clock(events.dated) + CLOCK_ERROR
    keeps_time = [name in readings and readings[name][0] <= future for name in events.entity.names]
    return (events.latest > future) & np.array(keeps_time, np.bool_)[events.entity.codes]


def _checks(entities: Texts, since: Int64s, due: Int64s) -> list[EntityCheck]:
    """One for each entity, with the least of its times."""
    codes, places = np.unique(entities.codes, return_inverse=True)
    least = np.full((2, len(codes)), np.iinfo(np.int64).max)
    np.minimum.at(least[0], places, since)
    np.minimum.at(least[1], places, due.clip(max=TICK_LIMIT))
    return list(map(EntityCheck, map(entities.names.__getitem__, codes.tolist()), *least.tolist()))
