"""Cutting events into the records over which support is counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farpam_core.data.arrays import Bools, Int32s, Int64s, first_of_each
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import NO_LABEL, choose_labels
from farpam_core.data.periods import Periods
from farpam_core.data.present import present
from farpam_core.errors import LimitError, OptionError
from farpam_core.messages import Message
from farpam_core.options.mining import RecordOptions
from farpam_core.times import TICK_LIMIT, TICKS, Duration

#: The kernels number rows in 32 bits.
MAX_EVENTS = 2**30


@dataclass(frozen=True, eq=False)
class Constraints:
    """When a record contains a pattern: `ConstraintOptions` for the kernels, with durations in ticks."""

    window: int | None
    min_gap: int
    max_gap: int | None
    max_inner_gap: int | None  #: in positions
    ties: str
    record_window: Int64s | None = None  #: in place of `window`, one for each record
    position: int = TICKS  #: under `clock=position`, the ticks from one position to the next

    @classmethod
    def of(cls, options: RecordOptions, dated: bool | None) -> "Constraints":
        """`dated` is None if there are no events, and durations of either kind are then accepted."""

        def ticks(duration: Duration | None, name: str) -> int | None:
            if duration is None:
                return None
            if options.clock == "position":
                return _positions_in_ticks(duration, name)
            if dated is None:
                return duration.ticks
            return duration.on_clock(dated, name)

        return cls(
            window=ticks(options.window, "window"),
            min_gap=ticks(options.min_gap, "min_gap") or 0,
            max_gap=ticks(options.max_gap, "max_gap"),
            max_inner_gap=options.max_inner_gap,
            ties=options.ties,
        )

    @property
    def reach(self) -> int | None:
        """The most ticks from the first step of a pattern to its second, or None if there is no limit."""
        limits = [ticks for ticks in (self.window, self.max_gap) if ticks is not None]
        return min(limits, default=None)


def _positions_in_ticks(duration: Duration, name: str) -> int:
    if duration.has_unit and duration.ticks:
        raise OptionError(
            "under `clock=position`, `{name}` is a number of positions, not {written}",
            name=name,
            written=Message.verbatim(duration),
        )
    return duration.ticks


@dataclass(frozen=True, eq=False)
class Records:
    """Record r is the rows from `offsets[r]` up to `offsets[r + 1]`, in order of their midpoints.

    A record whose labels were all left out has no rows, and still counts.
    """

    events: Events  #: the rows, with their times as given and their labels before `group`
    offsets: Int64s
    entity: Texts  #: of each record
    start: Int64s  #: when each record's period begins, or else the midpoint of its first event
    labels: Sequence[str]  #: sorted by code point, after `group`, `include` and `exclude`
    label_of_code: Int32s  #: from a code of `events.label` to an index into `labels`
    earliest: Int64s  #: of each row, as mined: widened by the uncertainty, or replaced by the position
    latest: Int64s
    constraints: Constraints
    n_events: int  #: distinct events within the horizon, before any were left out
    entity_spans: Int64s  #: among those, the ticks from each entity's first to its last
    options: RecordOptions

    def as_mined(self) -> Events:
        """The events, with their labels grouped and their uncertainty added."""
        labels = Texts(self.label, self.labels)
        return replace(self.events, label=labels, earliest=self.earliest, latest=self.latest)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def codes(self) -> Int32s:
        """The label of each row as it was given: an index into `events.label.names`."""
        return self.events.label.codes

    @property
    def observed(self) -> int:
        """The sum of `entity_spans`, which may not fit in 64 bits."""
        return sum(self.entity_spans.tolist())

    @cached_property
    def has_intervals(self) -> bool:
        """Whether the time of some row, as it is mined, is not exact."""
        return self.latest is not self.earliest and bool((self.latest != self.earliest).any())

    @cached_property
    def label(self) -> Int32s:
        """The label of each row as it is mined: an index into `labels`."""
        return self.label_of_code[self.codes]


def cut(events: Events, options: RecordOptions) -> Records:
    """Applies every option that says what the records are and how their times count."""
    events = events.distinct()
    if options.horizon is not None and len(events):
        events = _within_horizon(events, options.horizon.on_clock(events.dated, "horizon"))
    if len(events) > MAX_EVENTS:
        raise LimitError(
            "more than {most:,} events cannot be mined at once", "give `horizon`", most=MAX_EVENTS
        )

    first_rows, start = _record_starts(events, options)
    dated = events.dated if len(events) else None
    choice = choose_labels(events.label.names, options, dated)
    records = Records(
        events=events,
        offsets=np.append(first_rows, len(events)),
        entity=events.entity.take(first_rows),
        start=start,
        labels=choice.labels,
        label_of_code=choice.label_of_code,
        earliest=events.earliest,
        latest=events.latest,
        constraints=Constraints.of(options, dated),
        n_events=len(events),
        entity_spans=_entity_spans(events, first_rows),
        options=options,
    )
    if options.min_events > 1:
        records = _only_records(records, np.diff(records.offsets) >= options.min_events)
    if (choice.label_of_code == NO_LABEL).any():
        records = _only_rows(records, records.label != NO_LABEL)
    if options.clock == "position":
        return _by_position(records)
    return _widened(records, choice.widths)


def distinct_time_starts(records: Records) -> Bools:
    """For each row, whether it is the first of its record at its time; and one more True at the end."""
    times = records.earliest
    is_first = np.ones(len(times) + 1, np.bool_)
    np.not_equal(times[1:], times[:-1], out=is_first[1:-1])
    is_first[records.offsets] = True
    return is_first


def _within_horizon(events: Events, horizon: int) -> Events:
    now = present(events.midpoints, events.dated, horizon)
    if now is None:
        return events.take(slice(0))
    return events.take((events.midpoints <= now) & (events.midpoints >= now - horizon))


def _record_starts(events: Events, options: RecordOptions) -> tuple[Int64s, Int64s]:
    """The first row of each record, and its `Records.start`."""
    if not len(events):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    is_first = np.ones(len(events), np.bool_)
    np.not_equal(events.entity.codes[1:], events.entity.codes[:-1], out=is_first[1:])
    if options.session_gap is not None:
        gap = options.session_gap.on_clock(events.dated, "session_gap")
        is_first[1:] |= np.diff(events.earliest + events.latest) > 2 * gap  # doubled, so as not to round
    start = events.midpoints
    periods = Periods.of(options, events.dated, events.timezone)
    if periods is not None:
        start = periods.starts(start)
        is_first[1:] |= start[1:] != start[:-1]
    first_rows = np.flatnonzero(is_first)
    return first_rows, start[first_rows]


def _entity_spans(events: Events, first_rows: Int64s) -> Int64s:
    """`first_rows` are those of the records."""
    firsts = first_rows[first_of_each(events.entity.codes[first_rows])]
    lasts = np.append(firsts, len(events))[1:] - 1
    spans: Int64s = events.midpoints[lasts] - events.midpoints[firsts]
    return spans


def _only_rows(records: Records, keep: Bools) -> Records:
    """Drops rows but no records. It resets `earliest` and `latest`, so call it before changing them."""
    events = records.events.take(keep)
    offsets = np.flatnonzero(keep).searchsorted(records.offsets)
    return replace(records, events=events, offsets=offsets, earliest=events.earliest, latest=events.latest)


def _only_records(records: Records, keep: Bools) -> Records:
    records = _only_rows(records, np.repeat(keep, np.diff(records.offsets)))
    offsets = np.append(records.offsets[:-1][keep], records.offsets[-1])
    return replace(records, offsets=offsets, entity=records.entity.take(keep), start=records.start[keep])


def _widened(records: Records, widths: Int64s) -> Records:
    """Moves both ends of each interval out by the uncertainty of its label."""
    if not widths.any() or not len(records.events):
        return records
    width = widths[0] if (widths == widths[0]).all() else widths[records.codes]
    earliest = records.earliest - width
    latest = records.latest + width
    if earliest.min() <= -TICK_LIMIT or latest.max() >= TICK_LIMIT:
        raise OptionError("`uncertainty` takes some times beyond those that can be held")
    return replace(records, earliest=earliest, latest=latest)


def _by_position(records: Records) -> Records:
    """Replaces each time by its rank among the distinct times of its record."""
    if records.has_intervals:
        raise OptionError("`clock=position` needs exact times, and some events have an uncertainty")
    # The ranks run on from one record to the next, as only their differences matter.
    ranks_and_end = np.cumsum(distinct_time_starts(records))
    ranks = ranks_and_end[:-1]
    constraints = records.constraints
    min_outer_gap = records.options.min_outer_gap
    if min_outer_gap is not None:
        # Leaving so many of a record's positions outside a pattern amounts to a window for that record.
        # Where the window is negative, not even one event fits.
        n_positions = np.diff(ranks_and_end[records.offsets])
        window = (n_positions - min_outer_gap - 1) * TICKS
        constraints = replace(constraints, record_window=window.clip(0, constraints.window))
        fits = np.repeat(window >= 0, np.diff(records.offsets))
        records = _only_rows(records, fits)
        ranks = ranks[fits]
    positions = ranks * TICKS
    return replace(records, earliest=positions, latest=positions, constraints=constraints)
