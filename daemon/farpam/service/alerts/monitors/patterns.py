"""What the monitors of a pattern share, whether they wait for it to complete or for a label to follow it.

A *witness* is the events of one occurrence, as their rows in the records: one for each label of the pattern.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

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
from farpam_storage.store.alerts import recent
from farpam_storage.store.alerts.alerted import Occurrence
from farpam_storage.store.alerts.outbox import RaisedAlert
from farpam_storage.store.reader import Reader


class PatternMonitor(OccurrenceMonitor):
    """Knows which events bear on a pattern, and makes alerts of witnesses. A subclass gives `find`."""

    def __init__(self, alert: AlertSettings, pattern: WrittenPattern) -> None:
        super().__init__(alert)
        self.pattern = pattern
        self._labels = list(pattern.labels)
        if pattern.absent is not None:
            self._labels.append(pattern.absent)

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
    ) -> list[RaisedAlert]:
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
    beginnings = np.column_stack([events.entity.codes[first_rows], events.midpoints[first_rows]])
    _, kept = np.unique(beginnings, axis=0, return_index=True)
    return witnesses[kept]


def occurrences_of(records: Records, witnesses: Int32s, firsts: Int64s, lasts: Int64s) -> list[Occurrence]:
    """The witnesses as occurrences, with these times for their first and last events."""
    entities = records.events.entity.take(witnesses[:, 0]).tolist()
    return [
        Occurrence(entity, label="", first=first, last=last)
        for entity, first, last in zip(entities, firsts.tolist(), lasts.tolist(), strict=True)
    ]
