"""Derives the events of a whole batch of readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.errors import OptionError
from farpam_core.messages import Message, quoted
from farpam_core.signals.conditions.detect import NAMES, Detection, detect, new_detectors, presents
from farpam_core.signals.crossings import UnlabelledEvents, cross, find_changes, kind_name
from farpam_core.signals.curves import Curve, draw, draw_states
from farpam_core.signals.levels import Levels, TimeKind, find_levels
from farpam_core.signals.options import SignalOptions, unmatched
from farpam_core.signals.readings import Readings
from farpam_core.signals.series import Series, number_pairs, sort_into_series

#: A message lists at most so many signals.
_MOST_LISTED = 20
_NOTHING_LEARNED = (
    "no signal goes on for long enough to be judged: what is normal is learned from its first 100 readings, "
    "or from `learn_span`. For short series, give `levels` or `quantiles`."
)


class _Found(NamedTuple):
    """The events of some series, before they have labels."""

    offsets: Int64s  #: of each series among the events
    kind: Int32s
    earliest: Int64s
    latest: Int64s

    @classmethod
    def on(cls, curve: Curve, events: UnlabelledEvents) -> "_Found":
        return cls(np.searchsorted(events.row, curve.offsets), events.kind, events.earliest, events.latest)


@dataclass(frozen=True, eq=False)
class SeriesEvents:
    """Some series, and the events that they gave."""

    series: Series
    events: Events
    n_events: list[int]  #: of each series


@dataclass(frozen=True, eq=False)
class Derived:
    """What a batch of readings gave."""

    events: Events  #: those of all three kinds of series together
    conditions: SeriesEvents
    crossings: SeriesEvents
    states: SeriesEvents
    detection: Detection  #: of the series that give conditions
    levels: Levels  #: of those that give crossings
    options: SignalOptions

    def warnings(self) -> list[Message]:
        """Why the events may not be those that were expected."""
        if not len(self.conditions.series) and not len(self.crossings.series):
            return []
        warnings = self.options.warnings()
        bands = self.detection.bands
        if len(bands) and np.isnan(bands).all():
            warnings.append(Message(_NOTHING_LEARNED))
        return warnings


def derive(readings: Readings, options: SignalOptions) -> Derived:
    """The events of the readings, whatever their order. Time and memory grow with their number."""
    time_kind = TimeKind(readings.dated, readings.timezone)
    if len(readings):
        time_kind.check(options)
    numbers, states = sort_into_series(readings)
    _refuse_mistyped(list(dict.fromkeys(numbers.signal.tolist())), options)
    gives_conditions = np.array([options.gives_conditions(name) for name in numbers.signal.names], np.bool_)
    is_unlevelled = gives_conditions[numbers.signal.codes]

    unlevelled = numbers.only(is_unlevelled)
    present = _presents(numbers, states, readings.dated)[is_unlevelled]
    detection = find_conditions(unlevelled, options, readings.dated, present)
    found = _Found(detection.event_offsets, detection.kind, detection.time, detection.time)
    conditions = _labelled(unlevelled, found, NAMES.__getitem__, time_kind)
    crossings, levels = _crossings(numbers.only(~is_unlevelled), options, time_kind)
    steps = draw_states(states.rows.lasts(), options, time_kind.dated)
    found = _Found.on(steps, find_changes(steps, options))
    changes = _labelled(states, found, states.states.__getitem__, time_kind)

    events = Events.concat([conditions.events, crossings.events, changes.events])
    return Derived(events, conditions, crossings, changes, detection, levels, options)


def _presents(numbers: Series, states: Series, dated: bool) -> Int64s:
    """How far the feed of each series of numbers has come. Both kinds share their codes of entities."""
    entity = np.concatenate([numbers.entity.codes, states.entity.codes])
    last = np.concatenate([each.rows.time[each.rows.offsets[1:] - 1] for each in (numbers, states)])
    return presents(entity, last, dated)[: len(numbers)]


def find_conditions(
    series: Series, options: SignalOptions, dated: bool, present: Int64s | int, traces: bool = False
) -> Detection:
    """Runs a new detector over each of the series."""
    sensitivities = np.array([options.sensitivity_of(name) for name in series.signal.names])
    return detect(
        series.rows.means(),
        new_detectors(len(series)),
        options,
        dated=dated,
        sensitivity=sensitivities[series.signal.codes],
        present=present,
        traces=traces,
    )


def _crossings(series: Series, options: SignalOptions, time_kind: TimeKind) -> tuple[SeriesEvents, Levels]:
    means = series.rows.means()
    curve = draw(means, options, time_kind.dated)
    levels = find_levels(series.signal, means, curve, options, time_kind)
    hysteresis = np.array([options.hysteresis_of(name) for name in series.signal.names])
    crossings, _ = cross(curve, levels, hysteresis[series.signal.codes], options, time_kind)
    found = _Found.on(curve, crossings)
    events = _labelled(series, found, lambda kind: kind_name(kind, options.bands), time_kind)
    return events, Levels(series.entity, series.signal, levels)


def _refuse_mistyped(signals: list[str], options: SignalOptions) -> None:
    """Refuses a name in `levels` that matches no signal, if that leaves some signal without levels.

    Otherwise it may be meant for another file.
    """
    globs = unmatched(options.levels, signals)
    if not globs or not any(map(options.gives_conditions, signals)):
        return
    listed = quoted(signals[:_MOST_LISTED])
    if len(signals) > _MOST_LISTED:
        listed = Message("{listed}, ...", listed=listed)
    raise OptionError("`levels` names {glob!r}, but the signals are {listed}", glob=globs[0], listed=listed)


def _labelled(
    series: Series, found: _Found, name_of_kind: Callable[[int], str], time_kind: TimeKind
) -> SeriesEvents:
    """Gives each event its entity, and a label made of its signal and its kind."""
    n_events = np.diff(found.offsets)
    signal_names = series.signal.names
    event_signals = np.repeat(series.signal.codes, n_events)
    n_kinds = int(found.kind.max(initial=0)) + 1
    signals, kinds, pair_of_event = number_pairs(event_signals, len(signal_names), found.kind, n_kinds)
    labels = Texts.of(
        f"{signal_names[signal]}:{name_of_kind(kind)}"
        for signal, kind in zip(signals.tolist(), kinds.tolist(), strict=True)
    )
    entity = replace(series.entity, codes=np.repeat(series.entity.codes, n_events))
    events = Events(
        entity,
        labels.take(pair_of_event),
        found.earliest,
        found.latest,
        time_kind.dated,
        timezone=time_kind.timezone,
    )
    return SeriesEvents(series, events, n_events.tolist())
