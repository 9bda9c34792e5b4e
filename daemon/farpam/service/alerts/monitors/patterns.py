"""What the monitors of a pattern share, whether they wait for it to complete or for a label to follow it.

A *witness* is the events of one occurrence, as their rows in the records: one for each label of the pattern.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.catching_up import grace_ticks
from farpam.service.alerts.monitors.news import LastSeen, Sighting
from farpam.service.alerts.monitors.occurrences import OccurrenceMonitor
from farpam.service.alerts.monitors.surroundings import UNBOUNDED
from farpam.service.alerts.settings import AlertSettings
from farpam.table.plain import plain_times
from farpam_core.analysis.onsets.spans import uncut
from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import choose_labels
from farpam_core.data.records import Records, cut
from farpam_core.pattern_text import WrittenPattern
from farpam_core.times import TICK_LIMIT, TICKS, Duration
from farpam_storage.store.alerts import recent
from farpam_storage.store.alerts.alerted import Occurrence
from farpam_storage.store.reader import Reader


class PatternMonitor(OccurrenceMonitor):
    """Knows which events bear on a pattern, and makes alerts of witnesses. A subclass gives `find`."""

    def __init__(
        self, alert: AlertSettings, context: MonitorContext, pattern: WrittenPattern, grace: Duration | None
    ) -> None:
        super().__init__(alert, context)
        self.pattern = pattern
        self._grace = grace
        self._labels = [*pattern.labels, *pattern.absent_labels]
        self._label_set = set(self._labels)
        if not context.is_single_run:
            self.catching_up.wait(self.seconds_to_catch_up)

    @cached_property
    def needed_labels(self) -> list[str]:
        """Those of the steps, if they are stored under these names and no others bear on an occurrence."""
        return [] if self._needs_all_labels or self.alert.record_options.group else self.pattern.labels

    def relevant_among(self, labels: frozenset[str]) -> set[str]:
        return self._label_set & labels if self.needed_labels else super().relevant_among(labels)

    def may_bring_about(self, sighting: Sighting, last_seen: LastSeen) -> bool:
        """Each step needs an event within the margin, and the last step one that is not before these."""
        if not self.needed_labels:
            return True
        entity, earliest, _ = sighting
        if last_seen.time_of(self.needed_labels[-1], entity) < earliest - self.uncertainty:
            return False
        return all(last_seen.time_of(label, entity) >= earliest - self.margin for label in self.needed_labels)

    def counts_when_provisional(self, labels: Texts) -> Bools:
        """An absent label does, since it only prevents alerts, unless it is a step of the pattern too."""
        absent = [label for label in self.pattern.absent_labels if label not in self.pattern.labels]
        return self.are_among(labels, absent) if absent else super().counts_when_provisional(labels)

    def due_by(self, reader: Reader, may_wait: bool) -> int | None:
        """A label is missing only once the clock says so, and nothing may be holding it up."""
        if not self.pattern.absent_labels:
            return TICK_LIMIT
        return None if reader.is_dated() and self.catching_up.is_waiting else self.now

    @property
    def seconds_to_catch_up(self) -> float:
        return (grace_ticks(None, dated=True) if self._grace is None else self._grace.ticks) / TICKS

    def grace_ticks(self, dated: bool) -> int:
        return grace_ticks(self._grace, dated)

    @property
    def reach(self) -> int:
        options = self.alert.record_options
        if self.alert.time_limit is not None:
            # Under `min_events`, any event of an entity can decide whether it has a record at all.
            return self.alert.time_limit if options.min_events == 1 else UNBOUNDED
        if len(self.pattern.labels) == 1 and not self._needs_all_labels:
            return 0
        if options.period is not None:
            return 2 * options.period.ticks  # one would be too little for a calendar day of 25 hours
        return UNBOUNDED

    @property
    def _needs_all_labels(self) -> bool:
        """Whether events outside the pattern decide the positions, or what the records are."""
        options = self.alert.record_options
        has_sessions = options.session_gap is not None and self.alert.time_limit is None
        return options.clock == "position" or options.min_events > 1 or has_sessions

    def relevant_labels(self, reader: Reader) -> list[str] | None:
        if self._needs_all_labels:
            return None
        if not self.alert.record_options.group:
            return self._labels
        stored = Texts.of(recent.labels(reader))
        return stored.take(self.is_relevant(stored)).tolist()

    def is_relevant(self, labels: Texts) -> Bools:
        if self._needs_all_labels:
            return super().is_relevant(labels)
        return self.are_among(labels, self._labels)

    def are_among(self, labels: Texts, wanted: Sequence[str]) -> Bools:
        """Which stored labels are among those wanted, once the options have chosen and grouped them."""
        choice = choose_labels(labels.names, self.alert.record_options, None)
        is_wanted = [label in wanted for label in choice.labels]
        is_wanted.append(False)  # a label that the options leave out has the index -1
        return np.array(is_wanted)[choice.label_of_code][labels.codes]

    def records_of(self, events: Events) -> Records:
        """Cuts the events, to which the horizon has been applied already, into records.

        Under a time limit an occurrence may cross the end of a period, so each entity is then one record.
        """
        options = replace(self.alert.record_options, horizon=None)
        if self.alert.time_limit is not None:
            options = uncut(options)
        return cut(events, options)

    def alerts_for(
        self,
        reader: Reader,
        records: Records,
        witnesses: Int32s,
        ticks: Int64s,
        summary: str,
        details: Sequence[dict[str, Any]],
    ) -> list[Happening]:
        """An alert for each witness, with its time from `ticks` and its own `details`."""
        events = records.events
        entities = events.entity.take(witnesses[:, 0]).tolist()
        beginnings = events.midpoints[witnesses[:, 0]].tolist()
        times = plain_times(ticks, events.dated)
        return [
            self.make_alert(
                reader,
                entity=entity,
                ticks=int(ticks[index]),
                key=beginnings[index],
                time=times[index],
                message=f"{entity}: {summary}",
                details={"pattern": str(self.pattern), **details[index]},
            )
            for index, entity in enumerate(entities)
        ]


def first_for_each_start(records: Records, witnesses: Int32s) -> Int32s:
    """Of an entity's witnesses that begin at the same time, keeps the one that is listed first."""
    first_rows = witnesses[:, 0]
    events = records.events
    entities = events.entity.codes[first_rows]
    times = events.midpoints[first_rows]
    order = np.lexsort((times, entities))
    is_first = np.ones(len(order), np.bool_)
    is_first[1:] = (np.diff(entities[order]) != 0) | (np.diff(times[order]) != 0)
    return witnesses[order[is_first]]


def occurrences_of(records: Records, witnesses: Int32s, firsts: Int64s, lasts: Int64s) -> list[Occurrence]:
    """The witnesses as occurrences, with these times for their first and last events."""
    entities = records.events.entity.take(witnesses[:, 0]).tolist()
    return [
        Occurrence(entity, label="", first=first, last=last)
        for entity, first, last in zip(entities, firsts.tolist(), lasts.tolist(), strict=True)
    ]
