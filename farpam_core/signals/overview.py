"""Each series of numbers over a range of time, reduced to what a chart of it needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Floats, Int64s
from farpam_core.data.bins import Bins, envelope
from farpam_core.data.events import Events
from farpam_core.data.labels import matching
from farpam_core.options.mining import Scope
from farpam_core.signals.conditions.detect import NAMES
from farpam_core.signals.derive import Derived
from farpam_core.signals.histories import History, history_of
from farpam_core.times import TICK_LIMIT

#: The conditions that have a start and a stop.
_LASTING = [name for name in NAMES if name not in ("normal", "extreme")]


class Spell(NamedTuple):
    start: int
    stop: int
    condition: str


class Outline(NamedTuple):
    """A row for each bin that has readings. A number is NaN where the bin has none of that kind."""

    time: Int64s  #: of the bin's first reading
    least: Floats
    greatest: Floats
    band_low: Floats
    band_high: Floats


@dataclass(frozen=True, eq=False)
class SeriesView:
    """One series within the range."""

    history: History  #: it may have no readings
    condition: str | None  #: at the end of the range; None while nothing is learned, or if it has levels
    spells: list[Spell]  #: in order, and clipped to the range
    outline: Outline


class _Entry(NamedTuple):
    entity: str
    signal: str
    first: int  #: the time of its first reading, whatever the range
    last: int
    derived: Derived
    number: int  #: as `history_of` takes it


class Overview:
    """The series of a scope's entities, in order of entity and signal. Each is traced only when asked for.

    A series without readings in the range is among them, since it may be silent then.
    """

    def __init__(self, parts: Iterable[Derived], events: Events, scope: Scope, n_bins: int) -> None:
        """`events` are those of the scope's entities at all times, and the conditions are taken from them.

        They may differ from those of `parts`, since a daemon also has the clock and the other entities.
        """
        entries = [entry for derived in parts for entry in _entries_of(derived, scope)]
        self._entries = sorted(entries, key=lambda entry: (entry.entity, entry.signal))
        self._conditions = _conditions_among(events, {entry.signal for entry in entries})
        self._entity_codes = {name: code for code, name in enumerate(self._conditions.entity.names)}
        self.dated = entries[0].derived.events.dated if entries else events.dated
        self._start, self._stop = -TICK_LIMIT, TICK_LIMIT
        if entries:
            self._start, self._stop = scope.ticks(self.dated, events.timezone)
        #: The part of the scope's time that the series cover; None if it ends before they begin.
        self.bins = self._covered(n_bins)

    def __len__(self) -> int:
        return len(self._entries)

    def _covered(self, n_bins: int) -> Bins | None:
        first = min((entry.first for entry in self._entries), default=TICK_LIMIT)
        if first >= self._stop:
            return None
        last_reading = max(entry.last for entry in self._entries)
        last = int(self._conditions.latest.max(initial=last_reading))  # a silence begins after it
        first = max(first, self._start)
        last = min(last, self._stop)
        return Bins(first, max(first, last), n_bins)

    def view(self, row: int) -> SeriesView:
        entry = self._entries[row]
        whole = history_of(entry.derived, entry.number)
        if whole.trace is not None:
            whole = replace(whole, events=self._conditions_of(entry))
        history = whole.between(self._start, self._stop)
        so_far = whole.between(-TICK_LIMIT, self._stop)
        return SeriesView(history, _last_condition(so_far), self._spells(so_far), self._outline(history))

    def _conditions_of(self, entry: _Entry) -> Events:
        """In order of time. At one time, `normal` comes after what it ends."""
        code = self._entity_codes.get(entry.entity, -1)
        rows = slice(*self._conditions.entity.codes.searchsorted([code, code + 1]))
        events = self._conditions.take(rows).compact()
        events = _with_labels(events, {f"{entry.signal}:{name}" for name in NAMES})
        is_normal = matching(events.label.names, ["*:normal"])[events.label.codes]
        return events.take(np.lexsort((is_normal, events.latest)))

    def _spells(self, so_far: History) -> list[Spell]:
        """`so_far` goes from the series' start up to the end of the range."""
        if self.bins is None or so_far.trace is None:
            return []
        first, last = self.bins.first, self.bins.last
        spells = [Spell(time, time, "extreme") for time in so_far.extremes().tolist() if time >= first]
        for condition in _LASTING:
            for start, stop in np.column_stack(so_far.spells(condition, until=TICK_LIMIT)).tolist():
                if stop > first:
                    spells.append(Spell(max(start, first), min(stop, last), condition))
        return sorted(spells)

    def _outline(self, history: History) -> Outline:
        firsts = np.empty(0, np.int64)
        if self.bins is not None:
            firsts, _ = self.bins.filled(history.time)
        least, greatest = envelope(history.value, history.value, firsts)
        band_low, band_high = envelope(*history.band, firsts)
        return Outline(history.time[firsts], least, greatest, band_low, band_high)


def _entries_of(derived: Derived, scope: Scope) -> Iterator[_Entry]:
    n_before = 0
    for series in (derived.conditions.series, derived.crossings.series):
        entities = series.entity.tolist()
        signals = series.signal.tolist()
        firsts = series.rows.time[series.rows.offsets[:-1]].tolist()
        lasts = series.rows.time[series.rows.offsets[1:] - 1].tolist()
        for row in np.flatnonzero(matching(entities, scope.entities or ["*"])).tolist():
            yield _Entry(entities[row], signals[row], firsts[row], lasts[row], derived, n_before + row)
        n_before += len(series)


def _conditions_among(events: Events, signals: set[str]) -> Events:
    """Those that give a condition of one of the signals, in order of entity code."""
    return _with_labels(events, {f"{signal}:{name}" for signal in signals for name in NAMES}).distinct()


def _with_labels(events: Events, labels: set[str]) -> Events:
    is_wanted = np.array([name in labels for name in events.label.names], np.bool_)
    return events.take(is_wanted[events.label.codes]).compact()


def _last_condition(history: History) -> str | None:
    if history.trace is None:
        return None
    names = [label.rpartition(":")[2] for label in history.events.label.tolist()]
    changes = [name for name in names if name != "extreme"]
    if changes and changes[-1] != "normal":
        return changes[-1]
    band_low, _ = history.band
    return None if np.isnan(band_low).all() else "normal"
