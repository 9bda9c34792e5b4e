"""Watches for a pattern to complete."""

import numpy as np

from farpam.questions.match import witness_rows
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.findings import FoundOccurrences
from farpam.service.alerts.monitors.patterns import PatternMonitor, first_for_each_start, occurrences_of
from farpam.service.alerts.monitors.surroundings import UNBOUNDED
from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.matching.occurrences import completions
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.alerts import recent
from farpam_storage.store.reader import Reader


class MatchMonitor(PatternMonitor):
    """An alert has the time of its witness's last event."""

    def needed_back_to(self, reader: Reader, entities: list[str], since: int) -> int | None:
        """With no limit in time, a witness still takes the latest event that there is for each step."""
        options = self.alert.record_options
        is_plain = self.needed_labels and not (self.pattern.between or self.pattern.has_sets)
        if self.reach < UNBOUNDED or not is_plain or options.uncertainty or recent.has_intervals(reader):
            return None
        min_gap = options.min_gap.ticks if options.min_gap else 0
        back_to = since
        for label in reversed(self.pattern.labels[:-1]):
            back_to = max(back_to - min_gap, -TICK_LIMIT)
            earlier = recent.last_before(reader, entities, label, back_to, self.scope.sources)
            back_to = back_to if earlier is None else earlier
        return back_to

    def find(self, reader: Reader, events: Events, since: int) -> FoundOccurrences:
        records = self.records_of(events)
        witnesses = completions(records, self.pattern.steps, self.limits, self.pattern.between)
        # A last event that keeps repeating is one piece of news: each alert needs a first event of its own.
        earliest_end_first = np.argsort(witnesses[:, -1], kind="stable")
        witnesses = first_for_each_start(records, witnesses[earliest_end_first])
        times = records.events.midpoints[witnesses]

        def make_alerts(indices: Int64s) -> list[Happening]:
            chosen = witnesses[indices]
            details = [{"witness": witness} for witness in witness_rows(records, chosen)]
            return self.alerts_for(reader, records, chosen, times[indices, -1], str(self.pattern), details)

        latest = records.events.latest[witnesses].max(axis=1)
        return FoundOccurrences(
            occurrences=occurrences_of(records, witnesses, times.min(axis=1), times.max(axis=1)),
            latest=latest,
            make_alerts=make_alerts,
            due=latest + self.grace_ticks(events.dated) if self.pattern.between else None,
        )
