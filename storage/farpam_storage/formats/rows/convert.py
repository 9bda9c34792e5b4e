"""Turns the rows of a table into events or readings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.signals.readings import Readings
from farpam_core.times import FIRST_TICK, LAST_TICK, TICK_LIMIT
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.cells import Cells, Column, Table
from farpam_storage.formats.findings import Findings
from farpam_storage.formats.rows.columns import Finder, MissingColumnError
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.lifecycle import with_transitions
from farpam_storage.formats.rows.readings import keep_rows_with_signals, long_readings, wide_readings
from farpam_storage.formats.rows.selection import Selection
from farpam_storage.formats.rows.times import TimeReader
from farpam_storage.formats.rows.values import NO_TIME

Job = ReadContext


def convert(table: Table, job: Job, findings: Findings) -> Batch:
    """The table's events or readings. `findings` gains what the rows show, even if they raise."""
    names = list(dict.fromkeys([*findings.keys, *table.names])) if table.is_sparse else table.names
    where = job.options.where
    conditions = Finder(names, table.is_sparse, job.is_fragment).conditions(where) if where else []
    rows = Selection(table, job.constant, conditions, job.most_listed)
    try:
        plan = job.plan(names, table.is_sparse) if rows.n_rows else None
    except MissingColumnError as error:
        if not (table.is_sparse and job.is_fragment):
            raise
        return _all_refused(rows, str(error))
    if table.is_sparse:
        used = plan.used if plan else [name for column, _ in conditions for name in column]
        findings.keys = tuple(dict.fromkeys([*findings.keys, *used]))
    if plan is None:
        return Batch(n_rows=table.n_rows)
    conversion = Conversion(rows, plan, job.options, findings, job.is_fragment)
    before = replace(findings)
    batch = _Converter(conversion, job).batch()
    if conversion.values.has_unclear:  # in a post, a later column may show how an earlier one is written
        findings.go_back(before, replace(findings))
        rows = Selection(table, job.constant, conditions, job.most_listed)
        batch = _Converter(Conversion(rows, plan, job.options, findings, job.is_fragment), job).batch()
    return batch


def _all_refused(rows: Selection, reason: str) -> Batch:
    """Posted objects that lack a key are bad rows, as they would be beside one that has it."""
    rows.refuse(np.ones(rows.n_rows, np.bool_), lambda _: reason)
    return Batch(rejects=rows.rejects([("",)]), n_rows=rows.table.n_rows, n_unlisted=rows.n_unlisted)


class _Converter:
    def __init__(self, conversion: Conversion, job: Job) -> None:
        self._conversion, self._job = conversion, job
        self._rows, self._plan = conversion.rows, conversion.plan
        self._times = TimeReader(conversion, job.dated)
        self._completed = frozenset[str]()

    def batch(self) -> Batch:
        conversion, plan, rows = self._conversion, self._plan, self._rows
        events, readings = Events.empty(), None
        if plan.signals or plan.value:
            readings = self._readings()
        else:
            events = self._lasting_events() if plan.end else self._events()
            conversion.used_options |= {"start", "end", "id"}
        conversion.raise_doubt()
        conversion.used_options |= {"entity", "event", "time", "signal", "value", "where"}
        if readings is not None or plan.end or plan.earliest or plan.uncertainty:
            conversion.used_options.add("missing")
        return Batch(
            events,
            readings or None,
            rows.rejects(plan.entity),
            rows.table.n_rows,
            n_unlisted=rows.n_unlisted,
            used_options=frozenset(conversion.used_options),
            warnings=tuple(conversion.warnings),
            completed=self._completed,
        )

    def _names(self, columns: Sequence[Column], role: str) -> Texts:
        is_renamed = role == "event" and bool(self._plan.end or self._plan.signals or self._plan.lifecycle)
        numberings = None if is_renamed else self._job.numberings
        texts = self._rows.texts(
            columns, None if numberings is None else numberings.setdefault(role, Numbering())
        )
        if "" in texts.names:
            self._rows.refuse(texts.codes == texts.names.index(""), lambda _: f"the {role} is empty")
        return texts

    def _time(self, role: str = "time") -> Int64s:
        ticks = self._times.ticks(self._plan.time, role, self._plan.date)
        self._rows.refuse(ticks == NO_TIME, lambda _: f"the {role} is empty")
        return ticks

    def _labelled(self, earliest: Int64s, latest: Int64s) -> Events:
        entity, label = self._names(self._plan.entity, "entity"), self._names(self._plan.event, "event")
        if self._plan.lifecycle:
            label, self._completed = with_transitions(
                label, self._conversion, self._job.numberings is not None
            )
        id_cells = [self._rows.cells(column) for column in self._plan.id]
        ids = Cells.join(id_cells, b"|").texts() if id_cells else None
        return Events(
            entity, label, earliest, latest, self._times.dated, ids, self._job.options.timezone or "UTC"
        )

    def _events(self) -> Events:
        earliest, latest = self._intervals() if self._plan.earliest else [self._time()] * 2
        if self._plan.uncertainty:
            widths = self._times.widths(self._plan.uncertainty)
            earliest, latest = earliest - widths, latest + widths
            first, last = (FIRST_TICK, LAST_TICK) if self._times.dated else (1 - TICK_LIMIT, TICK_LIMIT - 1)
            self._rows.refuse((earliest < first) | (latest > last), lambda _: "the uncertainty is too large")
        events = self._labelled(earliest, latest)
        return events if self._rows.is_good.all() else events.take(self._rows.is_good)

    def _intervals(self) -> list[Int64s]:
        """Each row's `earliest` and `latest`, or its time where it has neither."""
        plan, refuse = self._plan, self._rows.refuse
        earliest = self._times.ticks([plan.earliest], "earliest time")
        latest = self._times.ticks([plan.latest], "latest time")
        if plan.time:
            time = self._times.ticks(plan.time, "time", plan.date)
            is_point = (earliest == NO_TIME) & (latest == NO_TIME)
            earliest, latest = np.where(is_point, time, earliest), np.where(is_point, time, latest)
        refuse(earliest == NO_TIME, lambda _: "the earliest time is empty")
        refuse(latest == NO_TIME, lambda _: "the latest time is empty")
        refuse(latest < earliest, lambda _: "the latest time is before the earliest")
        return [earliest, latest]

    def _lasting_events(self) -> Events:
        start = self._time("start")
        end = self._times.ticks(self._plan.end, "end", start=start)
        has_ended = end != NO_TIME
        self._rows.refuse(has_ended & (end < start), lambda _: "the end is before the start")
        events = self._labelled(start, start)

        def suffixed(suffix: str, times: Int64s) -> Events:
            label = Texts(events.label.codes, [name + suffix for name in events.label.names])
            return replace(events, label=label, earliest=times, latest=times)

        is_good = self._rows.is_good
        return Events.concat(
            [suffixed(":start", start).take(is_good), suffixed(":end", end).take(is_good & has_ended)]
        )

    def _readings(self) -> Readings:
        conversion, plan = self._conversion, self._plan
        if plan.signals and self._rows.table.is_sparse:
            keep_rows_with_signals(conversion)
        time, entity = self._time(), self._names(plan.entity, "entity")
        if plan.value:
            return long_readings(
                conversion, entity, self._names(plan.event, "signal"), time, self._job.is_state
            )
        return wide_readings(
            conversion, entity, self._names(plan.event, "event") if plan.event else None, time
        )
