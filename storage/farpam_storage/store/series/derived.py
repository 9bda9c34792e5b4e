"""Derives parts of stored series again, and keeps account of the events that come and go."""

import json
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.signals._crossings import NO_BAND
from farpam_core.signals._series import search_runs
from farpam_core.signals.crossings import Found, cross, find_changes, kind_name
from farpam_core.signals.curves import draw, draw_states, reach
from farpam_core.signals.levels import as_table
from farpam_core.signals.series import Runs, number_pairs, offsets_of, rows_between
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.series.blocks import Edit, Windows
from farpam_storage.store.series.recipes import StoredSeries

#: Added to the kind of a band's start or end, so that a stored event is named without its options.
_BAND_KINDS = 512
#: How many margins at a time a change that carries on is followed.
_CARRY_MARGINS = 8


def margin(series: StoredSeries, carrying_on: bool = False) -> int:
    """The times needed on each side of a change: those whose pieces move, and those that they rest on."""
    return (2 * reach(series.options) + 3) * (_CARRY_MARGINS if carrying_on else 1)


def rederive(windows: Windows, is_chosen: Bools, tally: "Tally") -> list[Edit]:
    """Replaces the events near the chosen edits, whose series have one `method` and some readings.

    A change can carry on for as long as the signal stays within the hysteresis of a level, or has no rate of
    change between holes. Returns where to go on for those that reach the end of their window.
    """
    chosen = np.flatnonzero(is_chosen)
    if not len(chosen):
        return []
    edits = [windows.edits[each] for each in chosen.tolist()]
    series = [edit.series for edit in edits]
    n_near, starts, bands = reach(series[0].options), windows.starts, windows.readings["band"]

    # These count distinct times. A side that lacks its margin is an end of the series.
    times, begin, end = (
        windows.time[starts[:-1]],
        windows.time_offsets[chosen],
        windows.time_offsets[chosen + 1],
    )
    lows, highs = np.array([(edit.low, edit.high + 1) for edit in edits]).T
    start = search_runs(times, begin, end, lows) - n_near - 2
    is_first = start - begin <= n_near
    is_last = end - search_runs(times, begin, end, highs) < margin(series[0])
    start, stop = np.where(is_first, begin, start), np.where(is_last, end, end - n_near - 1)

    leads = np.where(is_first, 0, n_near)
    first_bands = np.where(is_first, NO_BAND, bands[starts[start]]).astype(np.uint8)
    runs = runs_between(windows, starts[start - leads], starts[end])
    found, curve, new_bands = _find(runs, series, leads, first_bands)
    last_rows = curve.offsets[:-1] + stop - start - 1
    after = np.where(is_first, -TICK_LIMIT, curve.time[curve.offsets[:-1]])
    until = np.where(is_last, TICK_LIMIT, curve.time[last_rows])
    new = np.column_stack([found.instant, found.kind, found.earliest, found.latest])
    replace_events(windows, chosen, after, until, new, np.searchsorted(found.row, curve.offsets), tally)

    carrying_on = np.flatnonzero(~is_last & (bands[starts[stop - 1]] != new_bands[last_rows]))
    kept, _ = rows_between(start, stop)
    kept_bands = new_bands[rows_between(curve.offsets[:-1], last_rows + 1)[0]]
    bands[rows_between(starts[start], starts[stop])[0]] = kept_bands.repeat(np.diff(starts)[kept])
    places = zip(carrying_on.tolist(), times[stop[carrying_on] - 1].tolist(), strict=True)
    return [Edit(series[number], time, time) for number, time in places]


def runs_between(windows: Windows, starts: Int64s, stops: Int64s) -> Runs:
    rows, offsets = rows_between(starts, stops)
    return Runs(offsets, windows.time[rows], windows.readings["value"][rows].astype(np.float64, copy=False))


def _find(
    runs: Runs, series: list[StoredSeries], leads: Int64s, first_bands: NDArray[np.uint8]
) -> tuple[Found, Runs, NDArray[np.uint8]]:
    """The events, the curve and its bands, without the leading times that only steady the curve."""
    options, clock = series[0].options, series[0].clock
    if series[0].is_state:
        steps = draw_states(_by_code_point(runs, series).lasts(), options, clock.dated).without_first(leads)
        return find_changes(steps, options), steps, np.zeros(len(steps.time), np.uint8)
    curve = draw(runs.means(), options, clock.dated).without_first(leads)
    table = as_table(json.loads(f"[{','.join(each.levels for each in series)}]"))
    hysteresis = np.array([each.hysteresis for each in series])
    found, bands = cross(curve, table, hysteresis, options, clock, first_bands)
    return replace(found, kind=found.kind + _BAND_KINDS) if options.bands else found, curve, bands


def _by_code_point(runs: Runs, series: list[StoredSeries]) -> Runs:
    """Orders the states at each time by their text, and not by the values that they happen to have."""
    states = [json.loads(each.states) for each in series]
    names = [name for own in states for name in own]
    ranks = np.argsort(sorted(range(len(names)), key=names.__getitem__))
    firsts = np.repeat(offsets_of(list(map(len, states)))[:-1], np.diff(runs.offsets))
    order = np.lexsort((ranks[firsts + runs.value.astype(np.int64)], runs.time, firsts))
    return replace(runs, value=runs.value[order])


