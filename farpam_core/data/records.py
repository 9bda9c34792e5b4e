"""Cutting events into the records over which support is counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import choose_labels
from farpam_core.data.periods import Periods
from farpam_core.data.present import present
from farpam_core.errors import LimitError, OptionError
from farpam_core.options.mining import RecordOptions
from farpam_core.times import TICK_LIMIT, TICKS

MAX_EVENTS = 2**30


@dataclass(frozen=True, eq=False)
class Rules:
    """When a record contains a pattern. Durations are ticks."""

    window: int | None
    min_gap: int
    max_gap: int | None
    max_inner_gap: int | None  #: in positions
    ties: str
    record_window: Int64s | None = None  #: in place of `window`, one for each record
    position: int = TICKS  #: the ticks from one position to the next

    @classmethod
    def of(cls, options: RecordOptions, dated: bool | None) -> "Rules":
        """`dated` is None if there are no times to suit."""

        def ticks(name: str) -> int | None:
            duration = getattr(options, name)
            if duration is None or (dated is None and options.clock == "time"):
                return duration and int(duration.ticks)
            if options.clock == "position" and duration.has_unit and duration.ticks:
                raise OptionError(f"under clock=position, {name} is a number of positions, not {duration}")
            return int(duration.on_clock(bool(dated) and options.clock == "time", name))

        return cls(
            ticks("window"), ticks("min_gap") or 0, ticks("max_gap"), options.max_inner_gap, options.ties
        )


@dataclass(frozen=True, eq=False)
class Records:
    """Record r is the rows from `offsets[r]` up to `offsets[r + 1]`, in order of their midpoints.

    A record whose labels were all left out has no rows, and still counts.
    """

    events: Events  #: the rows, with their times as given and their labels before `group`
    offsets: Int64s
    entity: Texts  #: of each record
    start: Int64s  #: when each record's period begins, or else the midpoint of its first event
    labels: Sequence[str]  #: by code point, after `group`, `include` and `exclude`
    label_of_code: Int32s  #: from a code of `events.label` to an index into `labels`
    earliest: Int64s  #: of each row, as mined: widened by the uncertainty, or replaced by the position
    latest: Int64s
    rules: Rules
    n_events: int  #: distinct events within the horizon, before any were left out
    options: RecordOptions

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def codes(self) -> Int32s:
        return self.events.label.codes

    @cached_property
    def label(self) -> Int32s:
        """Of each row, as an index into `labels`."""
        return self.label_of_code[self.codes]


def cut(events: Events, options: RecordOptions) -> Records:
    """Applies every option that says what the records are and how their times count."""
    events = events.distinct()
    if options.horizon is not None and len(events):
        events = _within_horizon(events, options.horizon.on_clock(events.dated, "horizon"))
    if len(events) > MAX_EVENTS:
        raise LimitError(f"more than {MAX_EVENTS:,} events cannot be mined at once: give horizon")

    firsts, start = _first_rows(events, options)
    entity = events.entity.take(firsts)
    choice = choose_labels(events.label.names, options, events.dated if len(events) else None)
    rules = Rules.of(options, events.dated if len(events) else None)
    records = Records(
        events,
        np.append(firsts, len(events)),
        entity,
        start,
        choice.labels,
        choice.label_of_code,
        events.earliest,
        events.latest,
        rules,
        len(events),
        options,
    )
    if options.min_events > 1:
        records = _only_records(records, np.diff(records.offsets) >= options.min_events)
    if (choice.label_of_code < 0).any():
        records = _only_rows(records, records.label >= 0)
    return _by_position(records) if options.clock == "position" else _widened(records, choice.widths)


def _within_horizon(events: Events, length: int) -> Events:
    now = present(events.midpoints, events.dated, length)
    if now is None:
        return events.take(slice(0))
    return events.take((events.midpoints <= now) & (events.midpoints >= now - length))


def _first_rows(events: Events, options: RecordOptions) -> tuple[Int64s, Int64s]:
    if not len(events):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    is_first = np.ones(len(events), np.bool_)
    np.not_equal(events.entity.codes[1:], events.entity.codes[:-1], out=is_first[1:])
    if options.session_gap is not None:
        gap = options.session_gap.on_clock(events.dated, "session_gap")
        is_first[1:] |= np.diff(events.earliest + events.latest) > 2 * gap
    start = events.midpoints
    if periods := Periods.of(options, events.dated, events.timezone):
        start = periods.starts(start)
        is_first[1:] |= start[1:] != start[:-1]
    firsts = np.flatnonzero(is_first)
    return firsts, start[firsts]


def _only_rows(records: Records, keep: Bools) -> Records:
    events = records.events.take(keep)
    offsets = np.flatnonzero(keep).searchsorted(records.offsets)
    return replace(records, events=events, offsets=offsets, earliest=events.earliest, latest=events.latest)


def _only_records(records: Records, keep: Bools) -> Records:
    records = _only_rows(records, np.repeat(keep, np.diff(records.offsets)))
    offsets = records.offsets[np.append(keep, True)]
    return replace(records, offsets=offsets, entity=records.entity.take(keep), start=records.start[keep])


def _widened(records: Records, widths: Int64s) -> Records:
    if not widths.any() or not len(records.events):
        return records
    width = widths[0] if (widths == widths[0]).all() else widths[records.codes]
    earliest, latest = records.earliest - width, records.latest + width
    if earliest.min() <= -TICK_LIMIT or latest.max() >= TICK_LIMIT:
        raise OptionError("uncertainty takes some times beyond those that can be held")
    return replace(records, earliest=earliest, latest=latest)


def _by_position(records: Records) -> Records:
    times, offsets, rules = records.earliest, records.offsets, records.rules
    if records.latest is not times and (records.latest != times).any():
        raise OptionError("clock=position needs exact times, and some events have an uncertainty")
    is_new = np.ones(len(times) + 1, np.bool_)
    np.not_equal(times[1:], times[:-1], out=is_new[1:-1])
    is_new[offsets] = True
    ranks = np.cumsum(is_new)  # they run on from one record to the next, as only differences matter
    if records.options.min_outer_gap is not None:
        # L - extent >= min_outer_gap is a window of each record's own, which not even one event may fit.
        window = (np.diff(ranks[offsets]) - records.options.min_outer_gap - 1) * TICKS
        fits = np.repeat(window >= 0, np.diff(offsets))
        rules = replace(rules, record_window=window.clip(0, rules.window))
        records, ranks = _only_rows(records, fits), ranks[np.append(fits, True)]
    positions = ranks[:-1] * TICKS
    return replace(records, earliest=positions, latest=positions, rules=rules)
