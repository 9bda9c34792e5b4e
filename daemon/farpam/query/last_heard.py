"""When each entity and each source last reported, and whether it has fallen silent.

A *report* is a reading, or an event that was not derived from readings.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from farpam.query.request import Inputs
from farpam_core.analysis.choosing.mining import are_cases
from farpam_core.data import rhythm
from farpam_core.data.arrays import Bools, Int32s, Int64s, first_of_each, rows_in_ranges
from farpam_core.data.events import Events, Texts
from farpam_core.data.present import last_credible_tick, last_past_tick
from farpam_core.data.scope import narrowed
from farpam_core.options.mining import Scope
from farpam_core.signals.readings import Readings
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.alerts import latest_reports
from farpam_storage.store.alerts.latest_reports import SourceTimes
from farpam_storage.store.reader import Reader

#: In place of the time of a report, where there is none.
NO_REPORT = -TICK_LIMIT


class HeardEntities(NamedTuple):
    """The arrays have an item for each of the `names`."""

    names: Sequence[str]
    n_events: Int64s
    last: Int64s
    allowed: Int64s  #: `rhythm.UNLIMITED` where the rhythm is not known
    is_silent: Bools
    present: int | None  #: the latest report that is not in the future
    has_cases: bool  #: some would be silent, were they not cases that come and go


class HeardSource(NamedTuple):
    name: str
    last: int
    allowed: int
    quiet_for: int

    @property
    def is_silent(self) -> bool:
        return self.quiet_for > self.allowed


class LastHeard(NamedTuple):
    entities: HeardEntities
    sources: list[HeardSource]
    dated: bool


@dataclass(frozen=True)
class _BesideEvents:
    """What the events alone do not show."""

    readings: Readings  #: at least the latest, of any entities and times
    derived_labels: Collection[str]
    dated: bool
    timezone: str
    times_by_source: Mapping[str, SourceTimes] = field(default_factory=dict)


def last_heard(inputs: Inputs, scope: Scope) -> LastHeard:
    events = inputs.events(scope=scope).distinct()
    beside = _of_store(inputs, scope, events) if inputs.data is None else _of_files(inputs, events)
    readings = beside.readings
    as_events = Events(
        readings.entity, readings.signal, readings.time, readings.time, beside.dated, None, beside.timezone
    )
    entities = _entities(events, narrowed(as_events, scope), beside.derived_labels, beside.dated)
    now = entities.present
    if beside.dated and scope.to_time is None:
        now = last_past_tick(beside.dated)
    return LastHeard(entities, _sources(beside.times_by_source, now, beside.dated), beside.dated)


def _of_files(inputs: Inputs, events: Events) -> _BesideEvents:
    readings = Readings.concat([each.readings for each in inputs.imports if each.readings])
    labels = {label for each in inputs.imports if each.derived for label in each.derived.events.label.names}
    timed = readings or events
    return _BesideEvents(readings, labels, timed.dated, timed.timezone)


def _of_store(inputs: Inputs, scope: Scope, events: Events) -> _BesideEvents:
    with Reader(inputs.state) as reader, reader.consistent():
        dated = reader.is_dated()
        timezone = reader.in_zone(events).timezone
        sources = latest_reports.sources_with_data(reader, scope.sources)
        until = last_credible_tick(dated)
        if sources:  # an empty store has no kind of time yet
            _, stop = scope.ticks(dated, timezone)
            until = min(until, stop - 1)
        readings = {source: latest_reports.latest_readings(reader, source, until) for source in sources}
        return _BesideEvents(
            Readings.concat(list(readings.values())),
            latest_reports.derived_labels(reader, events.label.names),
            dated,
            timezone,
            latest_reports.times_by_source(reader, readings, until),
        )


def _entities(
    events: Events, readings: Events, derived_labels: Collection[str], dated: bool
) -> HeardEntities:
    """The events are distinct. Each reading is given as an event."""
    names = events.entity.names
    reading_codes = readings.entity.codes
    if len(readings):
        numbers = {name: code for code, name in enumerate(names)}
        reading_codes = readings.entity.numbered(numbers)
        names = list(numbers)
    n_events = np.bincount(events.entity.codes, minlength=len(names))
    has_readings = np.bincount(reading_codes, minlength=len(names)) > 0

    codes, times = _reported(events, derived_labels, has_readings, dated)
    if len(readings):
        is_credible = readings.earliest <= last_credible_tick(dated)
        rows = _latest_rows(codes, times, len(names), dated)
        codes = np.append(codes[rows], reading_codes[is_credible])
        times = np.append(times[rows], readings.earliest[is_credible])
        codes, times = _in_order(Texts(codes, names), times, dated)
    last = np.full(len(names), NO_REPORT)
    last_rows = _last_rows(codes)
    last[codes[last_rows]] = times[last_rows]
    allowed = rhythm.allowed_silences(codes, times, len(names), dated)

    present = int(times.max(where=times <= last_past_tick(dated), initial=NO_REPORT))
    is_silent = present - last > allowed
    # As for `farpam init`, what has sensors is no case.
    has_cases = bool((is_silent & ~has_readings).any()) and _are_cases(events, ~has_readings)
    if has_cases:
        is_silent &= has_readings

    listed = np.flatnonzero((n_events > 0) | has_readings)
    return HeardEntities(
        names=[names[code] for code in listed.tolist()],
        n_events=n_events[listed],
        last=last[listed],
        allowed=allowed[listed],
        is_silent=is_silent[listed],
        present=None if present == NO_REPORT else present,
        has_cases=has_cases,
    )


def _reported(
    events: Events, derived_labels: Collection[str], has_readings: Bools, dated: bool
) -> tuple[Int32s, Int64s]:
    """The entity and time of each event that is a report."""
    codes = events.entity.codes
    times = events.midpoints
    is_report = times <= last_credible_tick(dated)
    if derived_labels:
        is_derived = np.array([name in derived_labels for name in events.label.names], np.bool_)
        is_report &= ~(is_derived[events.label.codes] & has_readings[codes])
    if is_report.all():
        return codes, times
    return codes[is_report], times[is_report]


def _latest_rows(codes: Int32s, times: Int64s, n_entities: int, dated: bool) -> Int64s:
    """Each entity's reports from the first gap that counts, so that the earlier ones need not be sorted."""
    ends, n_gaps = rhythm.latest_gaps(codes, times, n_entities, dated)
    starts = first_of_each(codes)
    earliest_ends = ends[first_of_each(codes[ends])]
    has_enough = n_gaps == rhythm.MOST_GAPS
    starts[has_enough[codes[starts]]] = earliest_ends[has_enough[codes[earliest_ends]]] - 1
    return rows_in_ranges(starts, _last_rows(codes) + 1)


def _last_rows(codes: Int32s) -> Int64s:
    stops: Int64s = np.append(first_of_each(codes), len(codes))[1:]
    return stops - 1


def _in_order(entity: Texts, times: Int64s, dated: bool) -> tuple[Int32s, Int64s]:
    reports = Events(entity, Texts.repeat("", len(times)), times, times, dated).distinct()
    return reports.entity.codes, reports.earliest


def _are_cases(events: Events, is_among: Bools) -> bool:
    """`is_among` chooses entities."""
    if not is_among.all():
        events = events.take(is_among[events.entity.codes]).known_distinct()
    return are_cases(events)


def _sources(times_by_source: Mapping[str, SourceTimes], now: int | None, dated: bool) -> list[HeardSource]:
    sources = []
    for name, reports in sorted(times_by_source.items()):
        if reports.last is None:
            continue
        allowed = rhythm.allowed_silence(np.diff(reports.times).tolist(), dated)
        quiet_for = 0 if now is None else max(now - reports.last, 0)
        sources.append(HeardSource(name, reports.last, allowed, quiet_for))
    return sources