def remove_events(windows: Windows, is_chosen: Bools, tally: "Tally") -> None:
    if len(chosen := np.flatnonzero(is_chosen)):
        limits, offsets = np.full(len(chosen), TICK_LIMIT), np.zeros(len(chosen) + 1, np.int64)
        replace_events(windows, chosen, -limits, limits, windows.events[:0], offsets, tally)


def replace_events(
    windows: Windows,
    chosen: Int64s,
    after: Int64s,
    until: Int64s,
    new: Int64s,
    offsets: Int64s,
    tally: "Tally",
) -> None:
    """In each chosen window, takes the events in (`after`, `until`] from its part of `new`."""

    def between(events: Int64s, starts: Int64s, stops: Int64s) -> list[Int64s]:
        return [search_runs(events[:, 0], starts, stops, instants + 1) for instants in (after, until)]

    old, old_offsets = windows.events, windows.event_offsets
    gone = between(old, old_offsets[chosen], old_offsets[chosen + 1])
    come = between(new, offsets[:-1], offsets[1:])
    series = [windows.edits[each].series for each in chosen.tolist()]
    for events, bounds, sign in ((new, come, 1), (old, gone, -1)):
        tally.note(series, bounds[1] - bounds[0], events[rows_between(*bounds)[0]], sign)

    # Each window becomes three ranges of the old and new events together: before, new and after.
    ranges = np.repeat(old_offsets[1:], 6).reshape(-1, 6)
    ranges[:, 0] = old_offsets[:-1]
    ranges[chosen, 1:5] = np.column_stack([gone[0], come[0] + len(old), come[1] + len(old), gone[1]])
    rows, range_offsets = rows_between(ranges.ravel()[::2], ranges.ravel()[1::2])
    windows.events, windows.event_offsets = np.concatenate([old, new])[rows], range_offsets[::3]


@dataclass(frozen=True)
class Change:
    """What to do to the derived events. No event is both added and removed."""

    added: Events
    removed: Events
    is_moved: Bools  #: which added events stand for a removed one at another time, and so are no news
    n_new: int  #: readings
    n_duplicates: int


def _moved(added: Events, removed: Events) -> Bools:
    """Of an entity's added events with a label, the earliest, as many as were removed."""
    come, gone = (each.entity.codes.astype(np.int64) << 32 | each.label.codes for each in (added, removed))
    if not len(gone):
        return np.zeros(len(come), np.bool_)
    n_gone = gone.searchsorted(come, "right") - gone.searchsorted(come)
    return np.asarray(np.arange(len(come)) - come.searchsorted(come) < n_gone)


@dataclass
class Tally:
    """The events that one call adds and removes, and by how many the readings have grown."""

    n_new: int = 0
    _series: list[StoredSeries] = field(default_factory=list)
    _counts: list[Int64s] = field(default_factory=list)  #: of events, for each of `_series`
    _events: list[Int64s] = field(default_factory=list)
    _signs: list[int] = field(default_factory=list)  #: for each of `_events`

    def note(self, series: list[StoredSeries], counts: Int64s, events: Int64s, sign: int) -> None:
        """Takes so many events for each series: added if `sign` is 1, and removed if it is -1."""
        if len(events):
            self._series += [series[each] for each in np.flatnonzero(counts).tolist()]
            self._counts.append(counts[counts > 0])
            self._events.append(events)
            self._signs.append(sign)

    def change(self, n_given: int = 0) -> Change:
        """Leaves out the events that were both added and removed. `n_given` readings came."""
        added, removed = self._net()
        n_new = self.n_new if n_given else 0
        return Change(added, removed, _moved(added, removed), n_new, n_given - n_new)

    def _net(self) -> tuple[Events, Events]:
        """Both share their codes. If neither is empty, they are in order of entity, label and time."""
        if not self._series:
            return Events.empty(), Events.empty()
        owner = np.repeat(np.arange(len(self._series), dtype=np.int32), np.concatenate(self._counts))
        signs = np.repeat(self._signs, list(map(len, self._events)))
        _, kind, earliest, latest = np.concatenate(self._events).T
        entity = Texts.of(series.entity for series in self._series).take(owner)
        label = self._labels(owner, kind.astype(np.int32))
        events = Events(entity, label, earliest.copy(), latest.copy(), bool(self._series[0].dated))
        if len(set(self._signs)) == 1:
            return events.take(signs > 0), events.take(signs < 0)
        keys = np.stack([latest, earliest, label.codes, entity.codes])
        order = np.lexsort(keys)
        firsts = np.flatnonzero(np.append(True, np.diff(keys[:, order]).any(axis=0)))
        totals, rows = np.add.reduceat(signs[order], firsts), order[firsts]
        return events.take(rows[totals > 0]), events.take(rows[totals < 0])

    def _labels(self, owner: Int32s, kind: Int32s) -> Texts:
        namings: dict[tuple[str, str], int] = {}
        numbers = [namings.setdefault((each.signal, each.states), len(namings)) for each in self._series]
        naming = np.array(numbers, np.int32)[owner]
        used, kinds, pairs = number_pairs(naming, len(namings), kind, int(kind.max()) + 1)
        names = [(signal, json.loads(states)) for signal, states in namings]

        def label(number: int, kind: int) -> str:
            signal, states = names[number]
            return (
                f"{signal}:{states[kind] if states else kind_name(kind % _BAND_KINDS, kind >= _BAND_KINDS)}"
            )

        return Texts.of(map(label, used.tolist(), kinds.tolist())).take(pairs)
