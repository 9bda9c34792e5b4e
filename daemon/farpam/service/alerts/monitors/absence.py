"""Watches for a label that fails to follow a pattern in time."""

from dataclasses import replace
from typing import Any

import numpy as np

from farpam.questions.match import absence_columns, witness_rows
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.findings import NEVER, FoundOccurrences
from farpam.service.alerts.monitors.patterns import PatternMonitor, first_for_each_start, occurrences_of
from farpam.service.alerts.settings import AlertSettings
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.events import Events
from farpam_core.data.records import Records
from farpam_core.matching.occurrences import starts
from farpam_core.pattern_text import WrittenPattern, label_text
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.store.reader import Reader


class AbsenceMonitor(PatternMonitor):
    """An occurrence is the pattern without its absent label. It is *answered* if that label follows in time.

    An alert has the time of its witness's first event.
    """

    def __init__(
        self, alert: AlertSettings, context: MonitorContext, pattern: WrittenPattern, grace: Duration | None
    ) -> None:
        super().__init__(alert, context, pattern, grace)
        assert pattern.absent is not None
        self._absent = pattern.absent

    @property
    def delay(self) -> int:
        return self.alert.time_limit or 0

    def find(self, reader: Reader, events: Events, since: int) -> FoundOccurrences:
        records = self.records_of(events)
        begun = starts(records, self.pattern.steps, self.limits, self.pattern.between)
        with_answer = [*self.pattern.steps, self._absent]
        answered_rows = starts(records, with_answer, self.limits, self.pattern.between)[:, 0]
        unanswered_first = np.argsort(np.isin(begun[:, 0], answered_rows), kind="stable")
        witnesses = first_for_each_start(records, begun[unanswered_first])
        times = records.events.midpoints[witnesses[:, 0]]

        overdue_from = self._last_chances(records, witnesses).clip(max=TICK_LIMIT) + 1
        due = overdue_from + self.grace_ticks(events.dated)
        due[np.isin(witnesses[:, 0], answered_rows)] = NEVER

        def make_alerts(indices: Int64s) -> list[Happening]:
            chosen = witnesses[indices]
            details = self._details(records, chosen)
            return self.alerts_for(reader, records, chosen, times[indices], self._summary(), details)

        return FoundOccurrences(
            occurrences=occurrences_of(records, witnesses, firsts=times, lasts=times),
            latest=records.events.latest[witnesses].max(axis=1),
            make_alerts=make_alerts,
            due=due,
        )

    def _summary(self) -> str:
        options = self.alert.record_options
        limit = options.window or options.max_gap
        steps = replace(self.pattern, absent=None)
        return f"{steps} was not followed by {label_text(self._absent)} within {limit}"

    def _details(self, records: Records, witnesses: Int32s) -> list[dict[str, Any]]:
        columns = absence_columns(records, witnesses, self._absent)
        rows = zip(witness_rows(records, witnesses), columns["deadline"], columns["came"], strict=True)
        return [{"witness": witness, "deadline": deadline, "came": came} for witness, deadline, came in rows]

    def _last_chances(self, records: Records, witnesses: Int32s) -> Int64s:
        """For each witness, a time after which no event can answer its first one.

        Under `max_gap`, the last gap need not start at the witness's own last event. Any event of a later
        step that comes within the time limit may start it, so the latest of those sets the bound.
        """
        first_rows = witnesses[:, 0]
        chances = records.latest[first_rows] + self.delay
        max_gap = records.constraints.max_gap
        if max_gap is None or len(self.pattern.steps) == 1:
            return chances
        later_labels = [label for step in self.pattern.steps[1:] for label in step]
        is_later_step = self.are_among(records.events.label, later_labels)
        for index, first_row in enumerate(first_rows.tolist()):
            next_record = records.offsets.searchsorted(first_row, side="right")
            rows = slice(records.offsets[next_record - 1], records.offsets[next_record])
            may_start_gap = is_later_step[rows] & (records.earliest[rows] <= chances[index])
            chances[index] = min(chances[index], records.latest[rows][may_start_gap].max() + max_gap)
        return chances
