"""Watches for a pattern to complete."""

import numpy as np

from farpam.questions.match import witness_rows
from farpam.service.alerts.monitors.findings import FoundOccurrences
from farpam.service.alerts.monitors.patterns import PatternMonitor, first_for_each_start, occurrences_of
from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.matching.occurrences import completions
from farpam_storage.store.alerts.outbox import RaisedAlert
from farpam_storage.store.reader import Reader


class MatchMonitor(PatternMonitor):
    """An alert has the time of its witness's last event."""

    def find(self, reader: Reader, events: Events) -> FoundOccurrences:
        records = self.records_of(events)
        witnesses = completions(records, self.pattern.steps, self.limits)
        # A last event that keeps repeating is one piece of news: each alert needs a first event of its own.
        earliest_end_first = np.argsort(witnesses[:, -1], kind="stable")
        witnesses = first_for_each_start(records, witnesses[earliest_end_first])
        times = records.events.midpoints[witnesses]

        def make_alerts(indices: Int64s) -> list[RaisedAlert]:
            chosen = witnesses[indices]
            details = [{"witness": witness} for witness in witness_rows(records, chosen)]
            return self.alerts_for(reader, records, chosen, times[indices, -1], str(self.pattern), details)

        return FoundOccurrences(
            occurrences=occurrences_of(records, witnesses, times.min(axis=1), times.max(axis=1)),
            latest=records.events.latest[witnesses].max(axis=1),
            make_alerts=make_alerts,
        )
