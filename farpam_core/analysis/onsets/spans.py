"""The stretches before or after the onsets of some labels, and control stretches to set them against.

Whatever a fault causes also comes "before" the fault's next alarm. Looking only before *onsets*, the first
alarms after a quiet time, is what tells a warning from a symptom.
"""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.predict._forecasts import first_rows
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import choose_labels
from farpam_core.data.records import Records, cut
from farpam_core.errors import LimitError, OptionError
from farpam_core.messages import SEE_LABELS, did_you_mean
from farpam_core.options.mining import RecordOptions
from farpam_core.options.onsets import MatchOptions

#: More controls than this would add time but hardly any certainty.
CONTROLS_PER_ONSET = 20
LEAST_CONTROLS = 5000
#: Stretches overlap if `quiet` is shorter than `lookback`, and each has its own copy of the events.
_MOST_ROWS = 100_000_000


@dataclass(frozen=True, eq=False)
class Marks:
    """Times of entities, by entity and then by time."""

    entity: Int32s
    time: Int64s

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Bools | Int64s) -> "Marks":
        return Marks(self.entity[rows], self.time[rows])

    def around(self, others: "Marks", low: int, high: int) -> tuple[Int64s, Int64s]:
        """For each of the others, the start and stop of these marks from `low` to `high` ticks after it."""
        starts, stops = (self.entity.searchsorted(others.entity, side) for side in ("left", "right"))
        return (
            first_rows(self.time, starts, stops, others.time + low),
            first_rows(self.time, starts, stops, others.time + high + 1),
        )


@dataclass(frozen=True, eq=False)
class Onsets:
    events: Events  #: distinct, and within the horizon
    is_target: Bools  #: of each event
    rows: Int64s  #: the events that are onsets
    options: MatchOptions
    far: int  #: a stretch is from this many ticks from its onset...
    near: int  #: ...to this many, which is at least 1
    quiet: int

    @classmethod
    def of(cls, events: Events, options: MatchOptions, may_be_none: bool = False) -> "Onsets":
        assert options.lookback is not None
        events = cut(events, RecordOptions(horizon=options.horizon)).events
        # A target goes by its own name or its group's, whatever `include` and `exclude` say.
        choice = choose_labels(
            events.label.names, RecordOptions(include=options.target, group=options.group), None
        )
        is_target = choice.label_of_code[events.label.codes] >= 0
        if not (may_be_none or is_target.any()):
            option, glob = "before" if options.before else "after", options.target[0]
            raise OptionError(
                f"`{option}`: no event matches {glob!r}{did_you_mean(glob, events.label.names, SEE_LABELS)}"
            )
        dated = events.dated if len(events) else options.lookback.has_unit
        far = options.lookback.on_clock(dated, "`lookback`")
        near = max(options.lead.on_clock(dated, "`lead`") if options.lead else 0, 1)
        quiet = (options.quiet or options.lookback).on_clock(dated, "`quiet`")
        rows = np.flatnonzero(is_target)
        is_onset = np.ones(len(rows), np.bool_)
        is_onset[1:] = (np.diff(events.entity.codes[rows]) != 0) | (np.diff(events.midpoints[rows]) > quiet)
        return cls(events, is_target, rows[is_onset], options, far, near, quiet)

    def __len__(self) -> int:
        return len(self.rows)

    def stretches(self) -> Records:
        """A record for each onset, even if nothing happened in it. Its `start` is the onset."""
        return self._records(self._marks.take(self.rows))

    def controls(self) -> Records:
        """Stretches of the same length, end to end over each entity's time, or an even sample of those.

        Each is at a time that could have been an onset but was not: no target comes within the quiet time
        before it, nor within the lookback after it, nor in the stretch itself.
        """
        if not len(self):
            return self.stretches()
        entity, time = self._marks.entity, self._marks.time
        firsts = np.flatnonzero(np.diff(entity, prepend=-1))
        length = self.far - self.near + 1
        sizes = (time[np.append(firsts[1:], len(time)) - 1] - time[firsts]) // length + 1
        stops = np.cumsum(sizes, dtype=np.float64)  # too many for 64 bits, if the lookback is tiny
        n_sampled = int(min(stops[-1], max(LEAST_CONTROLS, CONTROLS_PER_ONSET * len(self))))
        places = _spread_out(n_sampled, stops[-1])
        owner = stops.searchsorted(places, side="right").clip(max=len(stops) - 1)
        begin = time[firsts[owner]] + (places - (stops - sizes)[owner]).astype(np.int64) * length
        marks = Marks(entity[firsts[owner]], begin + self.far if self.options.before else begin - self.near)
        earlier = max(self.quiet, self.far if self.options.before else 0)
        starts, ends = self._marks.take(self.is_target).around(marks, -earlier, self.far)
        return self._records(marks.take(starts == ends))

    @property
    def _marks(self) -> Marks:
        return Marks(self.events.entity.codes, self.events.midpoints)

    def _records(self, marks: Marks) -> Records:
        bounds = (-self.far, -self.near) if self.options.before else (self.near, self.far)
        starts, stops = self._marks.around(marks, *bounds)
        sizes = stops - starts
        if sizes.sum() > max(_MOST_ROWS, len(self.events)):
            raise LimitError("the stretches overlap too much: give a longer `quiet` or a shorter `lookback`")
        stretch = np.repeat(np.arange(len(marks), dtype=np.int32), sizes)
        rows = np.arange(len(stretch)) + (stops - sizes.cumsum())[stretch]
        is_kept = ~self.is_target[rows]
        numbered = Texts(stretch[is_kept], list(map(str, range(len(marks)))))
        filled = cut(replace(self.events.take(rows[is_kept]), entity=numbered), uncut(self.options))
        kept = np.arange(len(marks)) if self.options.min_events == 1 else filled.entity.codes
        places = filled.entity.codes.searchsorted(np.append(kept, len(marks)))
        windows, names = filled.rules.record_window, self.events.entity.names
        return replace(
            filled,
            events=replace(filled.events, entity=Texts(marks.entity[filled.events.entity.codes], names)),
            offsets=filled.offsets[places],
            entity=Texts(marks.entity[kept], names),
            start=marks.time[kept],
            rules=replace(
                filled.rules, record_window=None if windows is None else np.append(windows, 0)[places]
            ),
            n_events=len(self.events),
        )


def records_of(events: Events, options: RecordOptions) -> Records:
    """The stretches around onsets if the options name any, and else what `cut` gives."""
    if isinstance(options, MatchOptions) and options.target:
        return Onsets.of(events, options).stretches()
    return cut(events, options)


def uncut(options: RecordOptions) -> RecordOptions:
    """The options without those that cut an entity's time into records."""
    return replace(options, period=None, origin=None, session_gap=None, horizon=None)


def _spread_out(n: int, total: float) -> Floats:
    """One place from each nth part of the total, by a fixed lot, so as not to lock on to a rhythm."""
    bounds = np.floor(np.arange(n + 1) * (total / n))
    places: Floats = bounds[:-1] + np.random.default_rng(0).random(n) * np.diff(bounds)
    return np.floor(places)
