"""The spans before or after the onsets of some labels, and control spans to set them against.

Whatever a fault causes also comes "before" the fault's next alarm. Looking only before *onsets*, the first
alarms after a quiet time, is what tells a warning from a symptom.
"""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data._sorting import first_rows
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s, first_of_each, rows_in_ranges
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import matching_with_groups
from farpam_core.data.records import Records, cut
from farpam_core.errors import LimitError, OptionError
from farpam_core.messages import SEE_LABELS, did_you_mean
from farpam_core.options.mining import RecordOptions
from farpam_core.options.onsets import MatchOptions

#: More controls than this would add time but hardly any certainty.
_CONTROLS_PER_ONSET = 20
#: But with few onsets, up to this many are still taken.
_LEAST_CONTROLS = 5000
#: The most events in all spans. Each has its own copy, and they overlap if `quiet` is less than `lookback`.
_MOST_ROWS = 100_000_000


@dataclass(frozen=True, eq=False)
class EntityTimes:
    """Times of entities, ordered by entity and then by time."""

    entity: Int32s
    time: Int64s

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Bools | Int64s) -> "EntityTimes":
        return EntityTimes(self.entity[rows], self.time[rows])

    def ranges_around(self, anchors: "EntityTimes", low: int, high: int) -> tuple[Int64s, Int64s]:
        """For each anchor, the start and stop of its entity's rows from `low` to `high` ticks after it."""
        entity_starts = self.entity.searchsorted(anchors.entity, side="left")
        entity_stops = self.entity.searchsorted(anchors.entity, side="right")
        starts = first_rows(self.time, entity_starts, entity_stops, anchors.time + low)
        stops = first_rows(self.time, entity_starts, entity_stops, anchors.time + high + 1)
        return starts, stops

    def has_any_around(self, anchors: "EntityTimes", low: int, high: int) -> Bools:
        """For each anchor, whether its entity has a time from `low` to `high` ticks after it."""
        starts, stops = self.ranges_around(anchors, low, high)
        has_any: Bools = starts < stops
        return has_any


