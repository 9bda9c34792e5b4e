"""What a user should know about each signal before trusting its events."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from farpam_core.data.arrays import Floats
from farpam_core.signals.derive import Derivation, Derived
from farpam_core.signals.holes import hole_rows, joins
from farpam_core.signals.levels import as_lists
from farpam_core.signals.options import SignalOptions, names_signal, unmatched
from farpam_core.signals.readings import Readings
from farpam_core.signals.series import Runs
from farpam_core.times import Duration

_MOST_NAMED = 4


@dataclass
class SignalSummary:
    signal: str
    n_entities: int
    n_readings: int  #: distinct ones
    n_events: int
    lowest: float | None = None  #: None for a signal of states
    highest: float | None = None
    levels: list[float] | None = None  #: None unless they are the same for all entities and months
    usual_levels: list[float] = field(default_factory=list)  #: the median of each, over entities and months
    marker: float | None = None  #: a value that probably stands for "missing"
    #: Sentences for the user. What is true of several signals is said by the first.
    notes: list[str] = field(default_factory=list)

    def row(self) -> dict[str, Any]:
        """For a table."""
        if self.lowest is None:
            span, levels = "", "states"
        else:
            span = f"{self.lowest:.6g} to {self.highest:.6g}"
            numbers = ", ".join(f"{each:.6g}" for each in self.usual_levels)
            levels = f"vary about {numbers}" if self.levels is None else numbers
        counts = {"entities": self.n_entities, "readings": self.n_readings, "events": self.n_events}
        return {"signal": self.signal, **counts, "range": span, "levels": levels or "none"}


def summarise(readings: Readings, derived: Derived) -> list[SignalSummary]:
    """A summary of each signal, those of numbers first."""
    numbers, states = derived.parts
    runs = numbers.series.runs
    summaries, concerned = [], defaultdict(list)
    for summary, series in _signals(numbers):
        offsets = runs.offsets[series.start : series.stop + 1]
        rows, n_quantiles = slice(offsets[0], offsets[-1]), derived.options.quantiles_of(summary.signal)
        own = Runs(offsets - offsets[0], runs.time[rows], runs.value[rows])
        findings = [
            _describe_values(summary, np.sort(own.value)),
            _describe_levels(summary, derived.levels.table[series], n_quantiles),
            _describe_holes(own, derived.options, readings.dated),
        ]
        for finding in filter(None, findings):
            concerned[finding].append(summary)
        summaries.append(summary)
    for finding, alike in concerned.items():
        names = ", ".join(repr(each.signal) for each in alike[:_MOST_NAMED])
        others = f" and {len(alike) - _MOST_NAMED} more" if len(alike) > _MOST_NAMED else ""
        alike[0].notes.append(f"{names}{others}: {finding}")
    signals = [summary.signal for summary in summaries]
    for option, given in (("levels", derived.options.levels), ("hysteresis", derived.options.hysteresis)):
        for glob in unmatched(given, signals) if signals else ():
            summaries[0].notes.append(f"`{option}` names {glob!r}, which is none of these signals")
    of_states = [summary for summary, _ in _signals(states)]
    everything = summaries + of_states
    if everything:
        everything[0].notes += _unused_options(derived.options, signals, [each.signal for each in of_states])
    return everything


def _unused_options(options: SignalOptions, numbers: list[str], states: list[str]) -> list[str]:
    """Notes on the options that are for a kind of signal which the readings lack."""
    notes = [
        f"`changes` names {glob!r}, which is none of these signals"
        for glob in options.changes
        if not any(names_signal(glob, signal) for signal in states)
    ]
    if not numbers:
        unused = options.non_default().keys() - options.for_states().non_default().keys() - {"changes"}
        notes += [f"`{name}` is for numbers, and these signals hold states" for name in sorted(unused)]
    return notes


def _signals(part: Derivation) -> Iterator[tuple[SignalSummary, slice]]:
    """Each signal's counts, and which series are its own."""
    signal, offsets = part.series.signal, part.series.runs.offsets
    for start, stop in pairwise(np.flatnonzero(np.diff(signal.codes, prepend=-1, append=-1)).tolist()):
        n_readings, n_events = int(offsets[stop] - offsets[start]), sum(part.n_events[start:stop])
        name = signal.names[signal.codes[start]]
        yield SignalSummary(name, stop - start, n_readings, n_events), slice(start, stop)


def _describe_values(summary: SignalSummary, values: Floats) -> str | None:
    summary.lowest, summary.highest = float(values[0]), float(values[-1])
    for extreme, rising in ((summary.lowest, values), (summary.highest, -values[::-1])):
        if _starts_with_marker(rising):
            summary.marker = extreme
            return f"{extreme:.12g} is far from the rest; if it marks a missing value, give it as `missing`"
    return None


def _starts_with_marker(values: Floats) -> bool:
    """Whether the lowest of the sorted values looks like a marker.

    A marker is repeated or all nines, stands apart from its neighbours, and is either far from the bulk of
    the values or of the other sign. Zero is what an idle machine reads, so it is never taken for one.
    """
    extreme = float(values[0])
    count = int(np.searchsorted(values, extreme, side="right"))
    rest = values[count:]
    is_nines = abs(extreme) >= 99 and not f"{abs(extreme):.12g}".strip("9.")
    if extreme == 0 or not (count > 1 or is_nines) or len(rest) < 2:
        return False
    steps = np.diff(rest)
    nearest_steps = steps[steps > 0][:10]
    gap = rest[0] - extreme
    if not len(nearest_steps) or gap <= 10 * np.median(nearest_steps):
        return False
    is_far = gap > 3 * (rest[len(rest) * 3 // 4] - rest[len(rest) // 4])
    return bool(is_far or extreme < 0 <= rest[0])


def _describe_levels(summary: SignalSummary, table: Floats, n_quantiles: int) -> str | None:
    known = (levels[levels < np.inf] for levels in table.T)
    summary.usual_levels = [float(np.median(levels)) for levels in known if len(levels)]
    if (table == table[0, 0]).all():
        summary.levels = as_lists(table[0])[0]
    if summary.usual_levels:
        return None
    cause = "too few readings to learn levels from" if n_quantiles else "no `levels` and no `quantiles`"
    return f"no events, as there are {cause}"


def _describe_holes(runs: Runs, options: SignalOptions, dated: bool) -> str | None:
    """Tells of the holes that were found unasked."""
    if options.max_hole != "auto" or options.interpolate == "hold":
        return None
    means = runs.means()
    rows = hole_rows(means.offsets, joins(means, options, dated))
    if not len(rows):
        return None
    longest = Duration(int((means.time[rows + 1] - means.time[rows]).max()), dated)
    return (
        f"holes of up to {longest}, whose crossings are put at the reading after them; "
        "max_hole sets what is a hole, and `interpolate` hold suits a signal logged only on change"
    )
