"""Alerts on a pattern that completes, and on a label that fails to follow one."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farpam.questions.match import absence_columns, witness_rows
from farpam.service.alerts.events import NEVER, UNBOUNDED, Candidates, EventWatch
from farpam.service.alerts.options import Alert
from farpam.table.listing import Row, plain_times, rows_of
from farpam_core.analysis.onsets.spans import uncut
from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import choose_labels
from farpam_core.data.records import Records, cut
from farpam_core.matching.occurrences import completions, starts
from farpam_core.pattern_text import WrittenPattern, label_text, pattern_text
from farpam_core.times import TICK_LIMIT, TICKS
from farpam_storage.store.alerts import recent
from farpam_storage.store.alerts.alerted import Occurrence
from farpam_storage.store.alerts.outbox import RaisedAlert
from farpam_storage.store.reader import Reader

DEFAULT_GRACE = 10 * TICKS
#: After a start, senders get the grace to bring what they held back meanwhile, but no more seconds than this.
_LONGEST_CATCHING_UP = 600.0


class MatchWatch(EventWatch):
    @property
    def pattern(self) -> WrittenPattern:
        assert self.alert.options.match is not None
        return self.alert.options.match

    @property
    def reach(self) -> int:
        rules, time_limit = self.alert.rules, self.alert.time_limit
        if time_limit is not None:
            return time_limit if rules.min_events == 1 else UNBOUNDED
        if len(self.pattern.labels) == 1 and not self._needs_all_labels:
            return 0
        return 2 * rules.period.ticks if rules.period else UNBOUNDED  # a calendar day may have 25 hours

    @property
    def _needs_all_labels(self) -> bool:
        """Whether other events decide the positions, or what the records are."""
        rules = self.alert.rules
        has_sessions = rules.session_gap is not None and self.alert.time_limit is None
        return rules.clock == "position" or rules.min_events > 1 or has_sessions

    @property
    def _labels(self) -> list[str]:
        absent = self.pattern.absent
        return [*self.pattern.labels] if absent is None else [*self.pattern.labels, absent]

    def relevant_labels(self, reader: Reader) -> list[str] | None:
        if self._needs_all_labels:
            return None
        if not self.alert.rules.group:
            return self._labels
        stored = Texts.of(recent.labels(reader))
        return stored.take(self.is_relevant(stored)).tolist()

    def is_relevant(self, labels: Texts) -> Bools:
        return (
            super().is_relevant(labels) if self._needs_all_labels else self._are_among(labels, self._labels)
        )

    def find(self, reader: Reader, events: Events) -> Candidates:
        records = self._records(events)
        rows = completions(records, self.pattern.steps, self.limits)
        # A last event that chatters is one piece of news: each alert needs a first event of its own.
        rows = _first_for_each_start(records, rows[np.argsort(rows[:, -1], kind="stable")])
        times = records.events.midpoints[rows]
        occurrences = _occurrences(records, rows, times.min(axis=1), times.max(axis=1))

        def describe(chosen: Int64s) -> list[RaisedAlert]:
            details = rows_of({"witness": witness_rows(records, rows[chosen])})
            return self._alerts(reader, records, rows[chosen], -1, str(self.pattern), details)

        return Candidates(occurrences, records.events.latest[rows].max(axis=1), describe)

    def _records(self, events: Events) -> Records:
        """A limit in time looks past midnight, so with one an entity is one record."""
        rules = replace(self.alert.rules, horizon=None)
        return cut(events, rules if self.alert.time_limit is None else uncut(rules))

    def _are_among(self, labels: Texts, wanted: Sequence[str]) -> Bools:
        choice = choose_labels(labels.names, self.alert.rules, None)
        is_wanted = np.array([*(label in wanted for label in choice.labels), False])
        return is_wanted[choice.label_of_code][labels.codes]

    def _alerts(
        self, reader: Reader, records: Records, rows: Int32s, step: int, what: str, details: list[Row]
    ) -> list[RaisedAlert]:
        """An alert for each witness, with the time of one of its steps."""
        ticks = records.events.midpoints[rows]
        times = plain_times(ticks[:, step], records.events.dated)
        entities = records.events.entity.take(rows[:, 0]).tolist()
        return [
            self.raised(
                reader,
                own[0],
                entity,
                own[step],
                time=time,
                message=f"{entity}: {what}",
                details={"pattern": str(self.pattern), **more},
            )
            for entity, own, time, more in zip(entities, ticks.tolist(), times, details, strict=True)
        ]


class AbsenceWatch(MatchWatch):
    def __init__(self, alert: Alert, started_at: float | None) -> None:
        """`started_at` is when the daemon started, by the monotonic clock; None if it takes no posts."""
        super().__init__(alert)
        self._started_at = started_at

    @property
    def wait(self) -> int:
        return self.alert.time_limit or 0

    def counts_unfinished(self, labels: Texts) -> Bools:
        return self._are_among(labels, list({str(self.pattern.absent)}.difference(self.pattern.labels)))

    def due_by(self, reader: Reader, may_wait: bool) -> int | None:
        if self._started_at is not None and reader.is_dated():
            catching_up = min(self._grace(dated=True) / TICKS, _LONGEST_CATCHING_UP)
            if time.monotonic() < self._started_at + catching_up:
                return None
        return self.now

    def find(self, reader: Reader, events: Events) -> Candidates:
        records, absent = self._records(events), str(self.pattern.absent)
        begun = starts(records, self.pattern.steps, self.limits)
        answered = starts(records, [*self.pattern.steps, absent], self.limits)
        is_answered = np.isin(begun[:, 0], answered[:, 0])
        rows = _first_for_each_start(records, begun[np.argsort(is_answered, kind="stable")])
        due = self._last_chances(records, rows).clip(max=TICK_LIMIT) + 1 + self._grace(events.dated)
        due[np.isin(rows[:, 0], answered[:, 0])] = NEVER
        times = records.events.midpoints[rows[:, 0]]

        def describe(chosen: Int64s) -> list[RaisedAlert]:
            limit = self.alert.rules.window or self.alert.rules.max_gap
            what = (
                f"{pattern_text(self.pattern.steps)} was not followed by {label_text(absent)} within {limit}"
            )
            columns = absence_columns(records, rows[chosen], absent)
            details = {
                "witness": witness_rows(records, rows[chosen]),
                "deadline": columns["deadline"],
                "came": columns["came"],
            }
            return self._alerts(reader, records, rows[chosen], 0, what, rows_of(details))

        latest = records.events.latest[rows].max(axis=1)
        return Candidates(_occurrences(records, rows, times, times), latest, describe, due)

    def _grace(self, dated: bool) -> int:
        if grace := self.alert.options.grace:
            return grace.on_clock(dated, "`grace`")
        return DEFAULT_GRACE if dated else 0

    def _last_chances(self, records: Records, rows: Int32s) -> Int64s:
        """For each witness, a time after which no event can answer its first one.

        Under `max_gap`, another event of a later step may open a later gap than the witness's own.
        """
        chances = records.latest[rows[:, 0]] + self.wait
        max_gap = records.rules.max_gap
        if max_gap is None or len(self.pattern.steps) == 1:
            return chances
        later_labels = [label for step in self.pattern.steps[1:] for label in step]
        is_later_step = self._are_among(records.events.label, later_labels)
        for place, row in enumerate(rows[:, 0].tolist()):
            record = records.offsets.searchsorted(row, side="right")
            own = slice(records.offsets[record - 1], records.offsets[record])
            is_open = is_later_step[own] & (records.earliest[own] <= chances[place])
            chances[place] = min(chances[place], records.latest[own][is_open].max() + max_gap)
        return chances


def _first_for_each_start(records: Records, witnesses: Int32s) -> Int32s:
    """Of an entity's witnesses that begin at one time, the first."""
    firsts = witnesses[:, 0]
    beginnings = np.column_stack([records.events.entity.codes[firsts], records.events.midpoints[firsts]])
    return witnesses[np.unique(beginnings, axis=0, return_index=True)[1]]


def _occurrences(records: Records, witnesses: Int32s, firsts: Int64s, lasts: Int64s) -> list[Occurrence]:
    entities = records.events.entity.take(witnesses[:, 0]).tolist()
    rows = zip(entities, firsts.tolist(), lasts.tolist(), strict=True)
    return [Occurrence(entity, "", first, last) for entity, first, last in rows]