@dataclass(frozen=True, eq=False)
class Onsets:
    """The onsets among some events."""

    events: Events  #: distinct, and within the horizon
    is_target: Bools  #: of each event
    rows: Int64s  #: the events that are onsets
    options: MatchOptions
    far: int  #: the ticks from an onset to the far end of its span
    near: int  #: and to the near end; at least 1
    quiet: int  #: a target is an onset if its entity had none for longer than this

    @classmethod
    def of(cls, events: Events, options: MatchOptions, may_be_none: bool = False) -> "Onsets":
        """It is an error if no event is a target, unless `may_be_none`."""
        assert options.lookback is not None
        events = cut(events, RecordOptions(horizon=options.horizon)).events
        names = events.label.names
        is_target = matching_with_groups(names, options.target, options)[events.label.codes]
        if not may_be_none and not is_target.any():
            glob = options.target[0]
            raise OptionError(
                "`{side}`: no event matches {glob!r}{hint}",
                side="before" if options.before else "after",
                glob=glob,
                hint=did_you_mean(glob, names, SEE_LABELS),
            )
        dated = events.dated if len(events) else options.lookback.has_unit  # any unit suits no events
        far = options.lookback.on_clock(dated, "lookback")
        lead = options.lead.on_clock(dated, "lead") if options.lead else 0
        quiet = (options.quiet or options.lookback).on_clock(dated, "quiet")

        targets = np.flatnonzero(is_target)
        is_onset = np.ones(len(targets), np.bool_)
        is_new_entity = np.diff(events.entity.codes[targets]) != 0
        is_onset[1:] = is_new_entity | (np.diff(events.midpoints[targets]) > quiet)
        return cls(events, is_target, targets[is_onset], options, far, near=max(lead, 1), quiet=quiet)

    def __len__(self) -> int:
        return len(self.rows)

    def spans(self) -> Records:
        """A record for each onset, even if nothing happened in its span. Its `start` is the onset."""
        return self._records(self._event_times.take(self.rows))

    def controls(self) -> Records:
        """Spans of the same length, end to end over each entity's time, or an even sample of those.

        Each is at a time that could have been an onset but was not: no target comes within the quiet time
        before it, nor within the lookback after it, nor in the span itself.
        """
        if not len(self):
            return self.spans()  # no records
        anchors = self._control_anchors()
        clear_before = max(self.quiet, self.far) if self.options.before else self.quiet
        targets = self._event_times.take(self.is_target)
        return self._records(anchors.take(~targets.has_any_around(anchors, -clear_before, self.far)))

    @property
    def _event_times(self) -> EntityTimes:
        return EntityTimes(self.events.entity.codes, self.events.midpoints)

    def _control_anchors(self) -> EntityTimes:
        """The anchors of all the controls, before those near a target are dropped."""
        entity = self.events.entity.codes
        time = self.events.midpoints
        firsts = first_of_each(entity)
        lasts = np.append(firsts[1:], len(time)) - 1
        length = self.far - self.near + 1

        # The spans of all entities are numbered in one sequence, in floats: if the lookback is tiny, there
        # are too many for 64-bit integers.
        n_spans = (time[lasts] - time[firsts]) // length + 1
        stops = np.cumsum(n_spans, dtype=np.float64)
        starts = stops - n_spans
        n_wanted = max(_LEAST_CONTROLS, _CONTROLS_PER_ONSET * len(self))
        sampled = spread_out(int(min(stops[-1], n_wanted)), stops[-1])

        owner = stops.searchsorted(sampled, side="right").clip(max=len(stops) - 1)
        place_in_entity = (sampled - starts[owner]).astype(np.int64)
        span_start = time[firsts[owner]] + place_in_entity * length
        anchor = span_start + self.far if self.options.before else span_start - self.near
        return EntityTimes(entity[firsts[owner]], anchor)

    def _records(self, anchors: EntityTimes) -> Records:
        """A record for the span of each anchor."""
        # `cut` makes a record only of a span that has events. The empty ones are put back here, unless
        # `min_events` rules them out, and the spans get their real entities again.
        filled = cut(self._events_by_span(anchors), uncut(self.options))
        filled_spans = filled.entity.codes
        kept = np.arange(len(anchors)) if self.options.min_events == 1 else filled_spans
        # For each kept span, and for the end: its own record in `filled`, or else the next one.
        places = filled_spans.searchsorted(np.append(kept, len(anchors)))
        constraints = filled.constraints
        if constraints.record_window is not None:
            windows = np.append(constraints.record_window, 0)  # that of an empty span does not matter
            constraints = replace(constraints, record_window=windows[places])
        names = self.events.entity.names
        return replace(
            filled,
            events=replace(filled.events, entity=Texts(anchors.entity[filled.events.entity.codes], names)),
            offsets=filled.offsets[places],
            entity=Texts(anchors.entity[kept], names),
            start=anchors.time[kept],
            constraints=constraints,
            n_events=len(self.events),
        )

    def _events_by_span(self, anchors: EntityTimes) -> Events:
        """A copy of each span's events other than targets, with the span's number as their entity."""
        if self.options.before:
            starts, stops = self._event_times.ranges_around(anchors, -self.far, -self.near)
        else:
            starts, stops = self._event_times.ranges_around(anchors, self.near, self.far)
        sizes = stops - starts
        if sizes.sum() > max(_MOST_ROWS, len(self.events)):
            raise LimitError("the spans overlap too much", "give a longer `quiet` or a shorter `lookback`")
        span = np.repeat(np.arange(len(anchors), dtype=np.int32), sizes)
        rows = rows_in_ranges(starts, stops)
        is_kept = ~self.is_target[rows]
        numbers = Texts(span[is_kept], list(map(str, range(len(anchors)))))
        return replace(self.events.take(rows[is_kept]), entity=numbers)


def records_of(events: Events, options: RecordOptions) -> Records:
    """The spans around onsets if the options name any, and else what `cut` gives."""
    if isinstance(options, MatchOptions) and options.target:
        return Onsets.of(events, options).spans()
    return cut(events, options)


def uncut(options: RecordOptions) -> RecordOptions:
    """The options without those that cut an entity's time into records."""
    return replace(options, period=None, origin=None, session_gap=None, horizon=None)


def spread_out(n: int, total: float) -> Floats:
    """A whole number from each of `n` equal parts of the range up to `total`.

    It is drawn at random, with a fixed seed, so that the sample does not lock on to a rhythm in the data.
    """
    bounds = np.floor(np.arange(n + 1) * (total / n))
    places: Floats = bounds[:-1] + np.random.default_rng(0).random(n) * np.diff(bounds)
    return np.floor(places)
