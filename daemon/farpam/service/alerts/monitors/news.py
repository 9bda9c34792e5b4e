"""New events and readings, in the form in which each of many monitors can pick out its few.

A live feed brings small batches, on which each call of NumPy costs more than a loop. So a batch is sorted out
once, for all the monitors, and they go through their parts in plain Python.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int64s, first_of_each
from farpam_core.data.events import Events, Texts
from farpam_core.signals.readings import Readings
from farpam_core.times import TICK_LIMIT
from farpam_storage.store import given
from farpam_storage.store.alerts import recent
from farpam_storage.store.reader import Reader
from farpam_storage.store.table_writer import Arrival

#: `LastSeen` starts from about so many of the latest events...
_EVENTS_LOADED = 200_000
#: ...and starts anew once it has taken in so many more entities and labels, which bounds its memory.
_MOST_ADDED = 1_000_000
#: A `NameFilter` starts anew once it knows so many names.
_MOST_KNOWN = 10_000


class NameFilter:
    """Remembers which names pass a test that is slow to set up, such as globs."""

    def __init__(self, test: Callable[[Texts], Bools]) -> None:
        self._test = test
        self._known: set[str] = set()
        self._passing: set[str] = set()

    def among(self, names: frozenset[str]) -> set[str]:
        if not names <= self._known:
            if len(self._known) > _MOST_KNOWN:
                self.clear()
            unknown = Texts.of(names - self._known)
            self._passing.update(unknown.take(self._test(unknown)).tolist())
            self._known.update(names)
        return self._passing & names

    def clear(self) -> None:
        self._known.clear()
        self._passing.clear()


def _rows_by_name(names: Texts) -> dict[str, Int64s]:
    order = names.codes.argsort(kind="stable")
    firsts = first_of_each(names.codes[order])
    return dict(zip(names.take(order[firsts]).tolist(), np.split(order, firsts[1:]), strict=False))


class Sighting(NamedTuple):
    """Sums up one entity's events of one label."""

    entity: str
    earliest: int
    latest: int


def _sightings(events: Events) -> dict[str, list[Sighting]]:
    """By label."""
    if not len(events):
        return {}
    keys = events.label.codes.astype(np.int64) << 32 | events.entity.codes
    order = keys.argsort()
    firsts = first_of_each(keys[order])
    sightings = map(
        Sighting,
        events.entity.take(order[firsts]).tolist(),
        np.minimum.reduceat(events.earliest[order], firsts).tolist(),
        np.maximum.reduceat(events.latest[order], firsts).tolist(),
    )
    by_label = defaultdict(list)
    for label, sighting in zip(events.label.take(order[firsts]).tolist(), sightings, strict=True):
        by_label[label].append(sighting)
    return by_label


class LastSeen:
    """For some labels, a time after which each entity has no such event. It may be later than it need be.

    That shows without a look at the store that most new events complete no pattern.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._labels: Collection[str] = ()
        self._times: dict[str, dict[str, int]] | None = None  # by label and entity; None until it is needed
        self._floor = 0  # of the events up to this time, it knows nothing
        self._n_added = 0

    def follow(self, labels: Collection[str]) -> None:
        if labels != self._labels:
            self._labels = labels
            self.clear()

    def clear(self) -> None:
        self._times = None

    def time_of(self, label: str, entity: str) -> int:
        times = self._load() if self._times is None else self._times
        return times[label].get(entity, self._floor)

    def note(self, news: "News") -> None:
        if self._times is not None:
            self._n_added += self._add(self._times, news.by_label)
            if self._n_added > _MOST_ADDED:
                self.clear()

    def _load(self) -> dict[str, dict[str, int]]:
        self._floor = recent.start_of_latest(self._reader, _EVENTS_LOADED)
        events = recent.events_of(self._reader, None, list(self._labels), self._floor).events
        self._times = {label: {} for label in self._labels}
        self._n_added = 0
        self._add(self._times, _sightings(events))
        return self._times

    def _add(self, times: dict[str, dict[str, int]], by_label: dict[str, list[Sighting]]) -> int:
        """Returns how many more times there are."""
        n_more = 0
        for label in times.keys() & by_label.keys():
            by_entity = times[label]
            n_more -= len(by_entity)
            for entity, _, latest in by_label[label]:
                if latest > by_entity.get(entity, self._floor):
                    by_entity[entity] = latest
            n_more += len(by_entity)
        return n_more


class News:
    """Events that have just been stored."""

    def __init__(self, events: Events, last_seen: LastSeen | None = None) -> None:
        """`last_seen` is told of the events."""
        self.events = events
        self.last_seen = last_seen
        self._of_sources: dict[tuple[str, ...], News] = {}
        if last_seen is not None:
            last_seen.note(self)

    def of_sources(self, reader: Reader, sources: tuple[str, ...]) -> "News":
        """Those that these sources gave, or all if none is named."""
        if sources and sources not in self._of_sources:
            self._of_sources[sources] = News(
                self.events.take(given.among(reader.connection, self.events, sources))
            )
        return self._of_sources.get(sources, self)

    @cached_property
    def moments(self) -> dict[str, list[tuple[int, str]]]:
        """By label, the midpoint and the entity of each event."""
        events = self.events
        by_label = defaultdict(list)
        pairs = zip(events.midpoints.tolist(), events.entity.tolist(), strict=True)
        for label, pair in zip(events.label.tolist(), pairs, strict=True):
            by_label[label].append(pair)
        return by_label

    @cached_property
    def by_label(self) -> dict[str, list[Sighting]]:
        return _sightings(self.events)

    @cached_property
    def labels(self) -> frozenset[str]:
        return frozenset(self.events.label.compact().names)

    @cached_property
    def first_end(self) -> int:
        """The least `latest` of the events."""
        return int(self.events.latest.min(initial=TICK_LIMIT))

    @cached_property
    def last_end(self) -> int:
        return int(self.events.latest.max(initial=-TICK_LIMIT))


class SignalRows:
    """The readings of one signal, in order of time."""

    def __init__(self, readings: Readings) -> None:
        self.readings = readings

    @cached_property
    def rows(self) -> list[tuple[int, str, float]]:
        """The time, the entity and the value of each."""
        readings = self.readings
        return list(
            zip(readings.time.tolist(), readings.entity.tolist(), readings.value.tolist(), strict=True)
        )


class NewRows:
    """Rows that are about to be stored."""

    def __init__(self, arrival: Arrival) -> None:
        self.arrival = arrival
        self.dated = (arrival.readings or arrival.events).dated

    @cached_property
    def by_signal(self) -> dict[str, SignalRows]:
        """The readings that are numbers."""
        readings = self.arrival.readings
        if not readings:
            return {}
        numbers = np.flatnonzero(~np.isnan(readings.value))
        readings = readings.take(numbers[readings.time[numbers].argsort(kind="stable")])
        return {
            name: SignalRows(readings.take(rows)) for name, rows in _rows_by_name(readings.signal).items()
        }

    @cached_property
    def signals(self) -> frozenset[str]:
        return frozenset(self.by_signal)
