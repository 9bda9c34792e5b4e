"""Derives the events of a whole batch of readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.events import Events, Texts
from farpam_core.errors import OptionError
from farpam_core.signals.crossings import Found, cross, find_changes, kind_name
from farpam_core.signals.curves import draw, draw_states
from farpam_core.signals.levels import Clock, Levels, find_levels
from farpam_core.signals.options import SignalOptions, unmatched
from farpam_core.signals.readings import Readings
from farpam_core.signals.series import Runs, Series, number_pairs, sort_into_series


@dataclass(frozen=True, eq=False)
class Derivation:
    """The events of the series of numbers, or of those of states."""

    series: Series
    events: Events
    n_events: list[int]  #: of each series


@dataclass(frozen=True, eq=False)
class Derived:
    events: Events
    levels: Levels  #: those that were used
    parts: tuple[Derivation, Derivation]  #: of numbers and of states
    options: SignalOptions


def derive(readings: Readings, options: SignalOptions) -> Derived:
    """The events of the readings, whatever their order. Time and memory grow with their number."""
    clock = Clock(readings.dated, readings.timezone)
    if len(readings):
        clock.check(options)
    numbers, states = sort_into_series(readings)
    _refuse_mistyped(list(dict.fromkeys(numbers.signal.tolist())), options)

    means = numbers.runs.means()
    curve = draw(means, options, clock.dated)
    table = find_levels(numbers.signal, means, curve, options, clock)
    hysteresis = np.array([options.hysteresis_of(name) for name in numbers.signal.names])
    crossings, _ = cross(curve, table, hysteresis[numbers.signal.codes], options, clock)
    of_numbers = _named(numbers, means, crossings, lambda kind: kind_name(kind, options.bands), clock)

    steps = draw_states(states.runs.lasts(), options, clock.dated)
    of_states = _named(states, steps, find_changes(steps, options), states.states.__getitem__, clock)

    events = Events.concat([of_numbers.events, of_states.events])
    return Derived(events, Levels(numbers.entity, numbers.signal, table), (of_numbers, of_states), options)


def _refuse_mistyped(signals: list[str], options: SignalOptions) -> None:
    """One file need not have every signal that `levels` names, unless it has another that gets no level."""
    globs = unmatched(options.levels, signals)
    if globs and not all(options.levels_of(name) or options.quantiles_of(name) for name in signals):
        shown = ", ".join(map(repr, signals[:20])) + ", ..." * (len(signals) > 20)
        raise OptionError(f"`levels` names {globs[0]!r}, but the signals are {shown}")


def _named(series: Series, runs: Runs, found: Found, name: Callable[[int], str], clock: Clock) -> Derivation:
    n_events = np.diff(np.searchsorted(found.row, runs.offsets))
    signal = series.signal
    signals, kinds, pairs = number_pairs(
        np.repeat(signal.codes, n_events), len(signal.names), found.kind, int(found.kind.max(initial=0)) + 1
    )
    labels = Texts.of(
        f"{signal.names[code]}:{name(kind)}"
        for code, kind in zip(signals.tolist(), kinds.tolist(), strict=True)
    )
    entity = replace(series.entity, codes=np.repeat(series.entity.codes, n_events))
    events = Events(
        entity, labels.take(pairs), found.earliest, found.latest, clock.dated, None, clock.timezone
    )
    return Derivation(series, events, n_events.tolist())
