"""Derives the events of a whole batch of readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.events import Events, Texts
from farpam_core.errors import OptionError
from farpam_core.messages import Message, quoted
from farpam_core.signals.crossings import UnlabelledEvents, cross, find_changes, kind_name
from farpam_core.signals.curves import Curve, draw, draw_states
from farpam_core.signals.levels import Levels, TimeKind, find_levels
from farpam_core.signals.options import SignalOptions, unmatched
from farpam_core.signals.readings import Readings
from farpam_core.signals.series import Series, number_pairs, sort_into_series

#: A message lists at most so many signals.
_MOST_LISTED = 20


@dataclass(frozen=True, eq=False)
class SeriesEvents:
    """Some series, and the events that they gave."""

    series: Series
    events: Events
    n_events: list[int]  #: of each series


@dataclass(frozen=True, eq=False)
class Derived:
    """What a batch of readings gave."""

    events: Events  #: those of numbers and of states together
    numbers: SeriesEvents
    states: SeriesEvents
    levels: Levels  #: those that were used
    options: SignalOptions


def derive(readings: Readings, options: SignalOptions) -> Derived:
    """The events of the readings, whatever their order. Time and memory grow with their number."""
    time_kind = TimeKind(readings.dated, readings.timezone)
    if len(readings):
        time_kind.check(options)
    numbers, states = sort_into_series(readings)
    _refuse_mistyped(list(dict.fromkeys(numbers.signal.tolist())), options)

    means = numbers.rows.means()
    curve = draw(means, options, time_kind.dated)
    levels = find_levels(numbers.signal, means, curve, options, time_kind)
    hysteresis = np.array([options.hysteresis_of(name) for name in numbers.signal.names])
    crossings, _ = cross(curve, levels, hysteresis[numbers.signal.codes], options, time_kind)
    of_numbers = _labelled(numbers, curve, crossings, lambda kind: kind_name(kind, options.bands), time_kind)

    steps = draw_states(states.rows.lasts(), options, time_kind.dated)
    changes = find_changes(steps, options)
    of_states = _labelled(states, steps, changes, lambda kind: states.states[kind], time_kind)

    events = Events.concat([of_numbers.events, of_states.events])
    return Derived(events, of_numbers, of_states, Levels(numbers.entity, numbers.signal, levels), options)


def _refuse_mistyped(signals: list[str], options: SignalOptions) -> None:
    """Refuses a name in `levels` that matches no signal, if that leaves some signal without levels.

    Otherwise it may be meant for another file.
    """
    globs = unmatched(options.levels, signals)
    if not globs or all(options.levels_of(name) or options.quantiles_of(name) for name in signals):
        return
    listed = quoted(signals[:_MOST_LISTED])
    if len(signals) > _MOST_LISTED:
        listed = Message("{listed}, ...", listed=listed)
    raise OptionError("`levels` names {glob!r}, but the signals are {listed}", glob=globs[0], listed=listed)


def _labelled(
    series: Series,
    curve: Curve,
    found: UnlabelledEvents,
    name_of_kind: Callable[[int], str],
    time_kind: TimeKind,
) -> SeriesEvents:
    """Gives each event its entity, and a label made of its signal and its kind."""
    n_events = np.diff(np.searchsorted(found.row, curve.offsets))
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
